"""Grouser: a planetary rover simulator with soft soil and stereo cameras that needs no GPU.

`__init__.pyi` lists the public names. Each is imported on first use, so that the command line starts quickly.
"""

import lazy_loader

__version__ = "0.1.0"

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
