import runpy

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from earpost.annotations import Detection, Label
from earpost.scoring.events import match, within


def counts(labels, detections, collar_s=1.0):
    tally = match(
        [Label(*span, "a") for span in labels],
        [Detection(*span, "a", 1 / (2 + index % 3)) for index, span in enumerate(detections)],
        collar_s,
    ).tally(3600)
    return tally.calls, tally.found, tally.false


@pytest.mark.parametrize(
    ("labels", "detections", "expected"),
    [
        ([(10, 12)], [(11, 14)], (1, 1, 0)),
        ([(10, 12)], [(12.2, 12.8)], (1, 0, 1)),
        ([(10, 12)], [(11, 36)], (1, 0, 3)),
        ([(10, 12)], [(10, 11), (11, 12)], (1, 1, 1)),
        ([(10, 12), (13, 15)], [(11, 14)], (2, 2, 0)),
        ([(10, 12), (13, 15)], [(10, 11), (10.5, 11.5), (11, 14)], (2, 2, 1)),
    ],
)
def test_the_rules(labels, detections, expected):
    assert counts(labels, detections) == expected


def test_a_detection_of_another_class_is_a_miss_and_a_false_alarm():
    matching = match([Label(1, 2, "goose")], [Detection(1, 2, "axe", 0.9)], 1.0)
    assert (matching.tally(1, "goose").recall, matching.tally(1, "axe").false) == (0, 1)


def test_detections_in_unchecked_audio_are_not_judged():
    found = [Detection(1, 3, "a", 0.9), Detection(8, 9, "a", 0.9)]
    assert within(found, [(0, 2.5)]) == found[:1]
    assert within(found, None, [Label(0, 2.5, "other")]) == found[1:]
    assert within(found, None, [Label(0, 2.5, "other"), Label(0, 3, found[0].name)]) == found


@pytest.fixture(scope="module")
def yardstick(shared):
    return runpy.run_path(str(shared / "score.py"))["score"]


SPANS = st.lists(
    st.tuples(st.integers(0, 120), st.integers(0, 50)).map(
        lambda x: (x[0] / 2, x[0] / 2 + x[1] / 4)
    ),
    max_size=12,
)


@pytest.mark.realdata
@settings(max_examples=400)
@given(SPANS, SPANS, st.sampled_from([0, 0.25, 1]))
def test_agrees_with_the_outside_scorer(yardstick, labels, detections, collar_s):
    theirs = yardstick({"f": labels}, {"f": detections}, collar_s)
    assert counts(labels, detections, collar_s) == (theirs.labels, theirs.found, theirs.false)
