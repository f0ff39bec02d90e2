"""Knowing a recording by its content, wherever it has been moved and whatever it is called."""

import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from hashlib import sha256
from pathlib import Path

from earpost.io.audio.reading import is_audio
from earpost.io.matching import file_name, shared_folders

_HEAD_BYTES, _PIECE_BYTES, _PIECES = 2**12, 2**16, 16


def fingerprint(path: Path) -> str:
    """The file's size, a digest of its start, and a digest of pieces spread over all of it.

    Review tables store this, so it must never change.
    """
    digest, size = sha256(), path.stat().st_size
    with path.open("rb") as file:
        for at in range(0, size, max(_PIECE_BYTES, size // _PIECES)):
            file.seek(at)
            digest.update(file.read(_PIECE_BYTES))
    return f"{_beginning(path)}-{digest.hexdigest()[:16]}"


def _beginning(path: Path) -> str:
    """The first two parts of the fingerprint, which are quick to find."""
    with path.open("rb") as file:
        return f"r{path.stat().st_size}-{sha256(file.read(_HEAD_BYTES)).hexdigest()[:8]}"


def on_this_computer(written: str) -> Path | None:
    """The recording at a full path that a table gives, if there is one."""
    path = Path(written)
    # A network path would make Windows log in to whichever server a table names.
    if written.startswith(("\\\\", "//")) or not (path.is_absolute() and is_audio(path)):
        return None
    return path if os.path.isfile(path) else None  # noqa: PTH113 (Path raises for a long name)


class ContentIndex:
    """Finds recordings by their fingerprints, and opens as few of them as it can."""

    def __init__(self, paths: Sequence[Path]) -> None:
        self._paths = paths
        self._found: dict[str, Path | None] = {}
        self._opened: dict[str, list[Path]] = defaultdict(list)  #: by `_beginning`
        self._named: dict[str, list[Path]] = defaultdict(list)
        for path in paths:
            self._named[file_name(path.name)].append(path)

    def find(self, wanted: str, written: str) -> Path | None:
        """The recording with the fingerprint `wanted`, which was once at the path `written`.

        A copy among this index's recordings is preferred to the original.
        """
        if not self._found.get(wanted):
            namesakes = self._named.get(file_name(written), [])
            namesakes = sorted(namesakes, key=lambda path: -shared_folders(written, path))
            self._found[wanted] = (
                _first_with(wanted, namesakes)
                or _first_with(wanted, self._by_beginning(wanted))
                or _first_with(wanted, filter(None, [on_this_computer(written)]))
            )
        return self._found[wanted]

    def _by_beginning(self, wanted: str) -> list[Path]:
        """A recorder's files all have one size, so each size's files are opened only once."""
        size = wanted.partition("-")[0]
        for path in self._unopened.pop(size, ()):
            with suppress(OSError):
                self._opened[_beginning(path)].append(path)
        return self._opened[wanted.rpartition("-")[0]]

    @cached_property
    def _unopened(self) -> dict[str, list[Path]]:
        by_size = defaultdict(list)
        for path in self._paths:
            with suppress(OSError):
                by_size[f"r{path.stat().st_size}"].append(path)
        return by_size


def _first_with(wanted: str, paths: Iterable[Path]) -> Path | None:
    for path in paths:
        with suppress(OSError):
            begins_alike = path.is_file() and wanted.startswith(_beginning(path))
            if begins_alike and fingerprint(path) == wanted:
                return path
    return None
