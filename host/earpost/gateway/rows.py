"""The rows of the store. Times are seconds since 1970 in UTC.

A `link` is the way by which a report travelled: "serial", "lora" or "lorawan".
"""

from dataclasses import dataclass
from typing import ClassVar, Literal, Self, TypeAlias
from uuid import uuid4

from earpost_sim.node.messages import Fault, MicrophoneState

MIXED = "mixed"  #: the label of summarised calls of several classes
TWIN_MARK = " #"  #: It joins a name and a board's mark, where two boards have the same name.
QUIET_INTERVALS = 2.5  #: a post that misses two heartbeats in a row is quiet
QUIET_WITHOUT_HEARTBEAT_S = 86400


@dataclass(frozen=True)
class StoredPost:
    table: ClassVar[str] = "posts"
    post: str  #: the name given at export, or else the board's id
    name: str | None = None  #: what people call the place
    latitude: float | None = None
    longitude: float | None = None
    heard: float | None = None
    link: str | None = None
    rssi: float | None = None
    snr: float | None = None

    @property
    def title(self) -> str:
        return self.name or self.post


@dataclass(frozen=True)
class StoredDetection:
    """One call, or several that a post reported together.

    A `summary` is the rest of a bout, and `merged` is what a full queue had to join. Both last from
    their first call to their last, and a summary carries the best score. A `lone` call is outside
    the rhythm that its model asks of an alert.
    """

    table: ClassVar[str] = "detections"
    post: str
    time: float
    duration_s: float
    label: str
    score: float
    link: str
    kind: Literal["call", "lone", "summary", "merged"] = "call"
    calls: int = 1
    uncertain: bool = False  #: a power cut took the post's clock
    model: str | None = None
    rssi: float | None = None
    snr: float | None = None

    @property
    def latest(self) -> float:
        """When its last call began."""
        return self.time + (self.duration_s if self.kind in ("summary", "merged") else 0)


@dataclass(frozen=True)
class StoredHealth:
    """A post's latest heartbeat. None marks what its link does not carry."""

    table: ClassVar[str] = "health"
    post: str
    time: float
    microphone: int  #: a `MicrophoneState`
    faults: int  #: `Fault` bits
    interval_s: float  #: between heartbeats
    battery_mv: int = 0  #: 0 where it is not measured
    level_db: float | None = None
    model: str | None = None
    threshold: float | None = None
    rate_hz: float | None = None
    uptime_s: float | None = None
    clipped: int | None = None
    overruns: int | None = None
    unheard_s: int | None = None
    waiting: int | None = None  #: calls in the radio's queue

    @property
    def deaf(self) -> bool:
        well = (MicrophoneState.OK, MicrophoneState.UNKNOWN, MicrophoneState.RESTING)
        return self.microphone not in well

    @property
    def listening(self) -> bool:
        resting = self.microphone == MicrophoneState.RESTING
        return not (self.deaf or resting or self.faults & Fault.MODEL)


def quiet_after_s(health: StoredHealth | None) -> float:
    """The silence after which a post is quiet, given its latest heartbeat."""
    if health and health.interval_s:
        return QUIET_INTERVALS * health.interval_s
    return QUIET_WITHOUT_HEARTBEAT_S


@dataclass(frozen=True)
class StoredOutcome:
    """What came of a call for the deterrent."""

    table: ClassVar[str] = "outcomes"
    post: str
    time: float
    stimulus: int  #: from 0
    result: int  #: a `DeterrentResult`
    link: str
    rested: bool = False
    calls: int = 1
    label: str = ""
    uncertain: bool = False


@dataclass(frozen=True)
class Note:
    """Something that befell a post or its link."""

    table: ClassVar[str] = "notes"
    post: str
    time: float
    kind: Literal["boot", "reboot", "gap", "disconnect", "health"]
    text: str


@dataclass(frozen=True)
class Alert:
    table: ClassVar[str] = "alerts"
    uuid: str
    post: str  #: or the broker, port or store that it is about; empty for the whole site
    time: float  #: of the call or the condition
    rule: str
    kind: str  #: the rule's, or `moved`, `recovered` or `test`
    text: str
    raised: float
    label: str | None = None
    calls: int | None = None
    score: float | None = None
    uncertain: bool = False

    @classmethod
    def of_health(cls, subject: str, rule: str, kind: str, text: str, now: float) -> Self:
        return cls(str(uuid4()), subject, now, rule, kind, text, now)

    @property
    def of_calls(self) -> bool:
        return self.kind in ("calls", "moved")


@dataclass(frozen=True)
class Delivery:
    """What became of one alert for one recipient of an output.

    It is `refused` when the output will never take it, and `withdrawn` when it was out of date
    before it could be sent, or when its recipient has left the site's file.
    """

    table: ClassVar[str] = "deliveries"
    alert: str  #: its uuid
    output: str
    recipient: str  #: empty for an output that has only one
    state: Literal["waiting", "delivered", "refused", "withdrawn"] = "waiting"
    time: float | None = None  #: when it stopped waiting
    attempts: int = 0
    error: str | None = None

    @property
    def addressee(self) -> str:
        return addressee(self.output, self.recipient)


def addressee(output: str, recipient: str) -> str:
    return f"{output} ({recipient})" if recipient else output


Heartbeats: TypeAlias = dict[StoredPost, StoredHealth | None]  #: posts, each with its latest
News: TypeAlias = StoredDetection | StoredOutcome | Note | Alert
Row: TypeAlias = News | StoredPost | StoredHealth | Delivery
