"""The page that `evaluate --report` writes for clips."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations
from math import ceil
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from earpost.chain import Chain
from earpost.detection.operating import threshold_of, with_threshold
from earpost.dsp.arrays import Floats
from earpost.evaluation.clips import ClipEvaluation
from earpost.evaluation.detecting import run_detectors
from earpost.io.clips import Clip
from earpost.reports import charts
from earpost.reports.inspection import model_facts
from earpost.reports.pages import write_page
from earpost.reports.thresholds import other_thresholds, own_threshold_text
from earpost.scoring.confusion import headline
from earpost.scoring.presence import Presence
from earpost.stages.base import Learner
from earpost.stages.dag import Dag
from earpost.stored_model import StoredModel

EXAMPLES = 6
_PLOTTED_CLIPS, _PLOTTED_ROWS, _PLOTTED_S = 400, 1500, 30.0
_MARKERS = "o^sDvP*X"


def write_clip_report(model: StoredModel, evaluation: ClipEvaluation, path: Path) -> None:
    """Write one self-contained page. `evaluation` is that of `model`."""
    mistakes, components = evaluation.mistakes(), None
    if not evaluation.is_detector:
        components = _components_chart(*_features(model, evaluation.clips))
    write_page(
        path,
        "clips.html",
        name=model.recipe.name,
        facts=model_facts(model),
        notes=evaluation.dataset.notes,
        evaluation=evaluation,
        presence=evaluation.presence,
        own_threshold=own_threshold_text(model) if evaluation.is_detector else "",
        curve=_curve(model, evaluation) if evaluation.is_detector else [],
        figures=evaluation.figures,
        headline=headline(evaluation.figures),
        table=evaluation.confusion.table(),
        components=components,
        mistakes=mistakes,
        pictures=[_picture(model, clip) for clip, _ in mistakes[:EXAMPLES]],
    )


def _picture(model: StoredModel, clip: Clip) -> str:
    span = clip.start_s, clip.start_s + min(clip.duration_s, _PLOTTED_S)
    return charts.event_picture(clip.path, span, model.band_hz, (), ())


def _curve(model: StoredModel, evaluation: ClipEvaluation) -> list[tuple[str, list[float]]]:
    """A detector's mean precision, recall and F1 at each threshold, from the highest down."""
    if not (own := evaluation.presence):
        return []
    rows = {threshold_of(model): (own_threshold_text(model), [own.precision, own.recall, own.f1])}
    others = other_thresholds(model, (each.score for each in evaluation.verdicts if each.score))
    tuned = [with_threshold(model, other) for other in others]
    runs = run_detectors(tuned, evaluation.dataset.recordings, reference=False)
    for other, run in zip(others, runs, strict=True):
        truths = [{label.name for label in each.labels} for each in run.recordings]
        measures = Presence.of(model.classes, truths, run.found, run.found).measures()
        rows[other] = f"{other:g}", measures.mean(axis=0)[:3].tolist()
    return [rows[threshold] for threshold in sorted(rows, reverse=True)]


def _features(model: StoredModel, clips: Sequence[Clip]) -> tuple[Floats, list[str]]:
    """A sample of the rows by which the classifier tells classes apart, and their labels."""
    chain = Chain.of(model)
    learners = [i for i, stage in enumerate(chain.recipe.stages) if isinstance(stage, Learner)]
    if not learners:
        return np.empty((0, 0)), []
    classifier = chain.recipe.stages[learners[-1]]
    clips = clips[:: ceil(len(clips) / _PLOTTED_CLIPS)]
    columns = classifier.features if isinstance(classifier, Dag) else None
    audio = (
        replace(c, duration_s=min(c.duration_s, _PLOTTED_S)).audio(chain.entry_rate_hz)
        for c in clips
    )
    heard = [chain.hear(samples, learners[-1]).values[:, :columns] for samples in audio]
    labels = [clip.label for clip, rows in zip(clips, heard, strict=True) for _ in rows]
    stride = 1 + len(labels) // _PLOTTED_ROWS
    return np.concatenate(heard)[::stride], labels[::stride]


def _components_chart(rows: Floats, labels: Sequence[str]) -> str | None:
    """The first three principal components, two at a time."""
    if min(rows.shape) < 3 or not np.ptp(rows, axis=0).any():
        return None
    centred, names = rows - rows.mean(axis=0), np.array(labels)
    _, sizes, directions = np.linalg.svd(centred, full_matrices=False)
    points, shares = centred @ directions[:3].T, sizes[:3] ** 2 / (sizes**2).sum()
    titles = [f"Component {n} ({share:.0%} of variance)" for n, share in enumerate(shares, 1)]
    figure, size = Figure(figsize=(11, 4), layout="constrained"), 8 if len(rows) > 300 else 28
    for axes, (x, y) in zip(figure.subplots(1, 3), combinations(range(3), 2), strict=True):
        dots = [
            axes.scatter(
                *points[names == name][:, [x, y]].T,
                size,
                marker=_MARKERS[i % len(_MARKERS)],
                alpha=0.65,
                lw=0,
            )
            for i, name in enumerate(np.unique(names))
        ]
        axes.set(xlabel=titles[x], ylabel=titles[y])
        axes.spines[["top", "right"]].set_visible(False)
    legend = figure.legend(
        dots, np.unique(names), loc="outside upper center", ncols=8, frameon=False, markerscale=2
    )
    for text in legend.get_texts():
        text.set_parse_math(False)
    return charts.figure_url(figure)
