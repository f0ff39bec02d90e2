"""Which recipes to train: the user's with their changes, or one for a species with no preset."""

from collections.abc import Sequence
from dataclasses import replace

from earpost.annotations import Dataset, Span
from earpost.chain import Chain
from earpost.recipe import Recipe, load_recipe
from earpost.scoring.validation import Task
from earpost.stages import stage_type
from earpost.stages.aggregate import Aggregate
from earpost.stages.background import Background
from earpost.stages.bands import Bands
from earpost.stages.blow import Blow
from earpost.stages.events import Events
from earpost.stages.fft import Fft
from earpost.stages.frame import Frame
from earpost.stages.onset import Onset
from earpost.stages.standardise import Standardise, is_standardised
from earpost.stages.svm import Svm
from earpost.training.band import tuned, with_band
from earpost.training.call_traits import CallTraits, call_traits
from earpost.training.derived import detector_recipe, short
from earpost.training.detector.scenes import mixes
from earpost.training.folds import learners
from earpost_codegen.errors import EarpostError

CLASSIFIERS = ("logistic", "forest", "knn", "bayes", "adaboost", "svm")
_FRAMES_A_CALL, _HOPS_A_CALL = 6, 12
_CLASSIFIER_CYCLES = 8e6
_AUGMENTED_ROWS = 150_000


def recipes_to_try(
    dataset: Dataset,
    recipe: Recipe | None = None,
    *,
    without: Sequence[str] = (),
    classifier: str | None = None,
    compare: bool = False,
    band: Span | None = None,
    replicate: bool = False,
) -> list[Recipe]:
    """`recipe` with these changes or, given none, what is derived from the data."""
    any_classifier = compare or bool(classifier)
    recipes = [recipe] if recipe else _derived(dataset, band, any_classifier=any_classifier)
    for kind in without:
        recipes = [each.without(kind) for each in recipes]
    if band and recipe:
        recipes = [with_band(each, band) for each in recipes]
    if replicate:
        if recipes[0].task != "classify":
            raise EarpostError(f"--replicate is for classifiers, and {recipes[0].name} is not one.")
        recipes = [replace(x, training={**x.training, "replicate": True}) for x in recipes]
    kinds = CLASSIFIERS if compare else [classifier.lower()] if classifier else []
    return [with_classifier(recipes[0], kind) for kind in kinds] or recipes


def with_classifier(recipe: Recipe, kind: str) -> Recipe:
    """The recipe with another classifier in the place of its own."""
    if kind not in CLASSIFIERS:
        raise EarpostError(f"{kind!r} is no classifier. Choose from {', '.join(CLASSIFIERS)}.")
    index = learners(recipe)[-1]
    chosen = [recipe.stages[index] if recipe.stages[index].kind == kind else stage_type(kind)()]
    if not is_standardised(recipe.shapes()[index]):
        chosen.insert(0, Standardise())
    if isinstance(recipe.stages[index - 1], Onset):  # its cut is too wide for anything but a net
        chosen.insert(0, Blow())
    stages = (*recipe.stages[:index], *chosen, *recipe.stages[index + 1 :])
    changed = recipe.with_stages(f"{recipe.name} with {kind}", stages)
    changed.shapes()
    return changed


def _clip_recipes() -> tuple[Recipe, Recipe]:
    """Both fit their band and their frames to the clips by themselves."""
    hmm, pooled = load_recipe("call-hmm"), load_recipe("goose-clip")
    return hmm, replace(pooled, name="bands", training={**pooled.training, "fit_band": "always"})


def _derived(dataset: Dataset, band: Span | None, *, any_classifier: bool) -> list[Recipe]:
    """With `any_classifier`, only a recipe whose features suit them all."""
    if dataset.clips and (any_classifier or names_clips(dataset)):
        hmm, plain = _clip_recipes()
        others = [with_classifier(plain, kind) for kind in ("svm", "forest")]
        recipes = [plain] if any_classifier else [hmm, *others]
        return [with_band(each, band) for each in recipes] if band else recipes
    traits = call_traits(dataset)
    traits = replace(traits, band_hz=band or traits.band_hz)
    if any_classifier:
        return [_pooled(traits)]
    return [detector_recipe(dataset, traits, exact_band=bool(band))]


def task_of(dataset: Dataset, recipe: Recipe) -> Task:
    """Given labels by clip, a detector's recipe classifies them, unless it can find the calls in
    them and the data is not that of a classifier."""
    if dataset.clips and recipe.task == "detect" and (names_clips(dataset) or not mixes(recipe)):
        return "classify"
    return recipe.task


def names_clips(dataset: Dataset) -> bool:
    """Whether the data is for a classifier: several classes, and one of them in every clip."""
    one_each = all(len(recording.labels) == 1 for recording in dataset.recordings)
    return dataset.clips and len(dataset.classes) > 1 and one_each


def _pooled(traits: CallTraits) -> Recipe:
    """The mean and deviation of each band over its background, for the length of a call."""
    call_s, hop_s = traits.call_s, traits.call_s / _HOPS_A_CALL
    training = {
        "folds": 4,
        "edge_s": short(call_s / 6),
        "excerpt_s": short(min(max(60 * call_s, 10), 120)),
        "hours": short(min(4, 4 * _AUGMENTED_ROWS * hop_s / 3600)),
        "augment_hours": short(min(6, _AUGMENTED_ROWS * hop_s / 3600)),
        "augment_speed": 0.15,
    }
    stages = (
        Frame(length_s=short(call_s / _FRAMES_A_CALL), hop_s=short(hop_s)),
        Fft(size=64, remove_mean=True),
        Bands(bands=24, scale="mel", floor_db=-150),
        # The background moves about 3 dB in the length of a call, so a call does not sink into it.
        Background(db_per_s=short(min(3 / call_s, 10)), pull_s=short(max(5 * call_s, 2))),
        Aggregate(window_s=short(call_s), hop_s=short(call_s / 6), spread="deviation"),
        Standardise(),
        Svm(rows=4000),
        Events(
            smooth_s=short(call_s / 2.5),
            join_s=short(call_s / 4),
            longest_s=short(2 * max(traits.longest_s, call_s)),
        ),
    )
    collar_s = short(min(max(call_s, 0.1), 1))
    front = Recipe("bands", traits.band_hz, "detect", 16_000, collar_s, training, stages[:3])
    front = tuned(front, traits.band_hz, call_s)
    # Short, high calls cost much before any classifier, so its allowance comes on top of that.
    cycles = short(sum(Chain(front, ("call",), {}).cycles()) + _CLASSIFIER_CYCLES)
    training = {**training, "cycles_per_second": cycles}
    return replace(front, training=training, stages=(*front.stages, *stages[3:]))
