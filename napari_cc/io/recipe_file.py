"""The recipe file: a JSON object with a format version and the settings."""

import difflib
import json
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from .atomic import replacing

#: Raise it for any change that an earlier release would misread or refuse, and migrate in `read`.
VERSION = 2
_MOST_BYTES = 2**26


def write(settings: Mapping[str, Any], path: Path) -> None:
    """Every setting is written, so that a change of defaults cannot change a saved recipe."""
    lines = [f"  {json.dumps(name)}: {json.dumps(value)}" for name, value in settings.items()]
    with replacing(path) as draft:
        draft.write_text("{\n" + ",\n".join([f'  "version": {VERSION}', *lines]) + "\n}\n", "ascii")


def read(path: Path, known: Collection[str]) -> dict[str, Any]:
    if path.stat().st_size > _MOST_BYTES:
        raise ValueError("it is far too large to be one")
    try:
        settings = json.loads(path.read_bytes(), object_pairs_hook=_without_repeats)
    except (json.JSONDecodeError, UnicodeError, RecursionError) as error:
        raise ValueError(f"it is not valid JSON ({error})") from None
    version = settings.pop("version", None) if isinstance(settings, dict) else None
    if type(version) is not int or version < 1:
        raise ValueError(f'it must be a JSON object with a format version: "version": {VERSION}')
    if version > VERSION:
        raise ValueError(
            f"it has format version {version}, and this napari-cc reads up to {VERSION}. "
            "Update napari-cc"
        )
    for name in settings:
        if name not in known:
            close = difflib.get_close_matches(name.lower(), known, 1)
            hint = f" (did you mean {close[0]!r}?)" if close else ""
            raise ValueError(f"it has the unknown setting {name!r}{hint}")
    return _from_version_1(settings) if version == 1 else settings


def _from_version_1(settings: dict[str, Any]) -> dict[str, Any]:
    """It does not say which image it was saved from, but shows whether it was saved from one.

    Such a recipe has the image's kind, and its axes counted from the end.
    """
    axes = settings.get("axes")
    is_from_the_end = isinstance(axes, list) and all(type(a) is int and a < 0 for a in axes)
    is_saved = is_from_the_end and settings.get("segmented") is not None
    return settings | {"source_axes": ""} if is_saved else settings


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    settings: dict[str, Any] = {}
    for name, value in pairs:
        if name in settings:
            raise ValueError(f"it has {name!r} twice")
        settings[name] = value
    return settings
