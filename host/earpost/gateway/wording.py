"""The store's rows in words, for the terminal, the page and the alerts."""

from datetime import datetime

from earpost.boards.hours import read_zone
from earpost.gateway.rows import Alert, News, StoredDetection, StoredHealth, StoredOutcome
from earpost.wording import counted, printable, utc
from earpost_sim.node.messages import DeterrentResult, Fault, MicrophoneState

MICROPHONES: dict[int, str] = {
    MicrophoneState.OK: "ok",
    MicrophoneState.UNKNOWN: "not known",
    MicrophoneState.ABSENT: "gives no samples",
    MicrophoneState.FLAT: "dead or unplugged",
    MicrophoneState.SATURATED: "saturated",
    MicrophoneState.RESTING: "resting",
    MicrophoneState.WRONG_RATE: "at the wrong rate",
}
_FAULTS = {
    Fault.MODEL: "bad model",
    Fault.SETTINGS: "bad settings",
    Fault.SELF_TEST: "self-test differs from the twin",
    Fault.FLASH: "flash failing",
    Fault.RADIO: "radio failing",
}
_RESULTS: dict[int, str] = {
    DeterrentResult.SUCCESS: "success",
    DeterrentResult.FAILURE: "failure",
    DeterrentResult.UNKNOWN: "outcome unknown",
    DeterrentResult.LIMITED: "limit on rate",
    DeterrentResult.OFF_HOURS: "outside its hours",
    DeterrentResult.NO_CLOCK: "clock not set",
    DeterrentResult.RESTING: "every stimulus at rest",
}


def span(seconds: float) -> str:
    for unit, size in (("days", 86400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * size:
            return f"{seconds / size:.0f} {unit}"
    return f"{max(seconds, 0):.0f} s"


def moment(time: float, zone: str | None) -> str:
    """A time as people at the site read it. Without the site's zone, it is in UTC and says so."""
    if not zone:
        return utc(time)
    local = datetime.fromtimestamp(time, read_zone(zone))
    return f"{local:%H:%M} on {local.day} {local:%b}"


def condition(health: StoredHealth | None) -> str:
    """What a post says is wrong with it; empty if nothing is."""
    if health is None:
        return ""
    ills = [text for fault, text in _FAULTS.items() if health.faults & fault]
    if health.deaf:
        ills.insert(0, f"microphone {MICROPHONES.get(health.microphone, 'failing')}")
    return ", ".join(ills)


def facts(health: StoredHealth) -> dict[str, str]:
    """A heartbeat by topic, without what it does not tell."""

    def joined(*parts: tuple[object, str]) -> str:
        return ", ".join(form.format(value) for value, form in parts if value)

    topics = {
        "battery": joined((health.battery_mv / 1000, "{:.2f} V")) or "not measured",
        "microphone": joined(
            (MICROPHONES.get(health.microphone, "failing"), "{}"),
            (health.level_db, "{:.0f} dBFS"),
            (health.rate_hz, "{:.1f} Hz"),
            (health.clipped, "{} samples clipped"),
        ),
        "model": joined((health.model, "{}"), (health.threshold, "threshold {:.3f}")),
        "running": joined(
            (health.uptime_s and span(health.uptime_s), "for {}"),
            (health.overruns and counted(health.overruns, "overrun"), "{}"),
            (health.unheard_s, "{} s not analysed"),
            (health.waiting, "{} waiting to be sent"),
        ),
        "faults": ", ".join(text for fault, text in _FAULTS.items() if health.faults & fault),
    }
    return {topic: text for topic, text in topics.items() if text}


def result(outcome: StoredOutcome) -> str:
    verdict = _RESULTS.get(outcome.result, f"result {outcome.result}")
    if outcome.result >= DeterrentResult.LIMITED:
        return f"deterrent held back, {verdict}"
    return f"stimulus {outcome.stimulus + 1}: {verdict}"


def describe(news: News) -> str:
    if isinstance(news, StoredDetection):
        text = f"{news.label}, {news.duration_s:.1f} s"
        if news.kind != "merged":
            text += f", score {news.score:.2f}"
        if news.kind == "lone":
            text += " (no rhythm, so no alert)"
        elif news.kind != "call":
            text += f" ({news.kind}: {counted(news.calls, 'call')})"
    elif isinstance(news, StoredOutcome):
        text = result(news) + (", now resting" if news.rested else "")
        if news.calls > 1:
            text += f" ({news.calls} calls)"
    else:
        return f"{'ALERT' if isinstance(news, Alert) else news.kind}: {news.text}"
    return text + (", time uncertain" if news.uncertain else "")


def line(news: News) -> str:
    time = news.latest if isinstance(news, StoredDetection) else news.time
    return printable(f"{utc(time)}  {news.post}  {describe(news)}")
