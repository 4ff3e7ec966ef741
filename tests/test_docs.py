"""Every example in the docstrings and the manual runs as written."""

import doctest
import inspect
import re
from pathlib import Path

import pytest

import napari_cc as cc

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.mark.parametrize(
    "name", [name for name in cc.__all__ if ">>>" in getattr(cc, name).__doc__]
)
def test_docstring(name):
    [example] = doctest.DocTestFinder(recurse=False).find(getattr(cc, name))
    assert doctest.DocTestRunner().run(example).failed == 0


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = page.read_text(encoding="utf-8")
    assert page.name == "api.md" or not re.search("```python\n(?!>>>)", text)
    parser = doctest.DocTestParser()
    examples = parser.get_doctest(text.replace("```", "\n"), {}, page.name, str(page), 0)
    assert doctest.DocTestRunner().run(examples).failed == 0


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / name if name else page
        assert target.exists()
        if anchor:
            titles = re.findall(
                r"(?m)^#+ (.*)", re.sub(r"\]\(.*?\)|\[", "", target.read_text("utf-8"))
            )
            assert anchor in [title.lower().replace(" ", "-") for title in titles]


def test_the_reference_has_every_name_with_its_signature():
    text = (ROOT / "docs/api.md").read_text(encoding="utf-8")
    listed = dict(re.findall(r"(?m)^cc\.(\w+)(\(.*?\))", text))
    assert sorted(listed) == sorted(cc.__all__)
    for name, written in listed.items():
        if written != "(...)":
            parameters = inspect.signature(getattr(cc, name)).parameters.values()
            plain = inspect.Signature([each.replace(annotation=each.empty) for each in parameters])
            assert written == str(plain).replace("'", '"')
