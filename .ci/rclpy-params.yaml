# The parameter file of .ci/rclpy-check. A launch file gives use_sim_time to every node, the simulator too.
/**:
  ros__parameters:
    use_sim_time: true
    step_duration: 0.2
    devices: {lamp: {level: 0.25}}
