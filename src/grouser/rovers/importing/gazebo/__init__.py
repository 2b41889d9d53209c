"""Gazebo's sensors and plug-ins, as URDF's <gazebo> tags and SDF's models both have them."""
