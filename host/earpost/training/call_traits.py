"""How long a species' labelled calls are, and which band they fill."""

from dataclasses import dataclass
from math import ceil

import numpy as np
import scipy.signal
from scipy.ndimage import uniform_filter1d

from earpost.annotations import Dataset, Label, Recording, Span
from earpost.dsp.arrays import Floats
from earpost.io.audio.reading import probe, read
from earpost.parallel import in_parallel
from earpost.stages.decimate import WIDEST
from earpost.training.band import CAPTURE_RATES_HZ, LOWEST_HZ
from earpost.training.clip_traits import ClassTraits, traits_by_class
from earpost_codegen.errors import EarpostError

_SURVEYED = 120  #: the most calls of each class to measure
_LENGTHS_S = (0.02, 10.0)  #: a shorter or longer label is heard as if it were this long
_WIDEST_RATIO = 50  #: of the top of a band to its bottom
_POINT_S = 0.1  #: for a label with no length
_AROUND = 3  #: call lengths on either side that count as its background
_BINS = 256  #: spaced evenly in pitch
_DEPTH = 1e-3  #: what lies this far under a call's peak is lost in the field
_SHARE = 0.33  #: of the greatest rise over the background that still counts as the call


@dataclass(frozen=True)
class CallTraits:
    call_s: float  #: the usual length of a labelled call, or of one note where labels are by clip
    longest_s: float  #: of a label
    band_hz: Span  #: where the calls lie
    top_hz: float  #: the highest frequency that the recordings hold
    steady: bool = False  #: whether a sound may go on unchanged for as long as its clip


def call_traits(dataset: Dataset) -> CallTraits:
    """The band is that of the labels' boxes. Where there are none, or they span all that was
    recorded, it is where the calls rise above the sound around them."""
    calls = [(each, label) for each in dataset.recordings for label in each.labels]
    if not calls:
        raise EarpostError("the recordings have no labelled calls. Label at least ten.")
    lengths = [label.end_s - label.start_s or _POINT_S for _, label in calls]
    rate_hz = min(CAPTURE_RATES_HZ[-1], *(probe(each.path).rate_hz for each in dataset.recordings))
    if dataset.clips:
        by_class = traits_by_class(dataset.recordings, dataset.classes, rate_hz)
    else:
        by_class = [
            _timed_traits([call for call in calls if call[1].name == name], rate_hz)
            for name in dataset.classes
        ]
    lows, highs = np.transpose([each.band_hz for each in by_class])
    top_hz = WIDEST * rate_hz
    high_hz = min(max(float(f"{highs.max():.2g}"), 4 * LOWEST_HZ), top_hz)
    # A narrow band would not show what tells a call from a broadband noise.
    low_hz = np.clip(lows.min(), high_hz / _WIDEST_RATIO, 0.6 * high_hz)
    return CallTraits(
        call_s=float(np.clip(np.median([each.note_s for each in by_class]), *_LENGTHS_S)),
        longest_s=float(np.quantile(lengths, 0.98)),
        band_hz=(float(f"{low_hz:.2g}"), high_hz),
        top_hz=top_hz,
        steady=any(each.steady for each in by_class),
    )


def _timed_traits(calls: list[tuple[Recording, Label]], rate_hz: int) -> ClassTraits:
    lengths = [label.end_s - label.start_s or _POINT_S for _, label in calls]
    call_s = float(np.clip(np.median(lengths), *_LENGTHS_S))
    calls = calls[:: ceil(len(calls) / _SURVEYED)]
    boxes = [
        (x.low_hz or 0, x.high_hz) for _, x in calls if x.high_hz and x.high_hz < 0.49 * rate_hz
    ]
    if 2 * len(boxes) > len(calls):
        low_hz, high_hz = np.quantile(boxes, [0.05, 0.95], axis=0).diagonal()
    else:
        low_hz, high_hz = _heard_band(calls, call_s, rate_hz)
    return ClassTraits((low_hz, high_hz), call_s, steady=call_s >= _LENGTHS_S[1])


def _heard_band(calls: list[tuple[Recording, Label]], call_s: float, rate_hz: int) -> Span:
    length = max(round(call_s * rate_hz / 4), 8)
    edges = np.unique(np.geomspace(2, length // 2 + 1, _BINS).astype(int))

    def rise_db(call: tuple[Recording, Label]) -> Floats:
        recording, label = call
        middle_s = (label.start_s + label.end_s) / 2
        start_s = max(middle_s - (_AROUND + 0.5) * call_s, 0)
        audio = read(
            recording.path, rate_hz, start_s=start_s, duration_s=(2 * _AROUND + 1) * call_s
        )
        audio = np.pad(audio, (0, max(length - len(audio), 0)))
        _, times_s, power = scipy.signal.spectrogram(audio, rate_hz, "hann", length, length // 2)
        bands = np.add.reduceat(power.astype(float), edges[:-1]) / np.diff(edges)[:, None] + 1e-20
        distance_s = np.abs(start_s + times_s - middle_s)
        inside = distance_s <= max(call_s / 2, distance_s.min())
        during, around = bands[:, inside].mean(axis=1), np.median(bands, axis=1)
        floor = _DEPTH * np.max(during * (during > 2 * around))
        rise: Floats = 10 * np.log10((during + floor) / (around + floor))
        return rise

    rises = np.array(in_parallel(rise_db, calls, "Surveying"))
    # Wind or another animal may be loud during a few calls, so only what most calls share counts.
    rise = uniform_filter1d(rises.mean(axis=0) - 2 * rises.std(axis=0) / len(rises) ** 0.5, 3)
    rise -= np.clip(rise.min(), min(rise.max() - 0.1, 0), 1.0)
    loud = np.flatnonzero(rise >= _SHARE * rise.max())
    return 0.7 * edges[loud[0]] * rate_hz / length, 1.1 * edges[loud[-1] + 1] * rate_hz / length
