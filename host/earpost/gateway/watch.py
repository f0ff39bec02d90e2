"""Which posts are silent, and which ways into the gateway have failed.

Silence is timed on the steady clock, so a step of the time of day neither hides nor invents it.
A `way` is a broker, a receiver or a serial port. Time during which a post's way was down, or the
gateway or its store, does not count as that post's silence.
"""

from collections import defaultdict
from collections.abc import Callable
from typing import NamedTuple

from earpost.gateway.rows import Heartbeats, StoredHealth, StoredPost, quiet_after_s
from earpost.gateway.store import Store
from earpost_sim.node.messages import Fault

_TOO_MANY_FOR_CHANCE = 3  # When so many posts of one way all fall silent, the way has failed.


class HealthVerdict(NamedTuple):
    """A rule's view of a post or a way. It alerts whenever `state` changes."""

    state: str  #: empty while all is well
    text: str  #: what follows the name in the alert


class Watch:
    """Sources tell it of their connections, from any thread."""

    def __init__(self, store: Store, steady: Callable[[], float]) -> None:
        self._store, self._steady = store, steady
        self._down: dict[str, tuple[float, str]] = {}  # since when, and why
        self._ports: set[str] = set()
        self._excused: dict[str, float] = {}  # up to when each post's silence does not count
        self._started = steady()
        # Each post's `heard`, and when on the steady clock that last changed.
        self._words = {post.post: (post.heard, self._started) for post in store.posts()}

    def down(self, way: str, reason: str, *, port: bool = False) -> None:
        since, _ = self._down.get(way, (self._steady(), ""))
        self._down[way] = (since, reason)
        if port:
            self._ports.add(way)

    def up(self, way: str) -> None:
        self._down.pop(way, None)

    def excuse_all(self) -> None:
        self._started = self._steady()

    def silence_s(self, post: StoredPost) -> float:
        now = self._steady()
        heard, changed = self._words.setdefault(post.post, (post.heard, now))
        if heard != post.heard:
            changed = now
            self._words[post.post] = (post.heard, now)
        return now - max(changed, self._started, self._excused.get(post.post, changed))

    def outages(
        self, posts: Heartbeats, before: dict[str, str], after_s: float
    ) -> dict[str, HealthVerdict]:
        """A verdict on each way that has failed, or had. `before` holds their earlier states."""
        now, via = self._steady(), self._store.states("via")
        receivers = self._store.states("receiver")
        served: dict[str, Heartbeats] = defaultdict(dict)
        for post, health in posts.items():
            served[via.get(post.post, "")][post] = health
        # A board that is unplugged is reported under its own name, and not as its port.
        down = {
            way: outage
            for way, outage in self._down.copy().items()
            if way not in self._ports or way not in served
        }
        failed = {
            way: HealthVerdict("down", f"cannot be reached: {reason}")
            for way, (since, reason) in down.items()
            if now - since >= after_s or way in before
        }
        for post, health in posts.items():
            if post.post in receivers and (verdict := self._of_receiver(post, health, before)):
                failed[post.post] = verdict
        for way in sorted(served.keys() - {"", *down, *failed}):
            if verdict := self._of_antenna(served[way], before.get(way)):
                failed[way] = verdict
        for way, its_posts in served.items():
            # A post whose way is not known may depend on any.
            if way in down or way in failed or (not way and (down or failed)):
                self._excused |= {post.post: now for post in its_posts if post.post not in failed}
        return {way: HealthVerdict("", "works again") for way in before} | failed

    def _of_receiver(
        self, receiver: StoredPost, health: StoredHealth | None, before: dict[str, str]
    ) -> HealthVerdict | None:
        if health and health.faults & Fault.RADIO:
            return HealthVerdict("radio", "reports that its radio is failing")
        state = f"silent since {receiver.heard}"
        if self._overdue(receiver, health) > 1 or before.get(receiver.post) == state:
            return HealthVerdict(state, "is silent, so no radio post is heard")
        return None

    def _of_antenna(self, posts: Heartbeats, before: str | None) -> HealthVerdict | None:
        """A way that answers has still failed if all the radio posts behind it fall silent."""
        if sum(post.link != "serial" for post in posts) < _TOO_MANY_FOR_CHANCE:
            return None
        overdue = [self._overdue(post, health) for post, health in posts.items()]
        state = f"none since {max(post.heard or 0 for post in posts)}"
        if (max(overdue) > 1 and min(overdue) > 0.5) or before == state:
            return HealthVerdict(state, f"hears none of its {len(posts)} posts. Check the antenna")
        return None

    def _overdue(self, post: StoredPost, health: StoredHealth | None) -> float:
        """A post's silence, as a share of what makes it quiet."""
        return self.silence_s(post) / quiet_after_s(health)
