"""What a model costs on a Cortex-M0+, counted by running its kernel in an emulator."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from textwrap import fill
from typing import Any

import numpy as np
from numpy.typing import NDArray

from earpost.boards.power import ASSUMPTIONS, Deployment, Power, describe, estimates
from earpost.chain import Chain
from earpost.detection.second_stage import parts_of
from earpost.stages.base import Shape
from earpost.stored_model import StoredModel
from earpost_sim.cross.compiler import M0
from earpost_sim.cross.cycles import CycleCounter
from earpost_sim.cross.harness import EmulatedKernel
from earpost_sim.kernel import Kernel
from earpost_sim.stream import to_samples

NOISE = 0.01  #: the amplitude of the background noise, which is -40 dBFS
LEAST_S = 2.0  #: the least audio to count over
LONGEST_S = 30.0  #: the most audio to play while waiting for a stage's first row
BLOW_EVERY_S = 0.7


@dataclass(frozen=True)
class StageCost:
    kind: str
    cycles_per_second: int  #: on background noise
    worst_cycles_per_second: int  #: with a trigger firing as often as it can
    estimate: int  #: the upper bound that training and export plan with
    functions: dict[str, int]  #: the worst case, by C function


@dataclass(frozen=True, repr=False)
class Profile:
    rate_hz: int
    cycles_per_second: int
    worst_cycles_per_second: int
    ram_bytes: int  #: the kernel's memory and its stack
    stack_bytes: int
    flash_bytes: int  #: the kernel's code with every stage, and the model image
    image_bytes: int
    compiler: str
    stages: tuple[StageCost, ...]
    battery_mah: float
    deployment: Deployment
    boards: tuple[Power, ...]  #: each built-in board's clock, current and days on that battery

    def __iter__(self) -> Iterator[StageCost]:
        return iter(self.stages)

    def __repr__(self) -> str:
        return _describe(self)


def profile(model: StoredModel, **deployment: Any) -> Profile:
    """Count a model's cycles, RAM and flash on an emulated Cortex-M0+, and estimate each board's
    current and battery life. The kernel is given audio at the capture rate in blocks of 256.

    The keywords are the fields of `earpost.boards.power.Deployment`, such as `battery_mah`.
    """
    use = Deployment(**deployment)
    rate_hz, records = model.integer.rate_hz, model.integer.records
    chain, parts = Chain.of(model), parts_of(model) or [model]
    shapes, planned = chain.shapes, chain.cycles()
    period = max(shape.step for part in parts for shape in Chain.of(part).shapes)
    length = period * int(np.ceil(LEAST_S * rate_hz / period))
    rng = np.random.default_rng(0)
    noise = to_samples(rng.normal(0, NOISE, int(LONGEST_S * rate_hz) + length))
    warm_up = max(_warm_up(part, noise[:-length]) for part in parts)

    emulated = EmulatedKernel(M0, model.image, traced=False)
    emulated.push(noise[:warm_up])
    counter = CycleCounter(emulated.machine)
    emulated.push(noise[-length:])
    for depth in set(counter.stages) - set(range(len(records))):
        counter.stages[len(records) - 1] += counter.stages[depth]  # a cascade's kernels
    quiet = worst = [_scaled(counter.stages[i], rate_hz / length) for i in range(len(records))]
    if any(shape.step == 0 for shape in shapes[:-1]):
        busy = _busiest(emulated, counter, shapes[:-1], _blows(rng, length, rate_hz))
        worst = [max(*pair, key=Counter.total) for pair in zip(quiet, busy, strict=True)]

    stages = tuple(
        StageCost(
            stage.kind,
            quiet[index].total(),
            worst[index].total(),
            round(planned[index]),
            dict(worst[index].most_common()),
        )
        for index, stage in enumerate(model.recipe.stages)
    )
    machine = emulated.machine
    return Profile(
        rate_hz,
        sum(stage.cycles_per_second for stage in stages),
        sum(stage.worst_cycles_per_second for stage in stages),
        emulated.memory_bytes + machine.stack_bytes,
        machine.stack_bytes,
        machine.flash_bytes + len(model.image),
        len(model.image),
        "gcc" if M0.has_gcc else "zig",
        stages,
        use.battery_mah,
        use,
        tuple(estimates(model, use)),
    )


def _describe(counted: Profile) -> str:
    triggered = counted.worst_cycles_per_second > 1.01 * counted.cycles_per_second
    rows = [(s.kind, s.cycles_per_second, s.worst_cycles_per_second) for s in counted.stages]
    rows.append(("total", counted.cycles_per_second, counted.worst_cycles_per_second))
    lines = [
        f"Cortex-M0+ cycles for a second of audio at {counted.rate_hz} Hz "
        f"(emulated, built with {counted.compiler}):",
        f"  {'stage':<12}{'background':>12}" + f"{'at worst':>12}" * triggered,
        *(f"  {kind:<12}{quiet:>12,}" + f"{worst:>12,}" * triggered for kind, quiet, worst in rows),
        "",
        f"RAM:   {counted.ram_bytes:,} bytes, of which {counted.stack_bytes:,} are stack",
        f"Flash: {counted.flash_bytes:,} bytes, of which {counted.image_bytes:,} are the model",
        "",
        *describe(counted.boards, counted.deployment),
    ]
    return "\n".join([*lines, "", fill(ASSUMPTIONS, 80)])


def _warm_up(model: StoredModel, noise: NDArray[np.int32]) -> int:
    """The samples until every stage that emits at a steady rate has begun to."""
    kernel, shapes = Kernel(model.image, tapped=True), Chain.of(model).shapes
    steady = [taps for taps, shape in zip(kernel.taps, shapes[1:], strict=True) if shape.step]
    block = shapes[0].rate_hz // 4
    for start in range(0, len(noise), block):
        kernel.push(noise[start : start + block])
        if all(steady):
            return start + block
    return len(noise)


def _busiest(
    emulated: EmulatedKernel, counter: CycleCounter, sources: list[Shape], audio: NDArray[np.int32]
) -> list[Counter[str]]:
    """Repeat `audio` until every stage has run, and scale those that get their rows irregularly
    to the most that they can get."""
    counter.restart()
    seconds = 0.0
    while not counter.pushes[len(sources) - 1] and seconds < LONGEST_S:
        emulated.push(audio)
        seconds += len(audio) / sources[0].rate_hz
    return [
        _scaled(
            counter.stages[index],
            1 / seconds if source.step else source.per_s / max(counter.pushes[index], 1),
        )
        for index, source in enumerate(sources)
    ]


def _blows(rng: np.random.Generator, length: int, rate_hz: int) -> NDArray[np.int32]:
    """Background with loud, sudden, decaying bursts, which fire any trigger."""
    since_s = np.arange(length) / rate_hz % BLOW_EVERY_S
    return to_samples(rng.normal(0, NOISE + 0.3 * np.exp(-since_s / 0.02)))


def _scaled(cycles: Counter[str], scale: float) -> Counter[str]:
    return Counter({function: round(count * scale) for function, count in cycles.items()})
