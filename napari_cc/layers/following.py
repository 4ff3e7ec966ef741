"""Hear the events of one layer at a time."""

from collections.abc import Callable, Iterable

from napari.layers import Layer


def move_connections(
    events: Iterable[str], callback: Callable[[], None], old: Layer | None, new: Layer | None
) -> None:
    for name in events:
        if old is not None:
            getattr(old.events, name).disconnect(callback)
        if new is not None:
            getattr(new.events, name).connect(callback)
