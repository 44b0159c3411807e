"""The orthonormal basis of a whole cloud: its sketch's basis times a small matrix."""

from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from cdsym.arithmetic import EPSILON, Array, Floats
from cdsym.arithmetic.floats import LongFloats, accurate_columns, column_squares, rounding_errors
from cdsym.christoffel.passes import Sample, chunk_rows, scores
from cdsym.christoffel.sketch import SketchBasis, Tally
from cdsym.measures.points import Points, slices

# The Gram matrix may be off by this much, relative to itself; evaluation has the rest of 1e-8.
ALLOWED_GRAM_ERROR = 5e-9
_ALLOWED_SLACK = 1e-9
_CALM_ERROR = 1e-10
_BAND_ROWS = 48
# Off the variety by less than this, every way to write a polynomial gives the same value.
_NEAR_VARIETY = 1e-12


@dataclass(frozen=True)
class CloudBasis:
    """`correction` · `sketch` is orthonormal, and holds where the sketch's relations do.

    A correction that is no Cholesky factor has errors in all entries, `slack` times its norm.
    Where the sketch's squared norm is at most `calm_level`, rounding is known to be harmless.
    """

    sketch: SketchBasis
    correction: Array
    slack: float = 0.0
    calm_level: float = 0.0

    @cached_property
    def _bands(self) -> list[tuple[slice, int]]:
        """Runs of rows, each with the columns that it uses: about half, if it is triangular."""
        return [
            (band, int(np.flatnonzero(self.correction[band].any(axis=0)).max(initial=0)) + 1)
            for band in slices(len(self.correction), _BAND_ROWS)
        ]

    def _evaluate(self, points: Points, rows: slice | Array) -> tuple[Array, Array, Array]:
        """The sketch's values, their squared norms, and the corrected values (NaN where void)."""
        plain, squares, residuals = self.sketch.inspect(points, rows)
        values = np.empty((len(self.correction), plain.shape[1]))
        for band, width in self._bands:
            np.matmul(self.correction[band, :width], plain[:width], values[band])
        void = (self.sketch.violation(residuals) > 1) & (residuals > _NEAR_VARIETY).any(axis=0)
        if self.slack:
            errors = self.slack * self._gain * np.sqrt(squares / column_squares(values))
            void |= ~(errors <= _ALLOWED_SLACK)
        values[:, void] = np.nan
        return plain, squares, values

    def values(self, points: Points, rows: slice | Array, floats: Floats) -> Array:
        """A `FloatBasis`."""
        if floats.seed is None:
            return self._evaluate(points, rows)[2]
        return np.asarray(floats.array(self.correction) @ self.sketch.values(points, rows, floats))

    @cached_property
    def _gain(self) -> float:
        """The norm of the correction."""
        square = self.correction @ self.correction.T
        return float(np.sqrt(np.linalg.eigvalsh(square)[-1]))

    def _score(self, points: Points, rows: slice) -> Array:
        # Bounding the correction by its norm spares the reruns their largest product. The few
        # points that fail this test get the sharper one of `values` later.
        plain, plain_squares, values = self._evaluate(points, rows)
        squares = column_squares(values)
        beyond = np.flatnonzero(~(plain_squares <= self.calm_level))
        if 20 * len(beyond) < len(squares):
            # A few points of each chunk are tested more cheaply together, later.
            squares[beyond] = np.nan
        else:
            rerun = partial(self.sketch.values, points, rows.start + beyond)
            scales = squares[beyond] / self._gain**2
            squares[beyond[~accurate_columns(rerun, plain[:, beyond], scales, 0.1)]] = np.nan
        return squares

    def tested_on(self, sample: Sample) -> "CloudBasis":
        """With a `calm_level`, if rounding is far below the promise at every point of `sample`.

        That level set hugs the sample, and the growth of errors varies smoothly within it.
        """
        compute = partial(self.sketch.values, sample.points, slice(None))
        plain = compute(Floats())
        errors = sum(column_squares(rounding_errors(compute, plain, seed)) for seed in range(2))
        scales = column_squares(self.correction @ plain) / self._gain**2
        if not (errors <= _CALM_ERROR**2 * scales).all():
            return self
        return replace(self, calm_level=float(np.quantile(column_squares(plain), 0.99)))

    def diagonal(self, points: Points) -> Array:
        """p_n at all `points`; NaN where it may be inaccurate."""
        return scores(points, self._score, chunk_rows(self.correction.shape[1]))

    def in_long_floats(self) -> "CloudBasis":
        """The same basis, evaluated slowly and with a few more bits."""
        return replace(self, sketch=replace(self.sketch, kind=LongFloats))

    def gram_error(self, tally: Tally, sample: Sample, own_weights: Array) -> float:
        """How far from orthonormal the rounding in `tally` leaves the basis, judged on `sample`."""
        gram, mass = tally.gram, tally.mass
        compute = partial(self.sketch.values, sample.points, slice(None))
        plain = compute(Floats())
        weights, random = sample.weights, np.random.default_rng(0)
        # The rounding errors of different points add up like a random walk; of copies they do not.
        if len(np.unique(sample.points.floats, axis=0)) == len(weights):
            weights = np.sqrt(weights * own_weights) * random.choice([-2, 2], len(weights))
        weighted = self.correction @ (plain * (weights / mass))
        in_values = 0.0
        for seed in range(2):
            change = self.correction @ (rounding_errors(compute, plain, seed) @ weighted.T)
            if not np.isfinite(change).all():
                return np.inf
            in_values = max(in_values, np.abs(np.linalg.eigvalsh(change + change.T)).max())
        in_sums = EPSILON * (self.correction**2 @ np.diag(gram)).sum() / mass
        return float(in_values + 4 * in_sums)
