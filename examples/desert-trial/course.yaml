# The judges' list. A marker of -1 is a place with no post.
/**:
  ros__parameters:
    latitudes: [38.4060541, 38.4059820, 38.4061261, 38.4062162]
    longitudes: [-110.7918168, -110.7916336, -110.7914963, -110.7916794]
    markers: [-1, 1, 2, -1]
    marker_size: 0.15
    speed: 1.0
    search: true      # false stops at the coordinates
    lockstep: false   # true moves the simulator's time, for grouser serve --lockstep
