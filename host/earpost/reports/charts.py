"""The report's pictures, as data URLs."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from earpost.annotations import Detection, Label, Span
from earpost.chain import Chain
from earpost.io.audio.quality import Band
from earpost.io.audio.reading import probe, read
from earpost.reports.pages import data_url
from earpost.reports.pictures import DETECTION_COLOUR, LABEL_COLOUR, draw_spectrogram, figure_bytes
from earpost.reports.previews import with_context
from earpost.scoring.events import Tally
from earpost.stored_model import StoredModel

SETTLE_S = 30.0  #: stages that follow the background need this much audio before an example


def figure_url(figure: Figure, kind: str = "png") -> str:
    return data_url(f"image/{kind}", figure_bytes(figure, kind, dpi=140))


def _chart(width: float, height: float, **labels: object) -> tuple[Figure, Axes]:
    figure = Figure(figsize=(width, height), layout="constrained")
    axes = figure.add_subplot(**labels)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(color="0.92")
    return figure, axes


def curve_chart(curve: Mapping[float, Tally], threshold: float) -> str:
    figure, axes = _chart(6.4, 4.6, xlabel="False alarms an hour", ylabel="Calls found (%)")
    points = {at: (tally.false_per_hour, 100 * tally.recall) for at, tally in sorted(curve.items())}
    axes.plot(*zip(*points.values(), strict=True), ".-", color=LABEL_COLOUR, clip_on=False)
    name = "operating point"
    axes.plot(*points[threshold], "o", color=DETECTION_COLOUR, ms=10, label=name, clip_on=False)
    axes.set_xscale("symlog", linthresh=10)
    most = max(10.0, *(false for false, _ in points.values()))
    axes.set_xticks([n for n in (0, 2, 5, 10, 20, 50, 100, 300, 1000, 10000) if n <= most])
    axes.xaxis.set_major_formatter("{x:g}")
    axes.set(xlim=(0, 1.1 * most), ylim=(0, 100))
    axes.legend(loc="lower right", frameon=False)
    return figure_url(figure)


def agreement_chart(pairs: Sequence[tuple[float, float]]) -> str:
    figure, axes = _chart(3.8, 3.6, xlabel="Float score", ylabel="Integer score")
    lowest = min(map(min, pairs))
    axes.plot([lowest, 1], [lowest, 1], color="0.7", lw=1)
    axes.plot(*zip(*pairs, strict=True), ".", color=LABEL_COLOUR, alpha=0.7)
    return figure_url(figure)


def event_picture(
    path: Path, span: Span, band_hz: Band, labels: Iterable[Label], detections: Iterable[Detection]
) -> str:
    start_s, end_s = with_context(span, band_hz, probe(path).duration_s)
    rate_hz = 2.5 * band_hz[1]
    audio = read(path, rate_hz, start_s=start_s, duration_s=min(end_s - start_s, 120))
    figure = Figure(figsize=(4.2, 2.7))
    figure.subplots_adjust(left=0.17, bottom=0.17, right=0.96, top=0.96)
    draw_spectrogram(
        figure.add_subplot(),
        audio,
        rate_hz,
        band_hz,
        start_s=start_s,
        labels=[each for each in labels if each.end_s > start_s and each.start_s < end_s],
        detections=[each for each in detections if each.end_s > start_s and each.start_s < end_s],
    )
    return figure_url(figure, "jpeg")


def enhancement_picture(model: StoredModel, path: Path, span: Span) -> str | None:
    """The spectrogram as the model measures it, and after each stage that keeps its bins.

    None for a model with no such stage.
    """
    chain = Chain.of(model)
    drawn = _spectrogram_stages(chain)
    if len(drawn) < 2:
        return None
    hz = chain.shapes[drawn.start + 1].hz
    # An octaves stage spaces its bins unevenly, and follows them with bands, which are not drawn.
    bins_hz = np.array(hz[: np.argmax(np.diff(hz, append=0) <= 0) + 1])
    even_hz = np.linspace(bins_hz[0], bins_hz[-1], 4 * len(bins_hz))
    columns = np.abs(even_hz[:, None] - bins_hz).argmin(axis=1)
    start_s, end_s = with_context(span, model.band_hz, probe(path).duration_s)
    from_s = max(0.0, start_s - SETTLE_S)
    audio = read(path, chain.entry_rate_hz, start_s=from_s, duration_s=end_s - from_s)
    maps = []
    streams = chain.streams(chain.hear(audio, drawn.start), drawn.start, drawn.stop)
    for stage, stream in zip(drawn, streams, strict=True):
        times = from_s + stream.at / model.recipe.rate_hz
        shown = stream.values[times >= start_s]
        if len(shown) < 2:
            return None
        extent = (times[-len(shown)], times[-1], even_hz[0], even_hz[-1])
        title = "Before" if stage == drawn.start else f"After {chain.recipe.stages[stage].kind}"
        for index, part in enumerate(np.hsplit(shown, shown.shape[1] // len(hz))):
            maps.append((f"{title}, map {index + 1}" if index else title, part[:, columns], extent))
    figure = Figure(figsize=(11, 3.3))
    figure.subplots_adjust(left=0.06, bottom=0.15, right=0.99, top=0.9, wspace=0.05)
    panels = figure.subplots(1, len(maps), sharex=True, sharey=True)
    for axes, (title, part, extent) in zip(panels, maps, strict=True):
        low, high = np.percentile(part, [30, 99.8])
        axes.imshow(
            part.T, "gray_r", vmin=low, vmax=high, origin="lower", aspect="auto", extent=extent
        )
        axes.set(xlabel="Time (s)", title=title)
    panels[0].set(ylabel="Frequency (Hz)")
    return figure_url(figure, "jpeg")


def _spectrogram_stages(chain: Chain) -> range:
    """The stage that measures a spectrogram, and those after it that give maps of its bins."""
    kinds, outputs = [stage.kind for stage in chain.recipe.stages], chain.shapes[1:]
    measuring = [index for index, kind in enumerate(kinds) if kind in ("level", "octaves")]
    if not measuring:
        return range(0)
    first = end = measuring[0]
    hz = outputs[first].hz
    while outputs[end].hz[: len(hz)] == hz and outputs[end].width % len(hz) == 0:
        end += 1
    return range(first, end)
