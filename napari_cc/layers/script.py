"""A Python script that repeats an analysis."""

import math

from napari.components import ViewerModel
from napari.layers import Layer

from ..analysis.result import Result
from .inputs import Inputs
from .napari_internals import was_painted


def script_for(viewer: ViewerModel, inputs: Inputs, result: Result) -> str:
    """It opens the layers' files if it can, and otherwise is for napari's console.

    Users' text enters it only through `repr`.
    """
    openings = [_opening(viewer, layer) for layer in inputs.layers]
    lines = ["import napari", "import napari_cc as cc"]
    if all(openings):
        lines += ["import npe2", "", "npe2.PluginManager.instance().discover()  # the readers"]
        lines += ["viewer = napari.components.ViewerModel()  # or napari.Viewer(), for a window"]
        lines += filter(None, openings)
    else:
        lines += ["", "viewer = napari.current_viewer()  # run this in napari's console"]
    settings = [f"    {name}={value!r}," for name, value in result.recipe.changes().items()]
    renamed = any(key != layer.name for key, layer in inputs.others.items())
    named = ", ".join(
        f"{key!r}: viewer.layers[{each.name!r}]" for key, each in inputs.others.items()
    )
    extra = f", intensity={{{named}}}" if renamed else ""
    return "\n".join(
        [
            *lines,
            "recipe = cc.Recipe(",
            *settings,
            ")",
            f"source = viewer.layers[{inputs.source.name!r}]",
            f"result = cc.analyze(source, recipe, viewer=viewer{extra})",
            f'assert result.fingerprint == {result.fingerprint!r}, "the image is not the same"',
            *_intensity_check(result),
            "print(result.table.to_pandas())",
            "",
        ]
    )


def _intensity_check(result: Result) -> list[str]:
    """The fingerprint covers only where the objects are."""
    total = float(result.table.to_pandas().filter(regex="^intensity").sum().abs().sum())
    if not 0 < total < math.inf:
        return []
    return [
        'total = result.table.to_pandas().filter(regex="^intensity").sum().abs().sum()',
        f'assert abs(total / {total!r} - 1) < 1e-9, "the intensities are not the same"',
    ]


def _opening(viewer: ViewerModel, layer: Layer) -> str | None:
    """Lines that load the layer again, unless it was made or changed in the viewer."""
    source = layer.source
    if (
        was_painted(layer)
        or source.parent
        or sum(each.source == source for each in viewer.layers) > 1
    ):
        return None
    if source.path:
        kind = type(layer).__name__.lower()
        call = f"open({source.path!r}, plugin={source.reader_plugin!r}, layer_type={kind!r})"
    elif source.sample:
        call = f"open_sample{tuple(source.sample)!r}"
    else:
        return None
    return f"[layer] = viewer.{call}\nlayer.name = {layer.name!r}"
