"""The C kernel on this computer."""

from dataclasses import dataclass, fields
from functools import lru_cache
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np
from numpy.typing import NDArray

from earpost_codegen.errors import EarpostError
from earpost_sim import _kernel  # type: ignore[attr-defined]
from earpost_sim.stream import Event

_WIDE = "earpost_sim._kernel_avx2"
#: The quickest build that this CPU can run. Both give the same bits.
_build = import_module(_WIDE) if find_spec(_WIDE) and _kernel.lib.has_avx2() else _kernel
ffi, lib = _build.ffi, _build.lib

_REASONS = {
    lib.EP_ERROR_MAGIC: "is not a model image. Export it again",
    lib.EP_ERROR_VERSION: "is of a newer version. Update earpost",
    lib.EP_ERROR_TRUNCATED: "is cut short. Copy it again",
    lib.EP_ERROR_CHECKSUM: "is damaged: its checksum is wrong. Copy it again",
    lib.EP_ERROR_STAGE: "holds an unknown stage. Update earpost",
    lib.EP_ERROR_INVALID: "has stages whose sizes or ranges do not fit together. Check the recipe",
    lib.EP_ERROR_MEMORY: "needs more memory than the board has. Train a smaller model",
    lib.EP_ERROR_ALIGNMENT: "is not aligned in memory",
}


@dataclass(frozen=True)
class Info:
    """`ep_info`."""

    model_id: int
    image_bytes: int
    memory_bytes: int
    rate_hz: int
    cycles_per_second: int
    stages: int
    classes: int
    threshold_q16: int


def check(code: int) -> None:
    """Raise the error that a result of the kernel stands for, if any."""
    if code:
        # A board's firmware may be newer than this program, and know other faults.
        raise EarpostError(f"the model image {_REASONS.get(code, f'has fault {code}')}.")


@lru_cache(16)
def inspect(image: bytes) -> Info:
    info = ffi.new("ep_info *")
    check(lib.ep_inspect(image, len(image), info))
    return Info(*(getattr(info, field.name) for field in fields(Info)))


class Kernel:
    """One stream. Pushing releases the GIL, so kernels in several threads run in parallel.

    With `tapped`, `taps[stage]` collects each block or row that a stage emits, with its time.
    """

    def __init__(self, image: bytes, *, entry_stage: int = 0, tapped: bool = False) -> None:
        self.info = inspect(image)
        self.events: list[Event] = []
        self.taps: list[list[tuple[int, bytes]]] = [[] for _ in range(self.info.stages)]
        memory = ffi.new("uint64_t[]", self.info.memory_bytes // 8)
        context = ffi.new_handle((self.events, self.taps))
        self._in_use = (image, memory, context)
        options = ffi.new(
            "ep_options *",
            {
                "on_event": lib.on_event,
                "tap": lib.on_tap if tapped else ffi.NULL,
                "context": context,
                "checksums": tapped,
                "entry_stage": entry_stage,
            },
        )
        opened = ffi.new("ep_kernel **")
        check(lib.ep_open(opened, memory, self.info.memory_bytes, image, len(image), options))
        self._kernel = opened[0]

    def push(self, samples: NDArray[np.int32]) -> None:
        samples = np.ascontiguousarray(samples.astype(np.int32, casting="equiv", copy=False))
        lib.ep_push(self._kernel, ffi.from_buffer("int32_t[]", samples), len(samples))

    def flush(self) -> None:
        lib.ep_flush(self._kernel)

    def checksums(self) -> list[int]:
        return [lib.ep_checksum(self._kernel, stage) for stage in range(self.info.stages)]


def _on_event(context: Any, event: Any) -> None:
    events, _ = ffi.from_handle(context)
    events.append(Event(event.start, event.length, event.label, event.score_q16))


def _on_tap(context: Any, stage: int, values: Any, count: int, at: int) -> None:
    _, taps = ffi.from_handle(context)
    taps[stage].append((at, ffi.buffer(values, 4 * count)[:]))


ffi.def_extern("on_event")(_on_event)
ffi.def_extern("on_tap")(_on_tap)
