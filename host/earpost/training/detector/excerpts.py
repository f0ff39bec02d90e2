"""Cutting recordings into the bounded set of excerpts that a detector is trained on.

Long recordings are cut between calls. Beyond a number of hours, excerpts are drawn at random and
each stands for those left out, so that memory does not grow with the archive.
"""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from earpost.annotations import Label, Recording, Span, checked_for, total_s
from earpost.dsp.arrays import Floats
from earpost.io.audio.reading import read

_MARGIN_S = 5.0  #: kept between a cut and a call, where there is room


@dataclass(frozen=True, eq=False)
class Excerpt:
    """A stretch of a recording. The times of its labels count from the stretch's start."""

    load: Callable[[float], Floats]  #: its audio at a given rate
    duration_s: float
    group: str
    labels: tuple[Label, ...] = ()
    checked: tuple[Span, ...] | None = None
    rejected: tuple[Span, ...] = ()
    weight: float = 1.0  #: how many excerpts it stands for
    by_clip: bool = False  #: whether its labels only say that a call is somewhere in their spans
    presumed: bool = False  #: whether it is background only because no label names its recording
    file: str = ""  #: the recording that it was cut from, and where in that it starts
    start_s: float = 0.0
    partly_checked: tuple[Label, ...] = ()  #: this, `checked` and `rejected` are as in a Recording

    @property
    def checked_spans(self) -> tuple[Span, ...]:
        return ((0.0, self.duration_s),) if self.checked is None else self.checked

    @property
    def checked_s(self) -> float:
        return total_s(self.checked_spans)


def no_audio(rate_hz: float) -> Floats:
    """The `load` of an excerpt of which only the levels in bands are kept."""
    return np.zeros(0)


def excerpts_of(
    recordings: Iterable[Recording], *, length_s: float, hours: float, seed: int
) -> list[Excerpt]:
    """Up to about `hours` of excerpts with calls or rejections, and as many of background."""
    cut = [part for recording in recordings for part in _cut(recording, length_s) if part.checked_s]
    rng = np.random.default_rng(seed)
    marked = [part for part in cut if part.labels or part.rejected]
    quiet = [part for part in cut if not (part.labels or part.rejected)]
    weights = _draw(marked, 3600 * hours, rng) | _draw(quiet, 3600 * hours, rng)
    return [replace(part, weight=weights[part]) for part in cut if part in weights]


def split_in_time(excerpts: Sequence[Excerpt], group: str, parts: int) -> list[Excerpt]:
    """Make one group into up to `parts` stretches of time, with a like number of calls."""
    calls, before, split = sum(len(excerpt.labels) for excerpt in excerpts), 0, []
    for excerpt in excerpts:
        if excerpt.group == group:
            part = min(before * parts // calls, parts - 1)
            before += len(excerpt.labels)
            excerpt = replace(excerpt, group=f"{group} {part}")
        split.append(excerpt)
    return split


def _draw(parts: list[Excerpt], most_s: float, rng: np.random.Generator) -> dict[Excerpt, float]:
    all_s = sum(part.duration_s for part in parts)
    if all_s <= most_s:
        return dict.fromkeys(parts, 1.0)
    count = max(1, round(len(parts) * most_s / all_s))
    return {parts[i]: len(parts) / count for i in rng.choice(len(parts), count, replace=False)}


def _cut(recording: Recording, length_s: float) -> Iterator[Excerpt]:
    labels = sorted(recording.labels)
    starts = [label.start_s for label in labels]
    ends = np.maximum.accumulate([label.end_s for label in labels]).tolist()
    start_s = 0.0
    while start_s < recording.duration_s:
        end_s = _between_calls(start_s + length_s, starts, ends, length_s)
        if end_s + length_s / 2 >= recording.duration_s:
            end_s = recording.duration_s
        own = labels[bisect_left(starts, start_s) : bisect_left(starts, end_s)]
        checked = recording.checked
        yield Excerpt(
            partial(read, recording.path, start_s=start_s, duration_s=end_s - start_s),
            end_s - start_s,
            recording.group,
            tuple(replace(x, start_s=x.start_s - start_s, end_s=x.end_s - start_s) for x in own),
            None if checked is None else _inside(checked, start_s, end_s),
            _inside(recording.rejected, start_s, end_s),
            presumed=recording.presumed_background,
            file=recording.name,
            start_s=start_s,
            partly_checked=tuple(
                Label(*span, each.name)
                for each in recording.partly_checked
                for span in _inside([each.span], start_s, end_s)
            ),
        )
        start_s = end_s


def _between_calls(
    wanted_s: float, starts: Sequence[float], ends: Sequence[float], reach_s: float
) -> float:
    """The first time from `wanted_s` that is clear of calls, or else the middle of the widest gap
    within `reach_s`. `ends` is the latest end so far."""
    first = bisect_left(starts, wanted_s)
    widest = (-np.inf, wanted_s)
    for index in range(first, len(starts) + 1):
        low = ends[index - 1] if index else -np.inf
        high = starts[index] if index < len(starts) else np.inf
        if max(low + _MARGIN_S, wanted_s) <= high - _MARGIN_S:
            return max(low + _MARGIN_S, wanted_s)
        if index > first:
            widest = max(widest, (high - low, (low + high) / 2))
        if high > wanted_s + reach_s and widest[0] >= 0:
            break
    return widest[1]


def _inside(spans: Iterable[Span], start_s: float, end_s: float) -> tuple[Span, ...]:
    cut = ((max(low, start_s) - start_s, min(high, end_s) - start_s) for low, high in spans)
    return tuple((low, high) for low, high in cut if low < high)


def during(times_s: Floats, spans: Iterable[Span], margin_s: float = 0.0) -> NDArray[np.bool_]:
    inside = np.zeros(len(times_s), bool)
    for start_s, end_s in spans:
        first = np.searchsorted(times_s, start_s - margin_s)
        inside[first : np.searchsorted(times_s, end_s + margin_s, "right")] = True
    return inside


def unchecked(times_s: Floats, excerpt: Excerpt, name: str) -> NDArray[np.bool_]:
    """The times at which a call of this class may have gone unlabelled."""
    return ~during(times_s, checked_for(name, excerpt.checked, excerpt.partly_checked))
