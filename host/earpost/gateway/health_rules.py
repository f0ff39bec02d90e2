"""The rules on health. Each gives a verdict, and its alerts follow the changes in that."""

from datetime import datetime, timedelta

from earpost.boards.hours import read_time_of_day
from earpost.gateway.config import Battery, Config, Daily, Deaf, Outage, Quiet
from earpost.gateway.names import covers
from earpost.gateway.outbox import Outbox
from earpost.gateway.overview import daily_text, overview
from earpost.gateway.rows import Alert, Heartbeats, StoredHealth, StoredPost, quiet_after_s
from earpost.gateway.store import Store
from earpost.gateway.watch import HealthVerdict, Watch
from earpost.gateway.wording import condition, moment
from earpost_sim.node.messages import Fault

_BATTERY_RECOVERY_V = 0.1  # A battery near the limit must not alert at every reading.


class HealthRules:
    """Every rule that is not about calls. Use it inside a transaction."""

    def __init__(self, store: Store, config: Config, watch: Watch, outbox: Outbox) -> None:
        self._store, self._config, self._watch, self._outbox = store, config, watch, outbox
        self._forget_orphaned_troubles()

    def _forget_orphaned_troubles(self) -> None:
        """A fault could never clear if its rule or its post has left the site's file."""
        store, config = self._store, self._config
        posts, retired = {post.post: post for post in store.posts()}, store.states("retired")
        for subject, name in store.troubles():
            rule = config.rules.get(name)
            if isinstance(rule, Quiet | Deaf | Battery):
                watched = subject in posts and covers(config, rule, posts[subject])
            else:
                watched = isinstance(rule, Outage) and subject not in retired
            if not watched:
                store.set_state(subject, f"rule/{name}", "")

    def judge(self, now: float) -> None:
        """Alert once when something fails, and once when it recovers."""
        store, rules = self._store, self._config.rules
        retired, troubles = store.states("retired"), store.troubles()
        everyone = store.heartbeats()
        posts = {post: health for post, health in everyone.items() if post.post not in retired}
        # Without a rule on outages, a receiver is judged as any post is.
        receivers: dict[str, str] = {}
        for name, rule in rules.items():
            if isinstance(rule, Outage):
                receivers = store.states("receiver")
                before = {way: state for (way, of), state in troubles.items() if of == name}
                self._judge_ways(name, rule, posts, before, now)
        for post, health in posts.items():
            self._judge_post(post, health, troubles, now, receiver=post.post in receivers)
        for name, rule in rules.items():
            if isinstance(rule, Daily):
                self._judge_day(name, rule, now)

    def _judge_ways(
        self, name: str, rule: Outage, posts: Heartbeats, before: dict[str, str], now: float
    ) -> None:
        titles = {post.post: post.title for post in posts}
        for way, verdict in self._watch.outages(posts, before, rule.after_s).items():
            self._store.set_state(way, f"rule/{name}", verdict.state)
            if bool(verdict.state) != (way in before):  # A new cause is the same outage.
                kind = "outage" if verdict.state else "recovered"
                text = f"{titles.get(way, way)} {verdict.text}"
                self._outbox.add(Alert.of_health(way, name, kind, text, now))

    def _judge_post(
        self,
        post: StoredPost,
        health: StoredHealth | None,
        troubles: dict[tuple[str, str], str],
        now: float,
        *,
        receiver: bool,
    ) -> None:
        config, silence_s = self._config, self._watch.silence_s(post)
        for name, rule in config.rules.items():
            if not isinstance(rule, Quiet | Deaf | Battery):
                continue
            if not (covers(config, rule, post) and config.in_hours(rule, now)):
                continue
            before = troubles.get((post.post, name), "")
            if isinstance(rule, Battery):
                verdict = _battery(rule, health, before)
            elif receiver:
                verdict = HealthVerdict("", "is heard again")
            elif isinstance(rule, Quiet):
                verdict = _quiet(rule, post, health, before, silence_s, config.zone)
            else:
                verdict = _deaf(health)
            if verdict.state != before:
                self._store.set_state(post.post, f"rule/{name}", verdict.state)
                kind = type(rule).__name__.lower() if verdict.state else "recovered"
                text = f"{post.title} {verdict.text}"
                self._outbox.add(Alert.of_health(post.post, name, kind, text, now))

    def _judge_day(self, name: str, rule: Daily, now: float) -> None:
        """The first message goes when the rule's time of day next comes round."""
        store = self._store
        local = datetime.fromtimestamp(now, self._config.timezone)
        day = str((local - timedelta(seconds=read_time_of_day(rule.at))).date())
        before = store.state("", f"daily/{name}")
        store.set_state("", f"daily/{name}", day)
        if before not in (None, day):
            store.set_state("", "pulse", f"{now} running")
            text = daily_text(overview(store, now, days=1))
            self._outbox.add(Alert.of_health("", name, "daily", text, now))


def _quiet(
    rule: Quiet,
    post: StoredPost,
    health: StoredHealth | None,
    before: str,
    silence_s: float,
    zone: str | None,
) -> HealthVerdict:
    """The state is the post's last word, so only a new word counts as a recovery."""
    last_word = str(post.heard)
    limit_s = quiet_after_s(health) if rule.after_s is None else rule.after_s
    if before != last_word and silence_s <= limit_s:
        return HealthVerdict("", "is heard again")
    if post.heard is None:
        return HealthVerdict(last_word, "was never heard")
    return HealthVerdict(last_word, f"has been quiet since {moment(post.heard, zone)}")


def _deaf(health: StoredHealth | None) -> HealthVerdict:
    ill = condition(health)
    return HealthVerdict(ill, f"reports: {ill}" if ill else "is well again")


def _battery(rule: Battery, health: StoredHealth | None, before: str) -> HealthVerdict:
    if not health or not health.battery_mv:
        return HealthVerdict(before, "")
    volts = health.battery_mv / 1000
    if health.faults & Fault.EMPTY:
        return HealthVerdict("empty", f"has stopped listening to spare its battery, {volts:.2f} V")
    limit_v = rule.below_v + (_BATTERY_RECOVERY_V if before else 0) if rule.below_v else 0
    if volts < limit_v or health.faults & Fault.BATTERY:
        return HealthVerdict("low", f"has a low battery, {volts:.2f} V")
    return HealthVerdict("", f"has a charged battery, {volts:.2f} V")
