"""The owner of the store and the rules. Sources feed it, and `tick` applies the rules."""

import logging
import math
import time
from collections.abc import Callable, Mapping, Sequence
from secrets import token_hex

from earpost.gateway.call_rules import CallRule
from earpost.gateway.config import Calls, Config, Outage
from earpost.gateway.database import StoreError
from earpost.gateway.health_rules import HealthRules
from earpost.gateway.names import names_label
from earpost.gateway.outbox import Outbox
from earpost.gateway.rows import MIXED, Alert, StoredDetection
from earpost.gateway.store import Store
from earpost.gateway.watch import Watch
from earpost.gateway.wording import span
from earpost.stored_model import StoredModel
from earpost_codegen.image import model_id
from earpost_sim.node.trace import self_test

PULSE_S = 30  #: how often the gateway writes in its store that it is running
STORE = "the store"  #: the name under which its own store's failure is reported

_STORE_CALM_S = 5  # A store counts as working again after so long without a failure.
_LOCK_WAIT_MS = 100  # Sources must go on reading while the store is locked.
_CLOCK_STEP_S = 60
_JUDGED_AT_ONCE = 500

log = logging.getLogger(__name__)


class Gateway:
    """`models` are those that the posts are known to run. `recipients` names those of each output
    that has several.

    For simulations, `clock` gives UTC seconds in place of this computer's. `steady` gives seconds
    that never jump, as a Raspberry Pi's time of day does when its network comes up.
    """

    def __init__(
        self,
        store: Store,
        config: Config | None = None,
        *,
        models: Sequence[StoredModel] = (),
        recipients: Mapping[str, Sequence[str]] | None = None,
        clock: Callable[[], float] | None = None,
        steady: Callable[[], float] | None = None,
    ) -> None:
        self.store = store
        self.config = config or Config()
        self.clock = clock or time.time
        self.steady = steady or clock or time.monotonic
        self.outbox = Outbox(store, self.config, recipients or {})
        running = {model_id(model.image): model for model in models if model.image}
        #: The twin's self-test checksum and the class names, by the id of each of the `models`.
        self.self_tests = {number: self_test(model.image) for number, model in running.items()}
        self.classes = {number: model.classes for number, model in running.items()}
        self._offset = self.clock() - self.steady()
        self._pulsed = self._failed_at = self._failing_since = -math.inf
        self._failures = store.failures
        self._labels_checked = bool(models)
        with store.transaction():
            #: Brokers know this gateway by it, and keep its uplinks while it is away.
            self.identity = store.state("", "id") or token_hex(8)
            store.set_state("", "id", self.identity)
            self._adopt_config()
            self.outbox.readdress(self.clock())
            self.watch = Watch(store, self.steady)
            self._health_rules = HealthRules(store, self.config, self.watch, self.outbox)
        store.query(f"PRAGMA busy_timeout = {_LOCK_WAIT_MS}")

    def _adopt_config(self) -> None:
        """Put in the store what `status` needs of the site's file, and drop what has left it."""
        store, config = self.store, self.config
        for post in store.posts():
            if post.post not in config.posts:
                store.forget(post.post)
        for name, place in config.posts.items():
            store.place(name, place.name, place.latitude, place.longitude)
        if config != Config():  # A run without the file leaves the file's choices in the store.
            store.set_state("", "zone", config.zone or "")
            store.set_state("", "name", config.name or "")
            for post in store.posts():
                retired = post.post in config.posts and config.posts[post.post].retired
                store.set_state(post.post, "retired", "yes" if retired else "")
        store.set_state("", "unnamed", "")

    def to_utc(self, steady_s: float) -> float:
        return steady_s + self.clock() - self.steady()

    def tick(self) -> None:
        """Raise the alerts that are due, which then wait in the outbox.

        While the store fails, the rules wait for it, and people are told without it.
        """
        try:
            self._notice_clock_step()
            self.judge_detections()
            if self._store_works():
                self._judge_health()
        except StoreError:
            self._store_works()

    def close(self) -> None:
        """Say in the store that the gateway has stopped, so that `status` blames no post."""
        self.store.set_state("", "pulse", f"{self.clock()} stopped")

    def _notice_clock_step(self) -> None:
        step_s = self.clock() - self.steady() - self._offset
        if step_s < -_CLOCK_STEP_S:
            [(last,)] = self.store.query("SELECT coalesce(max(rowid), 0) FROM alerts")
            self.store.set_state("", "set back", str(last))
        if abs(step_s) > _CLOCK_STEP_S:
            way = "back" if step_s < 0 else "forward"
            log.warning("this computer's clock jumped %s by %s.", way, span(abs(step_s)))
            self._pulsed = -math.inf
        self._offset += step_s

    def _store_works(self) -> bool:
        """Whether the store has gone without a failure for a while. If not, raise the alarm."""
        now, store = self.steady(), self.store
        if store.failures != self._failures:
            if math.isinf(self._failing_since):
                self._failing_since = now
                log.warning("%s: %s. Reports wait until it works.", store.path, store.failure)
            self._failures, self._failed_at = store.failures, now
            for name, rule in self.config.rules.items():
                if isinstance(rule, Outage) and now - self._failing_since >= rule.after_s:
                    text = f"{STORE} cannot be written ({store.failure}), so alerts are delayed"
                    self.outbox.hold(Alert.of_health(STORE, name, "outage", text, self.clock()))
        if now - self._failed_at >= _STORE_CALM_S:
            return True
        self.watch.excuse_all()
        return False

    def judge_detections(self) -> None:
        """Apply the rules on calls to every detection that they have not yet seen."""
        store = self.store
        sql = "SELECT id FROM detections WHERE id > ? ORDER BY id LIMIT ?"
        while unseen := store.query(sql, int(store.state("", "judged") or 0), _JUDGED_AT_ONCE):
            with store.transaction():
                rules = [
                    CallRule(store, self.config, name, rule)
                    for name, rule in self.config.rules.items()
                    if isinstance(rule, Calls)
                ]
                for (number,) in unseen:
                    [detection] = store.select(StoredDetection, "WHERE id = ?", number)
                    self._judge_detection(detection, rules)
                store.set_state("", "judged", str(unseen[-1][0]))

    def _judge_detection(self, detection: StoredDetection, rules: list[CallRule]) -> None:
        counting = [rule for rule in rules if rule.counts(detection)]
        for rule in counting:
            if alert := rule.alert_for(detection, self.clock()):
                self.outbox.add(alert)
        if any(each.rule.labels for each in counting):
            self.store.set_state("", "unnamed", "")
        if counting or detection.kind == "lone":  # A lone call was held back by its model.
            return
        self.store.count(detection.post, "outside every rule", detection.calls)
        label = detection.label
        if rules and label != MIXED and not any(names_label(each.rule, label) for each in rules):
            self._report_unnamed(detection, rules)

    def _report_unnamed(self, detection: StoredDetection, rules: list[CallRule]) -> None:
        """Say that a class alerts nobody, if the rules name only classes that were never heard."""
        if self._labels_checked:
            return
        named = sorted({name for each in rules for name in each.rule.labels})
        heard = self.store.query("SELECT DISTINCT label FROM detections")
        if not any(names_label(each.rule, label) for each in rules for (label,) in heard):
            text = (
                f"{detection.post} reports the class {detection.label!r}, which alerts nobody: "
                f"the rules name only {', '.join(named)}"
            )
            log.warning("%s. Check their labels.", text)
            self.store.set_state("", "unnamed", text)
        self._labels_checked = True

    def _judge_health(self) -> None:
        pulse_due = self.steady() - self._pulsed >= PULSE_S
        with self.store.transaction():
            for alert in self.outbox.held:
                self.outbox.add(alert)
                self.store.set_state(STORE, f"rule/{alert.rule}", "failing")
            self._health_rules.judge(self.clock())
            if pulse_due:
                self.store.set_state("", "pulse", f"{self.clock()} running")
        self.outbox.held, self._failing_since = [], -math.inf
        if pulse_due:
            self._pulsed = self.steady()
