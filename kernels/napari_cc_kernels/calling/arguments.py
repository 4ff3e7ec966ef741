"""Checks of plain arguments. Each error names the argument, what it got and what it takes."""

from collections.abc import Collection

import numpy as np


def is_integer(value: object) -> bool:
    return isinstance(value, int | np.integer) and not isinstance(value, bool)


def flag(name: str, value: object) -> bool:
    if value is True or value is False or isinstance(value, np.bool_):
        return bool(value)
    raise TypeError(f"{name} must be True or False, got {value!r}")


def choice(name: str, value: object, choices: Collection[str]) -> str:
    if isinstance(value, str) and value in choices:
        return value
    raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, got {value!r}")


def as_dtype(name: str, value: object, kinds: str, takes: str) -> np.dtype:
    """A native-order dtype whose kind is in `kinds`, which `takes` puts in words."""
    try:
        dtype = np.dtype(value)  # type: ignore[call-overload]
    except TypeError:
        raise TypeError(f"{name} must be {takes}, got {value!r}") from None
    if dtype.kind not in kinds or dtype.itemsize > 8:
        raise TypeError(f"{name} must be {takes}, got {dtype}")
    return dtype.newbyteorder("=")
