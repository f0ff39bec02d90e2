"""The spectrogram in which syllables are sought, a block at a time, in bounded memory."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import reduce
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter

from earpost.ddm import hann_spectra
from earpost.dsp.arrays import Floats, Spectra
from earpost.io.audio.reading import blocks, probe

#: The hop is a fixed share of a typical syllable, so these counts of frames suit any species.
SYLLABLE_FRAMES = 42
MARGIN = 4 * SYLLABLE_FRAMES  #: the context on either side of a block
_BLOCK_FRAMES = 5000  #: the background is taken to be steady over this many frames
_MEMORY, _LAG = 4, 3  #: a rise is over the loudest of 4 frames, ending 3 frames ago
_RANGE = 1e-6  #: the background is never put lower than this share of the loudest sound


@dataclass(frozen=True)
class Framing:
    """How audio is cut into frames, and which bins of their spectra are kept."""

    rate_hz: int
    length: int  #: of a frame, in samples
    hop: int
    first_bin: int
    bins: int
    untrimmed: bool = False  #: times count the start of an MP3 that earpost's decoder skips

    def lead_s(self, path: Path) -> float:
        """How much later a sound lies in the boxes' time than in the decoded audio."""
        return probe(path).trimmed_s * self.untrimmed

    @property
    def hop_s(self) -> float:
        return self.hop / self.rate_hz

    @property
    def band_hz(self) -> tuple[float, float]:
        bin_hz = self.rate_hz / self.length
        return self.first_bin * bin_hz, (self.first_bin + self.bins) * bin_hz


@dataclass(frozen=True)
class FrameBlock:
    """Frames of a recording, with `MARGIN` more on either side. Frame k is centred on k hops."""

    first: int  #: the frame in row 0; negative at the start of the recording
    last: bool
    spectra: Spectra
    power: Floats
    background: Floats  #: of each bin
    rise: Floats  #: log power over the background and the recent past, so that echoes drop out

    @property
    def end(self) -> int:
        """The first frame of the closing margin."""
        return self.first + len(self.rise) - MARGIN

    def owns(self, frames: NDArray[np.intp]) -> NDArray[np.bool_]:
        """Whether frames of the recording lie in this block and not in a margin."""
        return (frames >= self.first + MARGIN) & (frames < self.end)


def frame_blocks_of_file(
    framing: Framing, path: Path, channel: int | None = None
) -> Iterator[FrameBlock]:
    return frame_blocks(framing, audio_of(framing, path, channel))


def audio_of(
    framing: Framing, path: Path, channel: int | None = None, duration_s: float | None = None
) -> Iterator[Floats]:
    """The audio in parts, delayed so that its times agree with those of the labelled boxes."""
    yield np.zeros(round(framing.lead_s(path) * framing.rate_hz), np.float32)
    yield from blocks(path, framing.rate_hz, channel=channel, duration_s=duration_s)


def frame_blocks(framing: Framing, parts: Iterable[Floats]) -> Iterator[FrameBlock]:
    """The spectrogram of some audio. The blocks do not depend on how it is cut into `parts`."""
    margin = MARGIN * framing.hop
    size = (_BLOCK_FRAMES - 1) * framing.hop + 2 * margin + framing.length
    audio, first = np.zeros(margin + framing.length // 2, np.float32), -MARGIN
    for part in parts:
        audio = np.concatenate([audio, part], dtype=np.float32)
        # A short last block would give a poor background, so it is joined to the one before.
        while len(audio) >= 3 * size // 2:
            yield _frame_block(framing, audio[:size], first, last=False)
            audio, first = audio[_BLOCK_FRAMES * framing.hop :], first + _BLOCK_FRAMES
    closing = margin + framing.length - framing.length // 2
    yield _frame_block(framing, np.pad(audio, (0, closing)), first, last=True)


def _frame_block(framing: Framing, audio: Floats, first: int, *, last: bool) -> FrameBlock:
    bins = range(framing.first_bin, framing.first_bin + framing.bins)
    spectra = hann_spectra(audio, length=framing.length, hop=framing.hop, bins=bins)
    power = np.square(spectra.real) + np.square(spectra.imag)
    background = np.median(power[MARGIN:-MARGIN:4], axis=0)
    background = np.maximum(background, _RANGE * power.max() + 1e-20)
    padded = np.pad(power, ((_LAG + _MEMORY - 1, 0), (1, 1)))
    wide = reduce(np.maximum, (padded[:, k : k + framing.bins] for k in range(3)))
    past = reduce(np.maximum, (wide[k : k + len(power)] for k in range(_MEMORY)))
    rise = np.log(np.maximum(power / (4 * background + past / 2), 1))
    smoothed = gaussian_filter(rise, (1, 1.5), truncate=2)
    return FrameBlock(first, last, spectra, power, background, smoothed)
