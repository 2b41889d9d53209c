<?xml version="1.0"?>
<!-- A lander on four legs, with a shelf for instruments on the side of +x. Every figure is assumed. -->
<robot name="lander">
  <material name="foil"><color rgba="0.75 0.68 0.5 1"/></material>
  <material name="metal"><color rgba="0.6 0.6 0.62 1"/></material>
  <material name="shelf"><color rgba="0.42 0.42 0.42 1"/></material>
  <link name="lander">
    <visual><origin xyz="0 0 0.85" rpy="0 0 0"/><geometry><box size="0.9 1.1 0.9"/></geometry><material name="foil"/></visual>
    <collision><origin xyz="0 0 0.85" rpy="0 0 0"/><geometry><box size="0.9 1.1 0.9"/></geometry></collision>
    <visual><origin xyz="0 0 0.3" rpy="0 0 0"/><geometry><cylinder radius="0.18" length="0.2"/></geometry><material name="metal"/></visual>
    <collision><origin xyz="0 0 0.3" rpy="0 0 0"/><geometry><cylinder radius="0.18" length="0.2"/></geometry></collision>
    <visual><origin xyz="0 0 1.4" rpy="0 0 0"/><geometry><cylinder radius="0.35" length="0.2"/></geometry><material name="metal"/></visual>
    <collision><origin xyz="0 0 1.4" rpy="0 0 0"/><geometry><cylinder radius="0.35" length="0.2"/></geometry></collision>
    <visual><origin xyz="0.62 0 0.38" rpy="0 0 0"/><geometry><box size="0.46 1.1 0.04"/></geometry><material name="shelf"/></visual>
    <collision><origin xyz="0.62 0 0.38" rpy="0 0 0"/><geometry><box size="0.46 1.1 0.04"/></geometry></collision>
    <visual><origin xyz="0.45 0.75 0.015" rpy="0 0 0"/><geometry><cylinder radius="0.13" length="0.03"/></geometry><material name="metal"/></visual>
    <collision><origin xyz="0.45 0.75 0.015" rpy="0 0 0"/><geometry><cylinder radius="0.13" length="0.03"/></geometry></collision>
    <visual><origin xyz="0.45 0.64 0.4" rpy="0.285 0 0"/><geometry><cylinder radius="0.03" length="0.78"/></geometry><material name="metal"/></visual>
    <collision><origin xyz="0.45 0.64 0.4" rpy="0.285 0 0"/><geometry><cylinder radius="0.03" length="0.78"/></geometry></collision>
    <visual><origin xyz="0.45 -0.75 0.015" rpy="0 0 0"/><geometry><cylinder radius="0.13" length="0.03"/></geometry><material name="metal"/></visual>
    <collision><origin xyz="0.45 -0.75 0.015" rpy="0 0 0"/><geometry><cylinder radius="0.13" length="0.03"/></geometry></collision>
    <visual><origin xyz="0.45 -0.64 0.4" rpy="-0.285 0 0"/><geometry><cylinder radius="0.03" length="0.78"/></geometry><material name="metal"/></visual>
    <collision><origin xyz="0.45 -0.64 0.4" rpy="-0.285 0 0"/><geometry><cylinder radius="0.03" length="0.78"/></geometry></collision>
    <visual><origin xyz="-0.45 0.75 0.015" rpy="0 0 0"/><geometry><cylinder radius="0.13" length="0.03"/></geometry><material name="metal"/></visual>
    <collision><origin xyz="-0.45 0.75 0.015" rpy="0 0 0"/><geometry><cylinder radius="0.13" length="0.03"/></geometry></collision>
    <visual><origin xyz="-0.45 0.64 0.4" rpy="0.285 0 0"/><geometry><cylinder radius="0.03" length="0.78"/></geometry><material name="metal"/></visual>
    <collision><origin xyz="-0.45 0.64 0.4" rpy="0.285 0 0"/><geometry><cylinder radius="0.03" length="0.78"/></geometry></collision>
    <visual><origin xyz="-0.45 -0.75 0.015" rpy="0 0 0"/><geometry><cylinder radius="0.13" length="0.03"/></geometry><material name="metal"/></visual>
    <collision><origin xyz="-0.45 -0.75 0.015" rpy="0 0 0"/><geometry><cylinder radius="0.13" length="0.03"/></geometry></collision>
    <visual><origin xyz="-0.45 -0.64 0.4" rpy="-0.285 0 0"/><geometry><cylinder radius="0.03" length="0.78"/></geometry><material name="metal"/></visual>
    <collision><origin xyz="-0.45 -0.64 0.4" rpy="-0.285 0 0"/><geometry><cylinder radius="0.03" length="0.78"/></geometry></collision>
  </link>
</robot>
