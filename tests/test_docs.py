"""Every example in the docstrings and the manual runs as written."""

import doctest
from pathlib import Path

import pytest

import napari_cc as cc

ROOT = Path(__file__).parents[1]


@pytest.mark.parametrize(
    "name", [name for name in cc.__all__ if ">>>" in getattr(cc, name).__doc__]
)
def test_docstring(name):
    [example] = doctest.DocTestFinder(recurse=False).find(getattr(cc, name))
    assert doctest.DocTestRunner().run(example).failed == 0


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *ROOT.glob("docs/*.md")], ids=lambda p: p.name
)
def test_page(page):
    text = page.read_text(encoding="utf-8").replace("```", "\n")
    examples = doctest.DocTestParser().get_doctest(text, {}, page.name, str(page), 0)
    assert doctest.DocTestRunner().run(examples).failed == 0
