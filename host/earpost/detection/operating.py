"""Choosing a detector's operating point in a user's own terms, with no retraining."""

from dataclasses import replace
from typing import TypeVar

import numpy as np

from earpost.scoring.validation import DetectorValidation
from earpost.stored_model import StoredModel
from earpost.wording import length
from earpost_codegen.errors import EarpostError
from earpost_codegen.image import pack
from earpost_codegen.records.polyphonic import PolyphonicRecord
from earpost_codegen.scores import from_q16, to_q16
from earpost_codegen.thresholds import Gate, with_threshold_q16

#: A goal for false alarms is refused if it would leave a smaller share of the calls than this.
LEAST_RECALL = 0.2
AnyModel = TypeVar("AnyModel", bound=StoredModel)


def threshold_of(model: StoredModel) -> float:
    """The model's threshold. If each class has its own, this is the lowest."""
    return min(thresholds_of(model).values())


def thresholds_of(model: StoredModel) -> dict[str, float]:
    """The threshold of each class."""
    record = _gate(model)[1]
    if not isinstance(record, PolyphonicRecord):
        return dict.fromkeys(model.classes, from_q16(record.threshold_q16))
    rules = zip(model.classes, record.by_class(), strict=True)
    return {name: from_q16(rule.threshold_q16) for name, rule in rules}


def with_threshold(model: AnyModel, threshold: float) -> AnyModel:
    """The same detector, reporting events of any class that score `threshold` (0 to 1) or more."""
    if not 0 < threshold < 1:
        raise EarpostError(f"a threshold of {threshold:g} is no score. Give one between 0 and 1.")
    index, record = _gate(model)
    records = list(model.integer.records)
    records[index] = with_threshold_q16(record, to_q16(threshold))
    return replace(
        model,
        image=pack(replace(model.integer, records=tuple(records))),
        arrays={**model.arrays, f"{index}/threshold": np.array(threshold)},
    )


def threshold_for(
    model: StoredModel, *, false_alarms_per_hour: float | None = None, recall: float | None = None
) -> float:
    """The threshold that met one goal in validation: the lowest with no more false alarms an
    hour than that, or the highest that found that share of the calls."""
    validation = model.validation
    if not isinstance(validation, DetectorValidation) or not validation.curve:
        raise EarpostError("this model holds no validation curve. Give a threshold instead.")
    curve = validation.curve
    if false_alarms_per_hour is not None:
        return _quiet_threshold(validation, false_alarms_per_hour)
    enough = [p.threshold for p in curve if recall is not None and p.recall >= recall]
    if not enough:
        raise EarpostError(
            f"no threshold gave a recall of {recall} in validation; the best was "
            f"{max(p.recall for p in curve):.2f}. Ask for less, or train on more."
        )
    return float(max(enough))


def _quiet_threshold(validation: DetectorValidation, rate: float) -> float:
    if not rate > 0:
        raise EarpostError(
            f"no audio can vouch for {rate:g} false alarms an hour. Give more than 0."
        )
    if rate * validation.hours < 1:
        # By the rule of three, none in 3 / rate hours puts the rate that low with 95% confidence.
        raise EarpostError(
            f"validation heard {length(3600 * validation.hours)} of audio, too little to vouch for "
            f"{rate:g} false alarms an hour. About {length(3600 * 3 / rate)} with no calls would "
            "settle it: give that to `earpost adapt` or `earpost train`, or set --threshold."
        )
    curve = validation.curve
    noisy = max((point.threshold for point in curve if point.false_per_hour > rate), default=0)
    quiet = [point for point in curve if point.threshold > noisy]
    if not quiet:
        raise EarpostError(
            f"no threshold gave {rate:g} false alarms an hour in validation; "
            f"the fewest were {curve[-1].false_per_hour:g}. Allow more, or train on more."
        )
    if quiet[0].recall < LEAST_RECALL:
        useful = [point.false_per_hour for point in curve if point.recall >= LEAST_RECALL]
        allow = f"Allow {min(useful):g} or more, or train" if useful else "Train"
        raise EarpostError(
            f"at {rate:g} false alarms an hour this model found only {quiet[0].recall:.0%} of the "
            f"calls in validation. {allow} on more calls and more hours without them."
        )
    return quiet[0].threshold


def expectation(model: StoredModel) -> str:
    """One sentence with the model's threshold, and what validation measured at that threshold."""
    threshold, validation = threshold_of(model), model.validation
    if not isinstance(validation, DetectorValidation) or not validation.curve:
        return f"Threshold {threshold:.3f}."
    thresholds = [point.threshold for point in validation.curve]
    words = f"Threshold {threshold:.3f}"
    recall = np.interp(threshold, thresholds, [point.recall for point in validation.curve])
    rate = np.interp(threshold, thresholds, [point.false_per_hour for point in validation.curve])
    if len(set(own := thresholds_of(model).values())) > 1:
        # The curve is for one common threshold. Differing ones can only be those of training.
        words = f"Thresholds {min(own):.3f} to {max(own):.3f}"
        recall, rate = np.array([validation.recall, validation.false_per_hour])
    return (
        f"{words}: expect to find {recall:.0%} of the calls, "
        f"with {rate:.1f} false alarms an hour, "
        f"as in validation on {length(3600 * validation.hours)} of {validation.held_out}."
    )


def at_operating_point(
    model: AnyModel,
    *,
    threshold: float | None = None,
    false_alarms_per_hour: float | None = None,
    recall: float | None = None,
) -> AnyModel:
    """The model at the operating point that one option names, or unchanged if none is given."""
    given = [value for value in (threshold, false_alarms_per_hour, recall) if value is not None]
    if len(given) > 1:
        raise EarpostError("give only one of --threshold, --false-alarms-per-hour and --recall.")
    if not given:
        return model
    if threshold is None:
        threshold = threshold_for(model, false_alarms_per_hour=false_alarms_per_hour, recall=recall)
    return with_threshold(model, threshold)


def _gate(model: StoredModel) -> tuple[int, Gate]:
    """The stage that holds the threshold."""
    for index, record in enumerate(model.integer.records):
        if isinstance(record, Gate):
            return index, record
    raise EarpostError("this model forms no events. End its recipe with an events or decide stage.")
