"""Keeping apart two boards that were given the same name."""

import logging
import zlib

import msgspec

from earpost.gateway.rows import TWIN_MARK, StoredPost, quiet_after_s
from earpost.gateway.store import Store

_REMEMBERED = 8

log = logging.getLogger(__name__)


class _Boards(msgspec.Struct):
    """The boards that have used one name on one link."""

    holder: str
    former: list[str] = []  #: those that it took the name from
    twins: list[str] = []  #: those that are known to be running beside it


def own_name(
    store: Store,
    name: str,
    link: str,
    board: str,
    now: float,
    connected: frozenset[str] = frozenset(),
) -> str:
    """The name under which a board's reports are stored.

    A new board takes over the name, as a replacement should. It is instead a twin, with a name of
    its own, if the earlier board is among those now `connected`, or once that board speaks again.
    """
    stored = store.state(name, key := f"boards/{link}")
    boards = msgspec.json.decode(stored, type=_Boards) if stored else _Boards(board)
    if board in boards.twins and not _speaks(store, name, now):
        boards.twins.remove(board)
    if board != boards.holder and board not in boards.twins:
        if boards.holder in connected:
            _add_twin(boards, name, board)
        elif board in boards.former and _speaks(store, name, now):
            boards.former.remove(board)
            _add_twin(boards, name, boards.holder)
            boards.holder = board
        else:
            boards.former = [*boards.former[-_REMEMBERED:], boards.holder]
            boards.holder = board
    store.set_state(name, key, msgspec.json.encode(boards).decode())
    if board == boards.holder:
        return name
    return f"{name}{TWIN_MARK}{zlib.crc32(board.encode()) & 0xFFFF:04x}"


def _add_twin(boards: _Boards, name: str, board: str) -> None:
    boards.twins.append(board)
    log.warning("two boards are named %r. Export one of them again under another name.", name)


def _speaks(store: Store, name: str, now: float) -> bool:
    posts = store.select(StoredPost, "WHERE post = ?", name)
    return any(now - (post.heard or 0) <= quiet_after_s(store.health(name)) for post in posts)
