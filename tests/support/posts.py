"""A small detector on a virtual board, and the host's view of it."""

import struct
import zlib
from functools import cache

import numpy as np
from cobs import cobs

from earpost.stages.decimate import Decimate
from earpost.stages.events import Events
from earpost.stages.fft import Fft
from earpost.stages.frame import Frame
from earpost.stages.level import Level
from earpost_codegen.settings import ClipSettings, NodeSettings
from earpost_sim.node.board import VirtualBoard
from earpost_sim.node.hardware import Hardware
from earpost_sim.node.messages import Status
from earpost_sim.node.wire import Command, Decoder
from earpost_sim.stream import to_samples
from support.stages import chain_of

RATE_HZ = 4000
CLASSES = ("landing", "foraging", "flushing")
TONES_HZ = dict(zip(CLASSES, (109.375, 125.0, 140.625), strict=True))


def tone_chain(last, **levels):
    """Each class is a tone, and its score is the level of that tone's bin."""
    weights = {"hold": 26.0, "slope": 0.5, "offset": -13.0, "threshold": 0.5} | levels
    return chain_of(
        Decimate(factor=4, pass_hz=300),
        Frame(length_s=0.064, hop_s=0.032),
        Fft(size=64, low_hz=105, high_hz=145),
        Level(),
        last,
        rate_hz=RATE_HZ,
        classes=CLASSES,
        weights={4: {name: np.array(value) for name, value in weights.items()}},
    )


@cache
def tone_model():
    return tone_chain(Events(smooth_s=0.1, shortest_s=0.15)).quantize()


def tones(duration_s, *calls, seed=0):
    """Q31 faint noise, with half a second of a class's tone at each (start, class[, amplitude])."""
    audio = np.random.default_rng(seed).normal(0, 1e-4, round(duration_s * RATE_HZ))
    time = np.arange(RATE_HZ // 2) / RATE_HZ
    for start_s, name, *amplitude in calls:
        first = round(start_s * RATE_HZ)
        tone = np.sin(2 * np.pi * TONES_HZ[name] * time) * (amplitude[0] if amplitude else 0.2)
        audio[first : first + len(time)] += tone
    return to_samples(audio)


def framed(content):
    """Any content, as a board would send it."""
    return b"\0" + cobs.encode(content + struct.pack("<I", zlib.crc32(content))) + b"\0"


def mutated(random, data):
    """The data with one of its 32-bit words made zero, large, negative or random."""
    at = 4 * random.randrange(len(data) // 4)
    word = random.choice([0, 1, 2**31 - 1, 2**31, 2**32 - 1, random.getrandbits(32)])
    return data[:at] + struct.pack("<I", word) + data[at + 4 :]


class LoggedBoard(VirtualBoard):
    """A virtual board that keeps every message it has sent."""

    def __init__(self, hardware=None, *, image=None, block=None, **settings):
        self.decoder, self.messages = Decoder(), []
        block = NodeSettings(**settings).pack() if block is None else block
        super().__init__(tone_model().image if image is None else image, block, hardware)

    def said(self, kind):
        self.messages += self.decoder.feed(self.read())
        return [message.body for message in self.messages if isinstance(message.body, kind)]

    def ask(self, command=Command.STATUS, value=0, extra=0):
        self.write(command.frame(value, extra, token=7))
        status = self.said(Status)[-1]
        assert status.token == 7
        return status


def clip_board(hardware=None, *, sectors=48, background_s=0, **settings):
    """A post that keeps clips at 1 kHz, from 2 s before a call to 1 s after it."""
    hardware = hardware or Hardware(clip_sectors=sectors)
    clips = ClipSettings(hardware.clip_sectors, 8192, 1, 4, 2000, 1000, background_s)
    return LoggedBoard(hardware, clips=clips, **settings)
