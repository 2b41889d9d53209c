"""Reads a Gazebo world, or one model, as terrain. The world's coordinates are kept.

`world` has the steps in their order. `entities` sorts the links into scenery, loose bodies and robots. `ground_choice`
finds which of the scenery is the ground, of which `ground_grid` makes heights and `ground_image` a picture, with
`height_maps`, `sheets` and `ground_visuals` for its pieces. `props` makes solids of the rest, and `environment` reads
gravity, the Sun and the location.
"""
