"""Which points of the complex plane count as distinct: floats must differ by more than rounding."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from cdsym.arithmetic import Array, Floats, each, exact_value, is_symbolic
from cdsym.asymptotics.coefficients import leaves
from cdsym.measures import Empirical, Measure, Points


@dataclass(frozen=True)
class Atoms:
    """One row for each of some distinct atoms, and the `tolerance` of their coordinates."""

    rows: Array
    tolerance: float

    def __len__(self) -> int:
        return len(self.rows)

    def hold(self, points: Points, precision: Any) -> Array:
        """Which of the points are among these atoms."""
        tolerance = self.tolerance
        if self.rows.dtype != object or not any(map(is_symbolic, self.rows.flat)):
            tolerance = max(tolerance, _rounding([points], points.bits.max(), precision))
        rounded = tolerance and self.rows.dtype != object
        values = points.floats if rounded else _comparable(points)
        return np.asarray(np.any([_near(values, row, tolerance) for row in self.rows], axis=0))


def _rounding(clouds: list[Points], bits: int, precision: Any) -> float:
    if not bits or precision == "exact" or any(cloud.is_symbolic for cloud in clouds):
        return 0.0
    return float(2.0 ** (3 - int(bits)) * max(abs(cloud.floats).max() for cloud in clouds))


def _comparable(points: Points) -> Array:
    return points.floats if points.fits_floats else each(exact_value, points.values().tolist())


def _near(values: Array, row: Array, tolerance: float) -> Array:
    matches = abs(values - row) <= tolerance if tolerance else values == row
    return np.asarray(matches[:, 0] & matches[:, 1], dtype=bool)


def distinct_atoms(measure: Measure, most: int, precision: Any) -> Atoms | None:
    """Up to `most` distinct atoms of a measure that is made of atoms; None for any other."""
    parts = [*leaves(measure)]
    clouds = [part.on_support().cloud for part in parts if isinstance(part, Empirical)]
    if len(clouds) < len(parts):
        return None
    left = np.vstack([*map(_comparable, clouds)])
    tolerance = _rounding(clouds, measure.inexact_bits, precision)
    if tolerance and measure.inexact_bits <= 53:
        left = Floats().array(left)
    rows: list[Array] = []
    # The first few points nearly always suffice, and spare a pass over all for each atom.
    for part in (left[: 2 * most], left[2 * most :]):
        for known in rows if len(rows) < most else ():
            part = part[~_near(part, known, tolerance)]
        while len(part) and len(rows) < most:
            rows.append(part[0])
            part = part[~_near(part, part[0], tolerance)]
    return Atoms(np.array(rows), tolerance)
