import json
from pathlib import Path

import numpy as np
import pytest

import napari_cc as cc

#: One file for each released format version. They are never edited.
STORED = Path(__file__).with_name("recipes")


def test_version_1_opens_whole(tmp_path):
    stored = json.loads((STORED / "version-1.json").read_text())
    recipe = cc.Recipe.load(STORED / "version-1.json")
    del stored["version"]
    assert json.loads(json.dumps(recipe.changes())) == stored


def test_version_2_opens_whole(tmp_path):
    cc.Recipe.load(STORED / "version-2.json").save(tmp_path / "again.json")
    stored, again = (
        path.read_text() for path in (STORED / "version-2.json", tmp_path / "again.json")
    )
    assert json.loads(stored).items() <= json.loads(again).items()


@pytest.mark.parametrize("unit", ["um", "\N{MICRO SIGN}m", "\N{GREEK SMALL LETTER MU}m"])
def test_a_range_spells_its_unit_as_the_recipe_may(unit):
    recipe = cc.Recipe(spacing=2, unit=unit, ranges={f"area_{unit}2": (5, None)})
    assert cc.analyze(np.array([[1, 1, 0, 1]] * 1 + [[0] * 4], bool), recipe).table[
        "area"
    ].tolist() == [2]


def test_a_recipe_survives_its_file_and_its_repr(tmp_path):
    recipe = cc.Recipe(
        threshold=np.uint64(2**63 + 1),
        smoothing=np.float32(0.1),
        spacing=np.array([1 / 3, 2]),
        intensity_layers='µ "\n',
        ranges={"area": (-np.inf, np.int64(4))},
    )
    recipe.save(tmp_path / "a.json")
    assert (
        cc.Recipe.load(tmp_path / "a.json") == recipe == eval(repr(recipe), {"Recipe": cc.Recipe})
    )


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_as_notepad_saves_it(tmp_path, encoding):
    (tmp_path / "a.json").write_text('{"version": 1,\r\n"spacing": 2, "unit": "µm"}', encoding)
    assert cc.Recipe.load(tmp_path / "a.json") == cc.Recipe(spacing=2, unit="um")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"version": 1, "treshold": 5}', "unknown setting 'treshold' .did you mean 'threshold'"),
        ('{"version": 3, "new": 5}', "format version 3, and this napari-cc reads up to 2"),
        ('{"version": 1, "exclude_borders": 0}', "exclude_borders must be a list of axes"),
        ('{"version": 1, "exclude_borders": true}', "exclude_borders must be a list of axes"),
        ('{"version": 1, "spacing": "0.5"}', "spacing must be a number.*got the text '0.5'"),
        ('{"version": 1, "ranges": {"a_um": [1, 2], "a_\\u00b5m": [1, 3]}}', "'a_um' twice"),
        ('{"threshold": 5}', "with a format version"),
        ("[1]", "must be a JSON object"),
        ('{"version": 1, "k": 1, "k": 2}', "'k' twice"),
        ('{"version": 1, "smoothing": "1,5"}', "smoothing must be a finite number, got '1,5'"),
        ('{"version": 1, "threshold": NaN}', "threshold must be a finite number"),
        ('{"version": 1,', "not valid JSON"),
    ],
)
def test_a_bad_file_gets_a_clear_message(tmp_path, text, message):
    (tmp_path / "a.json").write_text(text)
    with pytest.raises(ValueError, match=f"Cannot use the recipe a.json: .*{message}"):
        cc.Recipe.load(tmp_path / "a.json")
