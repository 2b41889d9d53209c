"""The Tumbleweed's physics: one rigid body on massless radial legs (Raiszadeh and Calhoun, NASA Langley)."""
