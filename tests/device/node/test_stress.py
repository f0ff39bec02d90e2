import random
import struct
import subprocess
import zlib
from pathlib import Path

import pytest

from earpost.boards.serial.clips import HEAD_BYTES, SECTOR_BYTES
from earpost_codegen.settings import ClipSettings, Deterrent, NodeSettings
from earpost_codegen.sources import DEVICE, KERNEL
from earpost_sim.node.messages import (
    Audio,
    ClipList,
    DetectionReport,
    OutcomeReport,
    Status,
    TraceStatus,
)
from earpost_sim.node.wire import WRAP, Command, Decoder
from support.posts import mutated, tone_model, tones

RULE = Deterrent(4, 1, 4, 2, 100, 100, 100, 0, 3, 1, 500)
SETTINGS = NodeSettings(
    name="x" * 31, deterrent=RULE, clips=ClipSettings(6, 8192, 1, 4, 2000, 1000, 1)
).pack()


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stress")
    sources = [Path(__file__).with_name("stress.c"), *KERNEL.rglob("*.c")]
    sources += (DEVICE / "node").rglob("*.c")
    flags = ["-fsanitize=address,undefined", "-fno-sanitize-recover", "-o", folder / "stress"]
    subprocess.run(["gcc", f"-I{KERNEL}", f"-I{DEVICE / 'node'}", *flags, *sources], check=True)

    def run(steps, settings=SETTINGS, image=None):
        (folder / "image").write_bytes(image or tone_model().image)
        (folder / "settings").write_bytes(settings)
        script = b"".join(
            struct.pack("<cH", kind, value)
            if isinstance(value, int)
            else struct.pack("<cH", kind, len(value)) + value
            for kind, value in steps
        )
        command = ["./stress", "image", "settings"]
        done = subprocess.run(command, input=script, cwd=folder, capture_output=True, timeout=120)
        assert done.returncode == 0, done.stderr.decode()
        decoder = Decoder()
        messages = decoder.feed(done.stdout)
        assert not decoder.damaged
        return messages

    return run


def bodies(messages, kind):
    return [message.body for message in messages if isinstance(message.body, kind)]


def test_every_counter_wraps(run):
    attempt = [(b"d", 0), *[(b"t", 100)] * 3]
    messages = run(
        [
            *attempt * 4,
            *[(b"o", 4000), (b"s", b"\0junk\0")] * 3,
            (b"s", Command.RECORD.frame(1000)),
            (b"a", tones(0.1).tobytes()),
            (b"s", Command.RECALL.frame(WRAP - 1, 0x01010101)),
            *[(b"s", Command.THRESHOLD.frame(value)) for value in (1, 2, 3)],
            (b"r", 0),
        ]
    )
    *before, rebooted = messages
    assert [m.sequence for m in before] == [n % WRAP for n in range(-2, len(before) - 2)]
    assert before[0].uptime_ms < WRAP < before[-1].uptime_ms
    numbers = [report.number for report in bodies(messages, DetectionReport | OutcomeReport)]
    assert numbers == [n % WRAP for n in (*range(-2, 6), *range(-1, 6))]
    assert [outcome.result for outcome in bodies(messages, OutcomeReport)[:4]] == [2, 2, 2, 3]
    assert [audio.first for audio in bodies(messages, Audio)] == [80, 160, 240, 320, 400]
    last = before[-1].body
    assert (last.overruns, last.unheard_s, last.bad_frames, last.battery_mv) == (1, 1, 1, 65535)
    assert (rebooted.boot, rebooted.body.threshold_q16) == (0, 3)


