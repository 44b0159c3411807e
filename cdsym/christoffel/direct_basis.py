"""The kernel of a well-conditioned cloud, straight from the Gram matrix of a fixed basis.

With G scaled to a unit diagonal, rounding changes p_n by about ε·s·trace(G⁻¹) at most, relatively
and at every point. So one figure decides whether this route may be taken.
"""

import operator
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from cdsym.arithmetic import EPSILON, Array, Floats
from cdsym.christoffel.passes import Sample, scores, summarize
from cdsym.christoffel.tensor_basis import Whole, cheapest_layout, tensor_values
from cdsym.measures import Empirical
from cdsym.measures.points import Points

_ALLOWED_ERROR = 2e-9
# A product of Chebyshev polynomials has up to 2^d terms.
_MOST_CHEBYSHEV_VARIABLES = 3


@dataclass(frozen=True)
class _Chart:
    """The coordinates matrix · (x − center), and the basis to use in them."""

    center: Array
    matrix: Array
    chebyshev: bool

    def __call__(self, points: Points, rows: slice | Array) -> Array:
        offsets = np.subtract(points.float_rows(rows).T, self.center[:, None], order="C")
        if self.chebyshev:
            offsets *= np.diag(self.matrix)[:, None]
            return np.asarray(offsets)
        return np.asarray(self.matrix @ offsets)


@dataclass(frozen=True)
class DirectBasis:
    """The orthonormal polynomials `factor` · (fixed basis); `trace` is that of the scaled G⁻¹."""

    chart: _Chart
    layout: Whole
    factor: Array
    trace: float

    def sensitivity(self, moves: Array) -> float:
        """The relative change of p_n if points move so far along each axis (Markov's bound)."""
        largest = (np.abs(self.chart.matrix) @ moves).max()
        return float(largest * self.layout.degree**2 * np.sqrt(self.trace))

    def is_accurate_for(self, points: Points) -> bool:
        """Whether the promise holds, given how the coordinates of `points` are rounded."""
        # Far from the center, rounding grows no faster than the distance.
        sizes = np.abs(np.linalg.inv(self.chart.matrix)).sum(axis=1)
        if not points.fits_floats:
            sizes = sizes + np.abs(self.chart.center)
        error = EPSILON * len(self.factor) * self.trace + self.sensitivity(EPSILON * sizes)
        return error <= _ALLOWED_ERROR

    @cached_property
    def _form(self) -> Array:
        with np.errstate(all="ignore"):
            return self.layout.form(self.factor)

    def _score(self, points: Points, rows: slice) -> Array:
        return self.layout.evaluate(self._form, self.chart(points, rows))

    def diagonal(self, points: Points) -> Array:
        """p_n at all `points`; NaN where it may be inaccurate."""
        if not self.is_accurate_for(points):
            return np.full(len(points), np.nan)
        return scores(points, self._score, self.layout.step)

    def values(self, points: Points, rows: Array, floats: Floats) -> Array:
        """A `FloatBasis`."""
        offsets = floats.array(points.offsets(self.chart.center, rows))
        basis = tensor_values(self.chart.matrix @ offsets, self.layout.degree, self.chart.chebyshev)
        return np.asarray(floats.array(self.factor) @ basis)


def _charts(cloud: Points, sample: Sample) -> Iterator[_Chart]:
    """Chebyshev polynomials on the bounding box; then monomials in uncorrelated coordinates."""
    low, high = cloud.bounds
    if not ((high - low > 1e-290) & (high - low < 1e290)).all():
        return
    center, radii = low / 2 + high / 2, (high - low) / 2
    if cloud.dim <= _MOST_CHEBYSHEV_VARIABLES:
        yield _Chart(center, np.diag(1 / radii), True)
    shares = sample.weights / sample.weights.sum()
    mean = shares @ sample.points.floats
    offsets = (sample.points.floats - mean) / radii
    if (whitening := inverse_factor(offsets.T * shares @ offsets)) is not None:
        yield _Chart(mean, whitening / radii, False)


def inverse_factor(gram: Array) -> Array | None:
    """The lower triangular T with T·gram·Tᵀ = I, or None if there is none in float64."""
    sizes = np.sqrt(np.diag(gram))
    if not ((sizes > 1e-140) & (sizes < 1e140)).all():
        return None
    try:
        factor = np.linalg.inv(np.linalg.cholesky(gram / np.outer(sizes, sizes)).T).T / sizes
    except np.linalg.LinAlgError:
        return None
    return factor if np.isfinite(factor).all() else None


def _from_sums(chart: _Chart, layout: Whole, sums: Array, normalize: bool) -> DirectBasis | None:
    gram = layout.gram(sums)
    if not 1e-280 < gram[0, 0] < 1e280:
        return None
    gram = gram / gram[0, 0] if normalize else gram
    if (factor := inverse_factor(gram)) is None:
        return None
    # Chebyshev moments cancel, so they are accurate relative to the mass only.
    squared_sizes = gram[0, 0] if chart.chebyshev else np.diag(gram)
    return DirectBasis(chart, layout, factor, float((factor**2 * squared_sizes).sum()))


def _sums(
    chart: _Chart, layout: Whole, points: Points, rows: slice, weights: Array | None, _: int
) -> Array:
    return layout.sums(chart(points, rows), weights)


def direct_basis(atoms: Empirical, sample: Sample, degree: int) -> DirectBasis | None:
    """The basis, if the cloud is well conditioned. The sample spares a pass that would fail."""
    cloud = atoms.cloud
    with np.errstate(all="ignore"):
        for chart in _charts(cloud, sample):
            layout = cheapest_layout(cloud.dim, degree, chart.chebyshev, len(cloud))
            if sample.points is not cloud:
                sums = layout.sums(chart(sample.points, slice(None)), sample.weights)
                trial = _from_sums(chart, layout, sums, True)
                # A sample misses the corners, so it is worse conditioned than its cloud.
                if trial is None or EPSILON * len(trial.factor) * trial.trace > 10 * _ALLOWED_ERROR:
                    continue
            sums = summarize(atoms, partial(_sums, chart, layout), operator.add, layout.step)
            basis = _from_sums(chart, layout, sums, atoms.normalize)
            if basis is not None and basis.is_accurate_for(cloud):
                return basis
    return None
