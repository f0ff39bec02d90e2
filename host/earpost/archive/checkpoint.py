"""The finished files of a scan, kept so that an interrupted or a later one need not hear them."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from hashlib import blake2b
from pathlib import Path

import msgspec

from earpost.archive.hearing import ScannedRecording
from earpost.archive.streams import Outline, Section
from earpost.io.output import unwritable

FORMAT = 2
SURVEY_CHECKPOINT = ".scan.resume"  #: the name under which a survey keeps one in its folder


@dataclass(frozen=True)
class _Finished:
    recording: ScannedRecording
    section: str  #: the key of the section in which it was heard
    outline: Outline | None


class Checkpoint:
    """A file with a line of JSON for each finished recording. Without a `path`, nothing is kept.

    Lines are only ever added, so a kill can spoil none but the last. A line counts only for the
    same `settings` and the same version of its recording. `others` are read and never written.
    """

    def __init__(
        self, path: Path | None, files: Iterable[Path], settings: object, others: Sequence[Path]
    ) -> None:
        self._path = path
        # The keys are taken before the work, so that a file still being copied is done again.
        self._keys: dict[Path, str] = {}
        settings_key = _key(FORMAT, settings)
        for file in files:
            with suppress(OSError):
                status = file.stat()
                version = str(file.absolute()), status.st_size, status.st_mtime_ns
                self._keys[file] = _key(settings_key, version)
        self._earlier: dict[Path, _Finished] = {}
        for source in filter(None, [*others, path]):
            with suppress(OSError):
                self._read(source)

    def outlines(self) -> dict[Path, Outline]:
        return {path: done.outline for path, done in self._earlier.items() if done.outline}

    def results(self, section: Section) -> dict[Path, ScannedRecording]:
        """The section's recordings, if all were heard earlier with the same neighbours."""
        if not all(path in self._earlier for path in section.files):
            return {}
        if {self._earlier[path].section for path in section.files} != {self._section_key(section)}:
            return {}
        return {path: self._earlier[path].recording for path in section.files}

    def add(
        self,
        sections: Iterable[Section],
        heard: Mapping[Path, ScannedRecording],
        outlines: Mapping[Path, Outline],
    ) -> None:
        if not self._path:
            return
        lines = []
        for section in sections:
            key = self._section_key(section)
            for path in filter(self._keys.__contains__, section.files):
                finished = _Finished(heard[path], key, outlines.get(path))
                lines.append(b"\n" + msgspec.json.encode((self._keys[path], finished)))
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with self._path.open("ab") as file:
                file.writelines(lines)
        except OSError as error:
            raise unwritable(self._path.parent, error.strerror) from error

    def _read(self, source: Path) -> None:
        paths = {key: path for path, key in self._keys.items()}
        split = msgspec.json.Decoder(tuple[str, msgspec.Raw])
        decoder = msgspec.json.Decoder(_Finished)
        with source.open("rb") as lines:
            for line in lines:
                with suppress(ValueError):
                    key, finished = split.decode(line)
                    if key in paths:
                        self._earlier[paths[key]] = decoder.decode(finished)

    def _section_key(self, section: Section) -> str:
        return _key([self._keys.get(path) for path in section.stream], section.window)


def _key(*values: object) -> str:
    return blake2b(ascii(values).encode(), digest_size=12).hexdigest()
