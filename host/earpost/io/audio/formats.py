"""Examining a file of any format, to find its layout or to say why it cannot be heard."""

import re
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import numpy as np
import soundfile

from earpost.io.audio import flac, mp3, ogg, wav
from earpost.io.audio.layout import AudioLayout, stated_layout
from earpost.io.audio.triggered import with_silences
from earpost.io.kinds import RECORDING, refuse_other_kinds
from earpost_codegen.errors import EarpostError

RATES_HZ = (50, 2_000_000)
LONGEST_S = 366 * 86400
#: Converters keep a recorder's notes under many names, so they are looked for by their own words.
_NOTES = re.compile(rb"Recorded at \d\d:[ -~]+|GUANO\|Version[^\0]+")
_NOTES_BYTES = 2**14


def examine(path: Path, *, thorough: bool = False) -> AudioLayout:
    """With `thorough`, a FLAC file is decoded to find any damage in it."""
    try:
        if not path.is_file():
            raise EarpostError(f"{path}: {_why_no_file(path)}")
        status = path.stat()
        if not status.st_size:
            raise EarpostError(f"{path}: is empty. Copy it again, or remove it.")
        version = status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns
        return _examine_version(path, version, thorough)
    except OSError as error:
        raise EarpostError(f"{path}: {error.strerror}.") from error
    except soundfile.LibsndfileError as error:
        refuse_other_kinds(path, RECORDING)
        reason = error.error_string.removeprefix("Error : ").rstrip(".").lower()
        raise EarpostError(
            f"{path}: is damaged, or is not WAV, FLAC, MP3, Ogg or AIFF ({reason})."
            " Copy it again, or convert it to WAV."
        ) from error


def _why_no_file(path: Path) -> str:
    if path.is_symlink() and (not path.exists() or (path.is_dir() and not any(path.iterdir()))):
        return f"is a link to {path.readlink()}, where there is nothing. Is its disk mounted?"
    path.stat()
    return "is not an ordinary file, nor a folder that can be listed."


@lru_cache(256)
def _examine_version(path: Path, _version: object, thorough: bool) -> AudioLayout:
    """`_version` keeps a file that has changed from being answered out of the cache."""
    layout = wav.read_layout(path) or _compressed_layout(path, thorough)
    if not RATES_HZ[0] <= layout.rate_hz <= RATES_HZ[1]:
        raise EarpostError(f"{path}: its header gives {layout.rate_hz} Hz, so it is damaged.")
    if layout.frames > LONGEST_S * layout.rate_hz:
        raise EarpostError(f"{path}: states a length of over a year, so it is damaged.")
    if layout.subtype in ("FLOAT", "DOUBLE") and _is_unscaled(layout):
        raise EarpostError(
            f"{path}: most of its float samples lie beyond full scale, which is 1. Divide"
            " them by their own full scale, such as 32768, or save them as integers."
        )
    return with_silences(layout)


def _compressed_layout(path: Path, thorough: bool) -> AudioLayout:
    layout = mp3.read_layout(path) or ogg.read_layout(path) or stated_layout(path)
    if layout.container == "FLAC":
        layout = flac.read_layout(layout, thorough=thorough)
    with path.open("rb") as file:
        notes = b"\n".join(_NOTES.findall(file.read(_NOTES_BYTES))).decode(errors="replace")
    return replace(layout, header=f"{layout.header}\n{notes}".strip())


def _is_unscaled(layout: AudioLayout) -> bool:
    """Whether it holds an integer recording's counts, which would be heard as all clipping."""
    beyond = [np.abs(block).max(axis=1) > 1 for block in layout.excerpts(4, 2**13)]
    return bool(2 * sum(map(np.count_nonzero, beyond)) > sum(map(len, beyond)))
