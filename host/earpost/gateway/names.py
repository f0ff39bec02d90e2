"""Matching the names in a site's file to its posts and classes."""

import logging
import re
from collections.abc import Collection, Iterator
from difflib import get_close_matches

from earpost.gateway.config import Calls, Config, PostRule
from earpost.gateway.rows import MIXED, TWIN_MARK, StoredPost
from earpost.io.tables.cells import name_key
from earpost.wording import some
from earpost_codegen.errors import EarpostError

log = logging.getLogger(__name__)


def covers(config: Config, rule: PostRule, post: StoredPost) -> bool:
    """A second board of the same name is covered by the rules of the first."""
    own = post.post if post.post in config.posts else post.post.partition(TWIN_MARK)[0]
    place = config.posts.get(own)
    if place and place.retired:
        return False
    if not rule.posts:
        return True
    names = {name_key(name) for name in (post.post, own, place and place.name, post.name) if name}
    return not names.isdisjoint(map(name_key, rule.posts))


def names_label(rule: Calls, label: str) -> bool:
    return not rule.labels or name_key(label) in map(name_key, rule.labels)


def check_posts(config: Config, known: Collection[str]) -> None:
    """Refuse a name that is no post's. `known` are the posts that have a key or have been heard.

    A post on a cable is not known before its first word, so a new name under [posts] is refused
    only if it looks like a misspelling of a known post that the file leaves out.
    """
    unlisted = {name_key(post): post for post in known if post not in config.posts}
    for post in config.posts.keys() - set(known):
        for close in get_close_matches(name_key(post), unlisted, cutoff=0.75):
            if re.findall(r"\d+", close) == re.findall(r"\d+", post):  # post-1 is not post-2
                raise EarpostError(
                    f"[posts.{post}] matches no post, and {unlisted[close]!r} has no table. "
                    "Correct the name, or give both a table if they are two posts."
                )
    places = [place.name for place in config.posts.values() if place.name]
    valid = {name_key(name) for name in (*known, *config.posts, *places)}
    for name, rule in config.rules.items():
        for post in rule.posts if isinstance(rule, PostRule) else ():
            if not valid:
                log.warning("rule %r names the post %r, which has not been heard yet.", name, post)
            elif name_key(post) not in valid:
                raise EarpostError(
                    f"rule {name!r} names {post!r}, which is no post. Choose from "
                    f"{some(sorted({*known, *config.posts}))}, or add a table under [posts]."
                )


def unknown_labels(config: Config, classes: Collection[str]) -> Iterator[tuple[str, str]]:
    """Each part of the file that names a class outside `classes`, and that name."""
    valid = {name_key(name) for name in (*classes, MIXED)}
    named = {
        f"rule {name!r}": rule.labels
        for name, rule in config.rules.items()
        if isinstance(rule, Calls)
    }
    for name, output in config.outputs.items():
        named[f"the text of output {name!r}"] = tuple(config.texts_of(output).labels)
    for part, labels in named.items():
        for label in labels:
            if name_key(label) not in valid and not re.fullmatch(r"class \d+", label):
                yield part, label


def check_labels(config: Config, classes: Collection[str]) -> None:
    for part, label in unknown_labels(config, classes):
        raise EarpostError(
            f"{part} names the class {label!r}, which no model has. Choose from "
            f"{', '.join(sorted(classes))}, or name the model that has it."
        )
