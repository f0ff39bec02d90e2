"""The built firmware: found if it was made from today's sources, and built if not."""

import hashlib
from functools import cache
from pathlib import Path

import msgspec

from earpost_codegen.boards.chips import CHIPS
from earpost_codegen.firmware.library import PieceLibrary
from earpost_codegen.firmware.tools import CACHE, IN_CHECKOUT
from earpost_codegen.sources import DEVICE

SHIPPED = DEVICE / "built"
BUILT = SHIPPED if IN_CHECKOUT else CACHE / "built"
PICO = "pico.bin"
#: The pieces of the native module for each board's CPU, and for MicroPython on a PC.
MODULES = {
    name: f"{name}.pieces"
    for name in (*(chip.build.architecture for chip in CHIPS.values()), "x64")
}
FOR_BOARDS = (PICO, *(name for cpu, name in MODULES.items() if cpu != "x64"))
#: The modules have the format .mpy 6.3, which MicroPython loads from version 1.23 on. Such a
#: MicroPython has this value in the low ten bits of `sys.implementation._mpy`.
MPY_VERSION = 3 << 8 | 6


@cache
def firmware(name: str) -> bytes:
    """The bytes of the firmware `name`, which is `PICO` or one of `MODULES`."""
    stamped = f"{_stamp(name)}-{name}"
    for folder in (SHIPPED, BUILT):
        if (folder / stamped).is_file():
            return (folder / stamped).read_bytes()
    from earpost_codegen.firmware.build import build

    return build(name, BUILT / stamped)


@cache
def piece_library(architecture: str) -> PieceLibrary:
    return msgspec.msgpack.decode(firmware(MODULES[architecture]), type=PieceLibrary)


def _stamp(name: str) -> str:
    """A digest of all that goes into a firmware, so that a stale one is never found."""
    digest = hashlib.sha256()
    for script in ("build.py",) if name == PICO else ("native.py", "pieces.py", "library.py"):
        digest.update(Path(__file__).with_name(script).read_bytes())
    for folder in ("kernel", "node", "pico" if name == PICO else "micropython"):
        for path in sorted((DEVICE / folder).rglob("*"), key=Path.as_posix):
            if path.suffix in (".c", ".h", ".S", ".inc", ".txt", ".py"):
                digest.update(path.name.encode() + b"\0" + path.read_bytes())
    return digest.hexdigest()[:12]
