"""The Pico firmware joined to a model and settings. device/pico/setup.h reads the same layout."""

import struct
from dataclasses import replace

from earpost_codegen.boards.board import NODE_PINS, SPI_PINS, Board
from earpost_codegen.boards.fit import Fit
from earpost_codegen.errors import EarpostError
from earpost_codegen.firmware import PICO, firmware
from earpost_codegen.settings import NodeSettings

FLASH_ADDRESS = 0x10000000
SETTINGS_OFFSET = 380 * 1024
MODEL_OFFSET = 384 * 1024

_PINS = (
    *NODE_PINS,
    "usb_sense",
    "microphone.sck",
    "microphone.sd",
    "microphone.adc",
    "battery.pin",
    "serial.tx",
    "serial.rx",
    "modem.tx",
    "modem.rx",
    *SPI_PINS,
)
_NOT_WIRED = 255
_ADC_REFERENCE_MV = 3300

_BLOCK = struct.Struct("<8I476sI")
_MAGIC_START, _MAGIC_END = (0x0A324655, 0x9E5D5157), 0x0AB16F30
_HAS_FAMILY, _RP2040 = 0x2000, 0xE48BFF56
_PAGE_BYTES, _SECTOR_BYTES = 256, 4096


def uf2(fit: Fit, image: bytes, settings: NodeSettings) -> bytes:
    settings = replace(settings, board=_setup(fit, image), board_supplement=_supplement(fit))
    regions = {
        0: firmware(PICO),
        SETTINGS_OFFSET: settings.pack(),
        MODEL_OFFSET: image,
    }
    pages = []
    for offset, data in regions.items():
        # The boot ROM can miss the erase of a sector that is partly filled (erratum RP2040-E14).
        data += b"\xff" * (-len(data) % _SECTOR_BYTES)
        for start in range(0, len(data), _PAGE_BYTES):
            pages.append((offset + start, data[start : start + _PAGE_BYTES]))
    return b"".join(
        _BLOCK.pack(*_head(offset, index, len(pages)), page, _MAGIC_END)
        for index, (offset, page) in enumerate(pages)
    )


def _head(offset: int, index: int, count: int) -> tuple[int, ...]:
    """The words that begin one of a file's `count` blocks, which fills a page of the flash."""
    return (*_MAGIC_START, _HAS_FAMILY, FLASH_ADDRESS + offset, _PAGE_BYTES, index, count, _RP2040)


def flashed(data: bytes, flash: bytes) -> bytes:
    """What `flash` holds after a UF2 has been copied to the board."""
    if not data or len(data) % _BLOCK.size:
        raise EarpostError("the UF2 file is cut short. Export it again.")
    after = bytearray(flash)
    for index, block in enumerate(_BLOCK.iter_unpack(data)):
        address, page = block[3], block[8][:_PAGE_BYTES]
        offset = address - FLASH_ADDRESS
        head = _head(offset, index, len(data) // _BLOCK.size)
        if block[:8] != head or block[9] != _MAGIC_END or not 0 <= offset < len(flash):
            raise EarpostError(f"block {index} of the UF2 file is damaged. Export it again.")
        after[offset : offset + _PAGE_BYTES] = page
    return bytes(after)


def _setup(fit: Fit, image: bytes) -> bytes:
    board = fit.board
    numbers = (
        max(fit.clock_mhz, 12),
        len(image),
        fit.tables_in_ram,
        board.serial.baud if board.serial else 115_200,
        round(_ADC_REFERENCE_MV * board.battery.divider) if board.battery else 0,
    )
    return struct.pack("<5I", *numbers) + _gpios(board, _PINS)


def _supplement(fit: Fit) -> bytes:
    numbers = struct.pack("<2I", fit.clock_mhz, min(fit.board.flash_mb, 16) * 2**20)
    return numbers + _gpios(fit.board, ("power_off", "low_ripple"))


def _gpios(board: Board, names: tuple[str, ...]) -> bytes:
    return bytes(_NOT_WIRED if gpio is None else gpio for gpio in board.gpios(names))
