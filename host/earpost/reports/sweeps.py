"""A picture of fine modulation."""

from pathlib import Path

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.colors import LinearSegmentedColormap, SymLogNorm
from matplotlib.figure import Figure

from earpost.ddm import sweeps
from earpost.io.audio.reading import probe, read
from earpost.reports.pictures import draw_spectrogram
from earpost_codegen.errors import EarpostError

MOST_FRAMES = 20_000
_SLOPE_COLOURS = LinearSegmentedColormap.from_list("slope", ["#0a84ff", "0.1", "#ff5a00"])


def modulation_figure(
    path: Path, *, start_s: float, duration_s: float, band_hz: tuple[float, float], window_s: float
) -> Figure:
    """The spectrogram, and under it each ridge of each frame as a stroke with its own slope."""
    info, hop_s = probe(path), window_s / 6
    low_hz, high_hz = band_hz[0], min(band_hz[1], info.rate_hz / 2)
    if low_hz >= high_hz or start_s >= info.duration_s:
        raise EarpostError(
            f"{path}: has nothing from {start_s:g} s and {low_hz:g} to {band_hz[1]:g} Hz. It lasts "
            f"{info.duration_s:.1f} s and reaches {info.rate_hz / 2:g} Hz."
        )
    duration_s = min(duration_s, info.duration_s - start_s)
    if duration_s > MOST_FRAMES * hop_s or not 16 <= window_s * info.rate_hz <= 2**16:
        raise EarpostError(
            f"cannot draw {duration_s:g} s in windows of {window_s:g} s. Use 16 to 65536 samples a "
            f"window, and at most {MOST_FRAMES // 6} windows."
        )
    audio = read(path, info.rate_hz, start_s=start_s, duration_s=duration_s)
    found = sweeps(
        audio, info.rate_hz, window_s=window_s, hop_s=hop_s, band_hz=(low_hz, high_hz), range_db=15
    )
    level_db = 10 * np.log10(found.power / found.power.max(initial=1e-30))
    drawn = np.flatnonzero(level_db > -30)
    centres = np.column_stack([start_s + found.times_s, found.frequency_hz])[drawn]
    half = np.column_stack([np.ones(len(drawn)), found.slope_hz_per_s[drawn]]) * hop_s / 2
    steepest = 0.05 / window_s**2  # in kHz/s: 50 bins a window
    strokes = LineCollection(
        list(np.stack([centres - half, centres + half], axis=1)),
        array=found.slope_hz_per_s[drawn] / 1000,
        cmap=_SLOPE_COLOURS,
        norm=SymLogNorm(steepest / 10, vmin=-steepest, vmax=steepest),
        linewidths=2.4 * (1 + level_db[drawn] / 30),
    )
    figure = Figure(figsize=(13, 7), layout="constrained")
    above, below = figure.subplots(2, sharex=True, sharey=True)
    draw_spectrogram(
        above, audio, info.rate_hz, (low_hz, high_hz), start_s=start_s, window_s=window_s
    )
    above.set_title(path.name.encode(errors="replace").decode(), loc="left", parse_math=False)
    above.set_xlabel("")
    below.add_collection(strokes, autolim=False)
    below.set(xlabel="Time (s)", ylabel="Frequency (Hz)")
    figure.colorbar(strokes, ax=below, label="Sweep rate (kHz/s)", format="%g")
    return figure
