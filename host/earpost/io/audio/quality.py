"""What in a recording would spoil detection or training."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from math import log10
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from earpost.annotations import Span, total_s
from earpost.io.audio.formats import examine
from earpost.io.audio.reading import AudioInfo
from earpost.io.audio.recorder import AUDIOMOTH_HIGH_PASS_HZ, blocks_infrasound, stated_filter_hz
from earpost.io.audio.resampling import Decoded
from earpost.wording import length, some

Band = tuple[float, float]

USABLE_SHARE = 0.25  #: a recording that holds less of a model's band than this is refused
WHOLE_SHARE = 0.9  #: one that holds less than this gets a remark
LEAST_SILENCE_S = 10.0  #: digital silence that lasts this long counts as not heard
CLIPPED_LEVEL = 0.999
CLIPPED_SHARE = 1e-3
ROLL_OFF_DB = 30.0
LOWEST_HZ = 20.0  #: taken for the bottom of the band when none is known
_SPECTRA = 32  #: the number of spectra whose median stands for the background


@dataclass(frozen=True)
class Levels:
    """A recording's levels, measured on excerpts spread over the file."""

    rms_db: float | None  #: against full scale; None for digital silence
    clipped_share: float
    low_edge_hz: float  #: below this the background is `ROLL_OFF_DB` under its loudest octave


def passband_hz(info: AudioInfo) -> Band:
    low, high = stated_filter_hz(info.header)
    return low, min(high, info.rate_hz / 2)


def band_share(passed_hz: Band, band_hz: Band) -> float:
    low, high = passed_hz
    return max(0.0, min(high, band_hz[1]) - max(low, band_hz[0])) / (band_hz[1] - band_hz[0])


def is_usable(info: AudioInfo, band_hz: Band) -> bool:
    return band_share((0, info.rate_hz / 2), band_hz) >= USABLE_SHARE


def unusable_band(info: AudioInfo, band_hz: Band) -> str | None:
    """Why a model that listens in `band_hz` must refuse this audio, if it must."""
    if is_usable(info, band_hz):
        return None
    return f"{band_problem(info, band_hz)}. Use a model trained on such recordings."


def band_problem(info: AudioInfo, band_hz: Band) -> str | None:
    """A phrase that names the sample rate or the filter that removes part of the band, if any."""
    share = band_share(passband_hz(info), band_hz)
    if share >= WHOLE_SHARE:
        return None
    low, high = passband_hz(info)
    cause = f"its sample rate of {info.rate_hz} Hz"
    if low > band_hz[0] or high < info.rate_hz / 2:
        cause = f"the recorder's filter ({low:g}-{high:g} Hz)"
    return f"{cause} removes {1 - share:.0%} of the band {band_hz[0]:g}-{band_hz[1]:g} Hz"


def remarks(info: AudioInfo) -> list[str]:
    """A phrase for each fault that was mended in reading the recording."""
    found = []
    if not info.frames:
        found.append("holds no samples")
    elif info.missing_s:
        found.append(
            f"ends early, so {length(info.missing_s)} of the"
            f" {length(info.duration_s + info.missing_s)} that its header states is not heard"
        )
    elif info.cut:
        found.append("its length is not as stated, as after a power loss; what it holds is read")
    if info.joined:
        found.append("is several files joined together, which are read one after another")
    if info.damaged:
        found.append(damage(info))
    elif info.recorded is not None:
        found.append("is a triggered recording; its dropped silences are put back")
    return found


def damage(info: AudioInfo) -> str:
    return f"is damaged or changes its format, so {not_heard(info.damaged)}"


