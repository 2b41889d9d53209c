"""Reads SDFormat, the format of Gazebo Classic and of gz-sim.

`document` makes one tree of a file and all that it includes, with `resources` to find those and `from_urdf` for any
that is a URDF. `frames` resolves its poses. `links`, `geometry`, `looks` and `joints` read its parts, and `model` joins
them into a rover or an object. Worlds are read by `grouser.world.readers.sdf`.
"""
