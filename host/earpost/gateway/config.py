"""The site's file: its posts, sources, rules and outputs. It names secrets and holds none."""

from datetime import tzinfo
from pathlib import Path
from typing import Annotated, Literal, TypeAlias

from msgspec import Meta, Struct, field, structs

from earpost.boards.hours import read_hours, read_time_of_day, read_zone
from earpost.gateway.texts import Texts, check_template
from earpost_codegen.errors import EarpostError
from earpost_codegen.toml import read_toml

Seconds: TypeAlias = Annotated[float, Meta(ge=0, le=366 * 86400)]
Share: TypeAlias = Annotated[float, Meta(gt=0, le=1)]


class _Table(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    pass


class Broker(_Table, frozen=True, kw_only=True):
    url: str  #: mqtt[s]://[USER@]HOST[:PORT][/TOPIC]
    password_env: str = "EARPOST_MQTT_PASSWORD"
    ca_file: str | None = None
    cert_file: str | None = None
    key_file: str | None = None
    allow_plaintext: bool = False


class SiteRadio(_Table, frozen=True, kw_only=True):
    """The fields of `RadioPlan`, and the receiver's board. None takes the default."""

    kind: str = "sx1262"
    region: str
    frequency_mhz: float | None = None
    spreading_factor: int | None = None
    power_dbm: int | None = None
    tcxo_v: float | None = None
    sub_band: int | None = None
    airtime_per_day_s: float | None = None
    bout_gap_s: int | None = None
    summary_s: int | None = None
    health_s: int | None = None
    receiver_board: str | None = None  #: by default, the site's board


class PostChoices(_Table, frozen=True, kw_only=True):
    """What the site chooses for all its posts, and each post may choose otherwise."""

    model: str | None = None
    board: str | None = None
    hours: str | None = None  #: such as "18:00-06:00"
    threshold: Share | None = None
    recall: Share | None = None
    false_alarms_per_hour: Annotated[float, Meta(ge=0)] | None = None
    heartbeat_s: int | None = None
    alarm_s: int | None = None
    alarm_on: tuple[str, ...] | None = None
    deterrent: str | None = None
    evidence: bool | None = None
    battery: str | None = None
    battery_mah: Annotated[float, Meta(ge=1, le=1e7)] | None = None


class Place(PostChoices, frozen=True, kw_only=True):
    name: str | None = None
    latitude: Annotated[float, Meta(ge=-90, le=90)] | None = None
    longitude: Annotated[float, Meta(ge=-180, le=180)] | None = None
    radio: bool = True  #: false for a post on a cable, at a site that has a radio
    retired: bool = False

    def __post_init__(self) -> None:
        if (self.latitude is None) != (self.longitude is None):
            raise ValueError("Give both latitude and longitude")


class _Rule(_Table, frozen=True, kw_only=True, tag_field="kind", tag=str.lower):
    outputs: tuple[str, ...] = ()  #: none for all


class PostRule(_Rule, frozen=True, kw_only=True):
    posts: tuple[str, ...] = ()  #: none for all
    hours: str | None = None  #: such as "18:00-06:00"


class Calls(PostRule, frozen=True, kw_only=True):
    """So many calls of one class within so long."""

    calls: Annotated[int, Meta(ge=1)] = 1
    within_s: Seconds = 300
    labels: tuple[str, ...] = ()  #: none for all
    min_score: Annotated[float, Meta(ge=0, le=1)] = 0
    again_after_s: Seconds | None = None
    across_posts: bool = False  #: whether its posts share one alert
    within_km: Annotated[float, Meta(ge=0)] = 3  #: how far apart two posts may hear one herd

    @property
    def pause_s(self) -> float:
        default = 1800 if self.across_posts else 300
        return default if self.again_after_s is None else self.again_after_s


class Quiet(PostRule, frozen=True, kw_only=True):
    """No word from a post."""

    after_s: Seconds | None = None  #: by default, two and a half of its heartbeats


class Deaf(PostRule, frozen=True, kw_only=True):
    """A post that speaks but cannot be trusted to hear."""


class Battery(PostRule, frozen=True, kw_only=True):
    """A post that says that its battery is low, or measures less than `below_v`."""

    below_v: Annotated[float, Meta(gt=0, le=65)] | None = None


class Outage(_Rule, frozen=True, kw_only=True):
    """A broker, a receiver, a port or the store that has failed."""

    after_s: Seconds = 30


class Daily(_Rule, frozen=True, kw_only=True):
    """One message a day on how the site is doing."""

    at: str = "07:00"


class _Output(_Table, frozen=True, kw_only=True, tag_field="kind", tag=str.lower):
    only: Literal["calls", "health"] | None = None
    text: str | Texts | None = None  #: in place of the site's


class _Addressed(_Output, frozen=True, kw_only=True):
    url: str | None = None
    url_env: str | None = None  #: for an address that is itself a secret
    allow_plaintext: bool = False

    def __post_init__(self) -> None:
        if (self.url is None) == (self.url_env is None):
            raise ValueError("Give either url or url_env")


class Webhook(_Addressed, frozen=True, kw_only=True):
    token_env: str | None = None


class EarthRanger(_Addressed, frozen=True, kw_only=True):
    event_type: str
    health_event_type: str | None = None  #: without one, it gets no alerts about health
    eventsource: str | None = None  #: the id of an event source, by which it knows a repeat
    token_env: str = "EARPOST_EARTHRANGER_TOKEN"
    priority: Literal[0, 100, 200, 300] = 200


class Apprise(_Addressed, frozen=True, kw_only=True):
    to: tuple[str, ...] = ()  #: recipients, besides any in the address


class CommandOutput(_Output, frozen=True, kw_only=True, tag="command"):
    run: Annotated[tuple[str, ...], Meta(min_length=1)]
    to: tuple[str, ...] = ()  #: it runs once for each, with that as its last argument


class Mqtt(Broker, frozen=True, kw_only=True, tag_field="kind", tag="mqtt"):
    only: Literal["calls", "health"] | None = None
    text: str | Texts | None = None


Rule: TypeAlias = Calls | Quiet | Deaf | Battery | Outage | Daily
Output: TypeAlias = Webhook | EarthRanger | Apprise | CommandOutput | Mqtt


def _default_rules() -> dict[str, Rule]:
    return {
        "call": Calls(),
        "quiet": Quiet(),
        "deaf": Deaf(),
        "battery": Battery(),
        "outage": Outage(),
    }


class Config(PostChoices, frozen=True, kw_only=True):
    name: str | None = None
    zone: str | None = None
    radio: SiteRadio | None = None
    ports: tuple[str, ...] = ()
    brokers: tuple[Broker, ...] = ()
    posts: dict[str, Place] = field(default_factory=dict)
    rules: dict[str, Rule] = field(default_factory=_default_rules)
    outputs: dict[str, Output] = field(default_factory=dict)
    text: str | Texts | None = None

    @property
    def timezone(self) -> tzinfo:
        return read_zone(self.zone)

    def in_hours(self, rule: PostRule, time: float) -> bool:
        return rule.hours is None or read_hours(rule.hours).hold(time, self.timezone)

    def texts_of(self, output: Output) -> Texts:
        chosen = output.text or self.text or Texts()
        return Texts(calls=chosen) if isinstance(chosen, str) else chosen

    def outputs_of(self, rule: Rule) -> list[str]:
        """The outputs to which a rule's alerts go."""
        subject = "calls" if isinstance(rule, Calls) else "health"
        return [
            name
            for name, output in self.outputs.items()
            if name in (rule.outputs or self.outputs) and _takes(output, subject)
        ]


def _takes(output: Output, subject: str) -> bool:
    if isinstance(output, EarthRanger) and subject == "health" and not output.health_event_type:
        return False
    return output.only in (None, subject)


def load_config(path: Path) -> Config:
    """A default rule stays unless the file has one of its kind: dead posts must not go unseen."""
    config = read_toml(path, Config, example="docs/gateway.md")
    try:
        _check(config)
    except EarpostError as error:
        raise EarpostError(f"{path}: {error}") from error
    kinds = set(map(type, config.rules.values()))
    defaults = {
        name if name not in config.rules else f"default {name}": rule
        for name, rule in _default_rules().items()
        if type(rule) not in kinds
    }
    return structs.replace(config, rules=config.rules | defaults)


def _check(config: Config) -> None:
    read_zone(config.zone)
    post_rules = [rule for rule in config.rules.values() if isinstance(rule, PostRule)]
    for hours in (table.hours for table in (config, *config.posts.values(), *post_rules)):
        if hours is not None:
            read_hours(hours)
            if not config.zone:
                raise EarpostError('hours need their zone. Add one, like zone = "Africa/Nairobi".')
    for name, rule in config.rules.items():
        if isinstance(rule, Daily):
            read_time_of_day(rule.at)
        for output in rule.outputs:
            if output not in config.outputs:
                raise EarpostError(
                    f"rule {name!r} names the output {output!r}. Add [outputs.{output}]."
                )
    for written in (config.text, *(output.text for output in config.outputs.values())):
        for template in structs.astuple(written) if isinstance(written, Texts) else [written]:
            if isinstance(template, str):
                check_template(template)
