"""The CUDA back end. What operations call here, `cpu` has under the same names."""

import pkgutil

import lazy_loader

ON_GPU = True

__getattr__, __dir__, __all__ = lazy_loader.attach(
    __name__, submodules=[module.name for module in pkgutil.iter_modules(__path__)]
)
