"""The renderer that draws on a GPU, through wgpu. Its shaders are in `shaders/`."""
