"""What must work however the package was installed. scripts/check_install.py runs this too."""

import shutil
import subprocess
import sysconfig
from importlib import metadata

import pandas as pd
import pytest
from npe2 import PluginManifest
from qtpy.QtWidgets import QMenu

PANELS = ["Analyze Objects", "Morphology", "Crop", "Integral Image", "Masks", "Large Data"]


def command(name, *arguments, cwd=None):
    program = shutil.which(name, path=sysconfig.get_path("scripts"))
    run = subprocess.run([program, *arguments], capture_output=True, encoding="utf-8", cwd=cwd)
    assert run.returncode == 0, run.stdout + run.stderr
    return run.stdout


def test_the_manifest_is_valid(monkeypatch):
    monkeypatch.setenv("PYTHONUTF8", "1")  # npe2 prints a tick
    assert "valid" in command("npe2", "validate", "napari-cc", "--imports")


def test_the_hub_has_what_it_shows():
    manifest, about = PluginManifest.from_distribution("napari-cc"), metadata.metadata("napari-cc")
    assert (manifest.name, manifest.is_visible, len(manifest.categories)) == (
        about["Name"],
        True,
        3,
    )
    assert "Framework :: napari" in about.get_all("Classifier")
    fields = ["Summary", "Author", "License-Expression", "Requires-Python", "Keywords"]
    assert all(about[field] for field in fields)
    needed = [each for each in about.get_all("Requires-Dist") if "extra ==" not in each]
    assert not [each for each in needed if each.lower().startswith(("pyqt", "pyside"))]


def test_the_main_job(tmp_path):
    command("napari-cc", "--out", "results", cwd=tmp_path)
    assert len(pd.read_csv(tmp_path / "results/objects.csv")) > 1000


def test_info():
    lines = dict(line.split(":", 1) for line in command("napari-cc", "--info").splitlines())
    assert lines["napari-cc"].strip() == metadata.version("napari-cc")
    assert int(lines["Threads"].split()[0]) >= 1
    assert "not in use. " in lines["GPU"] or "compute capability" in lines["GPU"]


def actions_under(menu):
    """By the titles of the menus that lead to them."""
    found = {}
    menu.aboutToShow.emit()
    for action in menu.actions():
        title, inner = action.text().replace("&", "").removesuffix(" (napari-cc)"), action.menu()
        if isinstance(inner, QMenu):
            found |= {(title, *path): each for path, each in actions_under(inner).items()}
        else:
            found[(title,)] = action
    return found


@pytest.mark.parametrize("menu", ["Plugins", "Layers"])
def test_every_panel_opens_from_the_menu(make_napari_viewer, qtbot, menu):
    viewer = make_napari_viewer(show=True)
    viewer.open_sample("napari-cc", "coins")
    actions = actions_under(getattr(viewer.window, f"{menu.lower()}_menu"))
    ours = {path[-1]: action for path, action in actions.items() if path[-1] in PANELS}
    assert sorted(ours) == sorted(PANELS)
    for action in ours.values():
        action.trigger()
    panels = viewer.window.dock_widgets
    assert sorted(panels) == sorted(f"{name} (napari-cc)" for name in PANELS)
    panels["Analyze Objects (napari-cc)"].run()
    qtbot.waitUntil(lambda: "coins boxes" in viewer.layers, timeout=120_000)
    assert viewer.layers["coins labels"].data.max() > 20
