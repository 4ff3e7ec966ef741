"""Analyse files without a window, into one table."""

import contextlib
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import pandas as pd
from tqdm import tqdm

import napari_cc_kernels as kernels

from ..io.image_file import ImageFile
from .batch_files import Entry, distinct_stems, unused_number
from .batch_tables import AxisLetters, BatchTable
from .export import Bundle, write_labels
from .files import analysis_of, how_taken, with_own_channels
from .recipe import Recipe
from .steps import finish


class Interrupted(BaseException):
    """By Ctrl-C, or by the signal with which a cluster ends a job. Its argument is the signal."""


def run_batch(entries: Sequence[Entry], recipe: Recipe, folder: Path) -> int:
    """Return how many images failed. An image's results are on disk as soon as it is finished."""
    folder.mkdir(parents=True, exist_ok=True)
    stems = distinct_stems([entry.path for entry in entries])
    batch = _Batch(recipe, folder.resolve(), stems)
    try:
        with _interruptible() as check, kernels.watching(lambda _: check()):
            for entry, stem in zip(tqdm(entries, unit="file", disable=None), stems, strict=True):
                batch.analyse(entry, stem, check)
    finally:
        batch.report()
    return len(batch.failed)


class _Batch:
    def __init__(self, recipe: Recipe, folder: Path, stems: Sequence[str]) -> None:
        self.recipe, self.folder, self.run = recipe, folder, unused_number(folder, stems)
        paths = Bundle.around(folder / f"objects{self.run}.csv")
        recipe.save(paths.recipe)
        self.objects, self.summary = BatchTable(paths.table), BatchTable(paths.summary)
        self.count = 0
        self.written: list[Path] = []
        self.failed: list[str] = []
        self._said: set[str] = set()
        self._read_with_others: set[Path] = set()

    def analyse(self, entry: Entry, stem: str, check: Callable[[], None]) -> None:
        """Every scene of a file. One that fails is reported, and the rest go on."""
        number, scenes = 0, ("",)
        if entry.path.resolve() in self._read_with_others:
            return
        while number < len(scenes):
            check()
            try:
                image = entry.read(number)
                scenes = image.scenes  # type: ignore[assignment]
                self._read_with_others |= image.files
                self._analyse_scene(image, _keys(entry, scenes, number), stem, check)
            except Exception as error:  # one bad file must not end the batch
                check()
                keys, cause = _keys(entry, scenes, number), str(error) or type(error).__name__
                self.failed.append(", ".join(keys.values()))
                named = cause if str(entry.path) in cause else f"{self.failed[-1]}: {cause}"
                tqdm.write(named, file=sys.stderr)
                self.summary.add(
                    pd.DataFrame([keys | {"failed": True, "error": cause}]), AxisLetters()
                )
            number += 1

    def _analyse_scene(
        self, image: ImageFile, keys: dict[str, str], stem: str, check: Callable[[], None]
    ) -> None:
        recipe = with_own_channels(self.recipe, image)
        for name in recipe.intensity_layers:
            raise ValueError(f"intensity_layers has {name!r}, and the file has no such channel")
        analysis = analysis_of(image, recipe, {})
        result = finish(analysis.result(), check)
        scene = f"--{image.scene + 1}" if "scene" in keys else ""
        labels = write_labels(result, self.folder / f"{stem}{scene}-labels{self.run}.tif")
        taken, letters = how_taken(image, analysis), AxisLetters.of(result.found.grid)
        self.objects.add(_keyed(result.table.to_pandas(), keys), letters)
        summary = _keyed(result.summary.to_pandas(), keys).assign(**taken, labels=labels.name)
        self.summary.add(summary, letters)
        self.count += result.table.n_rows
        self.written.append(labels)
        line = "{kind}, {axes}; {analysed_as}; pixel size {pixel_size}".format(**taken)
        if line not in self._said:  # the summary has it for every file
            self._said.add(line)
            tqdm.write(f"{', '.join(keys.values())}: taken as {line}.")

    def report(self) -> None:
        if self.written:
            total = len(self.written) + len(self.failed)
            print(f"Found {self.count:,} objects in {len(self.written)} of {total} images.")
            print(f"Table:  {self.objects.path}")
            print(f"Labels: {self.written[0] if total == 1 else self.folder}", flush=True)
        if self.failed:
            print(f"Failed ({len(self.failed)}):", *self.failed, sep="\n  ", file=sys.stderr)


def _keys(entry: Entry, scenes: Sequence[str], number: int) -> dict[str, str]:
    return {"file": str(entry.path)} | ({"scene": scenes[number]} if len(scenes) > 1 else {})


def _keyed(table: pd.DataFrame, keys: dict[str, str]) -> pd.DataFrame:
    return table.assign(**keys)[[*keys, *table]]


@contextlib.contextmanager
def _interruptible() -> Iterator[Callable[[], None]]:
    """Gives a function that raises `Interrupted` once a signal has come.

    An exception from the handler itself could be swallowed by a callback in compiled code, or cut
    a table short. So only a second signal raises at once.
    """
    received: list[int] = []

    def check() -> None:
        if received:
            raise Interrupted(received[0])

    def receive(number: int, frame: object) -> None:
        check()
        received.append(number)

    is_main = threading.current_thread() is threading.main_thread()
    before = {
        each: signal.signal(each, receive) for each in (signal.SIGINT, signal.SIGTERM) * is_main
    }
    try:
        yield check
        check()
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
