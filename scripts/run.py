"""Set up napari-cc in .venv from a fresh clone, then open the demo or run the checks.

    python scripts/run.py demo [napari-cc's options]
    python scripts/run.py test [pytest's options]

Needs only Python and pip: uv finds or fetches the Python of .python-version. On Debian and
Ubuntu it also installs the system libraries that Qt needs, and for the tests a virtual display.
"""

import ctypes.util
import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
VENV, OWN_UV = ROOT / ".venv", ROOT / ".uv"
TOOLS = VENV / ("Scripts" if os.name == "nt" else "bin")
LINUX = sys.platform == "linux"

#: Library names, and the Debian packages that provide them.
QT_LIBRARIES = {
    "GL": "libgl1",
    "GLX_mesa": "libglx-mesa0 libgl1-mesa-dri",
    "EGL": "libegl1",
    "dbus-1": "libdbus-1-3",
    "fontconfig": "libfontconfig1",
    "glib-2.0": "libglib2.0-0",
    "xkbcommon-x11": "libxkbcommon-x11-0",
    "xcb-cursor": "libxcb-cursor0",
    "xcb-icccm": "libxcb-icccm4",
    "xcb-image": "libxcb-image0",
    "xcb-keysyms": "libxcb-keysyms1",
    "xcb-randr": "libxcb-randr0",
    "xcb-render-util": "libxcb-render-util0",
    "xcb-shape": "libxcb-shape0",
}
VIRTUAL_DISPLAY = {"xvfb-run": "xvfb", "xauth": "xauth"}


def run(*command: object, cwd: Path | None = ROOT) -> None:
    words = [str(word) for word in command]
    print("+", *words, flush=True)
    if status := subprocess.call(words, cwd=cwd):
        sys.exit(status)


def find_uv() -> str:
    """Our own, in .uv, since one on the PATH may be too old to know that Python."""
    if not shutil.which("uv", path=OWN_UV / "bin"):
        run(sys.executable, "-m", "pip", "install", "--only-binary=uv", "--target", OWN_UV, "uv")
    return str(shutil.which("uv", path=OWN_UV / "bin"))


def install_python_packages(extra: str) -> None:
    uv = find_uv()
    os.environ.pop("PYENV_VERSION", None)  # so that pyenv's shims follow .python-version too
    run(uv, "venv", "--quiet", "--allow-existing", VENV)
    options = ["--python", VENV, "--only-binary=:all:", "--compile-bytecode"]
    run(uv, "pip", "install", *options, "--editable", f".[{extra}]")


def install_system_packages(programs: dict[str, str]) -> None:
    missing = [package for name, package in programs.items() if not shutil.which(name)]
    for name, packages in QT_LIBRARIES.items():
        missing += [] if ctypes.util.find_library(name) else packages.split()
    if not missing:
        return
    as_root = [] if os.geteuid() == 0 else ["sudo"]
    if all(map(shutil.which, [*as_root, "apt-get"])):
        apt = [*as_root, "env", "DEBIAN_FRONTEND=noninteractive", "apt-get"]
        run(*apt, "update")
        run(*apt, "install", "--yes", *missing)
    else:
        print("If Qt does not start, install your system's equivalents of:", *missing)


def demo(options: list[str]) -> None:
    install_python_packages("all")
    if LINUX and any(map(os.environ.get, ["DISPLAY", "WAYLAND_DISPLAY"])):
        install_system_packages({})
    run(TOOLS / "napari-cc", *options, cwd=None)


def test(options: list[str]) -> None:
    install_python_packages("test")
    display = []
    if LINUX:
        install_system_packages(VIRTUAL_DISPLAY)
        if shutil.which("xvfb-run"):
            display = ["xvfb-run", "--auto-servernum", "--server-args=-screen 0 1600x1000x24"]
    run(TOOLS / "ruff", "check")
    run(TOOLS / "ruff", "format", "--check")
    run(TOOLS / "mypy")
    run(TOOLS / "lint-imports")
    run(*display, TOOLS / "pytest", "--numprocesses=auto", "--maxprocesses=4", *options)


if __name__ == "__main__":
    actions = {"demo": demo, "test": test}
    if len(sys.argv) < 2 or sys.argv[1] not in actions:
        sys.exit(__doc__)
    actions[sys.argv[1]](sys.argv[2:])
