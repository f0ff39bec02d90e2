"""Plain plots drawn with Pillow, for a command that Matplotlib would slow several times over."""

import io
from dataclasses import dataclass
from importlib.util import find_spec
from math import ceil, floor
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from earpost.annotations import Span
from earpost.reports.drawing import round_step

_TICK = 4


def _font(size: int) -> ImageFont.FreeTypeFont:
    """The font of our other pictures. It is found without importing Matplotlib, which ships it."""
    package = find_spec("matplotlib")
    assert package and package.origin
    return ImageFont.truetype(
        Path(package.origin).with_name("mpl-data") / "fonts/ttf/DejaVuSans.ttf", size
    )


def ticks(span: Span, most: int, least_step: float = 0.0) -> list[float]:
    """Round numbers within `span`, with at most `most` steps between them."""
    step = round_step(max((span[1] - span[0]) / most, least_step))
    return [index * step for index in range(ceil(span[0] / step), floor(span[1] / step) + 1)]


class Panel:
    """The inside of one pair of axes. What is drawn beyond its edges is cut off."""

    def __init__(self, size: tuple[int, int], x_span: Span, y_span: Span) -> None:
        self.x_span, self.y_span = x_span, y_span
        self.image = Image.new("RGB", size, "white")
        self.draw = ImageDraw.Draw(self.image)

    def x(self, value: float) -> int:
        low, high = self.x_span
        return round((value - low) / (high - low) * (self.image.width - 1))

    def y(self, value: float) -> int:
        low, high = self.y_span
        return round((high - value) / (high - low) * (self.image.height - 1))

    def shade(self, ink: NDArray[np.float32], x_span: Span) -> None:
        """Fill the panel's height with `ink` from 0 to 1, of shape (columns, rows from below)."""
        grey = Image.fromarray((255 - 255 * ink.T[::-1]).astype(np.uint8))
        left = self.x(x_span[0])
        size = (max(self.x(x_span[1]) - left + 1, 1), self.image.height)
        self.image.paste(grey.resize(size, Image.Resampling.BILINEAR), (left, 0))


@dataclass(frozen=True)
class Axis:
    title: str
    ticks: list[float]


class Canvas:
    def __init__(self, size: tuple[int, int]) -> None:
        self._image = Image.new("RGB", size, "white")
        self.draw = ImageDraw.Draw(self._image)
        self._font = _font(15)

    def text(self, place: tuple[float, float], text: str, anchor: str) -> float:
        """Write one line, anchored as Pillow does it. Returns its width."""
        line = " ".join(text.encode(errors="replace").decode().split())
        self.draw.text(place, line, "black", self._font, anchor)
        return self._font.getlength(line)

    def place(self, panel: Panel, corner: tuple[int, int], x_axis: Axis, y_axis: Axis) -> None:
        """Put a finished panel on the canvas with its top left at `corner`, and draw its axes."""
        left, top = corner
        right, bottom = left + panel.image.width, top + panel.image.height
        self._image.paste(panel.image, corner)
        self.draw.rectangle((left - 1, top - 1, right, bottom), outline="black")
        for value in x_axis.ticks:
            x = left + panel.x(value)
            self.draw.line((x, bottom, x, bottom + _TICK), "black")
            self.text((x, bottom + 2 * _TICK), f"{value:.10g}", "mt")
        for value in y_axis.ticks:
            y = top + panel.y(value)
            self.draw.line((left - _TICK - 1, y, left - 1, y), "black")
            self.text((left - 2 * _TICK, y), f"{value:.10g}", "rm")
        self.text(((left + right) / 2, bottom + 28), x_axis.title, "mt")
        title = Image.new("L", (panel.image.height + 20, 20))
        ImageDraw.Draw(title).text((title.width / 2, 10), y_axis.title, 255, self._font, "mm")
        self._image.paste("black", (4, top - 10), title.transpose(Image.Transpose.ROTATE_90))

    def png(self) -> bytes:
        picture = io.BytesIO()
        self._image.save(picture, "png", compress_level=1)
        return picture.getvalue()
