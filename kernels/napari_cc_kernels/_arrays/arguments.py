"""Checks of plain arguments. Each error names the argument, what it got and what it takes."""

import math
import sys
from collections.abc import Collection, Iterable
from typing import Any

import numpy as np


def is_integer(value: object) -> bool:
    return type(value) is int or isinstance(value, np.integer)


def as_tuple(value: Any) -> tuple[Any, ...]:
    """The items of a sequence, or else the one value."""
    if type(value) is tuple:
        return value
    if isinstance(value, np.ndarray):
        value = value.tolist()
    return tuple(value) if isinstance(value, Iterable) else (value,)


def for_each_axis(value: Any, ndim: int) -> tuple[Any, ...]:
    """The items of a sequence, or else the one value `ndim` times."""
    if type(value) is int:
        return (value,) * ndim
    return as_tuple(value) * (1 if np.iterable(value) else ndim)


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


def is_number(value: object) -> bool:
    return is_integer(value) or isinstance(value, float | np.floating)


def count(name: str, value: object) -> int:
    if is_integer(value) and value >= 0:  # type: ignore[operator]
        return int(value)  # type: ignore[call-overload]
    error = ValueError if is_number(value) else TypeError
    raise error(f"{name} must be a whole number, 0 or more, got {value!r}")


def finite(name: str, value: Any) -> float:
    if (
        is_number(value)
        and abs(value if type(value) is int else float(value)) <= sys.float_info.max
    ):
        return float(value)
    error = ValueError if is_number(value) else TypeError
    raise error(f"{name} must be a finite number, got {value!r}")


def sizes(name: str, value: Any, ndim: int, *, least: int = 1) -> tuple[int, ...]:
    """A number of pixels for each of `ndim` axes, from one for all or one for each."""
    listed = for_each_axis(value, ndim)
    if len(listed) == ndim and all(is_integer(n) and least <= n < 2**40 for n in listed):
        return tuple(map(int, listed))
    error = ValueError if all(map(is_number, listed)) else TypeError
    raise error(
        f"{name} must be one whole number from {least} to 2**40, or one for each of {ndim} axes, "
        f"got {value!r}"
    )


def per_axis(name: str, value: Any, ndim: int, *, zero: bool = True) -> list[float]:
    """A length for each of `ndim` axes, from one for all or one for each."""
    listed = for_each_axis(value, ndim)
    takes = (
        f"one finite number, {'0 or more' if zero else 'above 0'}, or one for each of {ndim} axes"
    )
    if not all(map(is_number, listed)):
        raise TypeError(f"{name} must be {takes}, got {value!r}")
    if len(listed) != ndim or not all(0 <= n < math.inf and (zero or n > 0) for n in listed):
        raise ValueError(f"{name} must be {takes}, got {value!r}")
    return [float(n) for n in listed]


def held_by(dtype: np.dtype, name: str, value: object) -> np.ndarray:
    """One or more numbers as an array of `dtype`, which must hold them. Floats may round."""
    numbers = np.array(value, dtype=object)
    if not all(is_number(n) or isinstance(n, bool | np.bool_) for n in numbers.flat):
        raise TypeError(f"{name} must be a number, or one for each channel, got {value!r}")
    exact = [n.item() if isinstance(n, np.generic) else n for n in numbers.flat]
    if dtype.kind == "f":
        most = float(np.finfo(dtype).max)
        fits, holds = all(not most < abs(n) < math.inf for n in exact), f"up to ±{most:g}"
    else:
        low, high = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
        fits = all(low <= n <= high and n == int(n) for n in exact)
        holds = f"whole numbers from {low} to {high}"
    if not fits:
        raise ValueError(f"{name} must fit {dtype}, which holds {holds}, got {value!r}")
    exact = exact if dtype.kind == "f" else [int(n) for n in exact]
    return np.array(exact, dtype).reshape(numbers.shape)
