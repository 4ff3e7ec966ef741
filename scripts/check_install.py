"""Install napari-cc into a fresh environment outside the checkout, and run tests against that.

    python scripts/check_install.py wheel|sdist|git REQUIREMENT... [-- pytest's arguments]

The requirements must bring a Qt binding, as `napari[pyside6]` does. The environment has the Python
that runs this, such as .venv's. `git` installs the last commit.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
TEST_TOOLS = ["build", "hypothesis", "pytest", "pytest-qt"]


def check(kind: str, requirements: list[str], tests: list[str], folder: Path) -> None:
    venv.create(folder / "env", with_pip=True)
    python = folder / "env" / ("Scripts" if os.name == "nt" else "bin") / "python"

    def run(*arguments: object) -> None:
        subprocess.run([str(word) for word in (python, "-m", *arguments)], cwd=folder, check=True)

    run("pip", "install", "--quiet", *TEST_TOOLS)
    package = f"git+{ROOT.as_uri()}"
    if kind != "git":
        run("build", "--outdir", "dist", ROOT)  # the wheel is built from the sdist
        [package] = map(str, folder.glob("dist/*.whl" if kind == "wheel" else "dist/*.tar.gz"))
    run("pip", "install", "--quiet", package, *requirements)
    shutil.copytree(ROOT / "tests", folder / "tests", ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(ROOT / "pyproject.toml", folder)
    run("pytest", "-q", *tests)


if __name__ == "__main__":
    words = sys.argv[1:] + ([] if "--" in sys.argv else ["--", "tests/test_installed.py"])
    if words[0] not in ("wheel", "sdist", "git"):
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as temporary:
        end = words.index("--")
        check(words[0], words[1:end], words[end + 1 :], Path(temporary))
