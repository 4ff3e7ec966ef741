"""Which files a batch reads, and what it calls those that it writes."""

import itertools
import re
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from ..io.image_file import ImageFile
from ..io.names import file_stem, natural_order
from ..io.reader import images_in, is_folder, read_scene, read_stack
from .export import Bundle, store_for

#: An image's stem, perhaps the number of its scene, and perhaps that of the run.
_LABELS = re.compile(r"(?P<stem>.+?)(--\d+)?-labels(?P<run>-\d+)?\.(tif|ome\.zarr)")


class Entry(NamedTuple):
    """A file of a batch, or a stack of files."""

    path: Path
    #: Reads the scene of this number.
    read: Callable[[int], ImageFile]


def entries_for(paths: Sequence[Path], *, stack: bool) -> list[Entry]:
    """Each image once, with those in folders, and without our own labels that lie among them."""
    groups = [images_in(path) if is_folder(path) else [path] for path in paths]
    every = [*itertools.chain(*groups)]
    if 0 < len(ours := _our_outputs(every)) < len(every):  # if that is all, they are what is wanted
        print(f"Left out {len(ours)} of napari-cc's own label files.")
        groups = [[path for path in group if path not in ours] for group in groups]
    if stack:
        files = [*itertools.chain(*groups)]
        if len({path.parent for path in files}) == 1:
            files.sort(key=natural_order)  # a shell lists 10 before 2
        stacks = groups if all(map(is_folder, paths)) else [files]
        return [Entry(each[0].parent, partial(_stacked, each)) for each in stacks if each]
    distinct = {path.resolve(): path for path in itertools.chain(*groups)}
    return [Entry(path, partial(read_scene, path)) for path in distinct.values()]


def _our_outputs(paths: Sequence[Path]) -> set[Path]:
    """A batch and the panel's export both leave a recipe and a summary beside their labels."""

    @cache
    def listed(summary: Path) -> set[str]:
        return {*pd.read_csv(summary).get("labels", ())} if summary.exists() else set()

    stems, ours = {file_stem(path.stem) for path in paths}, set()
    for path in paths:
        if name := _LABELS.fullmatch(path.name):
            tables = (f"objects{name['run'] or ''}.csv", f"{name['stem']}.csv")
            batch, export = (Bundle.around(path.with_name(table)) for table in tables)
            is_from_here = batch.recipe.exists() and name["stem"] in stems
            if export.recipe.exists() or is_from_here or path.name in listed(batch.summary):
                ours.add(path)
    return ours


def _stacked(paths: Sequence[Path], scene: int) -> ImageFile:
    return read_stack(paths)


def distinct_stems(paths: Sequence[Path]) -> list[str]:
    """Files of one name are told apart by their folders or suffixes, even where case is ignored."""
    full = [path.absolute() for path in paths]
    names = [path.stem for path in full]
    for depth in range(max((len(path.parts) for path in full), default=0)):
        holders: dict[str, set[Path]] = {}
        for name, path in zip(names, full, strict=True):
            holders.setdefault(file_stem(name).casefold(), set()).add(path)
        for place, path in enumerate(full):
            alike = holders[file_stem(names[place]).casefold()]
            if len({each.parts[-2 - depth :][0] for each in alike}) > 1:
                names[place] = f"{path.parts[-2 - depth :][0]}-{names[place]}"
            elif depth == 0 and len({each.suffix for each in alike}) > 1:
                names[place] = path.name
    stems, used = [], Counter[str]()
    for stem in map(file_stem, names):
        while used[stem.casefold()]:
            used[stem.casefold()] += 1
            stem = f"{stem}-{used[stem.casefold()]}"
        used[stem.casefold()] = 1
        stems.append(stem)
    return stems


def unused_number(folder: Path, stems: Sequence[str]) -> str:
    """Earlier results are never overwritten: all the files of a later run get its number."""
    # Without the number of any scene.
    taken = {re.sub(r"--\d+(?=-labels)", "", path.name.casefold()) for path in folder.iterdir()}
    taken |= {path.name.casefold() for path in folder.iterdir()}
    for run in itertools.chain([""], (f"-{number}" for number in itertools.count(2))):
        paths = Bundle.around(folder / f"objects{run}.csv")
        labels = [folder / f"{stem}-labels{run}.tif" for stem in stems]
        outputs = (paths.table, paths.summary, paths.recipe, *labels, *map(store_for, labels))
        if taken.isdisjoint(path.name.casefold() for path in outputs):
            break
    return run
