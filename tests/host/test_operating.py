from dataclasses import replace

import msgspec
import pytest

from earpost.detection import detect_blocks
from earpost.detection.operating import (
    at_operating_point,
    expectation,
    threshold_for,
    with_threshold,
)
from earpost.scoring.validation import OperatingPoint
from earpost_codegen.errors import EarpostError
from support.detector import easy_scene, small_model

CURVE = [(0.2, 1.0, 9.0), (0.4, 0.9, 0.5), (0.5, 0.9, 2.0), (0.7, 0.8, 1.0), (0.9, 0.1, 0.2)]


@pytest.fixture
def model():
    points = [dict(zip(("threshold", "recall", "false_per_hour"), p, strict=True)) for p in CURVE]
    return replace(
        small_model(),
        validation=msgspec.structs.replace(
            small_model().validation, hours=20, curve=msgspec.convert(points, list[OperatingPoint])
        ),
    )


def test_goals_become_thresholds_and_a_lucky_dip_is_not_trusted(model):
    assert threshold_for(model, false_alarms_per_hour=1) == 0.7
    assert threshold_for(model, recall=0.85) == 0.5


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"false_alarms_per_hour": 0.1}, "the fewest were 0.2"),
        ({"false_alarms_per_hour": 0.04}, "heard 20.0 h .* About 75.0 h with no calls"),
        ({"false_alarms_per_hour": 0.3}, "only 10% of the calls .* Allow 0.5 or more"),
        ({"false_alarms_per_hour": 0}, "more than 0"),
        ({"recall": 95}, "the best was 1.00"),
        ({"threshold": 50}, "between 0 and 1"),
        ({"threshold": 0.5, "recall": 0.5}, "only one"),
    ],
)
def test_a_goal_out_of_reach_says_what_is_in_reach(model, options, words):
    with pytest.raises(EarpostError, match=words):
        at_operating_point(model, **options)


def test_the_expectation_follows_the_threshold(model):
    words = expectation(with_threshold(model, 0.7))
    assert "0.700: expect to find 80% of the calls, with 1.0 false alarms an hour" in words


def test_a_higher_threshold_only_drops_the_weaker_events(model):
    audio = [easy_scene(51, duration_s=90).audio]
    every = detect_blocks(with_threshold(model, 0.6), audio)
    middle = sorted(found.score for found in every)[len(every) // 2]
    strong = detect_blocks(with_threshold(model, middle), audio)
    assert strong == [found for found in every if found.score >= middle] != every
