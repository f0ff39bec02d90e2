"""The exact comparison of a target with the twin."""

from collections.abc import Sequence

import numpy as np

from earpost_codegen.image import IntegerModel
from earpost_sim.stream import Stream, checksum, events_of
from earpost_sim.targets import Trace


def first_difference(model: IntegerModel, twin: Sequence[Stream], trace: Trace) -> str | None:
    """Where a target first departs from the twin, or None if it never does."""
    if len(trace.checksums) != len(twin):
        return f"the target ran {len(trace.checksums)} stages, and the model has {len(twin)}"
    for index, (record, stream) in enumerate(zip(model.records, twin, strict=True)):
        found = _tap_difference(stream, trace.taps[index]) if trace.taps else None
        if found is None and trace.checksums[index] != (expected := checksum(stream)):
            actual = trace.checksums[index]
            found = f"checksum {actual:08x} on the target, {expected:08x} in the twin"
        if found:
            return f"stage {index} ({record.kind}): {found}"
    events = events_of(twin[-1]) if _forms_events(twin[-1]) else []
    if list(trace.events) != events:
        stray = sorted(set(trace.events) ^ set(events))
        return f"events: {stray[0]} is on one side only" if stray else "events: order or count"
    return None


def _forms_events(stream: Stream) -> bool:
    return stream.step == 0 and stream.values.shape[1] == 3


def _tap_difference(stream: Stream, taps: Sequence[tuple[int, bytes]]) -> str | None:
    expected = stream.values.ravel()
    actual = np.frombuffer(b"".join(values for _, values in taps), "<i4")
    width = stream.values.shape[1] if stream.values.ndim == 2 else 1
    shared = min(len(expected), len(actual))
    wrong = np.flatnonzero(expected[:shared] != actual[:shared])
    if len(wrong):
        frame, index = divmod(int(wrong[0]), width)
        return (
            f"frame {frame}, index {index}: "
            f"{actual[wrong[0]]} on the target, {expected[wrong[0]]} in the twin"
        )
    if len(expected) != len(actual):
        return f"{len(actual) // width} frames on the target, {len(stream.values)} in the twin"
    if stream.values.ndim == 2:
        late = np.flatnonzero(stream.at != [at for at, _ in taps])
        if len(late):
            frame = int(late[0])
            return (
                f"frame {frame} stands for sample {taps[frame][0]} on the target, "
                f"{stream.at[frame]} in the twin"
            )
    return None
