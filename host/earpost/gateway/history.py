"""When each post was listening and what it heard, for surveys."""

from dataclasses import dataclass
from pathlib import Path

from earpost.annotations import SpanSet
from earpost.gateway.store import Store


@dataclass(frozen=True)
class PostHistory:
    """Times are seconds since 1970 in UTC."""

    post: str
    name: str  #: the name of its place, or else `post`
    latitude: float | None
    longitude: float | None
    models: list[str]  #: the ids of the models that made its detections, where they are known
    #: Sorted spans that do not overlap. Each lies between two heartbeats of a post that could hear,
    #: so a call that came late after an outage, or since the last heartbeat, may lie outside them.
    listening: list[tuple[float, float]]
    #: Time, duration, label, score, number of calls and whether the time is uncertain, in order of
    #: time. A row of several calls lasts from the start of its first to the start of its last.
    calls: list[tuple[float, float, str, float, int, int]]


@dataclass(frozen=True)
class SiteHistory:
    zone: str | None  #: as the site's file gave it
    posts: list[PostHistory]  #: with the retired ones, and without receivers


def read_history(db: str | Path) -> SiteHistory:
    """A call that came by two links counts once. `listen` may be writing to the store."""
    with Store(db, read_only=True) as store:
        receivers = store.states("receiver")
        posts = [
            PostHistory(
                post=post.post,
                name=post.title,
                latitude=post.latitude,
                longitude=post.longitude,
                models=_models(store, post.post),
                listening=_listening(store, post.post),
                calls=store.query(
                    "SELECT time, duration_s, label, score, calls, uncertain "
                    "FROM distinct_detections WHERE post = ? ORDER BY time",
                    post.post,
                ),
            )
            for post in store.posts()
            if post.post not in receivers
        ]
        return SiteHistory(store.state("", "zone") or None, posts)


def _models(store: Store, post: str) -> list[str]:
    sql = "SELECT DISTINCT model FROM detections WHERE post = ? AND model IS NOT NULL"
    return sorted(model for (model,) in store.query(sql, post))


def _listening(store: Store, post: str) -> list[tuple[float, float]]:
    """Stored spans overlap only where the computer's clock was set back."""
    return list(SpanSet(store.query("SELECT start, end FROM listening WHERE post = ?", post)).spans)
