"""What flows between stages, in the float reference and in the integer twin alike."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

_CHECKSUM_FACTOR = 0x01000193


@dataclass(frozen=True)
class Stream:
    """Audio of shape (samples,) or rows of shape (rows, width). Times are capture-rate samples."""

    values: NDArray[Any]
    step: int = 1  #: between rows; 0 where they come irregularly
    first: int = 0  #: the sample that the first row stands for
    marks: NDArray[np.int64] | None = None  #: each row's sample, where `step` is 0

    @property
    def at(self) -> NDArray[np.int64]:
        """The sample that each row stands for."""
        if self.marks is not None:
            return self.marks
        return self.first + self.step * np.arange(len(self.values), dtype=np.int64)

    def holding(self, values: NDArray[Any]) -> Self:
        """The same times with other values."""
        return replace(self, values=values)


class Event(NamedTuple):
    """`ep_event`: times in capture-rate samples, the score from 0 to 65535."""

    start: int
    length: int
    label: int
    score_q16: int


def events_of(stream: Stream) -> list[Event]:
    """The events in the integer output of a chain's last stage."""
    rows = zip(stream.at.tolist(), stream.values.tolist(), strict=True)
    return [Event(start, length, label, score) for start, (label, score, length) in rows]


def checksum(stream: Stream) -> int:
    """`ep_checksum` of a stage that emitted this integer stream."""
    values = stream.values if stream.step else np.column_stack([stream.at, stream.values])
    words = values.astype(np.uint32).ravel()
    if not len(words):
        return 1
    powers = np.cumprod(np.full(len(words), _CHECKSUM_FACTOR, np.uint32), dtype=np.uint32)
    return (int(np.dot(words[::-1], powers)) + int(powers[-1])) % 2**32


def to_samples(audio: NDArray[np.floating[Any]]) -> NDArray[np.int32]:
    """Audio from -1 to 1 as the kernel takes it: rounded to 24 bits at the top of an int32."""
    scaled = audio * 2**23
    samples = np.rint(scaled, out=scaled).clip(-(2**23), 2**23 - 1, out=scaled).astype(np.int32)
    samples <<= 8
    return samples
