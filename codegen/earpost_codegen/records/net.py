from dataclasses import dataclass
from typing import NamedTuple

from earpost_codegen.records import Int16s, Int32s, Record


class Geometry(NamedTuple):
    """The sizes of one layer. It mirrors `ep_net_layer` in layers.h, which explains each field."""

    in_channels: int
    in_bins: int
    channels: int
    out_bins: int
    rows: int
    ahead: int
    spacing: int
    row_step: int
    bins: int
    bin_step: int
    pool: int
    residual: int = 0  #: only the record of a narrow net holds this field

    @property
    def taps(self) -> int:
        return self.rows * self.bins * self.in_channels

    @property
    def padded_shape(self) -> tuple[int, int]:
        """The channels and taps of its weights, once they are padded for `ep_peaks`."""
        return self.channels + -self.channels % 4, self.taps + -self.taps % 8

    @property
    def margins(self) -> tuple[int, int]:
        """How many input rows an output reads before its own, and after."""
        return (self.rows - 1 - self.ahead) * self.spacing, self.ahead * self.spacing


@dataclass(frozen=True, eq=False)
class NetRecord(Record):
    depth: int
    layers: Int32s
    scales: Int32s
    shifts: Int32s
    biases: Int32s
    weights: Int16s
