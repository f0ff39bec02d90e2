"""Training a classifier of clips, with an estimate from folds of whole groups."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

import msgspec
import numpy as np
from scipy.special import logit
from sklearn.linear_model import LogisticRegression

from earpost.annotations import Dataset
from earpost.detection.clips import Verdict
from earpost.dsp.arrays import Weights
from earpost.io.clips import Clip, background_name, clips_of
from earpost.progress import progress
from earpost.recipe import Recipe, load_recipe
from earpost.scoring.confusion import Confusion, headline, judge
from earpost.scoring.validation import ClassifierValidation, ClipEstimate, ConfusionFigures
from earpost.stages.bands import Filters
from earpost.stages.decide import Decide, is_ordered
from earpost.stages.events import MAX_SLOPE
from earpost.stages.select import Select
from earpost.stored_model import StoredModel
from earpost.training.band import affordable, follows_band, tuned, with_band
from earpost.training.clips.fitting import UNCALIBRATED, ClassifierTraining, Fitter
from earpost.training.clips.paper_tests import TITLES, replicate
from earpost.training.clips.spectra import CallSpectra
from earpost.training.folds import grouped_folds, learners
from earpost.training.trial import Trial
from earpost.wording import some
from earpost_codegen.errors import EarpostError
from earpost_codegen.image import MAX_CLASSES

_PIECE_S = 60.0  # longer clips are trained on in pieces
#: Groups often share a site, an owner or a recorder. Holding out several at a time leaves fewer
#: of a group's relatives in training, so where groups are few the estimate errs low, not high.
_GROUPS_A_FOLD = 4
#: Dealing the same groups into other folds moves a middling estimate by about this much.
_LUCK_OF_FOLDS = 0.02
_CLEARLY = 0.05  # the gain in balanced accuracy that justifies a recipe's alternative
_NO_RHYTHM = (
    "Clips give no times, so this model has no rhythm rule and a post would alert on a lone "
    "sound. For a post, train on recordings with a label for each blow."
)
_THRESHOLD = 0.001  # every call is reported, however unsure its class


def trials(dataset: Dataset, recipes: Sequence[Recipe], seed: int) -> Iterator[Trial]:
    for recipe in recipes:
        yield from _trials_of(dataset, recipe, seed)


def _trials_of(dataset: Dataset, recipe: Recipe, seed: int) -> Iterator[Trial]:
    """The recipe's own model and then, where it could do clearly better, its `alternative`."""
    lost = [_NO_RHYTHM for stage in recipe.stages if stage.kind == "rhythm"]
    recipe = _deciding(recipe)
    settings, quiet = recipe.training_as(ClassifierTraining), background_name(dataset)
    clips = [piece for clip in clips_of(dataset) for piece in clip.pieces(_PIECE_S)]
    labels = {clip.label for clip in clips}
    if len(labels) < 2 or len(labels - {quiet}) > MAX_CLASSES:
        raise EarpostError(
            f"a classifier needs 2 to {MAX_CLASSES} classes, and the data has {len(labels)}: "
            f"{some(sorted(labels))}. Give a folder for each class; one may be named background."
        )
    quiet = quiet if quiet in labels else None
    calls = [clip for clip in clips if clip.label != quiet]
    recipe, notes = _in_band(recipe, calls, settings)
    fitter = Fitter.hearing(clips, recipe, quiet, settings, seed)
    levels, estimate, caveats = _validate(fitter)
    replications: dict[str, ConfusionFigures] = {}
    for test in settings.paper_tests if settings.replicate else ():
        try:
            replications[test] = replicate(fitter, test)
        except EarpostError as error:
            notes.append(f"Not replicated: {error}")
    validation = ClassifierValidation(
        estimate=estimate, background=quiet, notes=lost + notes + caveats, replications=replications
    )
    score = estimate.balanced_accuracy if estimate else 0.0
    yield Trial(fitter.fit().calibrated(levels).quantize(validation), score)

    ordered = is_ordered(fitter.variants[0].chain.weights[len(recipe.stages) - 1])
    if not settings.alternative or ordered or not estimate or score >= 1 - _CLEARLY:
        return
    other = with_band(load_recipe(settings.alternative), recipe.band_hz)
    other = _deciding(affordable(tuned(other, recipe.band_hz, _usual_s(calls))))
    fitter = Fitter.hearing(clips, other, quiet, other.training_as(ClassifierTraining), seed)
    levels, estimate, _ = _validate(fitter)
    if estimate and estimate.better_than_chance:
        notes.append(
            f"{recipe.name} itself validated at {score:.3f}, so this is its alternative, "
            f"{other.name}. To forbid that, take `alternative` out of the recipe."
        )
        validation = msgspec.structs.replace(
            validation, estimate=estimate, notes=lost + notes + caveats
        )
        model = fitter.fit().calibrated(levels).quantize(validation)
        yield Trial(model, estimate.balanced_accuracy, handicap=_CLEARLY)


def summary(model: StoredModel, validation: ClassifierValidation) -> str:
    low_hz, high_hz = model.band_hz
    lines = [f"{model.name}: {', '.join(model.classes)}, in {low_hz:g} to {high_hz:g} Hz."]
    lines += [*validation.notes, *_choices(model)]
    if estimate := validation.estimate:
        lines += ["", f"Estimate, from {estimate.folds} folds of whole groups:"]
        lines += [Confusion.from_figures(estimate).text(), headline(estimate)]
    for test, figures in sorted(validation.replications.items()):
        lines += ["", f"Replication of the paper's {test} test, not an estimate ({TITLES[test]}):"]
        lines += [Confusion.from_figures(figures).text(), f"Accuracy {figures.accuracy:.3f}."]
    return "\n".join(lines)


