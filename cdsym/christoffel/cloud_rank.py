"""The rank and the variety of inexact points: in float64 where that is beyond doubt."""

from functools import cached_property

import numpy as np

from cdsym.arithmetic import EPSILON, Array, Floats
from cdsym.christoffel.arnoldi import Fit, fit
from cdsym.christoffel.passes import chunk_rows, scores
from cdsym.christoffel.sketch import Sketch
from cdsym.measures.points import Points
from cdsym.measures.uncertainty import kicks
from cdsym.polynomials import monomial_count

# With less drift than this, shaking changes no squared norm by nearly as much as its size.
_HARMLESS_DRIFT = 0.3


class FloatRank:
    """Compares the fit to a sample with the fit to a shaken copy.

    `uncertainty` is that of each column of the whole cloud. With `fixed`, it holds for other
    points too, whatever their own precision.
    """

    def __init__(self, sketch: Sketch, uncertainty: Array, fixed: bool) -> None:
        self.sketch, self.first, self.fixed = sketch, sketch.fit, fixed
        self.uncertainty = uncertainty
        self.noise = np.maximum(uncertainty, 2 * EPSILON * sketch.axes.units)

    def _shake(self, coordinates: Array, noise: Array, seed: int) -> Array:
        moves = kicks(np.random.default_rng(seed), coordinates.shape) * noise[:, None]
        return np.asarray(coordinates + self.sketch.axes.turned(moves))

    @cached_property
    def _shaken(self) -> Fit | None:
        sketch = self.sketch
        try:
            with np.errstate(all="ignore"):
                moved = self._shake(sketch.coordinates, self.noise, 0)
                return fit(moved, sketch.sample.weights, sketch.degree, self.first.recurrence)
        except np.linalg.LinAlgError:
            return None

    @property
    def _only_linear(self) -> bool:
        """Whether all relations follow from those of degree one."""
        ranks = self.first.hilbert_function
        return ranks[-1] == monomial_count(ranks[1] - 1, self.sketch.degree)

    @cached_property
    def is_full(self) -> bool:
        """Whether the rank is surely full; then so is that of any larger cloud."""
        if not self.first.is_full_rank:
            return False
        # Each degree amplifies noise by no more than about the inverse of its weakest direction.
        if (self.noise / self.sketch.axes.units).max() < 1e-6 * self.first.weakest.prod():
            return True
        return self._shaken is not None and self._shaken.drift < _HARMLESS_DRIFT

    @cached_property
    def is_clearly_singular(self) -> bool:
        """Whether the kept directions are far above the noise, and the dropped ones within it."""
        first, shaken, sample = self.first, self._shaken, self.sketch.sample
        most_drift = _HARMLESS_DRIFT if self._only_linear else 1e-2
        if first.is_full_rank or shaken is None or not shaken.drift < most_drift:
            return False
        exact_columns = (self.uncertainty == 0) & (not self.fixed)
        floats_see_noise = (self.uncertainty >= EPSILON * self.sketch.axes.units) | exact_columns
        # A mean hides a point of tiny weight, so then the relations must hold at each point.
        limits = self.sketch.basis.limits
        assert limits is not None
        even_weights = sample.weights.min() > 1e-8 * sample.weights.max()
        seen = even_weights or (limits < 300 * np.maximum(shaken.residuals, EPSILON)).all()
        all_interpolated = np.array(first.hilbert_function[1:]) == len(sample.rows)
        vanish = first.residuals <= np.maximum(0.7 * shaken.residuals, 2 * EPSILON)
        vanish &= shaken.residuals < 1e-5
        return bool(floats_see_noise.all() and seen and (vanish | all_interpolated).all())

    def independent_columns(self) -> Array | None:
        """Columns that determine the others, if all relations are linear."""
        import scipy.linalg

        if not self._only_linear:
            return None
        axes, count = self.sketch.axes, self.first.hilbert_function[1] - 1
        offsets = self.sketch.sample.points.offsets(axes.center).T / axes.units
        return np.sort(scipy.linalg.qr(offsets, mode="r", pivoting=True)[1][:count])

    def contains(self, points: Points) -> Array:
        """1 for points on the variety, 0 for those off it, NaN where float64 cannot tell."""
        return scores(points, self._judge, chunk_rows(self.first.rank))

    def _judge(self, points: Points, rows: slice) -> Array:
        assert self._shaken is not None
        noise, axes = self.noise, self.sketch.axes
        if not self.fixed:
            noise = np.maximum(noise, Floats().array(points.relative_uncertainty) * axes.units)
        coordinates = axes(points, rows, Floats())
        values, residuals = self.first.recurrence.run(coordinates, Floats(), True)
        moved = self._shake(coordinates, noise, 1)
        other_values, others = self._shaken.recurrence.run(moved, Floats(), True)
        ends = np.array(self.first.hilbert_function[1:]) - 1
        sizes = np.sqrt(np.cumsum(values**2, axis=0))[ends]
        floors = np.maximum(self._shaken.residuals, EPSILON) * (noise / self.noise).max()
        size, change = (
            np.array([np.linalg.norm(block, axis=0) for block in blocks])
            for blocks in (residuals, map(np.subtract, residuals, others))
        )
        allowed = 2 * change + 4 * floors[:, None] * sizes
        drift = np.linalg.norm(other_values - values, axis=0) / np.linalg.norm(values, axis=0)
        if self._only_linear:
            size, allowed, sizes, drift = size[:1], allowed[:1], sizes[:1], np.zeros(len(drift))
        on = (size <= allowed).all(axis=0) & (drift < 1e-6) & np.isfinite(sizes[-1])
        # Where rounding dominates, `change` can be small by chance; `drift` guards against that.
        off = (size > 100 * np.maximum(allowed, drift * sizes)).any(axis=0)
        return np.where(on | off, on, np.nan)
