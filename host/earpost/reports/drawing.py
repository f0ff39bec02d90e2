"""Boxes and words that a template turns into SVG. Positions are in pixels from the top left."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from math import floor, log10
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

BAR, GREY, GRID, INK = "#0067a3", "#eceae4", "#dcdad3", "#1d2327"


class Lettering(NamedTuple):
    x: float
    y: float
    text: str
    anchor: str
    bold: bool


@dataclass
class Drawing:
    name: str  #: of the file that it is saved as
    description: str
    width: int
    height: int
    #: The boxes of each colour are one path, which keeps a large figure small.
    paths: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    words: list[Lettering] = field(default_factory=list)

    def box(self, x: float, y: float, width: float, height: float, colour: str) -> None:
        if width > 0 and height > 0:
            self.paths[colour].append(f"M{x:.5g} {y:.5g}h{width:.4g}v{height:.4g}h-{width:.4g}z")

    def text(
        self, x: float, y: float, text: str, anchor: str = "start", *, bold: bool = False
    ) -> None:
        self.words.append(Lettering(round(x, 1), round(y, 1), text, anchor, bold))

    def axis(self, x: float, y: float, width: float, marks: Iterable[tuple[float, str]]) -> None:
        """A level axis, with marks at shares of its width."""
        self.box(x, y, width, 1, INK)
        for share, text in marks:
            self.box(x + share * (width - 1), y, 1, 5, INK)
            self.text(x + share * width, y + 19, text, "middle")

    def bars(
        self, x: float, y: float, width: float, height: float, values: NDArray[np.float64]
    ) -> None:
        """Upright bars from zero, with a scale on their left. NaN is a grey column."""
        each = width / len(values)
        for place in np.flatnonzero(np.isnan(values)).tolist():
            self.box(x + place * each, y, each, height, GREY)
        most = float(np.nan_to_num(values).max()) or 1.0
        step = round_step(most / 4)
        top = step * np.ceil(most / step - 1e-9)
        for value in np.arange(0, top + step / 2, step):
            self.box(x, y + height * (1 - value / top), width, 0.7, GRID)
            self.text(x - 6, y + height * (1 - value / top) + 4, short_number(value), "end")
        for place, tall in enumerate(height * np.nan_to_num(values) / top):
            self.box(x + (place + 0.08) * each, y + height - tall, 0.84 * each, tall, BAR)


def round_step(least: float) -> float:
    """The smallest of 1, 2 and 5 times a power of ten that is at least `least`."""
    unit = 10.0 ** floor(log10(least))
    return next(unit * each for each in (1, 2, 5, 10) if unit * each >= least)


def short_number(value: float) -> str:
    """Two significant digits, or a whole number, and never an exponent."""
    if value >= 10:
        return f"{value:,.0f}"
    return np.format_float_positional(value, 2, fractional=False, trim="-")
