"""Units of length, as files and users spell them."""

import unicodedata
from collections.abc import Mapping
from functools import cache

#: pint knows these as lengths on paper or on a screen, which say nothing about the specimen.
_TYPOGRAPHIC = ("css_pixel", "point", "pica")


@cache
def length_symbol(name: str | None) -> str | None:
    """Return "µm" for "micron", "um" or "Micrometers". None for what is no length, such as "px"."""
    name = unicodedata.normalize("NFKC", name or "").strip()
    if not name.isalpha():
        return None
    import pint

    registry = pint.get_application_registry()
    name = name.lower() if len(name) > 1 else name  # nobody means megametres
    if name not in registry or not (unit := registry.Unit(name)).is_compatible_with("m"):
        return None
    if unit in map(registry.Unit, ("micron", "micrometer")):
        return "µm"
    return None if str(unit) in _TYPOGRAPHIC else f"{unit:~}"


def converted(length: float, unit: str, to: str) -> float:
    """Rounded, so that 500 nm is exactly 0.5 µm."""
    if unit != to:
        import pint

        length = pint.get_application_registry().Quantity(length, unit).m_as(to)
    return float(f"{length:.14g}")


def in_one_unit(
    lengths: Mapping[str, tuple[float, str | None]], unit: str | None = None
) -> tuple[dict[str, float], str | None]:
    """Those of each axis's (step, unit) that are real lengths, by default in the unit of X."""
    known = {
        axis: (abs(step), symbol)
        for axis, (step, name) in lengths.items()
        if axis in "ZYX" and 0 < abs(step) < float("inf") and (symbol := length_symbol(name))
    }
    if "X" not in known:
        return {}, None
    unit = unit or known["X"][1]
    return {axis: converted(*length, unit) for axis, length in known.items()}, unit
