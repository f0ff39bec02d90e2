"""The clips that a post keeps, on the virtual board, as `collect` returns them."""

import random
import struct
import zlib
from collections import Counter

import numpy as np
import pytest
import soundfile

from earpost.boards.serial.clips import HEAD_BYTES, read_clip
from earpost.boards.serial.collection import BACKGROUND_FOLDER, collect
from earpost.boards.serial.configuration import configure
from earpost.boards.serial.fetching import list_heads, read_flash
from earpost.io.dataset import load_dataset
from earpost_codegen.errors import EarpostError
from earpost_sim import twin
from earpost_sim.node.client import Client
from earpost_sim.node.hardware import ALARM_PIN, SECTOR_BYTES, Hardware
from earpost_sim.node.messages import DetectionReport, Fault
from earpost_sim.node.wire import Command
from support.posts import RATE_HZ, LoggedBoard, clip_board, mutated, tone_model, tones

CALL = tones(8, (5, "landing"))
CLIPS_START = 18 * SECTOR_BYTES
NOON_S = 1_800_014_400


def clips_of(post):
    client = Client(post)
    return [
        read_clip(head, b"".join(read_flash(client, *piece) for piece in head.ranges()))
        for head in list_heads(client)
    ]


def heard(samples):
    return twin.run(tone_model().integer, samples)[0].values


def snr_db(clip, expected):
    first = 505 * round(clip.head.start_ms / 505)
    expected = expected[first : first + len(clip.samples)].astype(float)
    return 10 * np.log10(np.sum(expected**2) / np.sum((clip.samples - expected) ** 2))


@pytest.mark.parametrize("quieter_bits", [0, 4])
def test_a_clip_is_what_the_model_heard_with_the_seconds_around_the_call(quieter_bits):
    post = clip_board()
    audio = tones(30, (20, "foraging", 0.05 * 2**quieter_bits)) >> quieter_bits
    post.play(audio)
    (report,), (clip,) = post.said(DetectionReport), clips_of(post)
    (call,) = clip.calls
    assert (call.name, call.score) == ("foraging", report.score_q16 / 2**16)
    assert clip.head.start_ms + 1000 * call.start_s == pytest.approx(report.start_ms, abs=2)
    assert call.start_s >= 2 and clip.head.duration_s - call.end_s == pytest.approx(1, abs=0.01)
    # The quiet lead-in has to be faithful too, though it lies 80 dB or more below full scale.
    assert snr_db(clip, heard(audio)) > 15
    assert snr_db(type(clip)(clip.head, clip.samples[:1010], ()), heard(audio)) > 14


def test_keeping_clips_changes_no_report_and_no_alarm():
    class Timed(Hardware):
        def pin_write(self, pin, level):
            self.changes = [*getattr(self, "changes", []), (self.now_ms, pin, level)]

    audio = tones(40, *((start_s, "landing") for start_s in (3, 4.5, 12, 25, 26.5, 28)))
    keeping, plain = clip_board(Timed(clip_sectors=6)), LoggedBoard(Timed())
    for post in (keeping, plain):
        post.play(audio)
    assert keeping.said(DetectionReport) == plain.said(DetectionReport)
    assert keeping.hardware.changes == plain.hardware.changes
    assert plain.hardware.changes[0][1:] == (ALARM_PIN, 1) and clips_of(keeping)


def test_each_call_that_sounds_in_a_clip_is_listed_once(tmp_path):
    post = clip_board()
    post.play(tones(20, (5, "landing"), (6.2, "flushing"), (7.4, "landing"), (15, "foraging")))
    starts = [report.start_ms / 1000 for report in post.said(DetectionReport)]
    listed = set()
    for kept, clip in zip(clips_of(post), collect(post, tmp_path).clips, strict=True):
        from_s = kept.head.start_ms / 1000
        inside = [x for x in starts if from_s - 0.5 < x < from_s + clip.duration_s]
        assert len(clip.calls) == len(inside)
        listed |= set(inside)
    assert listed == set(starts) and len(starts) == 4


def test_a_clip_stops_where_audio_was_lost():
    post = clip_board()
    post.play(CALL[: 6 * RATE_HZ])
    post.overrun(RATE_HZ)
    post.play(tones(3, (0.5, "flushing")))
    first, second = clips_of(post)
    assert first.head.start_ms / 1000 + first.head.duration_s == pytest.approx(6, abs=0.02)
    assert second.head.start_ms == pytest.approx(7000, abs=20)
    assert [len(first.calls), len(second.calls)] == [1, 1]


class PowerCutError(Exception):
    pass


