"""Count and measure objects in images, in napari or from a script.

Names load on first use, so importing this loads neither Qt, napari nor CUDA. `__init__.pyi`
lists them.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
