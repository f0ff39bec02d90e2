"""Reading a user's TOML file into a typed structure."""

import re
import unicodedata
from pathlib import Path
from typing import TypeVar

import msgspec

from earpost_codegen.errors import EarpostError

MAX_BYTES = 2**20

T = TypeVar("T")


def read_toml(path: Path, kind: type[T], *, example: str | Path) -> T:
    """Errors send the user to `example`."""
    if not path.exists():
        raise EarpostError(f"{path}: no such file. Check its name and its folder.")
    if path.stat().st_size > MAX_BYTES:
        raise EarpostError(f"{path}: too large for a file of settings. Compare it with {example}.")
    try:
        text = path.read_text("utf-8-sig")
        return msgspec.toml.decode(text, type=kind)
    except UnicodeDecodeError as error:
        raise EarpostError(f"{path}: not UTF-8, as TOML must be. Save it as UTF-8.") from error
    except msgspec.ValidationError as error:
        fault = _naming_its_table(str(error), text, kind)
        raise EarpostError(f"{path}: {fault}. Compare it with {example}.") from error
    except (msgspec.MsgspecError, ValueError, RecursionError) as error:
        raise EarpostError(f"{path}: {error}. {_remedy(text, str(error), example)}") from error


def _naming_its_table(error: str, text: str, kind: type[object]) -> str:
    """msgspec writes `$.posts[...]` for any table under [posts], so try each one by itself."""
    document = msgspec.toml.decode(text)
    if place := re.search(r"`\$\.(\w+)\[\.\.\.\]", error):
        for name, table in document[place[1]].items():
            try:
                msgspec.convert(document | {place[1]: {name: table}}, kind)
            except msgspec.ValidationError as own:
                if str(own) == error:
                    return error.replace("[...]", f".{name}", 1)
    return error


def _remedy(text: str, error: str, example: str | Path) -> str:
    """A word processor's quotation marks and a web page's spaces look right, so name them."""
    if place := re.search(r"at line (\d+), column (\d+)", error):
        found = text.split("\n")[int(place[1]) - 1][int(place[2]) - 1 :][:1]
        if not found.isascii():
            return f"Type that {unicodedata.name(found, 'character').lower()} again as plain text."
    return f"Compare it with {example}."