def _choices(model: StoredModel) -> list[str]:
    lines, fit_k = [], model.recipe.training_as(ClassifierTraining).fit_k
    for index, stage in enumerate(model.recipe.stages):
        weights = model.weights(index)
        if fit_k and isinstance(stage, Filters):
            lines.append(f"Greenwood's k: {stage.k:g}.")
        if isinstance(stage, Select):
            lines.append(
                f"Features chosen, from 0: {weights['columns'][: stage.features].tolist()}."
            )
        if isinstance(stage, Decide) and is_ordered(weights):
            lines.append(f"Smoothed over the order {', '.join(stage.order)}.")
    return lines


def _deciding(recipe: Recipe) -> Recipe:
    """A detector's recipe as a classifier's: it ends in one decision and drops its own settings."""
    stages = recipe.stages
    if not stages or not isinstance(stages[-1], Decide):
        last = learners(recipe)[-1]
        stages = (*stages[: last + 1], Decide())
    training = {
        key: value
        for key, value in recipe.training.items()
        if recipe.task == "classify" or key in ClassifierTraining.__struct_fields__
    }
    return replace(recipe, task="classify", training=training, stages=stages)


def _in_band(
    recipe: Recipe, calls: Sequence[Clip], settings: ClassifierTraining
) -> tuple[Recipe, list[str]]:
    spectra, (low_hz, high_hz), notes = CallSpectra(calls), recipe.band_hz, []
    given = f"{low_hz:g} to {high_hz:g} Hz"
    missed = low_hz >= spectra.top_hz or spectra.missed_by(recipe.band_hz)
    fits = follows_band(recipe) and settings.fit_band in ("always", "if-missed" if missed else "")
    if fits:
        low_hz, high_hz = spectra.band_hz()
        reason = f", as {given} misses some" if missed else ""
        notes.append(f"Fitted the band to the calls{reason}.")
    elif low_hz >= spectra.top_hz:
        raise EarpostError(
            f"the band of {given} lies above the recordings, "
            f"which reach {spectra.top_hz:g} Hz. Lower it."
        )
    elif missed:
        found = "{:g} to {:g} Hz".format(*spectra.band_hz())
        notes.append(f"The band of {given} misses most of some class's sound, which spans {found}.")
    if not follows_band(recipe):
        return recipe, notes
    if spectra.top_hz < high_hz:
        high_hz = spectra.top_hz
        notes.append(f"Lowered the band's top to {high_hz:g} Hz, which every recording reaches.")
    return affordable(tuned(recipe, (low_hz, high_hz), _usual_s(calls))), notes


def _usual_s(clips: Sequence[Clip]) -> float:
    return float(np.median([clip.duration_s for clip in clips]))


def _validate(fitter: Fitter) -> tuple[Weights, ClipEstimate | None, list[str]]:
    """The decide stage's levels, the out-of-fold figures, and what those cannot speak for."""
    clips, quiet = fitter.clips, fitter.background_name
    counts = Counter((clip.group, clip.label) for clip in clips)
    spread = Counter(label for _, label in counts)
    testable = sorted(label for label, groups in spread.items() if groups > 1)
    lonely = sorted(set(spread) - set(testable))
    caveat = (
        f"All of {some(lonely)} comes from one group, so it cannot be validated. "
        "Add clips from another recording, day or animal."
    )
    caveats = [caveat] if lonely else []
    if len(testable) < 2 or fitter.allowance.folds < 2:
        levels: Weights = {**UNCALIBRATED, "threshold": np.array(_THRESHOLD)}
        return levels, None, [*caveats, "There is no estimate."]
    shares = {g: [counts[g, name] for name in testable] for g, label in counts if label in testable}
    count = min(fitter.allowance.folds, max(len(shares) // _GROUPS_A_FOLD, 2))
    folds, scored = grouped_folds(shares, count, fitter.seed), []
    for groups in progress(folds, "Validating"):
        fitted = fitter.fit(groups)
        held = [
            i for i, clip in enumerate(clips) if clip.group in groups and clip.label in testable
        ]
        scored += [(clips[index], fitted, fitted.scores(index)) for index in held]
    truths, groups_of = [clip.label for clip, *_ in scored], [clip.group for clip, *_ in scored]
    levels = _calibrate(
        truths, [fit.verdict(scores, UNCALIBRATED, quiet) for _, fit, scores in scored]
    )
    named = [fit.verdict(scores, levels, quiet).label for _, fit, scores in scored]
    figures = msgspec.structs.asdict(judge(truths, named, groups_of, luck=_LUCK_OF_FOLDS))
    return levels, ClipEstimate(**figures, folds=len(folds)), caveats


def _calibrate(truths: Sequence[str], verdicts: Sequence[Verdict]) -> Weights:
    """Make an event's score the chance that its class is right (Platt 1999)."""
    heard = [
        (v.score, v.label == truth) for truth, v in zip(truths, verdicts, strict=True) if v.score
    ]
    # One sure hit and one sure miss keep the fit defined, and its slope finite.
    scores, right = np.transpose([*heard, (0.75, True), (0.5, False)])
    fit = LogisticRegression(C=10).fit(logit(scores.clip(0.5, 0.9997))[:, None], right)
    slope = np.clip(fit.coef_[0, 0], 0.01, MAX_SLOPE)
    return {
        "slope": slope.round(4),
        "offset": fit.intercept_[0].round(4),
        "threshold": np.array(_THRESHOLD),
    }
