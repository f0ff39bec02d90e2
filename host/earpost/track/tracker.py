"""A trained tracker, its place in a model file, and what it makes of some syllables."""

from dataclasses import astuple, dataclass, fields
from typing import Annotated, Any, Self

import msgspec
import numpy as np
from numpy.typing import NDArray

from earpost.dsp.arrays import Floats, Positive
from earpost.stored_model import StoredModel
from earpost.track import flow
from earpost.track.flow import CLUTTER, Indices
from earpost.track.hearing import Framing
from earpost.track.mixture import Mixture
from earpost.track.renewal import Renewal, SyllablePoints
from earpost.track.scoring import singing
from earpost.track.syllables import FEATURES, Finder, Syllables, without_sweeps
from earpost.track.templates import FRAMES, Templates
from earpost.track.voices import birds_of
from earpost_codegen.errors import EarpostError

LAYOUT = 1  #: of the arrays, and of the front end that they were measured with


class TrackerTraining(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The `[training]` table; presets/track.toml explains each."""

    templates: Annotated[int, msgspec.Meta(ge=1, le=64)] = 8
    threshold: Annotated[float, msgspec.Meta(gt=0, lt=1)] = 0.62
    fine_modulation: bool = True
    components: Annotated[int, msgspec.Meta(ge=1, le=64)] = 4
    blur: Annotated[float, msgspec.Meta(ge=0.01, le=10)] = 0.9
    longest_gap_s: Positive = 1.2
    longest_pause_s: Positive = 30.0


@dataclass(frozen=True)
class Tracking:
    """Songs and birds are numbered from 0 in order of first syllable; clutter is CLUTTER."""

    syllables: Syllables
    songs: Indices
    birds: Indices

    @property
    def song_count(self) -> int:
        return int(self.songs.max(initial=CLUTTER)) + 1

    @property
    def bird_count(self) -> int:
        return int(self.birds.max(initial=CLUTTER)) + 1

    def singing(self) -> tuple[Floats, Indices]:
        """How many birds are in mid-song: (the times at which it changes, its value from each)."""
        spans = np.array([(box.start_s, box.end_s) for box in self.syllables.boxes]).reshape(-1, 2)
        return singing(spans[:, 0], spans[:, 1], self.songs)


@dataclass(frozen=True)
class Tracker:
    settings: TrackerTraining
    finder: Finder
    renewal: Renewal
    spread: Floats  #: of each feature within one bird

    def follow(self, syllables: Syllables, *, greedy: bool = False) -> Tracking:
        return Tracking(syllables, *self.assign(syllables.events, greedy=greedy))

    def assign(self, events: SyllablePoints, *, greedy: bool = False) -> tuple[Indices, Indices]:
        """The song and the bird of each event."""
        if not self.settings.fine_modulation:
            events = without_sweeps(events)
        songs = (flow.greedy if greedy else flow.exact)(self.renewal.network(events))
        # A track of a single syllable counts as clutter, however well it fits the model.
        sung = (songs != CLUTTER) & (np.bincount(songs + 1)[songs + 1] > 1)
        songs[sung], songs[~sung] = np.unique(songs[sung], return_inverse=True)[1], CLUTTER
        pause_s = self.settings.longest_pause_s
        return songs, birds_of(events, songs, self.spread, longest_pause_s=pause_s)

    def arrays(self) -> dict[str, NDArray[Any]]:
        renewal = self.renewal
        parts: dict[str, Templates | Mixture] = {
            "templates": self.finder.templates,
            "transitions": renewal.transitions,
            "clutter": renewal.clutter,
        }
        arrays: dict[str, NDArray[Any]] = {
            "layout": np.array([LAYOUT]),
            "ear": np.array(astuple(self.finder.framing)),
            "rates": np.array([renewal.births_per_s, renewal.clutter_per_s, renewal.death]),
            "spread": self.spread,
        }
        for name, part in parts.items():
            arrays |= {f"{name}/{field.name}": getattr(part, field.name) for field in fields(part)}
        return arrays

    @classmethod
    def of(cls, model: StoredModel) -> Self:
        if model.recipe.task != "track":
            raise EarpostError(
                f"the model {model.recipe.name!r} does not track. Train one with `--preset track`; "
                "a detector's model can supply its syllables with `--detector`."
            )
        settings, arrays = model.recipe.training_as(TrackerTraining), model.arrays
        if not _fits_together(model):
            raise EarpostError("the track model is damaged or of another version. Train it again.")

        def part(name: str, kind: type[Templates | Mixture]) -> Any:
            return kind(*(arrays[f"{name}/{field.name}"] for field in fields(kind)))

        framing = Framing(*arrays["ear"].tolist())
        births_per_s, clutter_per_s, death = arrays["rates"].tolist()
        mixtures = part("transitions", Mixture), part("clutter", Mixture)
        return cls(
            settings,
            Finder(framing, part("templates", Templates), model.classes, settings.threshold),
            Renewal(*mixtures, births_per_s, clutter_per_s, death, settings.longest_gap_s),
            arrays["spread"],
        )


def _fits_together(model: StoredModel) -> bool:
    arrays, width = model.arrays, len(FEATURES)
    try:
        _, length, hop, first_bin, bins, untrimmed = map(int, arrays["ear"])
        labels = arrays["templates/labels"]
        shapes = {
            "rates": (3,),
            "spread": (width,),
            "templates/patches": (len(labels), FRAMES, bins),
            "templates/boxes": (len(labels), 4),
        }
        for name, size in ("transitions", 2 * width + 1), ("clutter", width):
            count = len(arrays[f"{name}/weights"])
            shapes |= {f"{name}/means": (count, size), f"{name}/covariances": (count, size, size)}
            np.linalg.cholesky(arrays[f"{name}/covariances"])
        return (
            arrays["layout"].tolist() == [LAYOUT]
            and all(arrays[name].shape == shape for name, shape in shapes.items())
            and all(np.isfinite(array).all() for array in arrays.values())
            and 0 < hop <= length
            and untrimmed in (0, 1)
            and 0 <= first_bin <= length // 2 - bins
            and 0 <= labels.min() <= labels.max() < len(model.classes)
        )
    except (KeyError, TypeError, ValueError):
        return False
