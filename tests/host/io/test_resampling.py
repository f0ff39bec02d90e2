import numpy as np
import pytest
import scipy.signal
import soxr
from hypothesis import given
from hypothesis import strategies as st

from earpost.io.audio.resampling import resample
from earpost.stages.halve import FILTERS, half_band_response


def resampled(audio, from_hz, to_hz, cuts=(), **options):
    blocks = np.split(audio.astype(np.float32), sorted(cuts))
    return np.concatenate(list(resample(blocks, from_hz, to_hz, **options)))


@pytest.mark.parametrize("from_hz", [250, 1000, 8000, 22050, 48000, 384000])
def test_white_noise_agrees_with_soxr_alone(from_hz):
    audio = np.random.default_rng(0).normal(0, 0.2, 2 * from_hz).astype(np.float32)
    wanted = soxr.resample(audio, from_hz, 1000)
    error = resampled(audio, from_hz, 1000)[: len(wanted)] - wanted
    passband = np.fft.rfft(np.hanning(2000) * [error, wanted])[:, :880]
    assert passband[0].std() < 1e-3 * passband[1].std()


@pytest.mark.parametrize("from_hz", [1000, 2000, 3500, 8000, 44100, 48000, 384000])
def test_the_lower_half_agrees_with_soxr_alone(from_hz):
    audio = np.random.default_rng(0).normal(0, 0.2, 2 * from_hz).astype(np.float32)
    wanted = soxr.resample(audio, from_hz, 1000)
    error = resampled(audio, from_hz, 1000, lower_half=True)[: len(wanted)] - wanted
    half = np.fft.rfft(np.hanning(2000) * [error, wanted])[:, :500]
    assert half[0].std() < 1e-4 * half[1].std()


@pytest.mark.parametrize("tone_hz", [1510, 1700, 2020, 7900])
def test_a_loud_tone_does_not_fold_into_the_band(tone_hz):
    tone = np.sin(2 * np.pi * tone_hz * np.arange(32000) / 16000)
    assert np.abs(resampled(tone, 16000, 1000)[300:-300]).max() < 1e-5


@given(st.integers(1, 40_000), st.lists(st.integers(0, 40_000), max_size=4))
def test_block_sizes_change_nothing(length, cuts):
    audio = np.random.default_rng(0).normal(0, 0.2, length)
    whole = resampled(audio, 16000, 1000)
    assert abs(len(whole) - length / 16) <= 1
    assert np.array_equal(resampled(audio, 16000, 1000, cuts), whole)


@pytest.mark.parametrize("factor", [2, 4, 24])
def test_the_short_filter_has_the_shape_of_the_halving_that_it_stands_in_for(factor):
    shares = np.arange(0.01, 0.9, 0.02)  # of the output rate
    tones = np.sin(2 * np.pi * np.outer(shares / factor, np.arange(2000 * factor)) + 1)
    outputs = np.array([resampled(tone, factor, 1, lower_half=True)[500:1500] for tone in tones])
    gains = np.sqrt(2) * outputs.std(axis=1)
    _, wanted = scipy.signal.freqz(half_band_response(np.array(FILTERS[0.321])), worN=shares, fs=2)
    assert gains == pytest.approx(abs(wanted), abs=0.01)
