"""The virtual board: device/node on this computer, on a clock that its caller moves."""

from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from earpost_sim import kernel
from earpost_sim._node import ffi, lib
from earpost_sim.node.hardware import Hardware, new_hal

BLOCK = 256
_CLIP_MEMORY_BYTES = 256 * 1024  # The node takes only as much of this as its settings say.


class Activity(IntEnum):
    """`ep_activity`."""

    LISTENING = 0
    RESTING = 1
    DRAINED = 2


class VirtualBoard:
    """Boots at once. It is also a `Port`, as the host sees it."""

    def __init__(
        self, image: bytes, settings: bytes = b"", hardware: Hardware | None = None
    ) -> None:
        self.hardware = hardware or Hardware()
        self._image = ffi.from_buffer(image)
        self._settings = ffi.from_buffer(settings)
        self._context = ffi.new_handle(self.hardware)
        self._hal = new_hal(self.hardware, self._context)
        memory_bytes = lib.ep_node_bytes(self._image, len(image))
        memory_bytes += _CLIP_MEMORY_BYTES if self.hardware.clip_sectors else 0
        self._memory = ffi.new("uint64_t[]", memory_bytes // 8)
        self.reboot()

    def reboot(self) -> None:
        """Start again with only the flash kept."""
        self.hardware.failure = None
        self.hardware.pins.clear()
        setup = ffi.new(
            "ep_node_setup *", (self._image, len(self._image), self._settings, len(self._settings))
        )
        opened = ffi.new("ep_node **")
        size = ffi.sizeof(self._memory)
        kernel.check(lib.ep_node_open(opened, self._memory, size, self._hal, setup))
        self._node = opened[0]
        self._booted_ms = int(self.hardware.now_ms)
        self.rate_hz: int = lib.ep_node_rate_hz(self._node)
        self.poll()

    def poll(self) -> int:
        """Let the node work at the present time. Returns the milliseconds it may then sleep."""
        sleep_ms: int = self._call(lib.ep_node_poll, int(self.hardware.now_ms) % 2**32)
        return sleep_ms

    @property
    def activity(self) -> Activity:
        return Activity(lib.ep_node_activity(self._node))

    def wait(self, duration_ms: float) -> None:
        """Let time pass with no audio, polling as often as the node asks."""
        end_ms = self.hardware.now_ms + duration_ms
        while (sleep_ms := self.poll()) < end_ms - self.hardware.now_ms:
            self.hardware.now_ms += max(sleep_ms, 1)
        self.hardware.now_ms = end_ms
        self.poll()

    def play(
        self, samples: NDArray[np.int32], *, rate_hz: float | None = None, longest: int = BLOCK
    ) -> None:
        """Pass Q31 audio in blocks, as a microphone running at `rate_hz` would.

        While the node has nothing to do sooner, a block may have up to `longest` samples.
        """
        samples = np.ascontiguousarray(samples.astype(np.int32, casting="equiv", copy=False))
        start, rate_hz = ffi.from_buffer("int32_t[]", samples), rate_hz or self.rate_hz
        first, block = 0, BLOCK
        while first < len(samples):
            count = min(block, len(samples) - first)
            self.hardware.now_ms += 1000 * count / rate_hz
            self._call(lib.ep_node_audio, start + first, count)
            first += count
            block = max(BLOCK, min(int(self.poll() * rate_hz / 1000), longest))

    def flush(self) -> None:
        """End a recording."""
        self._call(lib.ep_node_flush)
        self.poll()

    def overrun(self, samples: int) -> None:
        """Lose this much audio."""
        self.hardware.now_ms += 1000 * samples / self.rate_hz
        self._call(lib.ep_node_overrun, samples)

    def detect(self, label: int = 0, *, score_q16: int = 60000, length_ms: int = 1000) -> None:
        """Act as if the kernel had found a call that ended just now."""
        self.poll()
        start_ms = int(self.hardware.now_ms) - self._booted_ms - length_ms
        detection = ffi.new("ep_detection *", (start_ms, length_ms, score_q16, label))
        self._call(lib.ep_node_detect, detection)
        self.poll()

    def write(self, data: bytes) -> None:
        self.hardware.from_host += data

    def read(self) -> bytes:
        self.poll()
        data = bytes(self.hardware.to_host)
        self.hardware.to_host.clear()
        return data

    def _call(self, function: Any, *arguments: Any) -> Any:
        result = function(self._node, *arguments)
        if self.hardware.failure:
            raise self.hardware.failure
        return result
