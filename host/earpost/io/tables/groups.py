"""Reading `groups.csv`: the recordings that validation must keep together."""

from collections.abc import Sequence
from pathlib import Path

from earpost.io.tables.cells import name_key, read_headed
from earpost.io.tables.columns import find_columns
from earpost_codegen.errors import EarpostError


def read_groups(path: Path) -> list[tuple[str, str]]:
    """Each recording as the table names it, with its group. Rows that lack either are left out."""
    lines = read_headed(path, _is_heading)
    if not lines:
        raise EarpostError(f"{path}: has no heading row with the columns `file` and `group`.")
    columns = find_columns(lines[0][1])
    file, group = (columns.get("path") or columns["file"])[0].index, columns["group"][0].index
    spellings: dict[str, str] = {}
    return [
        (cells[file], spellings.setdefault(name_key(cells[group]), cells[group]))
        for _, cells in lines[1:]
        if cells[file] and cells[group]
    ]


def _is_heading(cells: Sequence[str]) -> bool:
    roles = find_columns(cells).keys()
    return "group" in roles and bool(roles & {"file", "path"})
