"""What the outlier detector does to the columns before it fits polynomials."""

from dataclasses import dataclass

import numpy as np

from cdsym.arithmetic import Array

# Coordinates are left as they are within this many spreads of the median.
LINEAR_RANGE = 2.0
# Turns a median absolute deviation into the standard deviation of a normal law.
_NORMAL_SPREAD = 1.4826


@dataclass(frozen=True)
class Scaling:
    """z = (x − center)/spread, with tails that grow like a logarithm. Spread 0 marks a constant.

    `noise` is how far a value may lie from `center` by rounding alone.
    """

    center: Array
    spread: Array
    noise: Array

    @classmethod
    def of(cls, sample: Array, bounds: Array, relative_noise: Array) -> "Scaling":
        """The scaling of `sample`, taken from a cloud whose columns stay within `bounds`."""
        center = np.quantile(sample, 0.5, axis=0, method="lower")
        noise = relative_noise * np.abs(center)
        reach = _distances(bounds, center).max(axis=0)
        spread = np.zeros(len(center))
        for column in np.flatnonzero(reach > noise):
            # Ties with the median are left out, or a discrete column would have no spread.
            away = _distances(sample[:, column], center[column])
            away = away[away > noise[column]]
            spread[column] = _NORMAL_SPREAD * np.median(away) if len(away) else reach[column]
        return cls(center, spread, noise)

    def coordinates(self, rows: Array) -> Array:
        """The columns that vary, scaled, as one row for each column."""
        varies = self.spread > 0
        with np.errstate(over="ignore"):
            z = np.subtract(rows.T[varies], self.center[varies, None], order="C")
            z /= self.spread[varies, None]
        flat = z.reshape(-1)
        far = np.flatnonzero(np.abs(flat) > LINEAR_RANGE)
        excess = np.abs(flat[far]).clip(max=1e300) / LINEAR_RANGE - 1
        flat[far] = np.copysign(LINEAR_RANGE * (1 + np.arcsinh(excess)), flat[far])
        return z

    def breaks_a_constant(self, rows: Array) -> Array:
        """Which rows have another value in a constant column."""
        fixed = self.spread == 0
        away = _distances(rows[:, fixed], self.center[fixed])
        return np.asarray((away > self.noise[fixed]).any(axis=1))


def _distances(values: Array, center: Array) -> Array:
    with np.errstate(over="ignore"):
        return np.asarray(np.abs(values - center).clip(max=1e307))
