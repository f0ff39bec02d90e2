"""Finding the band and the time scale of calls from clips, whose labels give neither.

Each clip is heard in bands a quarter of an octave wide. A call lies in the bands where the clips of
its class are more restless than the background's, and its notes are the peaks in those bands.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import soxr
from scipy.ndimage import uniform_filter1d

from earpost.annotations import Recording, Span
from earpost.dsp.arrays import DB_PER_LOG2, Floats
from earpost.dsp.spectra import fft, frame
from earpost.io.audio.reading import read
from earpost.parallel import in_parallel

_SURVEYED = 60  #: the most clips of each class, and of background
_SURVEY_S = 20.0  #: the most of each clip
_OCTAVES = 10
_SIZE, _HOP = 64, 16  #: of the frames that hear each octave, in samples at that octave's rate
_EDGES = np.array([12, 14, 17, 20, 24])  #: in bins; the four bands of an octave lie between them
_LEAST_FRAMES = 12  #: an octave is too low for a clip that gives fewer frames there
_SHARE = 0.4  #: of a class's greatest difference from the background that still counts as its call
_STEADY_MARGIN = 1.5  #: how much more a steady sound must show in the floor than in its movement


@dataclass(frozen=True)
class ClassTraits:
    band_hz: Span
    note_s: float  #: the usual length of one peak of sound
    steady: bool  #: whether the sound fills its clips, so that it is their floor


@dataclass(frozen=True)
class _Heard:
    """One clip. Each list has an entry for each band, from the highest down."""

    powers: list[Floats]  #: over time, as a ratio to the band's median
    floors_db: list[float]


def traits_by_class(
    recordings: Sequence[Recording], classes: Sequence[str], rate_hz: int
) -> list[ClassTraits]:
    def hear_some(chosen: Sequence[Recording]) -> list[_Heard]:
        spread = chosen[:: 1 + len(chosen) // (_SURVEYED + 1)]
        return in_parallel(lambda each: _hear(each, rate_hz), spread, "Surveying")

    usual_s = min(float(np.median([x.duration_s for x in recordings if x.labels])), _SURVEY_S)
    octaves = int(
        np.clip(np.log2(usual_s * rate_hz / (_SIZE + _LEAST_FRAMES * _HOP)) + 1, 1, _OCTAVES)
    )
    edges_hz = rate_hz * _EDGES[-1] / _SIZE * 2.0 ** (-np.arange(4 * octaves + 1) / 4)
    background = hear_some([each for each in recordings if not each.labels])
    traits = []
    for name in classes:
        clips = hear_some([x for x in recordings if any(label.name == name for label in x.labels)])
        restless, floor = _differences(clips, background, 4 * octaves)
        steady = floor.max() > _STEADY_MARGIN * restless.max()
        strong = np.flatnonzero(restless >= _SHARE * restless.max())
        if steady or not len(strong):  # Then nothing shows which bands are the call's own.
            strong = np.arange(len(restless))
        band = int(np.argmax(restless))
        frame_s = _HOP * 2 ** (band // 4) / rate_hz
        note_s = frame_s * float(np.median([_note_frames(each.powers[band]) for each in clips]))
        band_hz = float(edges_hz[strong[-1] + 1]), float(edges_hz[strong[0]])
        traits.append(ClassTraits(band_hz, note_s, bool(steady)))
    return traits


def _hear(recording: Recording, rate_hz: int) -> _Heard:
    start_s = recording.labels[0].start_s if recording.labels else recording.checked_spans[0][0]
    audio = read(recording.path, rate_hz, start_s=start_s, duration_s=_SURVEY_S)
    powers, floors_db, window = [], [], np.hanning(_SIZE)
    for _ in range(_OCTAVES):
        frames = frame(np.pad(audio, (0, 1)), length=_SIZE, hop=_HOP)
        spectra = fft(frames, window=window, size=_SIZE, bins=range(_EDGES[-1]), remove_mean=False)
        bands = np.add.reduceat(np.abs(spectra).astype(float) ** 2, _EDGES[:-1], axis=1)[:, ::-1]
        floors = np.maximum(np.median(bands, axis=0), 1e-6 * bands.max(axis=0) + 1e-20)
        powers += list((bands / floors).T)
        floors_db += (DB_PER_LOG2 * np.log2(floors)).tolist()
        audio = soxr.resample(audio, 2, 1, "MQ")
    return _Heard(powers, floors_db)


def _differences(
    clips: Sequence[_Heard], background: Sequence[_Heard], bands: int
) -> tuple[Floats, Floats]:
    """For each band, how far the clips stand over the background, in units of their spread: in
    restlessness, and in the level of their floor against the clip's other bands."""

    def restlessness(heard: Sequence[_Heard]) -> Floats:
        ratios = [[np.mean(np.maximum(power - 3, 0)) for power in x.powers[:bands]] for x in heard]
        logs: Floats = np.log(np.array(ratios) + 0.1)
        return logs

    def floors(heard: Sequence[_Heard]) -> Floats:
        levels = np.array([each.floors_db[:bands] for each in heard])
        relative: Floats = (levels - np.median(levels, axis=1, keepdims=True)) / 10
        return relative

    def over(ours: Floats, theirs: Floats) -> Floats:
        spread = np.sqrt((ours.var(axis=0) + theirs.var(axis=0)) / 2 + 0.1)
        distance: Floats = uniform_filter1d((ours.mean(axis=0) - theirs.mean(axis=0)) / spread, 3)
        return distance

    ours = restlessness(clips)
    if len(background) < 3:  # With nothing to compare, the calmest bands stand in for background.
        return over(ours, np.full((1, 1), np.quantile(ours.mean(axis=0), 0.2))), np.zeros(bands)
    return over(ours, restlessness(background)), over(floors(clips), floors(background))


def _note_frames(power: Floats) -> int:
    """How long the greatest peak stays within 10 dB of its top, and clear of the floor."""
    smooth = uniform_filter1d(power, 5)
    peak = int(np.argmax(smooth))
    is_quiet = smooth < max(smooth[peak] / 10, min(2, smooth[peak]))
    quiet = np.array([-1, *np.flatnonzero(is_quiet), len(smooth)])
    return int(quiet[quiet > peak][0] - quiet[quiet < peak][-1] - 1)
