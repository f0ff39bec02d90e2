"""Finding the recording that a table means, by a name or path from any computer."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, product, takewhile
from pathlib import Path

from earpost.io.audio.reading import SUFFIXES
from earpost.wording import some
from earpost_codegen.errors import EarpostError

_TABLE_WORDS = re.compile(
    r"([._ -]{1,3}(labels?|annotations?|selections?|table|track|raven|audacity)){1,4}$"
)


def _parts(path: str) -> list[str]:
    return re.split(r"[/\\]+", unicodedata.normalize("NFC", path).casefold())


def site_of(path: str) -> str:
    """The name of the folder that a file is in, if the path gives one."""
    return "".join(_parts(path)[-2:-1]).strip(".")


def file_name(path: str) -> str:
    """The last part of a path from any computer, in lower case."""
    return _parts(path)[-1]


def stem_of(path: str) -> str:
    """`file_name` without a recording's suffix."""
    name = file_name(path)
    stem, dot, suffix = name.rpartition(".")
    return stem if dot + suffix in SUFFIXES else name


def shared_folders(written: str, path: Path) -> int:
    """How many of the folders just above the file are the same."""
    same = map(str.__eq__, _parts(written)[-2::-1], _parts(str(path.absolute()))[-2::-1])
    return sum(takewhile(bool, same))


class RecordingIndex:
    """The recordings of a data folder, by name."""

    def __init__(self, paths: Sequence[Path]) -> None:
        #: For each folder, the recordings anywhere under it. Each is listed by its stem and the
        #: name of its own folder, and again by its stem and "".
        self._under: dict[Path, dict[tuple[str, str], list[Path]]] = {}
        self._stems: set[str] = set()
        for parent, beside in groupby(paths, lambda path: path.parent):
            above = [self._under.setdefault(folder, {}) for folder in (parent, *parent.parents)]
            sites = {"", _parts(str(parent.absolute()))[-1]}
            for path in beside:
                stem = stem_of(path.name)
                self._stems.add(stem)
                for index, site in product(above, sites):
                    index.setdefault((stem, site), []).append(path)

    def has(self, written: str) -> bool:
        """Whether any recording has this name, in whichever folder."""
        return stem_of(written) in self._stems

    def may_have(self, written: str) -> bool:
        """Whether this is a recording's name, even if the recording is missing."""
        return self.has(written) or stem_of(written) != file_name(written)

    def has_namesake(self, file: Path) -> bool:
        """Whether a file is named after some recording."""
        return any(map(self.has, _prefixes(file)))

    def scope(self, table: Path) -> Path:
        """The nearest folder at or above a table that has recordings under it."""
        return next((folder for folder in table.parents if folder in self._under), table.parent)

    def _candidates(self, written: str, table: Path) -> list[Path]:
        """A name may differ in case and suffix: recordings get converted after labelling."""
        name = file_name(written)
        scope = table.parent.parent if written.startswith("..") else self.scope(table)
        under = self._under.get(scope, {})
        found = under.get((stem_of(name), site_of(written))) or under.get((stem_of(name), ""), [])
        if len(found) < 2:
            return found
        ranks = [
            (
                shared_folders(written, path),
                path.parent == table.parent,
                shared_folders(str(table.absolute()), path),
                file_name(path.name) == name,
                written.endswith(path.name),
            )
            for path in found
        ]
        best = max(ranks)
        return [path for path, rank in zip(found, ranks, strict=True) if rank == best]

    def find_all(self, names: Iterable[str], table: Path) -> dict[str, Path]:
        """The recording for each name that has one. Files of one name at two sites stay apart."""
        candidates = {name: list(self._candidates(name, table)) for name in dict.fromkeys(names)}
        sites = set(map(site_of, candidates)) - {""}
        claims: dict[Path, list[str]] = defaultdict(list)
        for written, paths in candidates.items():
            if len(paths) == 1 and site_of(written):
                home = site_of(str(paths[0].absolute()))
                if home != site_of(written) and home in sites:  # The table tells these two apart.
                    paths.clear()
            if len(paths) == 1:
                claims[paths[0]].append(written)
        for written, paths in candidates.items():
            # Where the table tells sites apart by folder, this is a site that is not here.
            if len(paths) > 1 and not (site_of(written) and claims.keys() & paths):
                raise EarpostError(
                    f"{table}: {written!r} could be {paths[0]} or {paths[1]}."
                    " Give the folder too, or keep a table in each folder."
                )
        found: dict[str, Path] = {}
        for path, claimants in claims.items():
            shared = {name: shared_folders(name, path) for name in claimants if site_of(name)}
            best = max(shared.values(), default=0)
            if not best and len(set(map(site_of, shared))) > 1:
                raise EarpostError(
                    f"{table}: {some(map(repr, shared))} could each be {path}."
                    " Put the recording in a folder named as in the table."
                )
            found |= {name: path for name in claimants if shared.get(name, best) == best}
        return found

    def named_by(self, table: Path) -> Path | None:
        """The recording that a table is named after, as `NAME.Table.1.selections.txt` is."""
        found = (self.find_all([name], table).get(name) for name in _prefixes(table))
        return next(filter(None, found), None)


def _prefixes(table: Path) -> Iterator[str]:
    stem = table.stem.casefold()
    yield stem
    yield _TABLE_WORDS.sub("", stem)
    for dot in reversed(list(re.finditer(r"\.(?!\d)", stem))):
        yield stem[: dot.start()]
