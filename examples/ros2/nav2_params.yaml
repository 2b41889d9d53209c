# Nav2 (Jazzy or Kilted) for lru-lidar.toml. It has no map: both costmaps move with the rover, and fill from the lidar.
# What is not set here keeps Nav2's default. Nav2 itself has not been run with this file.

bt_navigator:
  ros__parameters:
    global_frame: map
    robot_base_frame: base_link
    odom_topic: /odom

planner_server:
  ros__parameters:
    planner_plugins: [GridBased]  # the default behaviour trees ask for this name, and for FollowPath
    GridBased:
      plugin: nav2_navfn_planner::NavfnPlanner
      allow_unknown: true

controller_server:
  ros__parameters:
    odom_topic: /odom
    controller_frequency: 10.0  # Grouser stops the wheels 0.5 s after the last cmd_vel
    controller_plugins: [FollowPath]
    FollowPath:
      plugin: nav2_regulated_pure_pursuit_controller::RegulatedPurePursuitController
      desired_linear_vel: 0.4
      lookahead_dist: 1.2
      rotate_to_heading_angular_vel: 0.4

behavior_server:
  ros__parameters:
    global_frame: map
    local_frame: odom
    robot_base_frame: base_link
    max_rotational_vel: 0.4
    min_rotational_vel: 0.1

local_costmap:
  local_costmap:
    ros__parameters:
      global_frame: odom
      robot_base_frame: base_link
      robot_radius: 0.7
      rolling_window: true
      width: 8
      height: 8
      resolution: 0.05
      plugins: [obstacles, inflation]
      obstacles:
        plugin: nav2_costmap_2d::ObstacleLayer
        min_obstacle_height: -2.0  # odom starts at the chassis, and not on the ground
        observation_sources: lidar
        lidar:
          topic: /scan
          data_type: LaserScan
          clearing: true
          inf_is_valid: true  # a ray that meets nothing clears its path
          min_obstacle_height: -2.0
          max_obstacle_height: 2.0
          obstacle_max_range: 4.0
          raytrace_max_range: 5.0
      inflation:
        plugin: nav2_costmap_2d::InflationLayer
        inflation_radius: 1.2
        cost_scaling_factor: 3.0

global_costmap:
  global_costmap:
    ros__parameters:
      global_frame: map
      robot_base_frame: base_link
      robot_radius: 0.7
      rolling_window: true  # so a goal must be within 20 m
      width: 40
      height: 40
      resolution: 0.1
      update_frequency: 2.0
      plugins: [obstacles, inflation]
      obstacles:
        plugin: nav2_costmap_2d::ObstacleLayer
        min_obstacle_height: -2.0
        observation_sources: lidar
        lidar:
          topic: /scan
          data_type: LaserScan
          clearing: true
          inf_is_valid: true
          min_obstacle_height: -2.0
          max_obstacle_height: 2.0
          obstacle_max_range: 12.0
          raytrace_max_range: 15.0
      inflation:
        plugin: nav2_costmap_2d::InflationLayer
        inflation_radius: 1.2
        cost_scaling_factor: 3.0
