"""The kernels' names, for the lazy namespace, which can only load from within this package."""

from napari_cc_kernels import *  # noqa: F403