def constant_spans(block: Decoded, first: int, rate_hz: int) -> Iterator[Span]:
    """The seconds of a mono block in which no sample changes. It begins at the frame `first`."""
    starts = np.arange(0, len(block), rate_hz)
    ends = np.minimum(starts + rate_hz, len(block))
    alike = (block[starts] == block[ends - 1]) & (block[starts] == block[(starts + ends) // 2])
    for start, end in zip(starts[alike].tolist(), ends[alike].tolist(), strict=True):
        if (block[start:end] == block[start]).all():
            yield (first + start) / rate_hz, (first + end) / rate_hz


def not_heard(spans: Sequence[Span]) -> str:
    places = some(f"{start_s:.1f} to {end_s:.1f} s" for start_s, end_s in spans)
    return f"{length(total_s(spans))} is not heard ({places})"


def gather(findings: Mapping[Path, Iterable[str]]) -> list[str]:
    """One line for each finding, however many files share it."""
    files = defaultdict(list)
    for path, found in findings.items():
        for finding in found:
            files[finding].append(path)
    return [f"{some(paths)}: {finding}." for finding, paths in files.items()]


def measure(path: Path, info: AudioInfo) -> Levels:
    window = 2 ** int(np.ceil(np.log2(info.rate_hz / 4)))  # 4 Hz or finer
    frames = max(window, 2**13)  # a read costs as much as thousands of samples
    count = max(8, 2**21 // (frames * info.channels))
    parts = [part for part in examine(path).excerpts(min(count, 64), frames) if part.any()]
    if not parts:
        return Levels(None, 0.0, 0.0)
    # The excerpts are not joined, since fresh memory for them would take longer than the sums.
    total = sum(map(len, parts))
    power = sum(float(np.vdot(part, part)) for part in parts) / (total * info.channels)
    loud = (part for part in parts if np.abs(part).max() >= CLIPPED_LEVEL)
    clipped = sum((np.abs(part) >= CLIPPED_LEVEL).sum(axis=0) for part in loud)
    windows = [
        part[at : at + window] for part in parts for at in range(0, len(part) - window + 1, window)
    ]
    spread = windows[:: len(windows) // _SPECTRA + 1]
    edge_hz = _low_edge_hz(np.stack(spread), info.rate_hz) if len(spread) >= 4 else 0.0
    return Levels(10 * log10(max(power, 1e-40)), float(np.max(clipped)) / total, edge_hz)


def _low_edge_hz(parts: NDArray[np.float32], rate_hz: int) -> float:
    """Where the background begins. Medians over time and over each octave ignore calls and hums."""
    window = parts.shape[1]
    spectra = np.fft.rfft(parts * np.hanning(window).astype(np.float32)[:, None], axis=1)
    background = np.median((np.abs(spectra) ** 2).sum(axis=2), axis=0)
    edges = 2 ** np.arange(1, window.bit_length() - 2)
    octaves = np.array([np.median(background[edge : 2 * edge]) for edge in edges])
    first = int(np.argmax(octaves >= octaves.max() * 10 ** (-ROLL_OFF_DB / 10)))
    return float(edges[first] * rate_hz / window) if first else 0.0


def problems(info: AudioInfo, levels: Levels, band_hz: Band | None) -> list[str]:
    """A phrase for each fault of a recording. If no band is given, every filter counts as one."""
    found = []
    if levels.rms_db is None and info.frames:
        found.append("is silent")
    if levels.clipped_share >= CLIPPED_SHARE:
        found.append(f"is clipped in over {CLIPPED_SHARE:.1%} of its samples; lower the gain")
    low_hz, stated_hz = band_hz[0] if band_hz else LOWEST_HZ, passband_hz(info)[0]
    if band_hz and (problem := band_problem(info, band_hz)):
        found.append(problem)
    elif stated_hz > low_hz:
        found.append(f"the recorder's high-pass filter removes what is below {stated_hz:g} Hz")
    elif levels.low_edge_hz > 2 * low_hz:
        found.append(
            f"has almost no sound below {levels.low_edge_hz:.0f} Hz, as after a high-pass filter"
        )
    elif blocks_infrasound(info.header) and low_hz < AUDIOMOTH_HIGH_PASS_HZ:
        found.append(
            f"an AudioMoth high-passes at {AUDIOMOTH_HIGH_PASS_HZ:g} Hz unless told otherwise,"
            " which costs a rumble its lowest harmonics"
        )
    return found
