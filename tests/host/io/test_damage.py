"""Damaged and joined files give their audio at its true times, and say what is missing."""

import io
import random

import numpy as np
import pytest
import soundfile

from earpost.io.audio import ogg
from earpost.io.audio.formats import examine
from earpost.io.audio.reading import describe, probe, read
from earpost.io.audio.resampling import as_floats
from earpost_codegen.errors import EarpostError

RATE_HZ, SECONDS = 8000, 60
FORMATS = {
    "flac": {"format": "FLAC"},
    "vorbis": {"format": "OGG"},
    "opus": {"format": "OGG", "subtype": "OPUS", "compression_level": 0.9},
    "steady mp3": {"format": "MP3", "bitrate_mode": "CONSTANT", "compression_level": 0.5},
    "variable mp3": {"format": "MP3"},
}


def encoded(form, seed=0, seconds=SECONDS, rate_hz=RATE_HZ):
    """Noise whose level changes, so that a variable bit rate does vary."""
    rng = np.random.default_rng(seed)
    data = io.BytesIO()
    options = FORMATS.get(form, {"format": "WAV"})
    with soundfile.SoundFile(data, "w", rate_hz, 1, **options) as file:
        for _ in range(seconds):
            smooth = np.convolve(rng.normal(0, 0.05, rate_hz), np.hanning(rng.integers(3, 9)))
            file.write(smooth[:rate_hz])
    return data.getvalue()


@pytest.fixture(scope="module")
def originals():
    return {form: encoded(form) for form in FORMATS}


def decoded(data):
    return soundfile.read(io.BytesIO(data), dtype="float32")[0]


def spoilt(data, how, *shares):
    for at in sorted((int(share * len(data)) for share in shares), reverse=True):
        filling = {"zeros": bytes(4096), "noise": random.Random(at).randbytes(4096), "lost": b""}
        data = data[:at] + filling[how] + data[at + 4096 :]
    return data


def heard_in_place(path, whole):
    """The seconds that are heard. Each must match the undamaged file at the same time."""
    layout = examine(path, thorough=True)
    info = describe(layout)
    audio = np.concatenate(list(layout.decode(0, layout.frames, 2**16)))[:, 0].astype(float)
    for start_s, end_s in info.stretches:
        inner = slice(round((start_s + 0.5) * RATE_HZ), round((end_s - 0.2) * RATE_HZ))
        # After damage, the decoder plays the 6.5 ms that begin an Opus stream and are usually cut.
        lag = 52 if layout.subtype == "OPUS" and start_s else 0
        matches = (np.corrcoef(audio[inner], np.roll(whole, by)[inner])[0, 1] for by in (0, lag))
        assert max(matches) > 0.999, (start_s, end_s)
    assert info.duration_s == pytest.approx(len(whole) / RATE_HZ, abs=0.1)
    heard_s = sum(end_s - start_s for start_s, end_s in info.stretches)
    assert heard_s + sum(b - a for a, b in info.damaged) == pytest.approx(info.duration_s)
    return heard_s


@pytest.mark.parametrize("how", ["zeros", "noise", "lost"])
@pytest.mark.parametrize("form", FORMATS)
def test_the_audio_after_a_bad_sector_is_at_its_true_time(originals, tmp_path, form, how):
    path = tmp_path / "a.wav"
    path.write_bytes(spoilt(originals[form], how, 0.3))
    assert 52 < heard_in_place(path, decoded(originals[form])) < 60


@pytest.mark.parametrize("form", FORMATS)
def test_audio_whose_time_is_unknown_is_not_heard(originals, tmp_path, form):
    path = tmp_path / "a.wav"
    path.write_bytes(spoilt(originals[form], "zeros", 0.3, 0.6))
    least_s = 35 if form == "variable mp3" else 46
    assert least_s < heard_in_place(path, decoded(originals[form])) < least_s + 14


@pytest.mark.parametrize("form", [*FORMATS, "wav"])
def test_files_joined_end_to_end_are_read_one_after_another(tmp_path, form):
    files = [encoded(form, seed, seconds) for seed, seconds in [(1, 5), (2, 7), (1, 5)]]
    path = tmp_path / "a.wav"
    path.write_bytes(b"".join(files))
    layout = examine(path, thorough=form == "flac")
    info = describe(layout)
    assert (info.duration_s, info.joined, info.damaged) == (17, True, ())
    audio = as_floats(np.concatenate(list(layout.decode(0, layout.frames, 2**16))))
    assert np.allclose(audio[:, 0], np.concatenate(list(map(decoded, files))), atol=1e-4)


@pytest.mark.parametrize("form", ["flac", "vorbis", "variable mp3"])
def test_a_joined_file_of_another_rate_is_named_as_not_heard(tmp_path, form):
    path = tmp_path / "a.wav"
    path.write_bytes(encoded(form, 0, 5) + encoded(form, 1, 4, 16000) + encoded(form, 2, 3))
    info = describe(examine(path, thorough=True))
    assert (info.duration_s, info.damaged) == (12, ((5, 9),))


@pytest.mark.parametrize("form", ["flac", "steady mp3", "variable mp3"])
def test_a_file_cut_short_says_how_much_it_lacks(originals, tmp_path, form):
    path = tmp_path / "a.wav"
    path.write_bytes(originals[form][: len(originals[form]) // 2])
    info = probe(path)
    assert info.duration_s + info.missing_s == pytest.approx(SECONDS) and 25 < info.missing_s < 35
    assert np.allclose(read(path, RATE_HZ), decoded(originals[form])[: info.frames], atol=1e-4)


@pytest.mark.parametrize("spoil", [lambda x: spoilt(x, "zeros", 0.5), lambda x: x + x])
def test_reading_through_damage_that_was_not_looked_for_fails(originals, tmp_path, spoil):
    path = tmp_path / "a.flac"
    path.write_bytes(spoil(originals["flac"]))
    with pytest.raises(EarpostError, match=r"cannot be read past .* of it is not heard"):
        read(path, RATE_HZ)


@pytest.mark.parametrize("form", FORMATS)
def test_any_damage_is_read_or_refused_by_name(tmp_path, form):
    rng, whole = random.Random(0), encoded(form, seconds=6)
    for index in range(40):
        data = bytearray(whole * rng.choice([1, 2]))
        for _ in range(rng.randrange(1, 4)):
            at, size = rng.randrange(rng.choice([300, len(data)])), rng.choice([1, 30, 700])
            data[at : at + size] = rng.choice([b"", bytes(size), rng.randbytes(size)])
        path = tmp_path / f"{index}.wav"
        path.write_bytes(data)
        try:
            if probe(path).duration_s < 1000:
                assert abs(len(read(path, 500)) - probe(path).duration_s * 500) <= 1
        except EarpostError as error:
            assert path.name in str(error)


def test_an_ogg_page_that_states_an_impossible_time_is_refused(tmp_path):
    data = bytearray(encoded("vorbis", seconds=6))
    last = data.rfind(b"OggS")
    data[last + 12] = 1  # the seventh byte of its count of samples
    data[last + 22 : last + 26] = bytes(4)
    data[last + 22 : last + 26] = ogg._checksum(bytes(data[last:])).to_bytes(4, "little")
    (tmp_path / "a.ogg").write_bytes(data)
    with pytest.raises(EarpostError, match="over a year"):
        probe(tmp_path / "a.ogg")
