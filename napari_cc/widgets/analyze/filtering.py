"""Keeps the shown objects in line with the Filter tab and with the deletions."""

from collections.abc import Callable
from itertools import islice
from typing import Any

from ...analysis.recipe import Recipe
from ...analysis.result import Result, filtered
from ...analysis.steps import one_step
from ...layers.outputs import Outputs
from ..parts.worker import EXPLAINED, Worker
from .filter_tab import FilterTab


class Filtering:
    def __init__(self, complain: Callable[[str], None]) -> None:
        self.outputs: Outputs | None = None
        self.tab = FilterTab(self.apply)
        self.worker = Worker(self.tab.native)
        self.worker.failed.connect(complain)
        self._complain = complain
        #: The objects of each press of Delete, and the fingerprint of those they were picked from.
        self.deletions: list[list[Any]] = []
        self._deleted_from: str | None = None

    def settings(self) -> dict[str, Any]:
        deleted = [each for batch in self.deletions for each in batch]
        origin = self._deleted_from if deleted else None
        return self.tab.settings() | {"deleted": deleted, "deleted_from": origin}

    def load(self, recipe: Recipe, ndim: int) -> None:
        self.tab.load(recipe, ndim)
        self.deletions = [list(recipe.deleted)] if recipe.deleted else []
        self._deleted_from = recipe.deleted_from

    def follow_edit(self, result: Result) -> None:
        """Take the deletions from `result`, where some of the objects may have new ids."""
        objects = iter(result.recipe.deleted)
        self.deletions = [list(islice(objects, len(batch))) for batch in self.deletions]
        self._deleted_from = result.fingerprint

    def move_to(self, result: Result) -> bool:
        """Tie the deletions to other objects. Returns whether they had to be dropped for that."""
        fit = self._deleted_from in (None, result.fingerprint)
        dropped = bool(self.deletions) and not fit
        self.deletions, self._deleted_from = self.deletions if fit else [], result.fingerprint
        return dropped

    def delete(self, objects: list[Any]) -> None:
        if self.outputs is not None and objects:
            self.move_to(self.outputs.result)
            self.deletions.append(objects)
            self.apply()

    def undo(self) -> None:
        del self.deletions[-1:]
        self.apply()

    def apply(self) -> None:
        """A job that is under way finishes first, so that results keep coming during a drag."""
        self.worker.when_idle(self._start)

    def _start(self) -> None:
        shown = self.outputs
        if shown is None or shown.is_stale:
            return
        try:
            found, recipe = shown.result.found, shown.result.recipe.replace(**self.settings())
        except EXPLAINED as error:
            self._complain(str(error))
            return
        # Another fingerprint is that of a loaded recipe, which has yet to be run.
        if recipe == shown.result.recipe or recipe.deleted_from not in (None, found.fingerprint):
            return

        def show(result: Result) -> None:
            is_current = shown.result.found is found and not (shown.is_stale or shown.closed)
            if is_current and shown.is_intact():
                shown.show_objects(result)

        steps = one_step("Filtering", lambda: filtered(found, recipe, copy=True).ready_to_show())
        self.worker.start(steps, show)
