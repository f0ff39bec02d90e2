"""The key file: each post's secrets, and the class names of the models exported for it."""

import logging
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from secrets import token_bytes, token_hex
from typing import Annotated, Literal, NamedTuple

import msgspec
import platformdirs
from filelock import FileLock
from msgspec import Meta, Struct
from msgspec.structs import replace

from earpost.io.output import write_whole
from earpost_codegen.errors import EarpostError
from earpost_codegen.radio.settings import Identity, address
from earpost_codegen.toml import read_toml

_Key = Annotated[str, Meta(pattern="^([0-9A-Fa-f]{2}[ :-]?){16}$")]
_Eui = Annotated[str, Meta(pattern="^([0-9A-Fa-f]{2}[ :-]?){8}$")]

log = logging.getLogger(__name__)


class PostKeys(Struct, frozen=True, forbid_unknown_fields=True):
    key: _Key  #: for point to point. The AppKey is another, since a network's operator sees it.
    app_key: _Key
    dev_eui: _Eui
    join_eui: _Eui
    #: The classes of its first model. They serve for a post that does not say which model it runs.
    classes: tuple[str, ...] = ()
    models: dict[str, tuple[str, ...]] = {}  #: the classes of each model, by its id

    def __repr__(self) -> str:
        return f"PostKeys(dev_eui={self.dev_eui!r})"

    def identity(self, name: str, *, lorawan: bool) -> Identity:
        key = self.app_key if lorawan else self.key
        return Identity(name, _octets(key), _octets(self.dev_eui), _octets(self.join_eui))


class ExportedModel(NamedTuple):
    classes: tuple[str, ...]
    model_id: int | None


class _KeyFile(Struct, forbid_unknown_fields=True):
    version: Literal[1] = 1
    posts: dict[str, PostKeys] = {}


def _octets(text: str) -> bytes:
    return bytes.fromhex(text.replace(":", "").replace("-", ""))


def default_path() -> Path:
    """One place for each user, so that an export from another folder finds the same keys."""
    folder = platformdirs.user_config_path("earpost", appauthor=False, roaming=True)
    return Path(os.environ.get("EARPOST_KEYS") or folder / "keys.toml")


def read_keys(path: Path) -> dict[str, PostKeys]:
    """The keys of each post. A file that is yet to be made has none."""
    if not path.exists():
        return {}
    posts = read_toml(path, _KeyFile, example="the key file in docs/radio.md").posts
    if os.name == "posix" and path.stat().st_mode & 0o077:
        log.warning("%s: others can read or change these keys. Run `chmod 600` on it.", path)
    return posts


def enrol(path: Path, name: str, classes: Sequence[str], model_id: int | None = None) -> PostKeys:
    """A post's keys, made at its first export and the same ever after."""
    return enrol_all(path, {name: ExportedModel(tuple(classes), model_id)})[name]


def enrol_all(path: Path, models: Mapping[str, ExportedModel]) -> dict[str, PostKeys]:
    """Note the model of each named post, and return the keys of every post in the file.

    An export only adds to the file, since the post in the field may never get the new model.
    """
    path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
    with FileLock(f"{path.resolve()}.lock", mode=0o600):  # Exports may run side by side.
        posts = read_keys(path)
        spellings = {name.strip().casefold(): name for name in posts}
        for name, (classes, model_id) in models.items():
            known = spellings.setdefault(name.strip().casefold(), name)
            if known != name:
                raise EarpostError(
                    f"{path}: has a post {known!r}, much like {name!r}. Spell it the same, or "
                    "choose another name."
                )
            keys = posts.get(name) or PostKeys(token_hex(16), token_hex(16), _new_eui(), _new_eui())
            added = {} if model_id is None else {f"{model_id:08x}": classes}
            posts[name] = replace(keys, classes=keys.classes or classes, models=keys.models | added)
        write_whole(path, msgspec.toml.encode(_KeyFile(1, posts)), private=True)
    return posts


def _new_eui() -> str:
    """Marked as locally administered, so that it cannot be some maker's."""
    return (b"\x02" + token_bytes(7)).hex()


class Keys:
    """The gateway's view of a key file. It follows the file, so a new post needs no restart."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._seen = self._stamp()
        self._index(read_keys(path))

    def _stamp(self) -> tuple[int, int, int] | None:
        try:
            status = self.path.stat()
        except FileNotFoundError:
            return None
        return status.st_ino, status.st_mtime_ns, status.st_size

    def _index(self, posts: dict[str, PostKeys]) -> None:
        self.posts = posts
        self._by_eui = {_octets(keys.dev_eui).hex(): name for name, keys in posts.items()}
        self._by_address: dict[bytes, list[Identity]] = {}
        for name, keys in posts.items():
            sharing = self._by_address.setdefault(address(name), [])
            sharing.append(keys.identity(name, lorawan=False))

    def _refresh(self) -> None:
        try:
            # The keys stay in use while the file is away, as it is when a copy replaces it.
            if (stamp := self._stamp()) not in (self._seen, None):
                self._seen = stamp
                self._index(read_keys(self.path))
        except (EarpostError, OSError) as error:
            log.warning("%s The keys read before stay in use.", error)

    def at_address(self, post_address: bytes) -> list[Identity]:
        self._refresh()
        return self._by_address.get(post_address, [])

    def name_of(self, dev_eui: str) -> str | None:
        self._refresh()
        return self._by_eui.get(dev_eui)

    def classes_of(self, post: str, model_id: int | None) -> tuple[str, ...]:
        """The class names of the model that a post reports. A model that is not known has none."""
        if post not in self.posts:
            return ()
        keys = self.posts[post]
        return keys.classes if model_id is None else keys.models.get(f"{model_id:08x}", ())

    def classes(self) -> set[str]:
        """The class names of every model in the file."""
        names: set[str] = set()
        for keys in self.posts.values():
            names.update(keys.classes, *keys.models.values())
        return names


def load_keys(path: Path | None = None) -> Keys:
    """A file that is named must exist. The default need not, as only a radio needs keys."""
    if path and not path.exists():
        raise EarpostError(f"{path}: no such key file. Copy it from where the posts were exported.")
    return Keys(path or default_path())
