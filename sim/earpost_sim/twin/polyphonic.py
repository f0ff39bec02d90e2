from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from earpost_codegen.records.polyphonic import KNEE, PolyphonicRecord
from earpost_sim.stream import Stream
from earpost_sim.twin.events import Formed, formed


def polyphonic(record: PolyphonicRecord, stream: Stream) -> Stream:
    classes = []
    for label, rule in enumerate(record.by_class()):
        scores = stream.holding(stream.values[:, label : label + 1])
        classes.append(formed(rule, scores, 256 * KNEE))
    return in_reported_order(classes)


def in_reported_order(classes: Sequence[Formed]) -> Stream:
    """The events of all classes, in the kernel's order. The float reference calls this too."""
    rows: NDArray[Any] = np.concatenate([each.events.values for each in classes])
    rows[:, 0] = np.repeat(np.arange(len(classes)), [len(each.reported) for each in classes])
    starts = np.concatenate([each.events.at for each in classes])
    order = np.argsort(np.concatenate([each.reported for each in classes]), kind="stable")
    return Stream(rows[order], step=0, marks=starts[order])
