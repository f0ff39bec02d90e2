"""Giving a board its radio at export, and telling a LoRaWAN network of it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from earpost.boards.keys import default_path, enrol, read_keys
from earpost.io.output import write_whole
from earpost.io.overwriting import check_output
from earpost_codegen.errors import EarpostError
from earpost_codegen.radio.decoder import payload_decoder
from earpost_codegen.radio.settings import Identity, RadioPlan
from earpost_codegen.settings import NodeSettings


@dataclass(frozen=True)
class RadioChoice:
    plan: RadioPlan
    receiver: bool = False
    keys_path: Path | None = None  #: None for the user's own key file

    def __post_init__(self) -> None:
        if self.receiver and self.plan.lorawan:
            raise EarpostError("--receiver: LoRaWAN has its own gateways. Use --radio sx1262.")

    def apply(
        self, settings: NodeSettings, classes: Sequence[str] = (), model_id: int | None = None
    ) -> NodeSettings:
        """A post's settings then hold its key, so write them to a private file.

        The key belongs to `settings.name`, and is made if the key file has none. The file also
        learns the `classes` of the model with that id, by which the gateway names its calls.
        """
        if self.receiver:
            return replace(settings, receiver=True, radio=self.plan.pack(Identity()))
        if not settings.name.strip():
            raise EarpostError("--radio: a key belongs to a named post. Add --post NAME.")
        keys = enrol(self.keys_path or default_path(), settings.name, classes, model_id)
        identity = keys.identity(settings.name, lorawan=self.plan.lorawan)
        return replace(settings, radio=self.plan.pack(identity))

    def describe(self) -> str:
        keys = "" if self.receiver else f"; keys in {self.keys_path or default_path()}"
        return self.plan.describe() + keys


def lorawan_identity(post: str, keys_path: Path | None = None) -> Identity:
    """What a LoRaWAN network needs to register a post. Its `key` is the secret AppKey."""
    path = keys_path or default_path()
    posts = read_keys(path)
    if post not in posts:
        raise EarpostError(f"{path}: has no post {post!r}. Export it with --radio wio-e5 first.")
    return posts[post].identity(post, lorawan=True)


def write_decoder(classes: Sequence[str], path: Path) -> None:
    """Write the JavaScript with which The Things Stack and ChirpStack decode a post's messages."""
    check_output(path)
    write_whole(path, payload_decoder(classes).encode())
