"""Proving that a target does what the laptop measured.

The C must equal the integer twin exactly, stage by stage, and the twin's class scores must stay
near those of the float reference.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from earpost.boards.serial import BAUD
from earpost.boards.serial.port import port_target
from earpost.chain import Chain
from earpost.detection import detect_file
from earpost.detection.second_stage import parts_of
from earpost.dsp.arrays import Floats
from earpost.io.audio.reading import AudioPaths, find_audio, probe, read
from earpost.progress import progress
from earpost.stored_model import StoredModel
from earpost_codegen.errors import EarpostError
from earpost_sim import twin
from earpost_sim.compare import first_difference
from earpost_sim.stream import Stream, to_samples
from earpost_sim.targets import Target, target

TOLERANCE_DB = 20.0
EXCERPT_S = 12.0  #: how much of each recording an emulator or a board is given by default
_PIECE_SAMPLES = 2**21  #: the twin holds every stage's output, so long files go piece by piece


@dataclass
class Closeness:
    """How near one stage of the twin is to the float reference, over all audio so far."""

    kind: str
    rows: int = 0
    signal: float = 0.0
    error: float = 0.0

    @property
    def snr_db(self) -> float:
        return float(10 * np.log10(max(self.signal, 1e-300) / self.error)) if self.error else np.inf

    def add(self, integer: Stream, reference: Stream) -> None:
        """Add more output. After a trigger, only rows that both versions emitted are compared."""
        ours, theirs = integer.values, reference.values
        if not integer.step:
            _, here, there = np.intersect1d(integer.at, reference.at, return_indices=True)
            ours, theirs = ours[here], theirs[there]
        if ours.shape != theirs.shape:
            raise EarpostError(
                f"the model's recipe and its image differ at the {self.kind} stage. Train it again."
            )
        self.rows += len(integer.values)
        self.signal += _energy(theirs)
        self.error += _energy(ours - theirs)


@dataclass(repr=False)
class Verification:
    stages: list[Closeness]
    scores: int  #: the stage that the tolerance applies to
    tolerance_db: float
    seconds: float = 0.0
    events: int = 0
    difference: str | None = None  #: the first place where the target and the twin differ
    reference_events: int = 0
    parts: Sequence["Verification"] = ()  #: of the models inside one that `combine` made

    @property
    def problem(self) -> str | None:
        """Why the model fails, if it does."""
        if self.difference:
            return f"the C differs from the twin in {self.difference}."
        if self.parts:
            return next((part.problem for part in self.parts if part.problem), None)
        scores = self.stages[self.scores]
        if not scores.rows:
            return f"no audio reached the {scores.kind} stage. Verify on a recording with calls."
        if not scores.snr_db >= self.tolerance_db:
            return (
                f"the integer {scores.kind} stage is within only {scores.snr_db:.1f} dB of the "
                f"float model, and must reach {self.tolerance_db:g} dB."
            )
        return None

    def __iter__(self) -> Iterator[dict[str, Any]]:
        """A row for each stage."""
        for each in self.stages:
            yield {"stage": each.kind, "rows": each.rows, "snr_db": each.snr_db}

    def __repr__(self) -> str:
        lines = [*map(str, self.parts)] or [f"{'stage':<12} {'rows':>10}  twin against float"]
        lines += [f"{x.kind:<12} {x.rows:>10,}  {x.snr_db:5.1f} dB" for x in self.stages]
        if not self.difference:
            lines.append(
                f"The C equals the twin, bit for bit, in every stage, over {self.seconds:.1f} s "
                f"of audio with {self.events} events ({self.reference_events} in float)."
            )
        return "\n".join(lines)


def verify(
    model: StoredModel,
    audio: AudioPaths,
    *,
    on: str = "host",
    port: str | None = None,
    baud: int = BAUD,
    seconds: float | None = None,
    tolerance_db: float = TOLERANCE_DB,
) -> Verification:
    """Check that the C kernel does what the laptop measured, on some recordings or folders.

    The C runs `on` this computer ("host") or in an emulator ("m0", "rv32", "xtensa", "pico" or
    "micropython"), or else on the board at a serial `port`. `seconds` limits each recording to the
    stretch around its strongest detection; off the host, the default is 12. The result's `problem`
    is None if the model passes.
    """
    if port and on != "host":
        raise EarpostError("give either --on or --port, not both.")
    with threadpool_limits(1):  # The products are small, so further threads would only spin.
        return verify_on(
            model,
            find_audio(audio),
            port_target(port, baud) if port else target(on),
            seconds=seconds or (EXCERPT_S if port or on != "host" else None),
            tolerance_db=tolerance_db,
            parts_target=target(on),
        )


def verify_on(
    model: StoredModel,
    paths: Sequence[Path],
    runner: Target,
    *,
    seconds: float | None = None,
    tolerance_db: float = TOLERANCE_DB,
    parts_target: Target | None = None,
) -> Verification:
    """Run recordings through a target at the capture rate, up to the first difference.

    With `seconds`, only that much of each is used, around its strongest detection. The models
    inside a combined one are verified too, on `parts_target` if `runner` holds only the whole.
    """
    integer, chain = model.integer, Chain.of(model)
    compared = chain.recipe.stages[:-1]  # The last stage gives events, which are only counted.
    stages = [Closeness(stage.kind) for stage in compared]
    scoring = [index for index, shape in enumerate(chain.shapes[1:-1]) if shape.kind == "scores"]
    result = Verification(stages, max(scoring, default=len(stages) - 1), tolerance_db)
    result.parts = [
        verify_on(part, paths, parts_target or runner, seconds=seconds, tolerance_db=tolerance_db)
        for part in parts_of(model)
    ]
    for path, start_s, length_s in progress(list(_pieces(model, paths, seconds)), "Verifying"):
        samples = to_samples(read(path, integer.rate_hz, start_s=start_s, duration_s=length_s))
        streams = twin.run(integer, samples)
        found = first_difference(integer, streams, runner(model.image, samples))
        if found:
            result.difference = f"{path}, from {start_s:g} s: {found}"
            return result
        references = list(chain.streams(Stream(samples / 2**31)))
        for index, stage in enumerate(compared):
            values = stage.decode(streams[index].values, chain.shapes[index])
            stages[index].add(streams[index].holding(values), references[index])
        result.seconds += len(samples) / integer.rate_hz
        result.events += len(streams[-1].values)
        result.reference_events += len(references[-1].values)
    if not result.seconds:
        raise EarpostError("the recordings hold no audio. Give some that do.")
    return result


def _pieces(
    model: StoredModel, paths: Sequence[Path], seconds: float | None
) -> Iterator[tuple[Path, float, float]]:
    longest_s = _PIECE_SAMPLES // model.integer.rate_hz
    for path in paths:
        start_s, end_s = 0.0, probe(path).duration_s
        if seconds is not None and seconds < end_s:
            best = max(detect_file(model, path), key=lambda found: found.score, default=None)
            middle_s = (best.start_s + best.end_s) / 2 if best else 0
            start_s = round(min(max(middle_s - seconds / 2, 0), end_s - seconds), 1)
            end_s = start_s + seconds
        for from_s in np.arange(start_s, end_s, longest_s).tolist():
            yield path, from_s, min(longest_s, end_s - from_s)


def _energy(values: Floats) -> float:
    return float(np.vdot(values, values).real)
