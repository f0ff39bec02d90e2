"""Fine modulation: the frequency and sweep rate of a ridge within one frame, by the distribution
derivative method (DDM), as Stowell, Muševič, Bonada and Plumbley (2013) apply it to birdsong.

Over a frame, let u run from -pi/2 to pi/2. A chirp obeys x' = j (p + q u) x, so for any atom g that
vanishes at the ends, j p <x, g> + j q <u x, g> = -<x, g'>. Atoms near a ridge give several such
equations, and least squares gives p and q. With cos^3 u as the atoms' window, and their
frequencies halfway between bins, each product is a sum of bins of one Hann-windowed spectrum.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from earpost.dsp.arrays import Floats, Spectra
from earpost.dsp.spectra import fft, frame
from earpost_sim.twin.modulation import DAMPING_BITS, RAMP_Q6, ridge_around

FIRST_ATOM = 1.5  #: the frequency of atom 0, in bins above the first
_BATCH = 2048  #: ridges fitted at a time, since each needs a few kilobytes on the way


class Sweeps(NamedTuple):
    times_s: Floats
    frequency_hz: Floats
    slope_hz_per_s: Floats
    power: Floats


def atom_power(spectra: Spectra) -> Floats:
    """(frames, bins - 3), for unpadded Hann `spectra` of shape (frames, bins)."""
    atoms = spectra[:, 1:-2] - spectra[:, 2:-1]
    power: Floats = (np.square(atoms.real) + np.square(atoms.imag)) / 4
    return power


def fit_ridges(
    spectra: Spectra, power: Floats, frames: NDArray[np.intp], atoms: NDArray[np.intp]
) -> tuple[Floats, Floats]:
    """The ridge through each of these atoms of these frames: (its distance above the atom in
    bins, its slope in bins a frame length). `power` is the `atom_power` of the spectra."""
    below, above = ridge_around(power, frames, atoms)
    sizes = below + 1 + above
    starts = np.cumsum(sizes) - sizes
    offsets = np.arange(sizes.sum()) - np.repeat(starts + below, sizes)
    firsts = np.repeat(frames * spectra.shape[1] + atoms, sizes) + offsets
    before, low, high, after = (spectra.ravel().take(firsts + k) for k in range(4))
    plain, sine = low - high, low + high
    ramp = (RAMP_Q6[0] * sine - RAMP_Q6[1] * (before + after)) * (-1j / 64)
    target = (2 * offsets).astype(np.float32) * plain - 3 * sine
    pairs = (plain, plain), (ramp, ramp), (plain, ramp), (plain, target), (ramp, target)
    pp, *sums = (np.add.reduceat(a.conj() * b, starts).astype(complex) for a, b in pairs)
    rr, pr, pt, rt = (each / np.maximum(pp.real, 1e-30) for each in sums)
    determinant = rr.real - np.abs(pr) ** 2 + 2.0**-DAMPING_BITS
    p, q = (rr * pt - pr * rt).real / determinant, (rt - pr.conj() * pt).real / determinant
    return p / 2, q * np.pi / 2


def hann_spectra(audio: Floats, *, length: int, hop: int, bins: range) -> Spectra:
    """Unpadded spectra, the first centred on sample `length // 2`."""
    frames = frame(audio, length=length, hop=hop)
    window = np.hanning(length + 1)[:-1]
    return fft(frames, window=window, size=length, bins=bins, remove_mean=False)


def sweeps(
    audio: Floats,
    rate_hz: float,
    *,
    window_s: float = 0.01,
    hop_s: float = 0.002,
    band_hz: tuple[float, float] | None = None,
    range_db: float = 0.0,
) -> Sweeps:
    """The strongest ridge of each frame, and all others within `range_db` of it."""
    length, hop = max(round(window_s * rate_hz), 16), max(round(hop_s * rate_hz), 1)
    bin_hz = rate_hz / length
    low_hz, high_hz = band_hz or (0, rate_hz / 2)
    last = min(int(high_hz / bin_hz) + 3, length // 2)
    bins = range(max(min(int(low_hz / bin_hz) - 2, last - 3), 0), last + 1)
    spectra = hann_spectra(audio, length=length, hop=hop, bins=bins)
    power = atom_power(spectra)
    edged = np.pad(power, ((0, 0), (1, 1)))
    strong = power >= power.max(axis=1, keepdims=True) * 10 ** (-range_db / 10)
    frames, atoms = np.nonzero(strong & (power > edged[:, :-2]) & (power >= edged[:, 2:]))
    above, slope = np.empty((2, len(frames)))
    for first in range(0, len(frames), _BATCH):
        batch = slice(first, first + _BATCH)
        low, high = frames[batch][[0, -1]]
        own = slice(low, high + 1)
        above[batch], slope[batch] = fit_ridges(
            spectra[own], power[own], frames[batch] - low, atoms[batch]
        )
    return Sweeps(
        (frames * hop + length / 2) / rate_hz,
        (bins.start + FIRST_ATOM + atoms + above) * bin_hz,
        slope * bin_hz**2,
        power[frames, atoms],
    )
