"""Putting a post on its board."""

from pathlib import Path

from earpost.boards.drive import copy_uf2
from earpost.boards.images import ExportedPost
from earpost.boards.install import install
from earpost.boards.post import Post
from earpost_codegen.errors import EarpostError


def flash(post: Post | ExportedPost, *, port: str | None = None, drive: Path | None = None) -> str:
    """Returns a line on what was done. Without `port` or `drive`, one board must be plugged in.

    `earpost.boards.images.read_exported` gives the post in an exported file or folder.
    """
    contents = post.contents
    if isinstance(contents, bytes):
        return copy_uf2(contents, drive=drive, port=port)
    if drive:
        raise EarpostError("MicroPython is installed over a serial port. Give --port, not --drive.")
    return install(contents, post.chip, port)
