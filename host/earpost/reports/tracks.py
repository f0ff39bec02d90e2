"""A picture of tracks: the spectrogram with each bird in its colour, above the count."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from earpost.annotations import Span
from earpost.dsp.arrays import Floats
from earpost.dsp.spectrogram import shades, spectrogram
from earpost.io.audio.reading import read
from earpost.io.output import write_whole
from earpost.progress import progress
from earpost.reports.canvas import Axis, Canvas, Panel, ticks
from earpost.track.flow import CLUTTER, Indices
from earpost.track.hearing import SYLLABLE_FRAMES, Framing
from earpost.track.sources import TrackedSource
from earpost.track.templates import band_of

#: Okabe and Ito's, which colour-blind readers can tell apart, and two more.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#7b3fbf", "#8c564b")
_ROWS, _SYLLABLES_A_ROW, _SLICES = 4, 80, 3000
#: The layout, in pixels.
_LEFT, _TOP, _RIGHT, _GAP, _BOTTOM = 84, 56, 30, 36, 54
_WIDTH, _ROW_HEIGHT, _COUNT_HEIGHT = 1316, 200, 100


def colour(track: int) -> str:
    return "#8c8c8c" if track == CLUTTER else COLOURS[track % len(COLOURS)]


def save_tracks(
    table: Path, results: Sequence[TrackedSource], framing: Framing, start_s: float | None
) -> Path:
    """Draw each result beside its table. Returns the picture, or the folder of several."""
    if len(results) == 1:
        path = table.with_suffix(".tracks.png")
        write_whole(path, tracks_png(results[0], framing, start_s=start_s))
        return path
    folder = table.with_suffix(".tracks")
    for number, result in enumerate(progress(results, "Drawing"), 1):
        # Recordings in different folders may share a name.
        name = f"{number:0{len(str(len(results)))}}-{result.path.stem[:100]}.png"
        write_whole(folder / name, tracks_png(result, framing, start_s=start_s))
    return folder


def tracks_png(result: TrackedSource, framing: Framing, *, start_s: float | None = None) -> bytes:
    """Of a long recording, the spectrogram shows the stretch from `start_s`, by default the one
    with the most song. The count covers the whole recording."""
    tracking, row_s = result.tracking, _SYLLABLES_A_ROW * SYLLABLE_FRAMES * framing.hop_s
    starts_s = np.array([box.start_s for box in tracking.syllables.boxes])
    if start_s is None:
        sung_s = np.sort(starts_s[tracking.birds != CLUTTER])
        within = np.searchsorted(sung_s, sung_s + _ROWS * row_s) - np.arange(len(sung_s))
        busiest_s = sung_s[within.argmax()] - row_s / 20 if len(sung_s) else 0.0
        start_s = max(min(busiest_s, result.duration_s - _ROWS * row_s), 0.0)
    shown_s = float(np.clip(result.duration_s - start_s, framing.hop_s, _ROWS * row_s))
    rows = int(np.ceil(shown_s / row_s - 1e-9))

    counts_top = _TOP + rows * (_ROW_HEIGHT + _GAP)
    canvas = Canvas((_LEFT + _WIDTH + _RIGHT, counts_top + _COUNT_HEIGHT + _BOTTOM))
    canvas.text((8, 18), result.path.name, "lm")
    shown = (starts_s >= start_s) & (starts_s <= start_s + shown_s)
    _draw_key(canvas, np.unique(tracking.birds[shown]))
    for row in range(rows):
        span_s = (start_s + row * shown_s / rows, start_s + (row + 1) * shown_s / rows)
        near = (starts_s > span_s[0] - row_s / 8) & (starts_s < span_s[1] + row_s / 8)
        panel = _spectrogram_panel(result, framing, span_s)
        _draw_songs(panel, result, framing, np.flatnonzero(near))
        times = Axis("", ticks(span_s, 12))
        frequencies = Axis("Frequency (Hz)", ticks(panel.y_span, 6))
        canvas.place(panel, (_LEFT, _TOP + row * (_ROW_HEIGHT + _GAP)), times, frequencies)
    panel = _count_panel(result, (start_s, start_s + shown_s))
    times = Axis("Time (s)", ticks(panel.x_span, 12))
    birds = Axis("Birds singing", ticks(panel.y_span, 5, least_step=1))
    canvas.place(panel, (_LEFT, counts_top), times, birds)
    return canvas.png()


def outline(times_s: Floats, counts: Indices, duration_s: float) -> tuple[Floats, Indices]:
    """Steps from 0 to the end. Those too close to draw apart become their highest and last."""
    times_s, counts = np.r_[0, times_s, duration_s], np.r_[0, counts, 0]
    firsts = np.unique(np.rint(times_s * _SLICES / (duration_s or 1)), return_index=True)[1]
    lasts = np.r_[firsts[1:], len(counts)] - 1
    return (
        np.column_stack([times_s[firsts], times_s[lasts]]).ravel(),
        np.column_stack([np.maximum.reduceat(counts, firsts), counts[lasts]]).ravel(),
    )


def _draw_key(canvas: Canvas, birds: Indices) -> None:
    right, y = float(_LEFT + _WIDTH), _TOP - 16
    for bird in birds[: len(COLOURS) + 1][::-1]:
        name = "clutter" if bird == CLUTTER else f"bird {bird + 1}"
        right -= canvas.text((right, y), name, "rm") + 8
        canvas.draw.line((right - 28, y, right, y), colour(bird), 3)
        right -= 52


def _spectrogram_panel(result: TrackedSource, framing: Framing, span_s: Span) -> Panel:
    """It reaches above the song's band, to leave room for the lines. Stored detections come with
    no audio, so their panel stays blank."""
    low_hz, high_hz = framing.band_hz
    band_hz = low_hz, min(high_hz + (high_hz - low_hz) / 4, framing.rate_hz / 2)
    panel = Panel((_WIDTH, _ROW_HEIGHT), span_s, band_hz)
    if result.origin is None:
        lead_s, rate_hz = framing.lead_s(result.path), framing.rate_hz
        from_s, length_s = max(span_s[0] - lead_s, 0), span_s[1] - span_s[0]
        audio = read(
            result.path, rate_hz, start_s=from_s, duration_s=length_s, channel=result.channel
        )
        window_s = framing.length / rate_hz
        levels = spectrogram(audio, rate_hz, band_hz, columns=_WIDTH, window_s=window_s)
        panel.shade(shades(levels), (from_s + lead_s, from_s + lead_s + len(audio) / rate_hz))
    return panel


def _draw_songs(panel: Panel, result: TrackedSource, framing: Framing, near: Indices) -> None:
    """A box for each syllable, and a line through those of each song at a height of the bird's."""
    tracking = result.tracking
    for index in near:
        box, bird = tracking.syllables.boxes[index], tracking.birds[index]
        low_hz, high_hz = band_of(box, framing.band_hz)
        corners = panel.x(box.start_s), panel.y(high_hz), panel.x(box.end_s), panel.y(low_hz)
        panel.draw.rectangle(corners, outline=colour(bird), width=1 if bird == CLUTTER else 2)
    for song in np.setdiff1d(tracking.songs[near], [CLUTTER]):
        members = near[tracking.songs[near] == song]
        bird = tracking.birds[members[0]]
        y = 8 * (1 + int(bird) % len(COLOURS))
        xs = [panel.x(tracking.syllables.boxes[index].start_s) for index in members]
        panel.draw.line((min(xs), y, max(xs), y), colour(bird), 2)
        for x in xs:
            panel.draw.ellipse((x - 3, y - 3, x + 4, y + 4), colour(bird))


def _count_panel(result: TrackedSource, shown_s: Span) -> Panel:
    """The number of birds singing, with the stretch that the spectrogram shows marked."""
    times_s, singing = outline(*result.tracking.singing(), result.duration_s)
    most = float(singing.max(initial=1))
    panel = Panel((_WIDTH, _COUNT_HEIGHT), (0, result.duration_s or 1), (0, most + 0.3))
    if shown_s[1] - shown_s[0] < result.duration_s:
        panel.draw.rectangle((panel.x(shown_s[0]), 0, panel.x(shown_s[1]), panel.y(0)), "#f9e7bf")
    for from_s, to_s, count in zip(times_s, times_s[1:], singing, strict=False):
        if count and from_s <= to_s:
            corners = panel.x(from_s), panel.y(count), panel.x(to_s), panel.y(0)
            panel.draw.rectangle(corners, "#4d4d4d")
    return panel
