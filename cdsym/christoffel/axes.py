"""Coordinates in which a cloud is neither thin nor far away, with no digit lost on the way."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from cdsym.arithmetic import Array, Balls, Floats, with_enough_bits
from cdsym.arithmetic.floats import LongFloats
from cdsym.christoffel.arnoldi import left_singular
from cdsym.measures.points import Points

# Plain float64 will do if it loses no more than this factor to cancellation.
_HARMLESS_LOSS = 300


def _leading(values: Array, sizes: Array | float, bits: int) -> Array:
    """`values` rounded to multiples of 2^−bits times the power of two above `sizes`."""
    shift = np.ldexp(1.5, np.frexp(sizes)[1] + 52 - bits)
    return np.asarray((values + shift) - shift)


@dataclass(frozen=True)
class Axes:
    """u = rotation · (x − center)/units. The units are powers of two.

    `rotation` turns the thin directions of a cloud, if it has any, into axes. `rounding_matters`
    says that the nearest floats cannot stand for points with more digits.
    """

    center: Array
    units: Array
    rotation: Array | None
    rounding_matters: bool

    @staticmethod
    def of(points: Points) -> "Axes":
        """Axes in which the uncertainty of float data is a few ε."""
        # The center is one of the points, so that it lies within the cloud however thin that is.
        distances = np.abs(points.floats - np.median(points.floats, axis=0))
        largest = distances.max(axis=0).clip(1e-300)
        center = points.floats[np.argmin((distances / largest).sum(axis=1))]
        offsets = points.offsets(center)
        spreads = np.abs(offsets).max(axis=1)
        sizes = np.maximum(spreads, np.abs(center) * (points.bits > 0))
        units = np.ldexp(1.0, np.frexp(np.where(sizes > 0, sizes, sizes.max()))[1] - 1)
        scaled = offsets / units[:, None]
        scaled -= scaled.mean(axis=1, keepdims=True)
        rotation, widths = left_singular(scaled)
        widths = widths / np.sqrt(len(points))
        least = widths[widths > 1e-15].min(initial=1.0) * _HARMLESS_LOSS
        thin = (spreads / units).max() > least
        far = (np.abs(center) / units)[spreads > 0].max(initial=0) > least
        return Axes(center, units, rotation if thin else None, thin or far)

    def turned(self, offsets: Array) -> Array:
        """Differences of points (columns) in these coordinates."""
        scaled = offsets / self.units[:, None]
        return np.asarray(scaled if self.rotation is None else self.rotation @ scaled)

    def __call__(self, points: Points, rows: slice | Array, floats: Floats) -> Array:
        """Some points in these coordinates, one row for each."""
        if not points.fits_floats and (self.rounding_matters or isinstance(floats, LongFloats)):
            high, low = with_enough_bits(partial(self._in_balls, points, rows), 256)
            return floats.array(high.astype(floats.dtype) + low)
        given = np.ascontiguousarray(points.float_rows(rows).T, floats.dtype)
        if not points.fits_floats:
            given = floats.array(given)
        if self.rotation is None:
            return floats.array(self.turned(given - self.center[:, None]))
        return self._compensated(given, self.rotation, floats)

    def _in_balls(self, points: Points, rows: slice | Array, balls: Balls) -> tuple[Array, Array]:
        offsets = points.coordinates(balls, rows) - balls.array(self.center)[:, None]
        scaled = offsets / balls.array(self.units)[:, None]
        if self.rotation is not None:
            scaled = balls.matmul(balls.array(self.rotation), scaled)
        high = scaled.astype(float)
        return high, (scaled - balls.array(high)).astype(float)

    def _compensated(self, given: Array, rotation: Array, floats: Floats) -> Array:
        """The leading halves of both factors multiply exactly, which gains about 24 bits."""
        center, units = self.center[:, None], self.units[:, None]
        offsets = given - center
        seen = offsets - given
        lost = ((given - (offsets - seen)) - (center + seen)) / units  # Knuth's two-sum
        offsets /= units
        bits = (52 - len(given).bit_length()) // 2
        left = _leading(rotation, 1.0, bits)
        right = _leading(offsets, np.abs(offsets).max(axis=0), bits)
        rest = left @ floats.array(offsets - right) + (rotation - left) @ offsets + rotation @ lost
        return floats.array(left @ right + rest)