def random_step(rng):
    number = rng.choice([0, 1, 2, 3, 4, 80, 1000, WRAP - 1, rng.getrandbits(32)])
    frame = rng.choice(list(Command)).frame(
        rng.choice([0, 0, number, 0x01010101]),
        rng.choice([0, 2, 3, number, 0x01010101]),
        token=rng.randrange(3),
        data=rng.randbytes(rng.choice([0, 1, 239, 240, 241, 600])),
    )
    at = rng.randrange(len(frame))
    return rng.choice(
        [
            *[(b"s", frame)] * 4,
            (b"s", frame[:at]),
            (b"s", frame[:at] + rng.randbytes(1) + frame[at + 1 :]),
            (b"s", bytes(rng.choices(b"\0\1\2\x20\x7d\xff", k=at))),
            (
                b"a",
                rng.choice([rng.randbytes(4 * at), b"\0\0\0\x80" * at, b"\xff\xff\xff\x7f" * at]),
            ),
            (b"d", rng.choice([0, 1, 2, 40, 65535])),
            (b"t", rng.choice([1, 100, 6000])),
            (b"o", at) if at % 50 else (b"r", 0),
        ]
    )


@pytest.mark.parametrize("seed", range(4))
def test_no_input_harms_the_node_or_stops_it_answering(run, seed):
    rng = random.Random(seed)
    steps = [random_step(rng) for _ in range(2500)]
    image = b"not a model" if seed == 3 else None
    messages = run([*steps, (b"s", Command.STATUS.frame(token=99))], image=image)
    assert bodies(messages, Status)[-1].token == 99
    assert image or (
        bodies(messages, Audio) and any(t.checksums for t in bodies(messages, TraceStatus))
    )


def test_any_settings_with_a_right_checksum_are_refused_or_harmless(run):
    rng = random.Random(0)
    for at in range(12, 116, 4):
        body = SETTINGS[12:at] + rng.choice([b"\xff" * 4, bytes(4)]) + SETTINGS[at + 4 : 304]
        settings = SETTINGS[:8] + struct.pack("<I", zlib.crc32(body)) + body + SETTINGS[304:]
        steps = [(b"d", 0), *[(b"t", 100), (b"d", 1)] * 4] * 10
        assert len(bodies(run(steps, settings), DetectionReport)) in (0, 50)


def a_call():
    audio = tones(6, (3, "landing")).reshape(-1, 2000)
    return [step for block in audio for step in ((b"a", block.tobytes()), *[(b"t", 100)] * 5)]


def test_any_heads_of_clips_with_right_checksums_are_refused_or_harmless(run):
    rng, steps = random.Random(0), []
    for _ in range(60):
        for sector in rng.sample(range(6), 4):
            owned = [sector, *rng.choices(range(7), k=31)]
            words = (rng.randrange(900), rng.randrange(6), rng.choice([1, 1, 2, 3]))
            fields = mutated(rng, struct.pack("<3I2H", *words, *owned[:2]))
            head = (b"EPC1" + fields + struct.pack("<30H", *owned[2:])).ljust(HEAD_BYTES - 4, b"\0")
            place = struct.pack("<I", (2 + sector) * SECTOR_BYTES)
            steps.append((b"f", place + head + struct.pack("<I", zlib.crc32(head))))
        command = rng.choice([Command.CLIPS, Command.ERASE]).frame(token=1)
        steps += [(b"r", 0), (b"s", command), *a_call()]
    messages = run(steps)
    assert len(bodies(messages, DetectionReport)) == 60
    assert {listed.clips for listed in bodies(messages, ClipList)} >= {1, 2, 3}


def test_any_supplement_with_a_right_checksum_is_refused_or_harmless(run):
    steps = a_call()
    ask = (b"s", Command.CLIPS.frame(token=1))
    assert bodies(run([*steps, ask]), ClipList)[0].clips == 1
    for at in range(316, 364, 4):
        for word in (0, 1, 2**31, WRAP - 1):
            body = SETTINGS[316:at] + struct.pack("<I", word) + SETTINGS[at + 4 :]
            settings = SETTINGS[:312] + struct.pack("<I", zlib.crc32(body)) + body
            assert bodies(run([*steps, ask], settings), DetectionReport)
