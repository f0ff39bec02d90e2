"""Adding recordings to a dataset before training, and leaving some out."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from earpost.annotations import Dataset, Recording, Span
from earpost.io.audio.reading import AudioPaths, find_audio, given_paths, probe
from earpost.io.dataset import read_folder
from earpost.progress import tell
from earpost.training.call_traits import call_traits
from earpost.wording import counted, some
from earpost_codegen.errors import EarpostError

_MINORITY = 0.25  #: no more than this share of the recordings is left out for its sample rate
_MARKED = (
    "Left out of the background: {} in which a table marks a call. If those are false alarms, "
    "reject them with `earpost review`, or move the table away."
)


def with_background(dataset: Dataset, audio: AudioPaths) -> Dataset:
    """The dataset with more recordings, which hold no calls. Those in which a table of their own
    folder marks a call are left out, as are the clips of calls that a post kept."""
    known = {each.path.resolve(): each for each in dataset.recordings}
    given, added = given_paths(audio), {}
    marked = {path for folder in given if folder.is_dir() for path in _marked_in(folder)}
    for path in find_audio(given) if given else ():
        if (own := known.get(path.resolve())) and own.labels:
            raise EarpostError(f"{path}: is labelled {own.labels[0].name}, so it is no background.")
        if path not in marked and (info := probe(path)).frames:
            group = own.group if own else str(path)
            added[path.resolve()] = Recording(
                path, str(path), info.duration_s, group, checked=info.recorded
            )
    if marked:
        tell([_MARKED.format(counted(len(marked), "recording"))])
    return replace(dataset, recordings=tuple((known | added).values())) if added else dataset


def _marked_in(folder: Path) -> list[Path]:
    recordings = read_folder(folder, audio=find_audio(folder)).dataset.recordings
    return [each.path for each in recordings if each.labels]


def without_slow_recordings(dataset: Dataset, band_hz: Span | None) -> Dataset:
    """The dataset without the few recordings whose sample rate is too low for the calls' band.
    They would narrow the band for all, or teach the model to tell recorders apart."""
    rates_hz = np.array([probe(each.path).rate_hz for each in dataset.recordings])
    labelled = [bool(each.labels) for each in dataset.recordings]
    usual_hz = np.quantile(rates_hz[labelled] if any(labelled) else 0, _MINORITY, method="higher")

    def at_least(rate_hz: float) -> Dataset:
        kept = (x for x, rate in zip(dataset.recordings, rates_hz, strict=True) if rate >= rate_hz)
        return replace(dataset, recordings=tuple(kept))

    named = {label.name for each in at_least(usual_hz).recordings for label in each.labels}
    if rates_hz.min() >= usual_hz or named != set(dataset.classes):
        return dataset
    top_hz = (band_hz or call_traits(at_least(usual_hz)).band_hz)[1]
    least_hz = min(usual_hz, 2 * top_hz)
    slow = [dataset.recordings[index].path for index in np.flatnonzero(rates_hz < least_hz)]
    if slow:
        tell([f"Left out, as they are sampled too slowly for {top_hz:g} Hz: {some(slow)}."])
    return at_least(least_hz)
