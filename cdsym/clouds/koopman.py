"""The spectral measure of an observable of a dynamical system, from one trajectory."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from cdsym.arithmetic import (
    Array,
    Balls,
    choose_precision,
    refine,
    rounded,
)
from cdsym.asymptotics.pairs import Pair, complex_points, coordinates, powers, stacked
from cdsym.clouds.inputs import float_points
from cdsym.clouds.results import one_or_all
from cdsym.errors import FloatRangeError, InputError
from cdsym.limits import whole_number
from cdsym.measures import Points, as_points
from cdsym.records import Evidence, Record

MAX_KOOPMAN_DEGREE = 10_000
MAX_PRECISE_KOOPMAN_DEGREE = 500

_HIGHEST_DEFAULT_DEGREE = 2_000
_GRID_POINTS_PER_DEGREE = 16
# From degree n/2 to n, 1 + ζ doubles at a heavy atom and stays put where there is a density.
_ATOM_GROWTH = 1.5
_NOISE_WIDTHS = 6
_HEAVY_MASS = 0.05


def _first_column(moments: Array) -> Array:
    """(G + I)⁻¹ e_0, where G_jk = m_{j−k}. The condition number is at most n + 2."""
    from scipy.linalg import solve_toeplitz

    unit = np.eye(1, len(moments))[0]
    return np.asarray(solve_toeplitz(moments + unit, unit))


def _zeta(column: Array, sums: Array, weighted_sums: Array) -> Array:
    """ζ_n by the Christoffel–Darboux formula, from Σ u_j z^−j and Σ j u_j z^−j."""
    size = len(column)
    diagonal = size * np.abs(sums) ** 2 - 2 * (weighted_sums * sums.conj()).real
    return np.asarray(size * column[0].real / diagonal - 1)


def _zeta_at(column: Array, angles: Array) -> Array:
    inverse, evaluate = np.exp(-1j * angles), np.polynomial.polynomial.polyval
    return _zeta(column, evaluate(inverse, column), evaluate(inverse, column * range(len(column))))


def _peaks(column: Array) -> Array:
    """The angles in (−π, π] of the local maxima of ζ_n."""
    count = _GRID_POINTS_PER_DEGREE * len(column)
    step, weighted = 2 * np.pi / count, column * range(len(column))
    zeta = _zeta(column, np.fft.fft(column, count), np.fft.fft(weighted, count))
    angles = step * np.flatnonzero((zeta > np.roll(zeta, 1)) & (zeta >= np.roll(zeta, -1)))
    # A peak is far narrower than the grid, but 1/(1 + ζ) is a smooth polynomial there.
    for width in (step, step / 16, step / 256):
        left, middle, right = (1 / (1 + _zeta_at(column, angles + k * width)) for k in (-1, 0, 1))
        bend = np.maximum(left + right - 2 * middle, 1e-300)
        angles = angles + width * ((left - right) / (2 * bend)).clip(-1, 1)
    # A peak at π may be found a little past it.
    return np.sort(
        np.where(angles > np.pi + step / 100, angles - 2 * np.pi, angles.clip(max=np.pi))
    )


def _atoms(moments: Array, column: Array, count: int) -> tuple[Array, Array, Array]:
    """The peaks of ζ_n that grow with n, their masses, and which of them the noise cannot explain.

    At an atom ζ_n ≈ (n + 1)·mass + density.
    """
    degree, half = len(moments) - 1, (len(moments) - 1) // 2
    angles = _peaks(column)
    fine, coarse = _zeta_at(column, angles), _zeta_at(_first_column(moments[: half + 1]), angles)
    background = np.maximum(2 * coarse - fine, 0)
    noise = _NOISE_WIDTHS * math.sqrt(degree / count) * (1 + background)
    grows, rise = fine > _ATOM_GROWTH * coarse, fine - coarse
    return angles[grows], rise[grows] / (degree - half), (rise > noise)[grows]


def _zeta_in_balls(trajectory: Points, degree: int, angles: Points, balls: Balls) -> Array:
    """1 + ζ_n from its definition, with the complex system written as a real one."""
    y = coordinates(trajectory, balls)
    lagged = [
        y[None, k:].matmul(y[: len(y) - k, None].conjugate(), balls) for k in range(degree + 1)
    ]
    sums = stacked(lagged).map(np.ravel)
    lags = np.arange(degree + 1)[:, None] - np.arange(degree + 1)
    real = sums.real[abs(lags)] / sums.real[0] + balls.eye(degree + 1)
    imag = sums.imag[abs(lags)] * np.sign(lags) / sums.real[0]
    theta = angles.coordinates(balls)[0]
    z = Pair(np.cos(theta), np.sin(theta))
    vectors = powers(z, degree, balls)
    both = np.vstack([vectors.real, vectors.imag])
    solved = balls.solve(np.block([[real, -imag], [imag, real]]), both)
    return np.asarray((degree + 1) / (both * solved).sum(axis=0))


@dataclass(frozen=True, repr=False, eq=False)
class KoopmanSpectrum(Record):
    """Atoms of `masses` at exp(i·`angles`), and a density, for a spectral measure of mass 1.

    The observations were divided by the root of their `mean_square`. The evidence is
    "undetermined" if the trajectory is too short to tell a heavy peak from sampling noise.
    """

    angles: Array
    masses: Array
    continuous_mass: float
    mean_square: float
    degree: int
    evidence: Evidence
    _moments: Array
    _column: Array
    _trajectory: Points

    @property
    def moments(self) -> Array:
        """m_k = Σ y_{i+k} conj(y_i) / Σ |y_i|², for k = 0 … n."""
        return self._moments

    def _scaled_zeta(self, angles: Any, divisor: int, precision: object) -> Any:
        at, single = as_points(angles, 1, "angles")
        chosen = choose_precision(precision, exact_by_default=False)
        if chosen == "float":
            return one_or_all(_zeta_at(self._column, at.floats[:, 0]).clip(0) / divisor, single)
        if chosen == "exact":
            raise InputError(
                "values at an angle are transcendental; ask for digits, or for 'float'"
            )
        whole_number(self.degree, "the degree in high precision", most=MAX_PRECISE_KOOPMAN_DEGREE)

        def with_scales(balls: Balls) -> tuple[Array, Array]:
            values = _zeta_in_balls(self._trajectory, self.degree, at, balls)
            return (values - 1) / divisor, values / divisor

        return one_or_all(rounded(refine(with_scales, chosen), chosen), single)

    def density(self, angles: Any, precision: object = None) -> Any:
        """ζ_n(θ), which tends to the density against dθ/2π away from the atoms.

        Its rounding error is relative to 1 + ζ_n.
        """
        return self._scaled_zeta(angles, 1, precision)

    def atom_mass(self, angles: Any, precision: object = None) -> Any:
        """ζ_n(θ)/(n + 1), which tends to the mass of the point exp(iθ)."""
        return self._scaled_zeta(angles, self.degree + 1, precision)

    def plot(self, axes: Any = None) -> Any:
        """The graph of ζ_n, with the atoms marked."""
        from cdsym import plotting

        grid = np.union1d(np.linspace(-np.pi, np.pi, 2001), self.angles)
        axes = plotting.axes_for(axes)
        axes.plot(self.angles, _zeta_at(self._column, self.angles), "ro", label="atoms")
        graph = {f"$\\zeta_{{{self.degree}}}$": self.density(grid)}
        return plotting.curves(grid, graph, "angle", True, axes)


def koopman_spectrum(trajectory: Any, degree: int | None = None) -> KoopmanSpectrum:
    """The spectral measure of observations y_0, y_1, …, real or complex, of an ergodic system.

    With G_jk = m_{j−k} and v = (z^j), ζ_n = (n + 1)/(v*(G + I)⁻¹v) − 1 on the unit circle. The
    degree defaults to √N, at most 2,000; atoms closer than about 4π/n merge.

    >>> spectrum = koopman_spectrum(np.cos(0.7 * np.arange(40_000)))
    >>> spectrum.angles.round(3), spectrum.masses.round(2)
    (array([-0.7,  0.7]), array([0.5, 0.5]))
    """
    from scipy import fft

    observed = np.array(trajectory, dtype=None if hasattr(trajectory, "__array__") else object)
    if observed.shape[1:] not in ((), (1,)) or not observed.ndim:
        raise InputError("a trajectory is a flat sequence of numbers: one observable, in order")
    flat = observed.ravel().tolist() if observed.dtype == object else observed.ravel()
    points = float_points(complex_points(flat, "observations")[0])
    count, size = len(points), float(np.abs(points.bounds).max())
    if count < 4 or not size:
        raise InputError("a trajectory needs at least 4 observations, and not all may be zero")
    if not 1e-150 < size < 1e150:
        raise FloatRangeError("the mean square is outside the range of float64; change the unit")
    if degree is None:
        degree = min(math.isqrt(count), _HIGHEST_DEFAULT_DEGREE)
    degree = whole_number(degree, "the degree", 2, MAX_KOOPMAN_DEGREE)
    if degree >= count:
        raise InputError(f"the degree must be below the number of observations, {count}")
    spectrum = fft.fft(points.floats @ [1, 1j] / size, fft.next_fast_len(count + degree))
    # Every lag is divided by N; dividing by N − k could make G indefinite.
    sums = fft.ifft(np.abs(spectrum) ** 2)[: degree + 1]
    sums[0] = sums[0].real
    moments = sums / sums[0]
    column = _first_column(moments)
    angles, masses, sure = _atoms(moments, column, count)
    in_doubt = (masses[~sure] > _HEAVY_MASS).any()
    angles, masses = angles[sure], masses[sure]
    return KoopmanSpectrum(
        angles=angles,
        masses=masses,
        continuous_mass=max(0.0, 1 - float(masses.sum())),
        mean_square=float(sums[0].real / count) * size * size,
        degree=degree,
        evidence="undetermined" if in_doubt else "estimated",
        _moments=moments,
        _column=column,
        _trajectory=points,
    )
