"""The page of a survey. Its figures are vector drawings, so they stay sharp in print."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from math import ceil
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from earpost.reports.drawing import BAR, GREY, Drawing, short_number
from earpost.reports.pages import write_page
from earpost.wording import length

WIDTH = 1000
SHADES = ("#c6dcee", "#86b6da", "#4189c0", "#0b4f87")
MOST_CALENDAR_COLUMNS, MOST_SEASON_BARS = 400, 130
MOST_CALENDAR_CELLS = 100_000
CLASSES_ACROSS = 6
MOST_NOTES = 20


@dataclass(frozen=True)
class ClassFigures:
    """Rates are calls for each hour heard, and NaN where nothing was heard."""

    name: str
    hourly_rates: NDArray[np.float64]
    daily_calls: NDArray[np.int64]
    site_rates: NDArray[np.float64]
    sites_found: int
    judged: int
    precision: tuple[float, float, float]  #: with its 95% interval; NaN if it was not measured

    @property
    def calls(self) -> int:
        return int(self.daily_calls.sum())


@dataclass(frozen=True)
class SurveyView:
    sites: Sequence[str]
    days: Sequence[int]  #: counted from 1970, with long gaps left out
    effort_s: NDArray[np.float64]  #: (sites, days)
    first_hour: int  #: of `ClassFigures.hourly_rates`; noon, if the days are nights
    classes: Sequence[ClassFigures]
    method: Sequence[str]
    notes: Sequence[str]


def write_survey_page(path: Path, view: SurveyView, *, private: bool = False) -> None:
    drawn = view.classes if view.days else ()
    rows = ceil(len(drawn) / CLASSES_ACROSS)
    across = ceil(len(drawn) / rows) if drawn else 1
    groups = [drawn[first : first + across] for first in range(0, len(drawn), across)]
    write_page(
        path,
        "survey.html",
        private=private,
        view=view,
        dates=[_date(day) for day in (*view.days[:1], *view.days[-1:])],
        days_heard=np.count_nonzero(view.effort_s.any(axis=0)),
        calendar=_calendar(view) if view.days else None,
        activities=[_activity(view, each) for each in drawn],
        comparisons=[_comparison(view, group, number) for number, group in enumerate(groups, 1)],
        most_notes=MOST_NOTES,
    )


def _date(day: int) -> date:
    return date(1970, 1, 1) + timedelta(day)


def _sums(values: NDArray[np.number], step: int) -> NDArray[np.float64]:
    """The sums of each `step` days, which lie along the last axis."""
    return np.add.reduceat(values, np.arange(0, values.shape[-1], step), axis=-1, dtype=float)


def _date_marks(days: Sequence[int], most: int) -> Iterator[tuple[float, str]]:
    """Up to `most` dates for an axis, each with its place from 0 to 1."""
    dates = list(map(_date, days))
    if len(days) > 10 * most:
        places = [n for n, each in enumerate(dates) if not n or each.month != dates[n - 1].month]
        places, form = places[dates[0].day > 1 :], "%b %Y"
    else:
        places, form = list(range(len(days))), "%d %b"
    latest = -1.0
    for place in places[:: ceil(len(places) / most)]:
        if (share := (place + 0.5) / len(days)) - latest > 0.7 / most:
            yield share, dates[place].strftime(form).lstrip("0")
            latest = share


def _site_names(drawing: Drawing, sites: Sequence[str], top: float, pitch: float) -> float:
    """Draw the names down the left side, and return where the rest of the figure may begin."""
    names = [name if len(name) <= 30 else f"{name[:14]}…{name[-15:]}" for name in sites]
    left = 16 + 7 * max(map(len, names))
    for row, name in enumerate(names):
        drawing.text(left - 8, top + (row + 0.5) * pitch + 4, name, "end")
    return left


def _calendar(view: SurveyView) -> Drawing:
    rows, days = view.effort_s.shape
    step = ceil(days / max(1, min(MOST_CALENDAR_COLUMNS, MOST_CALENDAR_CELLS // rows)))
    daily_s = _sums(view.effort_s, step) / _sums(np.ones(days), step)
    most_s = daily_s.max() or 1.0
    shades = np.ceil(len(SHADES) * daily_s / most_s - 1e-9).astype(int)
    pitch, top = 22 if rows <= 12 else 14, 30
    drawing = Drawing(
        "effort", "The time heard at each site on each day", WIDTH, top + rows * pitch + 28
    )
    left = _site_names(drawing, view.sites, top, pitch)
    width = WIDTH - 30 - left
    each = width * step / days
    gap = 1 if each >= 6 else 0
    for row, line in enumerate(shades):
        starts = np.flatnonzero((np.diff(line, prepend=-1) != 0) | bool(gap)).tolist()
        for start, end in zip(starts, [*starts[1:], len(line)], strict=True):
            across = min(end * each, width) - start * each - gap
            colour = (GREY, *SHADES)[line[start]]
            drawing.box(left + start * each, top + row * pitch, across, pitch - 1, colour)
    drawing.axis(left, top + rows * pitch, width, _date_marks(view.days, 12))
    bounds = [f"up to {length(most_s * (n + 1) / len(SHADES))}" for n in range(len(SHADES))]
    key = zip((GREY, *SHADES), ["not heard", *bounds], strict=True)
    for place, (colour, words) in enumerate(key):
        drawing.box(left + 130 * place, 6, 12, 12, colour)
        drawing.text(left + 130 * place + 17, 16, words + " a day" * (place == len(SHADES)))
    return drawing


def _activity(view: SurveyView, figures: ClassFigures) -> Drawing:
    description = f"Calls of {figures.name} for each hour heard, through the day and the season"
    drawing = Drawing(f"activity-{figures.name}", description, WIDTH, 196)
    drawing.text(0, 14, figures.name, bold=True)
    hours = [(n / 24, f"{(view.first_hour + n) % 24:02}:00") for n in range(0, 25, 6)]
    drawing.text(50, 36, "Calls an hour, through the day")
    drawing.bars(50, 46, 310, 122, figures.hourly_rates)
    drawing.axis(50, 168, 310, hours)
    step = ceil(len(view.days) / MOST_SEASON_BARS)
    heard_h = _sums(view.effort_s.sum(axis=0), step) / 3600
    rates = _sums(figures.daily_calls, step) / np.where(heard_h > 0, heard_h, np.nan)
    bar = f", {step} days to a bar" if step > 1 else ""
    drawing.text(430, 36, f"Calls an hour, through the season{bar}")
    drawing.bars(430, 46, 540, 122, rates)
    drawing.axis(430, 168, 540 * len(view.days) / (step * len(rates)), _date_marks(view.days, 7))
    return drawing


def _comparison(view: SurveyView, classes: Sequence[ClassFigures], number: int) -> Drawing:
    """A column of bars for each class, each on its own scale."""
    pitch, top = 22 if len(view.sites) <= 12 else 14, 42
    height = top + len(view.sites) * pitch + 6
    drawing = Drawing(f"sites-{number}", "Calls for each hour heard, by site", WIDTH, height)
    left = _site_names(drawing, view.sites, top, pitch) + 76
    drawing.text(left - 16, 32, "Heard", "end")
    for row, heard_s in enumerate(view.effort_s.sum(axis=1)):
        words = length(heard_s) if heard_s else "not heard"
        drawing.text(left - 16, top + (row + 0.5) * pitch + 4, words, "end")
    across = (WIDTH - left) / len(classes)
    for column, figures in enumerate(classes):
        x, most = left + column * across, np.nan_to_num(figures.site_rates).max() or 1.0
        letters = int(across / 9)
        name = figures.name if len(figures.name) <= letters else f"{figures.name[: letters - 1]}…"
        drawing.text(x, 16, name, bold=True)
        drawing.text(x, 32, "calls an hour")
        for row, rate in enumerate(figures.site_rates):
            if not np.isnan(rate):
                bar = (across - 52) * rate / most
                drawing.box(x, top + row * pitch + 2, bar, pitch - 4, BAR)
                drawing.text(x + bar + 4, top + (row + 0.5) * pitch + 4, short_number(rate))
    return drawing
