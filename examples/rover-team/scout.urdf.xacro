<?xml version="1.0"?>
<!-- A skid-steered rover with two rockers. As in many real models, nothing couples them and the masses are rough. -->
<robot name="scout" xmlns:xacro="http://www.ros.org/wiki/xacro">
  <xacro:arg name="wheel_radius" default="0.12"/>

  <xacro:macro name="mass" params="kg">
    <inertial><mass value="${kg}"/><inertia ixx="0" iyy="0" izz="0" ixy="0" ixz="0" iyz="0"/></inertial>
  </xacro:macro>

  <xacro:macro name="wheel" params="name parent x">
    <joint name="${name}" type="continuous">
      <parent link="${parent}"/><child link="${name}"/><origin xyz="${x} 0 -0.15"/><axis xyz="0 1 0"/>
      <limit effort="8" velocity="5"/>
    </joint>
    <link name="${name}">
      <xacro:mass kg="1.5"/>
      <collision>
        <origin rpy="${pi/2} 0 0"/><geometry><cylinder radius="$(arg wheel_radius)" length="0.1"/></geometry>
      </collision>
    </link>
  </xacro:macro>

  <xacro:macro name="rocker" params="side y">
    <joint name="${side}_rocker" type="revolute">
      <parent link="base_link"/><child link="${side}_rocker"/><origin xyz="0 ${y} 0"/><axis xyz="0 1 0"/>
      <limit lower="-0.5" upper="0.5" effort="0" velocity="0"/>
    </joint>
    <link name="${side}_rocker">
      <xacro:mass kg="1"/>
      <visual><origin xyz="0 0 -0.02"/><geometry><box size="0.5 0.03 0.03"/></geometry></visual>
    </link>
    <xacro:wheel name="${side}_front" parent="${side}_rocker" x="0.25"/>
    <xacro:wheel name="${side}_rear" parent="${side}_rocker" x="-0.25"/>
  </xacro:macro>

  <link name="base_link">
    <xacro:mass kg="14"/>
    <collision><geometry><box size="0.7 0.45 0.15"/></geometry></collision>
  </link>
  <xacro:rocker side="left" y="0.32"/>
  <xacro:rocker side="right" y="-0.32"/>
</robot>
