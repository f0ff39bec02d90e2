"""Spectrograms with labels and detections, for pages and picture files."""

import io
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch, Rectangle
from numpy.typing import NDArray

from earpost.annotations import Detection, Label
from earpost.dsp.spectrogram import shades, spectrogram
from earpost.io.audio.reading import read
from earpost.io.output import write_whole

LABEL_COLOUR = "#0072b2"
DETECTION_COLOUR = "#d55e00"


def figure_bytes(figure: Figure, kind: str = "png", dpi: int = 120) -> bytes:
    picture = io.BytesIO()
    figure.savefig(picture, format=kind, dpi=dpi)
    return picture.getvalue()


def save_figure(path: Path, figure: Figure) -> None:
    write_whole(path, figure_bytes(figure))


def draw_spectrogram(
    axes: Axes,
    audio: NDArray[np.float32],
    rate_hz: float,
    band_hz: tuple[float, float],
    *,
    start_s: float = 0.0,
    labels: Iterable[Label] = (),
    detections: Iterable[Detection] = (),
    window_s: float | None = None,
) -> None:
    """Draw `audio`, which begins `start_s` into its file, with boxes in the file's time."""
    low, high = band_hz[0], min(band_hz[1], rate_hz / 2)
    end_s = start_s + max(1, len(audio)) / rate_hz
    levels = spectrogram(audio, rate_hz, (low, high), columns=1600, window_s=window_s)
    extent = (start_s, end_s, low, high)
    axes.imshow(
        shades(levels).T, "gray_r", vmin=0, vmax=1, origin="lower", aspect="auto", extent=extent
    )
    axes.set(xlim=(start_s, end_s), ylim=(low, high), xlabel="Time (s)", ylabel="Frequency (Hz)")
    inset = (high - low) * 0.02
    for label in labels:
        bottom = max(label.low_hz or low, low + inset)
        top = min(label.high_hz or high, high - 6 * inset)
        size = (label.end_s - label.start_s, top - bottom)
        axes.add_patch(
            Rectangle((label.start_s, bottom), *size, fill=False, ec=LABEL_COLOUR, lw=1.3)
        )
    for detection in detections:
        size = (detection.end_s - detection.start_s, 3 * inset)
        corner = (detection.start_s, high - 4 * inset)
        axes.add_patch(Rectangle(corner, *size, color=DETECTION_COLOUR))


def save_spectrogram(
    path: Path,
    recording: Path,
    band_hz: tuple[float, float],
    *,
    labels: Iterable[Label],
    detections: Iterable[Detection],
) -> None:
    """A PNG of a short recording: labels are boxes and detections are bars above them."""
    rate_hz = 2.5 * band_hz[1]
    audio = read(recording, rate_hz)
    figure = Figure(figsize=(11, 3.6), layout="constrained")
    axes = figure.add_subplot()
    draw_spectrogram(axes, audio, rate_hz, band_hz, labels=labels, detections=detections)
    axes.set_title(recording.name, loc="left", parse_math=False)
    keys = [
        Patch(fill=False, ec=LABEL_COLOUR, label="labelled"),
        Patch(color=DETECTION_COLOUR, label="detected"),
    ]
    axes.legend(handles=keys, loc="lower right", bbox_to_anchor=(1, 0.98), ncols=2, frameon=False)
    save_figure(path, figure)
