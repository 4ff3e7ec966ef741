"""The CUDA back end. `cpu` has the same modules with the same functions."""

import pkgutil

import lazy_loader

ON_GPU = True

__getattr__, __dir__, __all__ = lazy_loader.attach(
    __name__, submodules=[module.name for module in pkgutil.iter_modules(__path__)]
)
