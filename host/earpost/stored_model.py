"""A trained model and its file: a zip archive of JSON, TOML, NumPy arrays and the image."""

import io
import json
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from earpost.dsp.arrays import NonNegative
from earpost.io.kinds import MODEL, refuse_other_kinds
from earpost.io.output import write_whole
from earpost.io.overwriting import check_output
from earpost.recipe import Recipe, parse_recipe
from earpost.scoring.validation import Task, Validation, from_stored, to_stored
from earpost_codegen.errors import EarpostError
from earpost_codegen.image import IntegerModel, unpack
from earpost_sim import kernel

FORMAT = 1
BUILT_IN = Path(__file__).with_name("models")
SUFFIX = ".earpost"
MAX_BYTES = 256 * 2**20


class _Version(msgspec.Struct):
    format: int


class _Manifest(_Version):
    classes: tuple[str, ...]
    band_hz: tuple[NonNegative, NonNegative]
    validation: dict[str, Any]
    arrays: list[str]  #: named here because no checksum covers a zip's own directory


class _RecipeHead(msgspec.Struct):
    """The settings of a stored recipe that can be read without loading its stages."""

    name: str
    task: Task
    collar_s: NonNegative
    stage: list[dict[str, Any]] = []


@dataclass(frozen=True, eq=False, repr=False)
class StoredModel:
    """All that a model file holds. `earpost.model.Model` adds what one can do with it."""

    recipe_toml: str
    classes: tuple[str, ...]
    band_hz: tuple[float, float]
    #: The float parameters. Those of a stage are named `INDEX/NAME`.
    arrays: Mapping[str, NDArray[Any]]
    image: bytes = b""  #: what the kernel runs; empty for a model that runs on the host alone
    validation: Validation | None = None

    @cached_property
    def recipe(self) -> Recipe:
        """The recipe is parsed on first use, because its stages load SciPy, which is slow."""
        return parse_recipe(self.recipe_toml, "the model's recipe")

    @cached_property
    def _head(self) -> _RecipeHead:
        return msgspec.toml.decode(self.recipe_toml, type=_RecipeHead)

    @property
    def name(self) -> str:
        """The name of its recipe."""
        return self._head.name

    @property
    def task(self) -> Task:
        """Whether it finds calls in a stream, names whole clips, or tracks singing birds."""
        return self._head.task

    @property
    def collar_s(self) -> float:
        return self._head.collar_s

    @cached_property
    def integer(self) -> IntegerModel:
        if not self.image:
            raise EarpostError("this model tracks birds and has no detector. Use `earpost track`.")
        return unpack(self.image)

    def weights(self, stage: int) -> dict[str, NDArray[Any]]:
        prefix = f"{stage}/"
        return {
            name.removeprefix(prefix): array
            for name, array in self.arrays.items()
            if name.startswith(prefix)
        }

    def to_bytes(self) -> bytes:
        manifest = _Manifest(
            FORMAT, self.classes, self.band_hz, to_stored(self.validation), sorted(self.arrays)
        )
        members = {
            "model.json": json.dumps(msgspec.to_builtins(manifest), sort_keys=True).encode(),
            "recipe.toml": self.recipe_toml.encode(),
            "image.bin": self.image,
        }
        for name, array in sorted(self.arrays.items()):
            stored = io.BytesIO()
            np.save(stored, array, allow_pickle=False)
            members[f"arrays/{name}.npy"] = stored.getvalue()
        packed = io.BytesIO()
        with zipfile.ZipFile(packed, "w") as archive:
            for name, data in members.items():
                archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)
        return packed.getvalue()

    def save(self, path: str | Path) -> None:
        """Write the model file. It never takes the place of recordings or labels."""
        check_output(Path(path), model=True)
        write_whole(Path(path), self.to_bytes())


def read_model(name: str | Path) -> StoredModel:
    """A model from its file, or a built-in one by its name."""
    built_in = {path.stem: path for path in sorted(BUILT_IN.glob(f"*{SUFFIX}"))}
    path = Path(name) if Path(name).is_file() else built_in.get(str(name).lower())
    if path is None:
        refuse_other_kinds(Path(name), MODEL)
        raise EarpostError(f"{name}: no such model file. Built-in models: {', '.join(built_in)}.")
    if not zipfile.is_zipfile(path):
        refuse_other_kinds(path, MODEL)
    try:
        with zipfile.ZipFile(path) as archive:
            model = _read(archive)
        _check_parts(model)
    except EarpostError as error:
        raise EarpostError(f"{name}: {error}") from error
    except Exception as error:  # The readers of zip, NumPy and TOML raise a dozen kinds.
        raise EarpostError(
            f"{name}: not an earpost model, or a damaged one ({error}). Copy or train it again."
        ) from error
    return model


def _read(archive: zipfile.ZipFile) -> StoredModel:
    if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
        raise EarpostError(f"holds over {MAX_BYTES >> 20} MB, which no model does.")
    text = archive.read("model.json")
    version = msgspec.json.decode(text, type=_Version).format
    if version != FORMAT:
        raise EarpostError(f"has model format {version}, not {FORMAT}. Update earpost.")
    manifest = msgspec.json.decode(text, type=_Manifest)
    arrays = {name: _read_array(archive, name) for name in manifest.arrays}
    recipe_toml = archive.read("recipe.toml").decode()
    task = msgspec.toml.decode(recipe_toml, type=_RecipeHead).task
    return StoredModel(
        recipe_toml,
        manifest.classes,
        manifest.band_hz,
        arrays,
        archive.read("image.bin"),
        from_stored(manifest.validation, task),
    )


def _read_array(archive: zipfile.ZipFile, name: str) -> NDArray[Any]:
    array = np.lib.format.read_array(io.BytesIO(archive.read(f"arrays/{name}.npy")))
    if array.dtype.kind not in "biuf" or not np.isfinite(array).all():
        raise ValueError(f"the array {name} does not hold numbers")
    return array


def _check_parts(model: StoredModel) -> None:
    """Each part of the file has a checksum, but those cannot show that the parts belong together.
    `Chain.of` checks the float weights, which takes too long to do for every command."""
    if not model.classes or model.band_hz[0] >= model.band_hz[1]:
        raise ValueError("it lacks classes or a band")
    if model.task == "track":
        return
    kernel.inspect(model.image)
    stages, integer = model._head.stage, model.integer
    if integer.classes != model.classes or len(integer.records) != len(stages):
        raise ValueError("its image was made for another model")
