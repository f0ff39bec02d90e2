"""The virtual board on a pseudo-terminal, where programs take it for a board on a serial port."""

import os
import select
import time
import tty
from collections.abc import Iterable
from contextlib import suppress
from typing import Self

import numpy as np
from numpy.typing import NDArray

from earpost_sim._node import lib
from earpost_sim.node.board import BLOCK, VirtualBoard
from earpost_sim.node.hardware import Hardware

_STEP_S = 0.05
_LONGEST_BLOCK_S = 0.1  # Polling after every short block would take most of the time.
_POLLS_FOR_LAST_CLIPS = 300
_QUIET_S = 2.5  # longer than a host waits before it repeats a command


class Terminal(Hardware):
    """Like a USB port, it takes no output while nobody has it open."""

    def __init__(self, *, board_id: bytes = b"virtual", clip_sectors: int = 0) -> None:
        super().__init__(board_id=board_id, clip_sectors=clip_sectors)
        self._fd, far_end = os.openpty()
        tty.setraw(far_end)
        self.path = os.ttyname(far_end)
        os.close(far_end)
        os.set_blocking(self._fd, False)
        self._poller = select.poll()
        self._poller.register(self._fd, select.POLLIN)
        self.last_read = -float("inf")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        os.close(self._fd)

    @property
    def attached(self) -> bool:
        return not any(events & select.POLLHUP for _, events in self._poller.poll(0))

    def pause(self, duration_s: float) -> None:
        """Sleep, but wake for the host's bytes."""
        if self.attached:
            select.select([self._fd], [], [], duration_s)
        else:
            time.sleep(duration_s)

    def write(self, port: int, data: bytes) -> int:
        # A simulation that runs faster than real time waits here for its host to catch up.
        if port == lib.EP_PORT_HOST and self.attached and select.select([], [self._fd], [], 0.2)[1]:
            with suppress(OSError):
                return os.write(self._fd, data)
        return 0

    def read(self, port: int, most: int) -> bytes:
        if port == lib.EP_PORT_HOST:
            with suppress(OSError):  # nothing has come, or nobody is there
                data = os.read(self._fd, most)
                self.last_read = time.monotonic()
                return data
        return b""


def perform(
    image: bytes,
    settings: bytes,
    terminal: Terminal,
    recordings: Iterable[Iterable[NDArray[np.int32]]],
    *,
    speed: float = 1,
) -> None:
    """Boot once a program opens the terminal, play blocks of Q31 audio, and go on answering
    until the host has no more to ask."""
    while not terminal.attached:
        time.sleep(_STEP_S)
    terminal.pause(0.5)  # a program clears the port's input just after opening it
    board = VirtualBoard(image, settings, terminal)
    began = time.monotonic()
    step = BLOCK * max(1, round(min(_STEP_S * speed, 10) * board.rate_hz / BLOCK))
    for recording in recordings:
        for block in recording:
            for first in range(0, len(block), step):
                part = block[first : first + step]
                due = began + (terminal.now_ms / 1000 + len(part) / board.rate_hz) / speed
                while (left_s := due - time.monotonic()) > 0:
                    terminal.pause(left_s)
                    board.poll()
                board.play(part, longest=round(_LONGEST_BLOCK_S * board.rate_hz))
        board.flush()
    # The board's clock stands still from here. If time passed without audio, the board would
    # report a dead microphone.
    ended = time.monotonic()
    for _ in range(_POLLS_FOR_LAST_CLIPS):
        board.poll()
    while terminal.attached and time.monotonic() - max(terminal.last_read, ended) < _QUIET_S:
        terminal.pause(min(_STEP_S, board.poll() / 1000))
