"""The radio's part of the settings block: `ep_radio_settings` in device/node/radio/transport.h."""

import struct
import zlib
from collections.abc import Collection
from dataclasses import dataclass, field
from math import ceil
from typing import Literal, NamedTuple, TypeAlias

from earpost_codegen.boards.board import RadioKind
from earpost_codegen.errors import EarpostError
from earpost_codegen.radio import message
from earpost_codegen.radio.regions import REGIONS, Band, Region, airtime_ms

RadioName: TypeAlias = Literal["sx1262", "wio-e5"]

RADIOS: tuple[RadioName, ...] = ("sx1262", "wio-e5")
FRAME_BYTES = {"sx1262": 39, "wio-e5": 13 + message.BYTES}
TCXO_VOLTS = (0.0, 1.6, 1.7, 1.8, 2.2, 2.4, 2.7, 3.0, 3.3)  #: 0 for a crystal
LORAWAN_VERSION = "1.0.3"  #: what the firmware sets in the modem, and a network asks for
FAIR_USE_S = 30.0  #: a day's uplink on the public Things Network

_LAYOUT = struct.Struct("<7I10B2s8s8s8s16sI")
_MAC_REPLY_BYTES = 15
_HOUR_MS, _DAY_MS = 3_600_000, 86_400_000
# A board may spend a quarter of its allowance at once, and earns 74% of it over the hour or day.
# So no window holds more than 99% of the allowance, and the last 1% covers the clock's error.
_BURST_SHARE, _RATE_SHARE = 0.25, 0.74


@dataclass(frozen=True)
class Identity:
    """Who a post is on the air. A receiver has none."""

    name: str = ""
    key: bytes = field(default=b"", repr=False)  #: the point-to-point key, or the AppKey
    dev_eui: bytes = b""
    join_eui: bytes = b""


class AirtimeBudget(NamedTuple):
    """Each millisecond on air is paid off in `cost` ms, and at most `burst_ms` may be unpaid."""

    burst_ms: int
    cost: int


def address(name: str) -> bytes:
    """The two bytes that tell the gateway whose key to try. Posts may share them."""
    return zlib.crc32(name.encode()).to_bytes(4)[:2]


