"""A file that keeps uplinks over a restart while the store cannot take them."""

import logging
import os
from contextlib import suppress
from pathlib import Path

import msgspec

from earpost.gateway.sources.uplinks import ServerUplink

#: The file takes this much room in advance, so that a full disk does not stop it. That holds about
#: 6,000 uplinks, and the file grows beyond it where the disk allows.
RESERVED_BYTES = 2**20

log = logging.getLogger(__name__)


class Spool:
    """Each uplink is a line of JSON, and zeros fill the rest. The file is private."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.complete = True  #: whether it holds all that it was given
        content = path.read_bytes() if path.exists() else b""
        lines = content.rstrip(b"\0")
        self._end = len(lines)
        self.found: list[ServerUplink] = []  #: what an earlier run left
        for line in lines.splitlines():
            with suppress(ValueError):  # A power cut may have torn it.
                self.found.append(msgspec.json.decode(line, type=ServerUplink))
        with suppress(OSError):
            self._write(len(content), bytes(max(RESERVED_BYTES - len(content), 0)))

    def add(self, uplink: ServerUplink) -> None:
        line = b"\n" + msgspec.json.encode(uplink)
        try:
            self._write(self._end, line)
        except OSError as error:
            if self.complete:
                log.warning("%s: %s. A restart would lose uplinks.", self.path, error.strerror)
            self.complete = False
        self._end += len(line)

    def clear(self) -> None:
        """If this fails, the next run stores the uplinks again, and knows them for duplicates."""
        if self._end:
            with suppress(OSError):
                self._write(0, bytes(self._end))
        self._end, self.complete = 0, True

    def _write(self, offset: int, data: bytes) -> None:
        with os.fdopen(os.open(self.path, os.O_RDWR | os.O_CREAT, 0o600), "r+b") as file:
            file.seek(offset)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
