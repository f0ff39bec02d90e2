"""Storing what a board says over serial, each report once, and accounting for what is missing."""

from dataclasses import replace

import msgspec

from earpost.gateway.gateway import Gateway
from earpost.gateway.rows import Note, StoredDetection, StoredHealth, StoredOutcome
from earpost.wording import counted
from earpost_codegen.errors import EarpostError
from earpost_codegen.scores import from_q16
from earpost_sim import kernel
from earpost_sim.node.messages import (
    DetectionReport,
    Fault,
    Message,
    MicrophoneState,
    OutcomeReport,
    Status,
)
from earpost_sim.node.wire import BACKLOG, WRAP, ahead

LINK = "serial"


class Session(msgspec.Struct):
    """What the store knows of one boot of one board."""

    sequence: int | None = None  #: of the latest message
    reports: int = 0  #: how many the board is known to have made
    wanted: list[int] = []  #: those missing that it can still send again
    introduced: bool = False


class SessionLog:
    """Enters one message in its session. Use it inside a transaction.

    `booted` is the UTC time at which the board's uptime was 0. `name` is the name that the board
    gives, and `post` is the same unless another board has that name.
    """

    def __init__(
        self, gateway: Gateway, message: Message, booted: float, name: str, post: str
    ) -> None:
        self._gateway, self._store = gateway, gateway.store
        self._message, self._booted = message, booted
        self._name, self._post = name, post
        self._now = booted + message.uptime_ms / 1000
        self._key = f"session/{message.board_id}/{message.session:08x}"
        stored = self._store.state(name, self._key)
        self.session = msgspec.json.decode(stored, type=Session) if stored else Session()

    def enter(self, port: str) -> None:
        body = self._message.body
        self._store.heard(self._post, self._now, LINK, via=port)
        if isinstance(body, Status) and not self.session.introduced:
            self._introduce(body)
        self._follow_sequence()
        if isinstance(body, Status):
            self._expect(body.reports)
            self._store.set_state(self._post, "receiver", "yes" if body.receiver else "")
            self._store.set_health(self._health(body))
        elif isinstance(body, DetectionReport | OutcomeReport) and self._is_new(body.number):
            self._store.add(self._row(body))
        state = msgspec.json.encode(self.session).decode()
        self._store.set_state(self._name, self._key, state)

    def _note_gap(self, text: str) -> None:
        self._store.add(Note(self._post, self._now, "gap", text))

    def _follow_sequence(self) -> None:
        sequence, before = self._message.sequence, self.session.sequence
        lost = 0 if before is None else ahead(sequence, before) - 1
        if lost > 0:
            self._note_gap(f"{counted(lost, 'message')} did not arrive")
        if lost >= 0:
            self.session.sequence = sequence

    def _expect(self, reports: int) -> None:
        """Count as missed the reports below this number that have not come, until they do."""
        session = self.session
        missing = ahead(reports, session.reports)
        if missing <= 0:
            return
        session.reports = reports
        session.wanted += [(reports - back) % WRAP for back in range(min(missing, BACKLOG), 0, -1)]
        del session.wanted[:-BACKLOG]
        self._store.count(self._post, "missed", missing)
        self._note_gap(f"{counted(missing, 'report')} missing; asked for {min(missing, BACKLOG)}")

    def _is_new(self, number: int) -> bool:
        session = self.session
        if number in session.wanted:
            session.wanted.remove(number)
            self._store.count(self._post, "missed", -1)
            return True
        if ahead(number, session.reports) < 0:
            return False
        self._expect(number)
        session.reports = (number + 1) % WRAP
        return True

    def _row(self, report: DetectionReport | OutcomeReport) -> StoredDetection | StoredOutcome:
        post, time = self._post, self._booted + report.start_ms / 1000
        label = report.class_name or f"class {report.label}"
        if isinstance(report, OutcomeReport):
            return StoredOutcome(
                post,
                time,
                report.stimulus,
                report.result,
                LINK,
                rested=bool(report.rested),
                calls=report.calls,
                label=label,
            )
        return StoredDetection(
            post,
            time,
            report.length_ms / 1000,
            label,
            from_q16(report.score_q16),
            LINK,
            kind="lone" if report.lone else "call",
            model=f"{report.model_id:08x}",
        )

    def _twin(self, status: Status) -> int:
        return self._gateway.self_tests.get(status.model_id, status.self_test_expected)

    def _introduce(self, status: Status) -> None:
        post = self._post
        self.session.introduced = True
        verdict = "equals" if self._twin(status) == status.self_test else "DIFFERS FROM"
        verdict = f"{verdict} the twin's" if self._twin(status) else "not compared (give --model)"
        text = f"model {status.model_id:08x}, self-test {verdict}"
        try:
            kernel.check(status.model_error)
        except EarpostError as error:
            text = str(error)
        known = self._store.query("SELECT 1 FROM notes WHERE post = ? AND kind = 'boot'", post)
        text = f"number {self._message.boot}, {'a receiver' if status.receiver else text}"
        self._store.add(Note(post, self._booted, "reboot" if known else "boot", text))

    def _health(self, status: Status) -> StoredHealth:
        if self._twin(status) not in (0, status.self_test) and not status.model_error:
            status = status._replace(faults=status.faults | Fault.SELF_TEST.value)
        health = health_of(status, self._post, self._now)
        return replace(health, uptime_s=self._message.uptime_ms / 1000)


def health_of(status: Status, post: str, time: float) -> StoredHealth:
    heard = status.microphone not in (MicrophoneState.UNKNOWN, MicrophoneState.ABSENT)
    return StoredHealth(
        post,
        time,
        status.microphone,
        status.faults,
        status.interval_s,
        status.battery_mv,
        level_db=status.level_db_q8 / 256 if heard else None,
        model=f"{status.model_id:08x}" if status.model_id else None,
        threshold=from_q16(status.threshold_q16) or None,
        rate_hz=status.rate_millihz / 1000 or None,
        clipped=status.clipped,
        overruns=status.overruns,
        unheard_s=status.unheard_s,
    )
