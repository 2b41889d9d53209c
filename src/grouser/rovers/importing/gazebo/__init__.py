"""Gazebo's sensors and plug-ins, as URDF's <gazebo> tags and SDF's models both have them."""

from grouser.rovers.importing.gazebo.sensors import read_sensors

__all__ = ["read_sensors"]
