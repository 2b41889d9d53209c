<?xml version="1.0"?>
<!-- A light arm of 8 kg: a turret, a shoulder, an elbow and a wrist that pitches, yaws and rolls. With its joints at zero
     it points straight up. DLR has published no figures of the LRU's arm but its mass, so all of these are assumed. -->
<robot name="six-joint">
  <material name="tube"><color rgba="0.85 0.85 0.84 1"/></material>
  <material name="drive"><color rgba="0.35 0.35 0.36 1"/></material>
  <link name="arm_base">
    <inertial><origin xyz="0 0 0.03"/><mass value="1.5"/><inertia ixx="0.0016" iyy="0.0016" izz="0.0023" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 0 0.03" rpy="0 0 0"/><geometry><cylinder radius="0.055" length="0.06"/></geometry><material name="drive"/></visual>
    <collision><origin xyz="0 0 0.03" rpy="0 0 0"/><geometry><cylinder radius="0.055" length="0.06"/></geometry></collision>
  </link>
  <joint name="arm_turret" type="revolute">
    <parent link="arm_base"/><child link="arm_turret_link"/><origin xyz="0 0 0.06"/><axis xyz="0 0 1"/>
    <limit lower="-4.2" upper="4.2" effort="40" velocity="1.0"/>
  </joint>
  <link name="arm_turret_link">
    <inertial><origin xyz="0 0 0.05"/><mass value="1.6"/><inertia ixx="0.003" iyy="0.003" izz="0.002" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 0 0.025" rpy="0 0 0"/><geometry><cylinder radius="0.045" length="0.04"/></geometry><material name="tube"/></visual>
    <visual><origin xyz="0 0 0.07" rpy="1.5707963 0 0"/><geometry><cylinder radius="0.045" length="0.11"/></geometry><material name="drive"/></visual>
    <collision><origin xyz="0 0 0.07" rpy="1.5707963 0 0"/><geometry><cylinder radius="0.045" length="0.11"/></geometry></collision>
  </link>
  <joint name="arm_shoulder" type="revolute">
    <parent link="arm_turret_link"/><child link="upper_arm"/><origin xyz="0 0 0.07"/><axis xyz="0 1 0"/>
    <limit lower="-2.1" upper="2.1" effort="90" velocity="1.0"/>
  </joint>
  <link name="upper_arm">
    <inertial><origin xyz="0 0 0.28"/><mass value="2.2"/><inertia ixx="0.045" iyy="0.045" izz="0.0016" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 0 0.21" rpy="0 0 0"/><geometry><cylinder radius="0.03" length="0.34"/></geometry><material name="tube"/></visual>
    <collision><origin xyz="0 0 0.21" rpy="0 0 0"/><geometry><cylinder radius="0.03" length="0.34"/></geometry></collision>
    <visual><origin xyz="0 0 0.42" rpy="1.5707963 0 0"/><geometry><cylinder radius="0.04" length="0.1"/></geometry><material name="drive"/></visual>
    <collision><origin xyz="0 0 0.42" rpy="1.5707963 0 0"/><geometry><cylinder radius="0.04" length="0.1"/></geometry></collision>
  </link>
  <joint name="arm_elbow" type="revolute">
    <parent link="upper_arm"/><child link="forearm"/><origin xyz="0 0 0.42"/><axis xyz="0 1 0"/>
    <limit lower="-2.75" upper="2.75" effort="50" velocity="1.0"/>
  </joint>
  <link name="forearm">
    <inertial><origin xyz="0 0 0.28"/><mass value="1.5"/><inertia ixx="0.03" iyy="0.03" izz="0.0008" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 0 0.21" rpy="0 0 0"/><geometry><cylinder radius="0.025" length="0.36"/></geometry><material name="tube"/></visual>
    <collision><origin xyz="0 0 0.21" rpy="0 0 0"/><geometry><cylinder radius="0.025" length="0.36"/></geometry></collision>
    <visual><origin xyz="0 0 0.42" rpy="1.5707963 0 0"/><geometry><cylinder radius="0.03" length="0.08"/></geometry><material name="drive"/></visual>
    <collision><origin xyz="0 0 0.42" rpy="1.5707963 0 0"/><geometry><cylinder radius="0.03" length="0.08"/></geometry></collision>
  </link>
  <joint name="arm_wrist_pitch" type="revolute">
    <parent link="forearm"/><child link="wrist_1"/><origin xyz="0 0 0.42"/><axis xyz="0 1 0"/>
    <limit lower="-2.0" upper="2.0" effort="15" velocity="1.5"/>
  </joint>
  <link name="wrist_1">
    <inertial><origin xyz="0 0 0.05"/><mass value="0.5"/><inertia ixx="0.0004" iyy="0.0004" izz="0.0003" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 0 0.035" rpy="0 0 0"/><geometry><cylinder radius="0.02" length="0.04"/></geometry><material name="tube"/></visual>
    <visual><origin xyz="0 0 0.07" rpy="0 1.5707963 0"/><geometry><cylinder radius="0.028" length="0.07"/></geometry><material name="drive"/></visual>
    <collision><origin xyz="0 0 0.07" rpy="0 1.5707963 0"/><geometry><cylinder radius="0.028" length="0.07"/></geometry></collision>
  </link>
  <joint name="arm_wrist_yaw" type="revolute">
    <parent link="wrist_1"/><child link="wrist_2"/><origin xyz="0 0 0.07"/><axis xyz="1 0 0"/>
    <limit lower="-1.4" upper="1.4" effort="12" velocity="1.5"/>
  </joint>
  <link name="wrist_2">
    <inertial><origin xyz="0 0 0.03"/><mass value="0.45"/><inertia ixx="0.0002" iyy="0.0002" izz="0.0002" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 0 0.035" rpy="0 0 0"/><geometry><cylinder radius="0.027" length="0.03"/></geometry><material name="tube"/></visual>
    <collision><origin xyz="0 0 0.035" rpy="0 0 0"/><geometry><cylinder radius="0.027" length="0.03"/></geometry></collision>
  </link>
  <joint name="arm_wrist_roll" type="revolute">
    <parent link="wrist_2"/><child link="flange"/><origin xyz="0 0 0.05"/><axis xyz="0 0 1"/>
    <limit lower="-3.3" upper="3.3" effort="8" velocity="2.0"/>
  </joint>
  <link name="flange">
    <inertial><origin xyz="0 0 0.01"/><mass value="0.25"/><inertia ixx="7e-05" iyy="7e-05" izz="0.00012" ixy="0" ixz="0" iyz="0"/></inertial>
    <visual><origin xyz="0 0 0.01" rpy="0 0 0"/><geometry><cylinder radius="0.032" length="0.02"/></geometry><material name="drive"/></visual>
    <collision><origin xyz="0 0 0.01" rpy="0 0 0"/><geometry><cylinder radius="0.032" length="0.02"/></geometry></collision>
  </link>
</robot>