class Fragile(Hardware):
    """Loses power in the middle of one write, which leaves a random part of it done."""

    writes_left = -1

    def _cut(self, start, end, finish):
        self.writes_left -= 1
        before = np.array(self.flash[start:end])
        finish()
        if self.writes_left == -1:
            undone = np.random.default_rng(end).integers(0, 256, end - start, np.uint8)
            after = np.array(self.flash[start:end])
            self.flash[start:end] = (after & ~undone | before & undone).tobytes()
            raise PowerCutError

    def flash_program(self, offset, data):
        self._cut(offset, offset + len(data), lambda: Hardware.flash_program(self, offset, data))

    def flash_erase(self, sector):
        start = sector * SECTOR_BYTES
        self._cut(start, start + SECTOR_BYTES, lambda: Hardware.flash_erase(self, sector))


def test_a_power_cut_at_any_write_leaves_every_clip_whole():
    full = clip_board(Fragile(clip_sectors=8))
    for _ in range(8):
        full.play(CALL)
        skip_minutes(full, 11)
    before = {clip.head for clip in clips_of(full)}
    other_call = tones(8, (5, "flushing"))
    for writes in range(100):
        post = clip_board(Fragile(clip_sectors=8))
        post.hardware.flash[:] = full.hardware.flash
        post.reboot()
        post.hardware.writes_left = writes
        try:
            post.play(other_call)
        except PowerCutError:
            post.reboot()
        else:
            break
        clips = clips_of(post)
        assert all(clips) and len(before - {clip.head for clip in clips}) <= 1
        post.play(tones(8, (5, "foraging")))
        clips = clips_of(post)
        assert all(clips) and clips[-1].calls[0].name == "foraging"
        assert post.ask().faults == 0
    assert 10 < writes < 99
    assert before - {clip.head for clip in clips_of(post)}, "a clip should have given way"


def skip_minutes(post, minutes):
    post.hardware.now_ms += 60_000 * minutes
    post.poll()
    post.read()


