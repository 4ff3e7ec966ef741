"""Write tables as CSV files that a spreadsheet opens safely."""

from pathlib import Path
from typing import TYPE_CHECKING

from .atomic import replacing

if TYPE_CHECKING:
    import pandas as pd


def write_table(table: "pd.DataFrame", path: Path) -> None:
    """With the byte-order mark by which Excel knows UTF-8."""
    with replacing(path) as draft:
        _as_text(table).to_csv(draft, index=False, encoding="utf-8-sig", errors="backslashreplace")


def append_rows(table: "pd.DataFrame", path: Path) -> None:
    """In one write, so that a process that is killed leaves all of them or none."""
    rows = _as_text(table).to_csv(index=False, header=False).encode(errors="backslashreplace")
    with path.open("ab") as file:
        file.write(rows)


def _as_text(table: "pd.DataFrame") -> "pd.DataFrame":
    """An apostrophe keeps a spreadsheet from running text as a formula."""
    texts = table.select_dtypes(["object", "string"])
    return table.assign(**texts.replace(r"^(\s*[=+@-]|[\t\r])", r"'\1", regex=True))
