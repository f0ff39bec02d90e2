"""Recipes: the TOML files that pick stages and their settings. Presets are the built-in ones."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Self, TypeVar

import msgspec

from earpost.dsp.arrays import NonNegative
from earpost.io.kinds import refuse_other_kinds
from earpost.scoring.validation import Task
from earpost.stages import STAGES, stage_type
from earpost.stages.base import Shape, Stage
from earpost_codegen.errors import EarpostError
from earpost_codegen.image import MAX_STAGES
from earpost_codegen.toml import read_toml

PRESETS = Path(__file__).with_name("presets")

T = TypeVar("T")


class _Document(msgspec.Struct, forbid_unknown_fields=True):
    name: str
    band_hz: tuple[NonNegative, NonNegative]
    task: Task = "detect"
    rate_hz: Annotated[int, msgspec.Meta(ge=100, le=384_000)] = 16_000
    collar_s: NonNegative = 1.0
    training: dict[str, Any] = {}
    stage: list[dict[str, Any]] = []

    def __post_init__(self) -> None:
        if self.band_hz[0] >= self.band_hz[1]:
            raise ValueError(f"band_hz is {list(self.band_hz)}, and must be [low, high]")


@dataclass(frozen=True)
class Recipe:
    name: str
    band_hz: tuple[float, float]  #: where the calls lie, for tables and pictures
    task: Task
    rate_hz: int  #: the capture rate
    collar_s: float  #: how far a detection may stray from its label
    training: Mapping[str, Any]  #: the settings of the task's trainer
    stages: tuple[Stage, ...]

    def shapes(self, classes: int = 1) -> list[Shape]:
        """The shape that enters each stage, then the one that leaves the last."""
        shapes = [Shape(self.rate_hz, classes)]
        for stage in self.stages:
            shapes.append(stage.output(shapes[-1]))
        return shapes

    def training_as(self, settings: type[T]) -> T:
        return _convert(self.training, settings, f"{self.name}, [training]")

    def _require(self, kind: str) -> None:
        kinds = [stage.kind for stage in self.stages]
        if kind not in kinds:
            raise EarpostError(f"{self.name} has no stage {kind!r}. It has: {', '.join(kinds)}.")

    def without(self, kind: str) -> Self:
        self._require(kind)
        stages = tuple(stage for stage in self.stages if stage.kind != kind)
        return self.with_stages(f"{self.name} without {kind}", stages)

    def with_stages(self, name: str, stages: tuple[Stage, ...]) -> Self:
        """Stages that were asked for are the ones trained, so the recipe has no alternative."""
        training = {key: value for key, value in self.training.items() if key != "alternative"}
        return replace(self, name=name, training=training, stages=stages)

    def changed(self, kind: str, **settings: Any) -> Self:
        """This recipe with other settings for its stages of one kind."""
        self._require(kind)
        stages = (
            _convert(msgspec.structs.asdict(stage) | settings, type(stage), f"{self.name} ({kind})")
            if stage.kind == kind
            else stage
            for stage in self.stages
        )
        return replace(self, stages=tuple(stages))

    def to_toml(self) -> str:
        """Every setting, defaults included, so that a stored recipe keeps its meaning."""
        stages = [
            {"kind": stage.kind}
            | {k: v for k, v in msgspec.to_builtins(stage).items() if v is not None}
            for stage in self.stages
        ]
        head = _Document(
            self.name, self.band_hz, self.task, self.rate_hz, self.collar_s, dict(self.training)
        )
        fields = {key: value for key, value in msgspec.to_builtins(head).items() if key != "stage"}
        tables = (b"[[stage]]\n" + msgspec.toml.encode(stage) for stage in stages)
        return b"\n".join([msgspec.toml.encode(fields), *tables]).decode()


def preset_names() -> list[str]:
    return sorted(path.stem for path in PRESETS.glob("*.toml"))


def recipe_path(name: str | Path) -> Path:
    """The file of a preset's name, or of a path."""
    if str(name).lower() in preset_names():
        return PRESETS / f"{str(name).lower()}.toml"
    if not Path(name).is_file():
        raise EarpostError(f"{name}: no such preset or file. Presets: {', '.join(preset_names())}.")
    return Path(name)


def load_recipe(name: str | Path) -> Recipe:
    """A preset by its name, or a recipe from a TOML file."""
    path = recipe_path(name)
    refuse_other_kinds(path, "a recipe")
    return _recipe(read_toml(path, _Document, example="a preset"), str(name))


def parse_recipe(text: str, source: str = "recipe") -> Recipe:
    """A recipe as a model stores it, with every setting of its time written out."""
    try:
        document = msgspec.toml.decode(text, type=_Document)
    except (msgspec.MsgspecError, RecursionError) as error:
        raise EarpostError(f"{source}: {error}. Compare it with a preset.") from error
    for table in document.stage:
        if table.get("kind") in ("events", "decide"):
            # A model from before this setting was calibrated with its pieces apart.
            table.setdefault("join_pieces", False)
    return _recipe(document, source)


def _recipe(document: _Document, source: str) -> Recipe:
    if len(document.stage) > MAX_STAGES:
        raise EarpostError(f"{source}: has {len(document.stage)} stages. Use up to {MAX_STAGES}.")
    stages = tuple(
        _parse_stage(table, f"{source}, stage {number}")
        for number, table in enumerate(document.stage, 1)
    )
    recipe = Recipe(
        document.name,
        document.band_hz,
        document.task,
        document.rate_hz,
        document.collar_s,
        document.training,
        stages,
    )
    try:
        recipe.shapes()
    except EarpostError as error:
        raise EarpostError(f"{source}: {error}") from error
    return recipe


def _parse_stage(table: Mapping[str, Any], place: str) -> Stage:
    kind = str(table.get("kind", "")).lower()
    if kind not in STAGES:
        choices = ", ".join(get_close_matches(kind, STAGES) or STAGES)
        raise EarpostError(f"{place}: unknown kind {kind!r}. Try: {choices}.")
    settings = {key: value for key, value in table.items() if key != "kind"}
    return _convert(settings, stage_type(kind), f"{place} ({kind})")


def _convert(table: Mapping[str, Any], settings: type[T], place: str) -> T:
    try:
        return msgspec.convert(table, settings)
    except msgspec.ValidationError as error:
        names = ", ".join(field.name for field in msgspec.structs.fields(settings))  # type: ignore[arg-type]
        raise EarpostError(f"{place}: {error}. Its settings are: {names}.") from error
