"""The experiments' results, as text and as the slides' two figures."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from earpost.reports.tracks import colour
from earpost.track.flow import CLUTTER, Indices
from earpost.track.generators import STATES
from earpost.track.renewal import SyllablePoints
from earpost.training.tracker_experiments import MODELS, MixtureTrial, Synthetic
from earpost.wording import aligned


def synthetic_text(results: Sequence[Synthetic]) -> str:
    rows = [["F_trans in clutter", *(f"{model} model" for model in MODELS)]]
    rows += [[each.kind, *(f"{score:.3f}" for score in each.f_trans)] for each in results]
    return aligned(rows)


def mixtures_text(trials: Sequence[MixtureTrial]) -> str:
    sizes = _by_size(trials)
    rows = [["Birds in the mixture", *map(str, sizes)]]

    def add(name: str, values: list[list[float]], form: str = ".3f") -> None:
        cells = (f"{np.mean(each):{form}} ±{_error(each):{form.lstrip('+')}}" for each in values)
        rows.append([name, *cells])

    for method in trials[0].f_trans:
        add(f"F_trans {method}", [[t.f_trans[method] for t in each] for each in sizes.values()])
    gains = [
        [t.f_trans["from audio"] - t.f_trans["without fine modulation"] for t in each]
        for each in sizes.values()
    ]
    add("gain from fine modulation", gains, "+.3f")
    add("birds found", [[t.birds_found for t in each] for each in sizes.values()], ".2f")
    add("error in birds singing", [[t.singing_error for t in e] for e in sizes.values()], ".2f")
    return aligned(rows)


def synthetic_figure(results: Sequence[Synthetic]) -> Figure:
    figure = Figure(figsize=(13, 7.5), layout="constrained")
    grid = figure.subplots(len(results), 2 + len(MODELS), sharex=True, sharey=True)
    for (clean, noisy, *inferred), result in zip(grid, results, strict=True):
        events, truth = result.example.events, result.example.tracks
        _draw(clean, events, truth, clutter=False)
        _draw(noisy, events, np.full(len(events), CLUTTER), clutter=True)
        clean.set(ylabel=f"generator: {result.kind}", ylim=STATES, title="clean signal")
        noisy.set_title("signal in noise")
        for axes, model, tracks, odds in zip(
            inferred, MODELS, result.inferred, result.log10_odds, strict=True
        ):
            _draw(axes, events, tracks, clutter=True)
            axes.set_title(f"inferred ({model}), LR $10^{{{round(odds)}}}$")
    figure.supxlabel("Time (s)")
    return figure


def mixtures_figure(trials: Sequence[MixtureTrial]) -> Figure:
    figure, sizes = Figure(figsize=(8.5, 5), layout="constrained"), _by_size(trials)
    axes = figure.add_subplot()
    for index, method in enumerate(trials[0].f_trans):
        scores = [[trial.f_trans[method] for trial in each] for each in sizes.values()]
        means, errors = [np.mean(each) for each in scores], [_error(each) for each in scores]
        axes.errorbar(list(sizes), means, errors, color=colour(index), capsize=3, label=method)
    axes.set(xlabel="Recordings in the mixture", ylabel="F_trans", ylim=(0, 1), xticks=list(sizes))
    axes.set_title("Means and standard errors")
    axes.legend(frameon=False, loc="lower left")
    return figure


def _draw(axes: Axes, events: SyllablePoints, tracks: Indices, *, clutter: bool) -> None:
    for track in np.unique(tracks if clutter else tracks[tracks != CLUTTER]):
        times_s, states = events.times_s[tracks == track], events.features[tracks == track, 0]
        axes.plot(times_s, states, "." if track == CLUTTER else ".-", color=colour(track), lw=0.8)


def _by_size(trials: Sequence[MixtureTrial]) -> dict[int, list[MixtureTrial]]:
    return {
        size: [t for t in trials if t.birds == size] for size in sorted({t.birds for t in trials})
    }


def _error(values: Sequence[float]) -> float:
    return float(np.std(values) / np.sqrt(max(len(values) - 1, 1)))
