"""The page that `evaluate --report` writes."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from earpost.annotations import Dataset, Detection, Label
from earpost.boards import power
from earpost.detection.operating import with_threshold
from earpost.evaluation.clips import ClipEvaluation, evaluate_clips
from earpost.evaluation.events import Evaluation, ScoredRecording, evaluate_each, evaluate_events
from earpost.io.overwriting import check_output
from earpost.reports import charts
from earpost.reports.clips import write_clip_report
from earpost.reports.inspection import model_facts
from earpost.reports.pages import write_page
from earpost.reports.thresholds import other_thresholds, own_threshold_text
from earpost.scoring.events import Tally, overlap
from earpost.stored_model import StoredModel

EXAMPLES = 6
FLOAT_S = 7200.0  #: the float model is slow, so it gets at most this much audio


@dataclass(frozen=True)
class Illustration:
    recording: str
    event: Label | Detection
    picture: str


@dataclass(frozen=True)
class Agreement:
    """The float reference and the kernel, on the same recordings."""

    recordings: int
    reference: Tally
    integer: Tally
    pairs: list[tuple[float, float]]  #: their scores for the detections that both made


def write_report(
    model: StoredModel, evaluation: Evaluation | ClipEvaluation, path: str | Path
) -> None:
    """Write one self-contained page. `evaluation` is that of `model`.

    The page is about the integer model, even if it was the float one that was evaluated.
    """
    path, dataset = Path(path), evaluation.dataset
    check_output(path)
    if isinstance(evaluation, ClipEvaluation):
        integer = evaluate_clips(model, dataset) if evaluation.reference else evaluation
        write_clip_report(model, integer, path)
        return
    collar_s, threshold = evaluation.collar_s, evaluation.threshold
    if evaluation.reference:
        evaluation = evaluate_events(model, dataset, collar_s=collar_s)
    scores = (found.score for result in evaluation.results for found in _detections(result))
    others = other_thresholds(model, scores)
    tuned = [with_threshold(model, other) for other in others]
    by_threshold = dict(zip(others, evaluate_each(tuned, dataset, collar_s=collar_s), strict=True))
    by_threshold[threshold] = evaluation
    lenient = by_threshold[min(by_threshold)]
    curve = {at: each.tally() for at, each in by_threshold.items()}
    agreement = _agreement(model, dataset, evaluation)
    write_page(
        path,
        "report.html",
        name=model.recipe.name,
        facts=model_facts(model),
        notes=dataset.notes,
        evaluation=evaluation,
        own_threshold=own_threshold_text(model),
        intervals=evaluation.intervals(),
        total=evaluation.tally(),
        curve=sorted(curve.items(), reverse=True),
        curve_chart=evaluation.tally().calls and charts.curve_chart(curve, threshold),
        results=sorted(evaluation.results, key=_mistakes, reverse=True),
        misses=list(_misses(model, evaluation, lenient)),
        alarms=list(_alarms(model, evaluation)),
        enhancement=_enhancement(model, evaluation),
        agreement=agreement,
        agreement_chart=agreement and agreement.pairs and charts.agreement_chart(agreement.pairs),
        boards=power.estimates(model),
        assumptions=power.ASSUMPTIONS,
        battery_mah=power.BATTERY_MAH,
    )


def _detections(result: ScoredRecording) -> tuple[Detection, ...]:
    return result.matching.true + result.matching.false


def _mistakes(result: ScoredRecording) -> float:
    return len(result.matching.missed) + result.tally().false


def _nearest(event: Label | Detection, result: ScoredRecording) -> Detection | None:
    """The detection of that class that overlaps an event most."""
    shared = [(overlap(event.span, d.span), d) for d in _detections(result) if d.name == event.name]
    seconds, found = max(shared, default=(0.0, None))
    return found if seconds else None


def _example(model: StoredModel, result: ScoredRecording, event: Label | Detection) -> Illustration:
    recording, span = result.recording, event.span
    picture = charts.event_picture(
        recording.path, span, model.band_hz, recording.labels, _detections(result)
    )
    return Illustration(recording.name, event, picture)


def _misses(
    model: StoredModel, evaluation: Evaluation, lenient: Evaluation
) -> Iterator[Illustration]:
    """The worst missed calls: those that score least at a low threshold, the longest first."""
    missed = []
    for result, again in zip(evaluation.results, lenient.results, strict=True):
        for label in result.matching.missed:
            near = _nearest(label, again)
            missed.append(((near.score if near else 0, label.start_s - label.end_s), result, label))
    for _, result, label in sorted(missed, key=lambda each: each[0])[:EXAMPLES]:
        yield _example(model, result, label)


def _alarms(model: StoredModel, evaluation: Evaluation) -> Iterator[Illustration]:
    false = [(result, found) for result in evaluation.results for found in result.matching.false]
    for result, found in sorted(false, key=lambda each: -each[1].score)[:EXAMPLES]:
        yield _example(model, result, found)


def _enhancement(model: StoredModel, evaluation: Evaluation) -> Illustration | None:
    """What the model makes of a call of middling score, or of any call if none was found."""
    results = evaluation.results
    found = [(result.recording, each) for result in results for each in result.matching.true]
    missed = [(result.recording, each) for result in results for each in result.matching.missed]
    calls = sorted(found, key=lambda each: each[1].score) or missed
    if not calls:
        return None
    recording, event = calls[len(calls) // 2]
    picture = charts.enhancement_picture(model, recording.path, event.span)
    return Illustration(recording.name, event, picture) if picture else None


def _agreement(model: StoredModel, dataset: Dataset, evaluation: Evaluation) -> Agreement | None:
    chosen, left_s = [], FLOAT_S
    for recording in dataset.recordings:
        if recording.duration_s <= left_s:
            chosen.append(recording)
            left_s -= recording.duration_s
    if not chosen:
        return None
    part = replace(dataset, recordings=tuple(chosen))
    reference = evaluate_events(model, part, collar_s=evaluation.collar_s, reference=True)
    by_path = {result.recording.path: result for result in evaluation.results}
    pairs = [
        (found.score, twin.score)
        for result in reference.results
        for found in _detections(result)
        if (twin := _nearest(found, by_path[result.recording.path]))
    ]
    integer = sum((by_path[recording.path].tally() for recording in chosen), Tally())
    return Agreement(len(chosen), reference.tally(), integer, pairs)