@dataclass(frozen=True)
class RadioPlan:
    """How a radio transmits, checked against its region's rules. None takes the default."""

    radio: RadioName
    region: str
    frequency_mhz: float | None = None
    spreading_factor: int | None = None
    power_dbm: int | None = None
    tcxo_v: float = 1.8
    sub_band: int = 2
    airtime_per_day_s: float | None = None  #: 0 for no limit but the duty cycle
    bout_gap_s: int = 300
    summary_s: int = 600
    health_s: int | None = None

    def __post_init__(self) -> None:
        if self.region == "AS923-1":  # LoRaWAN networks know the first group by both names.
            object.__setattr__(self, "region", "AS923")
        _one_of("--radio", self.radio, RADIOS)
        _one_of("--region", self.region, REGIONS)
        _one_of("--tcxo", self.tcxo_v, TCXO_VOLTS)
        if self.lorawan and self._rules.dr0_spreading is None:
            raise EarpostError(f"--region {self.region}: the Wio-E5 lacks it. Use --radio sx1262.")
        if self.lorawan and self.frequency_mhz is not None:
            raise EarpostError(
                f"--frequency {self.frequency_mhz}: LoRaWAN picks its own channels. Leave it out."
            )
        _within("--spreading-factor", self.spreading, 7, 12)
        _within("--power", self.power, 0, self.band.power_dbm)
        _within("--sub-band", self.sub_band, 1, 8)
        _within("--airtime-per-day", self.airtime_per_day_s or 0, 0, 86400)
        _within("--bout-gap", self.bout_gap_s, 0, 86400)
        _within("--summary-every", self.summary_s, 1, 1000)
        _within("--health-every", self.health_interval_s, message.HEALTH_STEP_S, 72000)
        if self._rules.dwell_ms and self.airtime_ms > self._rules.dwell_ms:
            raise EarpostError(
                f"--spreading-factor {self.spreading}: a message takes {self.airtime_ms:.0f} ms, "
                f"and {self.region} allows {self._rules.dwell_ms}. Choose a lower one."
            )
        if self._charged_ms > self.budget.burst_ms:
            raise EarpostError(
                f"--spreading-factor {self.spreading}: a message takes {self._charged_ms} ms, and "
                f"the airtime budget allows {self.budget.burst_ms} at once. Choose a lower one, "
                "or more airtime."
            )
        if self.messages_per_day * self.health_interval_s < 2 * 86400:
            raise EarpostError(
                f"--health-every {self.health_interval_s}: would take over half of the "
                f"{self.messages_per_day} messages that the airtime allows a day. Make it longer, "
                "or lower the spreading factor."
            )

    @property
    def lorawan(self) -> bool:
        return self.radio == "wio-e5"

    @property
    def part(self) -> RadioKind:
        """The table of a board file that gives this radio's pins."""
        return "modem" if self.lorawan else "sx1262"

    @property
    def _rules(self) -> Region:
        return REGIONS[self.region]

    @property
    def frequency(self) -> float:
        return self._rules.frequency_mhz if self.frequency_mhz is None else self.frequency_mhz

    @property
    def bandwidth_khz(self) -> int:
        return 125 if self.lorawan else self._rules.bandwidth_khz

    @property
    def spreading(self) -> int:
        default = 9 if self.bandwidth_khz == 125 else 11
        return default if self.spreading_factor is None else self.spreading_factor

    @property
    def band(self) -> Band:
        half_mhz = self.bandwidth_khz / 2000
        for band in self._rules.bands:
            if band.low_mhz + half_mhz <= self.frequency <= band.high_mhz - half_mhz:
                return band
        spans = ", ".join(f"{band.low_mhz:g}-{band.high_mhz:g}" for band in self._rules.bands)
        raise EarpostError(
            f"--frequency {self.frequency}: in {self.region}, a channel of {self.bandwidth_khz} "
            f"kHz must lie within one of {spans} MHz. Choose another."
        )

    @property
    def power(self) -> int:
        return self.band.power_dbm if self.power_dbm is None else self.power_dbm

    @property
    def health_interval_s(self) -> int:
        default = 7200 if self.lorawan else 3600
        return default if self.health_s is None else self.health_s

    @property
    def airtime_ms(self) -> float:
        return airtime_ms(FRAME_BYTES[self.radio], self.spreading, self.bandwidth_khz)

    @property
    def _charged_ms(self) -> int:
        size = FRAME_BYTES[self.radio] + self.lorawan * _MAC_REPLY_BYTES
        return ceil(airtime_ms(size, self.spreading, self.bandwidth_khz))

    @property
    def budget(self) -> AirtimeBudget:
        daily_s = self.airtime_per_day_s
        daily_s = self.lorawan * FAIR_USE_S if daily_s is None else daily_s
        limits = [(_HOUR_MS, self.band.duty * _HOUR_MS)]
        limits += [(_DAY_MS, 1000 * daily_s)] if daily_s else []
        return AirtimeBudget(
            int(min(_BURST_SHARE * allowed for _, allowed in limits)),
            ceil(max(window / (_RATE_SHARE * max(allowed, 1)) for window, allowed in limits)),
        )

    @property
    def messages_per_day(self) -> int:
        """What the budget sustains."""
        return _DAY_MS // (self.budget.cost * self._charged_ms)

    def describe(self) -> str:
        channel = f"LoRaWAN {LORAWAN_VERSION}" if self.lorawan else f"{self.frequency:.10g} MHz"
        return (
            f"{self.region}, {channel}, SF{self.spreading} at {self.bandwidth_khz} kHz, "
            f"{self.power} dBm; {self.airtime_ms:.0f} ms a message, {self.messages_per_day} a day; "
            f"for {self._rules.where}"
        )

    def pack(self, identity: Identity) -> bytes:
        rules = self._rules
        return _LAYOUT.pack(
            *self.budget,
            rules.dwell_ms or self.budget.burst_ms,
            self.bout_gap_s,
            self.summary_s,
            self.health_interval_s,
            round(self.frequency * 2**25 / 32),
            1 + RADIOS.index(self.radio),
            self.spreading,
            (125, 250, 500).index(self.bandwidth_khz),
            self.power,
            TCXO_VOLTS.index(self.tcxo_v),
            *rules.calibration,
            max((rules.dr0_spreading or 0) - self.spreading, 0),
            rules.sub_bands * self.sub_band,
            message.PORT,
            address(identity.name),
            self.region.encode(),
            identity.dev_eui,
            identity.join_eui,
            identity.key,
            round(10 * rules.frequency_mhz) if rules.moves_channels else 0,
        )


def describe_packed(packed: bytes) -> str:
    """The radio that an exported image holds, in a line that leaves out its key."""
    fields = _LAYOUT.unpack_from(packed.ljust(_LAYOUT.size, b"\0"))
    steps, transport, spreading, bandwidth, power_dbm = fields[6:11]
    if not 1 <= transport <= len(RADIOS):
        return "no radio"
    radio, region = RADIOS[transport - 1], fields[18].rstrip(b"\0").decode(errors="replace")
    channel = "LoRaWAN" if radio == "wio-e5" else f"{round(steps * 32 / 2**25, 4):.10g} MHz"
    return f"{radio}, {region}, {channel}, SF{spreading} at {125 << bandwidth} kHz, {power_dbm} dBm"


def _one_of(option: str, value: object, allowed: Collection[object]) -> None:
    if value not in allowed:
        raise EarpostError(f"{option} {value}: give one of {', '.join(map(str, allowed))}.")


def _within(option: str, value: float, low: float, high: float) -> None:
    if not low <= value <= high:
        raise EarpostError(f"{option} {value}: out of range. Give {low} to {high}.")
