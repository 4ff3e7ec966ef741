"""`analyze` on a layer, and each panel's main button, beside a peer whose result becomes a layer.

Both sides use a viewer with no window, so drawing is left out: `viewer.py` times that.
"""

import importlib
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from magicgui import use_app
from napari.components import ViewerModel
from scipy import ndimage

import napari_cc as cc

from . import analysis
from .cases import equal, library, over
from .harness import Case, Peer, Row
from .inputs import Array, Images, Named, size_name

_RECIPE = cc.Recipe(opening=2, fill_holes=True)


def _images(images: Images) -> Iterator[Named]:
    yield "coins", partial(images.real, "coins")
    yield "immunohistochemistry 2048²", partial(images.real, "immunohistochemistry", 2048)
    for shape in [(1531, 2857), (8192, 8192)]:
        yield f"cells {size_name(shape)}", partial(images.cells, shape, "u2")


def _shown(work: Callable[[], Array], as_labels: bool) -> Callable[[], Array]:
    viewer = ViewerModel()

    def show() -> Array:
        viewer.layers.clear()
        return (viewer.add_labels if as_labels else viewer.add_image)(work()).data

    return show


def _analysed_by_peer(image: Array) -> dict[str, Peer]:
    [(name, peer)] = analysis.pipeline(image).peers.items()
    shown = _shown(lambda: peer.call()[0], as_labels=True)
    return {name: Peer(shown, lambda a, b: equal(a > 0, b > 0))}


def _layer(image: Array) -> Case:
    viewer = ViewerModel()
    layer = viewer.add_image(image)
    return Case(
        image, lambda: cc.analyze(layer, _RECIPE, viewer=viewer).labels, _analysed_by_peer(image)
    )


def _pressing(kind: str, viewer: ViewerModel, result: int) -> tuple[Any, Callable[[], Array]]:
    """A new panel, and the call that presses its button and gives a layer's data."""
    module, name = kind.split(":")
    application = use_app().native
    panel = getattr(importlib.import_module(f"napari_cc.widgets.{module}"), name)(viewer)

    def press() -> Array:
        panel.run()
        while panel.runner.worker.busy:
            application.processEvents(library("qtpy.QtCore").QEventLoop.WaitForMoreEvents)
        return viewer.layers[result].data

    return panel, press


def _viewer_of(image: Array) -> ViewerModel:
    viewer = ViewerModel()
    viewer.add_image(image)
    return viewer


def _analyze(image: Array) -> Case:
    panel, press = _pressing("analyze.panel:AnalyzePanel", _viewer_of(image), 1)
    panel.use_recipe(_RECIPE)

    def afresh() -> Array:
        image[0, 0] ^= 1  # or the panel would remember every step
        return press()

    return Case(image, afresh, _analysed_by_peer(image))


def _morphology(image: Array) -> Case:
    panel, press = _pressing("morphology.panel:MorphologyPanel", _viewer_of(image), -1)
    panel.footprint.radius.value = 5
    erode = partial(library("cv2").erode, image, cc.footprint("ball", 5).view("u1"))
    return Case(image, press, {"OpenCV": Peer(_shown(erode, as_labels=False), equal)})


def _integral(image: Array) -> Case:
    _, press = _pressing("integral:IntegralPanel", _viewer_of(image), -1)
    integrate = partial(library("cv2").integral, image, sdepth=library("cv2").CV_64F)
    peer = Peer(_shown(integrate, as_labels=False), lambda a, b: equal(a, b[1:, 1:]))
    return Case(image, press, {"OpenCV": peer})


def _masks(image: Array) -> Case:
    panel, press = _pressing("masks:MasksPanel", _viewer_of(image), -1)
    panel.operation.value, panel.number.value = "compare", "110"
    return Case(image, press, {"NumPy": Peer(_shown(lambda: image > 110, as_labels=True), equal)})


def _crop(image: Array) -> Case:
    viewer, labels = _viewer_of(image), cc.analyze(image, _RECIPE).labels
    viewer.add_labels(labels)
    panel, press = _pressing("crop:CropPanel", viewer, -2)
    panel.per_page.value, panel.resize.value = 1, True

    def resized() -> Array:
        resize = library("cv2").resize
        return np.stack([resize(image[box], (64, 64)) for box in ndimage.find_objects(labels)])

    peer = Peer(_shown(resized, as_labels=False), partial(np.allclose, atol=1))
    return Case(image, press, {"OpenCV": peer})


_CASES = {"analyze a layer": _layer, "Analyze Objects": _analyze, "Morphology": _morphology}
_CASES |= {"Integral Image": _integral, "Masks": _masks, "Crop": _crop}
ROWS = [Row(name, "cpu", None, over(_images, case)) for name, case in _CASES.items()]
