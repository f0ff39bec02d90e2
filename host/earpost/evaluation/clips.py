"""Scoring a model on clips, whose labels say what each holds but not when."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import msgspec

from earpost.annotations import BACKGROUND_NAMES, Dataset, Detection
from earpost.detection.clips import ClipNamer, Verdict, strongest
from earpost.evaluation.detecting import run_detector
from earpost.evaluation.events import false_alarm_words
from earpost.io.clips import Clip, clips_of
from earpost.io.tables.cells import name_key
from earpost.parallel import in_parallel
from earpost.scoring.confusion import Confusion, headline, judge
from earpost.scoring.events import Tally
from earpost.scoring.intervals import Interval, rate_interval
from earpost.scoring.presence import Presence
from earpost.scoring.validation import ClipFigures, PresenceFigures
from earpost.stored_model import StoredModel
from earpost.wording import length, some
from earpost_codegen.errors import EarpostError


@dataclass(frozen=True, repr=False)
class ClipEvaluation:
    dataset: Dataset
    reference: bool  #: the float model was scored, and not the kernel
    clips: tuple[Clip, ...]  #: labelled as the model spells its classes
    verdicts: tuple[Verdict, ...]
    presence: PresenceFigures | None  #: None if every clip is background
    #: A detector's false alarms in the clips with no call, and the interval of their rate an hour.
    background: tuple[Tally, Interval] | None = None
    is_detector: bool = False

    @cached_property
    def figures(self) -> ClipFigures:
        truths, groups = [c.label for c in self.clips], [c.group for c in self.clips]
        return judge(truths, [verdict.label for verdict in self.verdicts], groups)

    @property
    def confusion(self) -> Confusion:
        return Confusion.from_figures(self.figures)

    def mistakes(self) -> list[tuple[Clip, Verdict]]:
        """The clips that were named wrongly, from the highest score down."""
        named = zip(self.clips, self.verdicts, strict=True)
        wrong = [(clip, verdict) for clip, verdict in named if clip.label != verdict.label]
        return sorted(wrong, key=lambda each: -each[1].score)

    def __iter__(self) -> Iterator[dict[str, Any]]:
        """A row of figures for each class."""
        presence = msgspec.to_builtins(self.presence.by_class) if self.presence else {}
        named = self.figures.per_class
        for name in presence if self.is_detector else named:
            yield {"label": name, **named.get(name, {}), **presence.get(name, {})}

    def as_dict(self) -> dict[str, Any]:
        mistakes = [
            {
                "file": clip.name,
                "true": clip.label,
                "predicted": verdict.label,
                "score": round(verdict.score, 3),
            }
            for clip, verdict in self.mistakes()
        ]
        figures = msgspec.structs.asdict(self.figures) | (msgspec.to_builtins(self.presence) or {})
        if self.background:
            tally, interval = self.background
            figures["false_per_hour"] = tally.figures().false_per_hour
            figures["intervals"] = figures.get("intervals", {}) | {"false_per_hour": interval}
        return figures | {"mistakes": mistakes}

    def __repr__(self) -> str:
        parts = [] if self.is_detector else [f"{self.confusion.text()}\n{headline(self.figures)}"]
        if self.presence:
            parts.append(self.presence.text())
        if self.background:
            tally, interval = self.background
            parts.append(
                f"In {length(tally.seconds)} with no calls, {false_alarm_words(tally, interval)}."
            )
        return "\n\n".join(parts)


def evaluate_clips(
    model: StoredModel, dataset: Dataset, *, reference: bool = False
) -> ClipEvaluation:
    """Name each clip with the C kernel or, with `reference`, the float model."""
    if model.task == "detect":
        return _evaluate_detector(model, dataset, reference)
    clips = clips_of(dataset)
    has_quiet = any(name_key(clip.label) in BACKGROUND_NAMES for clip in clips)
    classifier = ClipNamer(model, reference=reference, background=has_quiet)
    spelt = {name_key(name): name for name in model.classes}
    known = dict.fromkeys(BACKGROUND_NAMES, classifier.background or "") | spelt
    if unknown := sorted({clip.label for clip in clips if name_key(clip.label) not in known}):
        raise EarpostError(
            f"the model does not know {some(unknown)}. It names {', '.join(model.classes)}. "
            "Rename those folders, move them out, or put their clips in one named background."
        )

    def classify(clip: Clip) -> Verdict:
        return classifier.file(clip.path, start_s=clip.start_s, duration_s=clip.duration_s)

    verdicts = in_parallel(classify, clips, "Classifying")
    clips = [replace(clip, label=known[name_key(clip.label)]) for clip in clips]
    # A classifier scores only the class that it names, so the others rank last in that clip.
    named = [[Detection(0, 0, verdict.label, verdict.score)] for verdict in verdicts]
    presence = Presence.of(model.classes, [[clip.label] for clip in clips], named, named)
    groups = [clip.group for clip in clips]
    return ClipEvaluation(
        dataset, reference, tuple(clips), tuple(verdicts), presence.figures(groups)
    )


def _evaluate_detector(model: StoredModel, dataset: Dataset, reference: bool) -> ClipEvaluation:
    """In the confusion matrix, a clip of several classes is right if it is named after any."""
    run = run_detector(model, dataset.recordings, reference=reference)
    clips, verdicts = [], tuple(map(strongest, run.found))
    for each, verdict in zip(run.recordings, verdicts, strict=True):
        names = [label.name for label in each.labels] or [BACKGROUND_NAMES[0]]
        truth = verdict.label if verdict.label in names else names[0]
        clips.append(Clip(each.path, each.name, 0, each.duration_s, truth, each.group))
    quiet = [index for index, each in enumerate(run.recordings) if not each.labels]
    counts = [len(run.found[index]) for index in quiet]
    seconds = [clips[index].duration_s for index in quiet]
    background = None
    if quiet:
        interval = rate_interval(counts, seconds, [clips[index].group for index in quiet])
        background = Tally(false=sum(counts), seconds=sum(seconds)), interval
    return ClipEvaluation(
        dataset, reference, tuple(clips), verdicts, run.presence(), background, is_detector=True
    )
