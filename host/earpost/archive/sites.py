"""The site at which each recording was made: by its folder, or by a table."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from earpost.io.matching import stem_of
from earpost.io.output import full_path
from earpost.io.tables.cells import name_key, read_headed, words
from earpost.io.tables.verdicts import is_blank
from earpost.wording import counted, some
from earpost_codegen.errors import EarpostError

#: The words by which a column of the table is known. The first role that fits counts.
_HEADINGS = {
    "latitude": {"latitude", "lat"},
    "longitude": {"longitude", "lon", "long", "lng"},
    "path": {"file", "filename", "path", "filepath", "recording"},
    "folder": {"folder", "directory", "recorder", "device", "post"},
    "site": {"site", "sitename", "station", "location", "point", "plot"},
}
_FILLERS = {"id", "name", "code", "decimal", "degrees", "deg", "dd", "wgs84"}
_DEEPEST = 32  #: a recording lies at most this many folders under the one that was given
_Key = tuple[str, ...]


@dataclass
class Sites:
    of: dict[Path, str] = field(default_factory=dict)  #: each recording's site
    #: The latitude and longitude of each site that the table lists; None where it gives none.
    listed: dict[str, tuple[float, float] | None] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def assign_sites(files: Sequence[Path], given: Sequence[Path], table: Path | None = None) -> Sites:
    """A recording's site is the folder that holds it directly under the folder `given`, unless the
    `table` names another. A recording with no such folder takes the name of the one it lies in."""
    roots = {full_path(path) for path in given}

    @cache
    def folders(parent: Path) -> tuple[Path, Path]:
        """The folder that was given, and the site's."""
        whole = full_path(parent)
        line = [whole, *whole.parents]
        depth = next((depth for depth, folder in enumerate(line) if folder in roots), 0)
        return line[depth], line[max(depth - 1, 0)]

    listing = SiteTable(table)
    sites = Sites(listed=listing.positions)
    homes: dict[str, set[Path]] = defaultdict(set)
    unlisted = []
    for path in files:
        root, home = folders(path.parent)
        site = listing.site_of(full_path(path), root) if table else None
        if site is None:
            site = listing.spelling(home.name or str(home))
            homes[site].add(home)
            if table and site not in listing.positions:
                unlisted.append(path)
        sites.of[path] = site
    if unlisted:
        if len(unlisted) == len(files):
            raise EarpostError(
                f"{table}: names none of the recordings or their folders, such as {files[0]}."
                " Give each row a `folder` or a `file`."
            )
        sites.notes.append(
            f"{table}: has no row for {counted(len(unlisted), 'recording')}, so each takes its"
            f" folder's name as its site: {some(unlisted)}."
        )
    for site, shared in homes.items():
        if len(shared) > 1 and len(set(sites.of.values())) == 1:
            raise EarpostError(
                f"{some(sorted(shared))} would all be the one site {site!r}. Give the folder that"
                f" holds the sites, such as {os.path.commonpath(list(shared))}, or use --sites."
            )
        if len(shared) > 1:
            sites.notes.append(f"The site {site} is made of {some(sorted(shared))}.")
    return sites


class SiteTable:
    """A table with a `site` column, and perhaps `folder` or `file`, `latitude` and `longitude`."""

    def __init__(self, path: Path | None) -> None:
        self.positions: dict[str, tuple[float, float] | None] = {}
        self._spellings: dict[str, str] = {}
        self._by_path: dict[_Key, str] = {}
        #: The ends of paths from another computer, and the sites that each could mean.
        self._by_end: dict[_Key, set[str]] = defaultdict(set)
        if path is None:
            return
        for place, row in _rows(path):
            name = " ".join(row["site"].split())
            site = self._spellings.setdefault(name_key(name), name)
            position = _position(row, place)
            if position and self.positions.get(site) not in (None, position):
                raise EarpostError(f"{place}: gives {site} a second position. Keep one.")
            self.positions[site] = position or self.positions.get(site)
            if written := "/".join(filter(None, [row.get("folder"), row.get("path")])):
                self._add(written, site, place)

    def _add(self, written: str, site: str, place: str) -> None:
        key = _key(written)
        if self._by_path.setdefault(key, site) != site:
            raise EarpostError(
                f"{place}: puts {written!r} at {site}, and an earlier row at {self._by_path[key]}."
                " Give its folder too."
            )
        for start in range(len(key))[1:][-_DEEPEST:]:
            self._by_end[key[start:]].add(site)

    def spelling(self, site: str) -> str:
        """The table's spelling of a site's name, if it has one."""
        return self._spellings.get(name_key(site), site)

    def site_named(self, recorder: str) -> str | None:
        """The site of the row that names this recorder or post."""
        return self._by_path.get(_key(recorder))

    def site_of(self, path: Path, root: Path) -> str | None:
        """The site of the row that names the file, a folder above it, or the start of its name."""
        parts, above = _key(str(path)), len(_key(str(root)))
        for end in range(len(parts), max(above - 1, 0), -1):
            for start in range(end):
                if site := self._by_path.get(parts[start:end]):
                    return site
            if len(sites := self._by_end.get(parts[min(above, end - 1) : end], ())) == 1:
                return next(iter(sites))
        prefixes = [parts[-1][: mark.start()] for mark in re.finditer("[_. -]", parts[-1])]
        return next(filter(None, map(self.site_named, reversed(prefixes))), None)


def _key(path: str) -> _Key:
    """A path's parts without their case, and without a suffix, since recordings get converted."""
    *folders, name = [part for part in re.split(r"[/\\]", name_key(path)) if part != "."] or [""]
    return tuple(filter(None, [*folders, stem_of(name)]))


def _columns(cells: Sequence[str]) -> dict[str, int]:
    columns: dict[str, int] = {}
    for index, cell in enumerate(cells):
        said = set(words(cell)) - _FILLERS
        for role, names in _HEADINGS.items():
            if said & names and said <= names | {"site"}:
                columns.setdefault(role, index)
                break
    return columns


def _rows(path: Path) -> Iterator[tuple[str, dict[str, str]]]:
    """Each row's place for a message, and its cells by their roles."""
    lines = read_headed(path, lambda cells: "site" in _columns(cells) and len(_columns(cells)) > 1)
    if not lines:
        raise EarpostError(
            f"{path}: has no heading row with `site`, and `folder`, `file` or `latitude` beside it."
        )
    headings = lines[0][1]
    columns = _columns(headings)
    for number, cells in lines[1:]:
        row = {role: cells[index] for role, index in columns.items()}
        if words(row["site"]) not in ([], ["total"], ["totals"]) and cells != headings:
            yield f"{path} line {number}", row


def _position(row: dict[str, str], place: str) -> tuple[float, float] | None:
    latitude, longitude = row.get("latitude", ""), row.get("longitude", "")
    if is_blank(latitude) and is_blank(longitude):
        return None
    return _degrees(latitude, "NS", 90, place), _degrees(longitude, "EW", 180, place)


def _degrees(cell: str, sides: str, most: float, place: str) -> float:
    text = name_key(cell).upper().replace(",", ".").replace("\N{MINUS SIGN}", "-")
    match = re.fullmatch(rf"([+-]?(?:\d+\.?\d*|\.\d+)(?:E[+-]?\d+)?) ?°? ?([{sides}]?)", text)
    if not match or abs(float(match[1])) > most:
        raise EarpostError(
            f"{place}: {cell!r} is no position. Give decimal degrees from -{most} to {most}."
        )
    return -abs(float(match[1])) if match[2] == sides[1] else float(match[1])
