"""The CUDA back end. `cpu` has the same modules with the same functions."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach(
    __name__,
    submodules=[
        "device",
        "label",
        "measure",
        "morphology",
        "pixelwise",
        "runs",
        "paint",
        "tally",
        "transfer",
    ],
)