def test_a_full_flash_keeps_a_spread_of_days_scores_and_classes():
    post, rng = clip_board(sectors=64, threshold_q16=100), random.Random(0)
    faint, loud = (tones(3, (1, "landing", amplitude)) for amplitude in (0.008, 0.9))
    for day in range(10):
        calls = 100 if day == 2 else 12
        for number in range(calls):
            rare = (day, number) == (4, 3)
            post.play(tones(3, (1, "flushing")) if rare else loud if rng.random() < 0.8 else faint)
            post.flush()
            skip_minutes(post, 1440 / calls)
    clips = clips_of(post)
    days = Counter(clip.head.start_ms // 86_400_000 for clip in clips)
    groups = Counter(clip.head.group for clip in clips)
    assert len(clips) > 55 and len(groups) == 3
    assert len(days) == 10 and min(days.values()) >= 3
    assert days[2] < len(clips) / 4, "that day had half of the calls"
    rare, fewer, more = sorted(groups.values())
    assert rare == 1 and more - fewer <= 2


def test_an_endless_chorus_does_not_wear_the_flash():
    class Counting(Hardware):
        erases = 0

        def flash_erase(self, sector):
            self.erases += 1
            super().flash_erase(sector)

    post, call = clip_board(Counting(clip_sectors=16)), tones(3, (1, "landing"))
    for _ in range(400):
        post.play(call)
    assert 0 < post.hardware.erases < 12


def test_background_is_taken_at_intervals_and_yields_to_calls():
    post, quiet = clip_board(sectors=32, background_s=3600), tones(10)
    for _ in range(40):
        skip_minutes(post, 60)
        post.play(quiet)
    assert {(clip.head.group, clip.calls) for clip in clips_of(post)} == {(0, ())}
    assert len(clips_of(post)) > 25
    for _ in range(40):
        post.play(CALL)
        skip_minutes(post, 11)
    kinds = Counter(clip.head.group == 0 for clip in clips_of(post))
    assert 1 <= kinds[True] <= 3 and kinds[False] > 25


def test_a_collected_folder_is_a_dataset_with_timed_calls_and_background(tmp_path):
    post = clip_board(background_s=3600)
    skip_minutes(post, 60)
    post.play(np.concatenate([tones(10), CALL]))
    collect(post, tmp_path)
    dataset = load_dataset(tmp_path)
    assert (dataset.classes, dataset.clips) == (("landing",), False)
    quiet, called = sorted(dataset.recordings, key=lambda recording: len(recording.labels))
    assert (quiet.path.parent.name, quiet.labels, len(called.labels)) == (BACKGROUND_FOLDER, (), 1)


def test_clips_can_be_switched_off_and_the_old_ones_erased():
    post = clip_board()
    post.play(CALL)
    off = clip_board(post.hardware, evidence=False)
    off.play(tones(8, (5, "flushing")))
    assert [clip.calls[0].name for clip in clips_of(off)] == ["landing"]
    off.hardware.flash[-100] = 0  # what is left of a clip that gave way
    configure(off, erase=True)
    assert set(off.hardware.flash[CLIPS_START:]) == {0xFF} and not clips_of(off)


def test_a_board_that_cannot_reach_any_clips_does_not_claim_to_erase_them():
    with pytest.raises(EarpostError, match="no memory for clips"):
        configure(LoggedBoard(), erase=True)


def test_a_repeated_erase_command_spares_newer_clips():
    post, erase = clip_board(), Command.ERASE.frame(token=5)
    for _ in range(2):
        post.write(erase)
        post.play(CALL)
    assert len(clips_of(post)) == 2


def test_the_host_can_read_nothing_but_the_clips_sectors():
    post = clip_board()
    post.read()
    for offset in (2**32 - CLIPS_START, 48 * SECTOR_BYTES, 2):
        post.write(Command.READ.frame(offset, 256))
        assert post.read() == b""


def test_a_failing_flash_is_reported_and_detection_goes_on():
    class Stuck(Hardware):
        def flash_program(self, offset, data):
            if offset < CLIPS_START:
                super().flash_program(offset, data)

    post = clip_board(Stuck(clip_sectors=16))
    post.play(np.tile(CALL, 2))
    assert (len(post.said(DetectionReport)), post.ask().faults) == (2, Fault.FLASH)


def test_clips_from_before_the_clock_was_set_get_their_times_if_anything_tells(tmp_path):
    post = clip_board(name="../north ridge")
    post.play(CALL)
    post.reboot()
    post.play(CALL)
    post.ask(Command.CLOCK, NOON_S)
    post.play(CALL)
    post.reboot()
    unknown, earlier, later = collect(post, tmp_path).clips
    assert unknown.start is None and unknown.path.name.startswith("north-ridge_")
    calls_s = [clip.start.timestamp() + clip.calls[0].start_s for clip in (earlier, later)]
    assert calls_s == pytest.approx([NOON_S - 3, NOON_S + 5], abs=0.1)


def test_collect_adds_only_new_clips_and_leaves_out_damaged_ones(tmp_path):
    post = clip_board()
    post.play(CALL)
    first = collect(post, tmp_path)
    first.table.write_text("corrected by the user")
    post.play(np.tile(CALL, 2))
    post.hardware.flash[CLIPS_START + clips_of(post)[1].head.ranges()[0][0] + 600] ^= 1
    second = collect(post, tmp_path, erase=True)
    assert (len(second.clips), second.known, second.damaged) == (1, 1, 1)
    assert first.table.read_text() == "corrected by the user" and second.table != first.table
    assert [soundfile.info(x).samplerate for x in tmp_path.rglob("*.wav")] == [1000, 1000]
    assert not clips_of(post)


def test_a_clip_with_any_values_and_right_checksums_is_saved_or_left_out(tmp_path):
    post, rng, saved = clip_board(sectors=4), random.Random(0), 0
    post.play(CALL)
    [clip] = clips_of(post)
    [(offset, length)] = clip.head.ranges()
    stored = slice(CLIPS_START + offset, CLIPS_START + offset + length)
    whole = bytes(post.hardware.flash[stored])
    for attempt in range(150):
        data = bytearray(whole)
        data[80:120], data[256:356] = mutated(rng, data[80:120]), mutated(rng, data[256:356])
        struct.pack_into("<I", data, 120, zlib.crc32(data[512:] + data[256:512]))
        struct.pack_into("<I", data, HEAD_BYTES - 4, zlib.crc32(data[: HEAD_BYTES - 4]))
        post.hardware.flash[stored] = data
        saved += len(collect(post, tmp_path / str(attempt)).clips)
    assert 50 < saved < 150


def test_collect_mends_what_the_link_loses(tmp_path, monkeypatch):
    monkeypatch.setattr("earpost_sim.node.client.REPEAT_S", 0.002)
    post, rng = clip_board(), random.Random(1)
    post.play(np.tile(CALL, 3))
    expected, read = clips_of(post), post.read
    post.read = lambda: b"\0".join(x for x in read().split(b"\0") if rng.random() > 0.2) + b"\0"
    for clip, kept in zip(collect(post, tmp_path).clips, expected, strict=True):
        assert np.array_equal(soundfile.read(clip.path, dtype="int32")[0], kept.samples & ~0xFF)
