"""A reduced kernel without quadrature, for the search on a rectangle or a disk."""

import numpy as np
from numpy.polynomial import chebyshev

from cdsym.arithmetic import Arithmetic, Array
from cdsym.energy.continuum.regions import Region, Round
from cdsym.energy.kernels.base import Kernel
from cdsym.energy.kernels.reduced import Reduced, float_half
from cdsym.energy.numbers import FLOATS

_NODES = 36


class Interpolated(Kernel):
    """K_μ in floats, with a Chebyshev interpolant for the potential of μ.

    `is_close` says whether that misses the potential by less than 10⁻⁷ of its variation.
    """

    def __init__(self, reduced: Reduced, region: Region) -> None:
        self.kernel, self.is_singular = reduced.kernel, reduced.is_singular
        self._center = FLOATS.array(region.high + region.low) / 2
        self._half = FLOATS.array(region.high - region.low) / 2
        self._is_polar = isinstance(region, Round)
        nodes = chebyshev.chebpts1(_NODES)
        grid = np.dstack(np.meshgrid(nodes, nodes, indexing="ij")).reshape(-1, 2)
        values = float_half(reduced, self._points(grid)).reshape(_NODES, -1)
        inverse = np.linalg.inv(chebyshev.chebvander(nodes, _NODES - 1))
        self._coefficients = inverse @ values @ inverse.T
        probes = self._points(np.random.default_rng(0).uniform(-1, 1, (30, 2)))
        error = np.abs(self._interpolant(probes) - float_half(reduced, probes)).max()
        self.is_close = bool(error <= 1e-7 * np.ptp(values))

    def _points(self, u: Array) -> Array:
        """The image of [−1, 1]²: on a disk, a radius and an angle."""
        if self._is_polar:
            u = (u[:, :1] + 1) / 2 * np.hstack([np.cos(np.pi * u[:, 1:]), np.sin(np.pi * u[:, 1:])])
        return np.asarray(self._center + self._half * u)

    def _interpolant(self, x: Array) -> Array:
        u = (x - self._center) / self._half
        if self._is_polar:
            u = np.column_stack([2 * np.hypot(*u.T) - 1, np.arctan2(u[:, 1], u[:, 0]) / np.pi])
        angles = np.arccos(np.clip(u, -1, 1))
        first, second = np.cos(angles.T[:, :, None] * np.arange(_NODES))
        return np.asarray((first @ self._coefficients * second).sum(axis=1))

    def values(self, x: Array, y: Array, arithmetic: Arithmetic) -> Array:
        plain = self.kernel.values(x, y, FLOATS)
        return np.asarray(plain - self._interpolant(x)[:, None] - self._interpolant(y))
