"""The shape of the ground: base elevation, seeded detail, obstacles and ruts."""
