"""Classical statistics that are values of p_n."""

from contextlib import suppress
from fractions import Fraction
from typing import Any

import numpy as np

from cdsym.arithmetic import Arithmetic, Array, Precision, as_vector, deliver
from cdsym.arithmetic.roots import exact_root
from cdsym.christoffel import CDKernel
from cdsym.clouds.bases import standard_exponents
from cdsym.clouds.inputs import as_cloud
from cdsym.clouds.results import infinities, mapped, one_or_all, with_guard_digits
from cdsym.clouds.whitening import float_distances
from cdsym.errors import FloatRangeError, InputError
from cdsym.measures import Empirical, Points, as_points
from cdsym.measures.base import precision_for, require_above
from cdsym.progress import track

# Above this leverage 1 − ℓ has lost too many digits, and the point is left out in earnest.
_HIGH_LEVERAGE = 0.9


def _columns_of(points: Points, columns: Array) -> Points:
    return Points(points.values()[:, columns], points.bits[columns], points.in_floats)


def _borrowed(cloud: Points) -> Points:
    """A read-only view, which a measure does not copy; for a measure that ends with the call."""
    if not isinstance(cloud.array, np.ndarray):
        return cloud
    view = np.broadcast_to(cloud.array, cloud.array.shape)
    return Points(view, cloud.bits, cloud.in_floats, cloud.names)


def _float_distances(kernel: CDKernel, at: Points, columns: Array, wanted: Array) -> Array:
    """The `wanted` distances as far as floats give them; NaN elsewhere."""
    assert isinstance(kernel.measure, Empirical)
    distances = float_distances(kernel.measure, at, columns)
    if (missed := wanted & np.isnan(distances)).any():
        with suppress(FloatRangeError):
            # From p_1 = 2 on, the root makes up for what the subtraction loses.
            diagonal = kernel.diagonal(at.take(missed))
            distances[missed] = np.sqrt(np.where(diagonal >= 2, diagonal - 1, np.nan))
    return distances[wanted]


def mahalanobis(points: Any, x: Any = None, precision: object = None) -> Any:
    """The Mahalanobis distance √(p_1(x) − 1) of x from a cloud; by default, of each of its points.

    The covariance is divided by N. Off the affine span of the cloud the distance is infinite.

    >>> mahalanobis([0, 1, 2, 5], 5)
    3*sqrt(14)/7
    """
    cloud = as_cloud(points)
    at, single = (cloud, False) if x is None else cloud.locate(x)
    chosen = precision_for(precision, cloud, at)
    if chosen == "float" and cloud.fits_floats and at.fits_floats:
        cloud = _borrowed(cloud)
        # Most clouds need no decision on the rank.
        distances = float_distances(Empirical(cloud), at)
        if not np.isnan(distances).any():
            return one_or_all(distances, single)
    kernel = CDKernel(cloud, 1, chosen)
    distances = infinities(len(at), chosen)
    pending = np.ones(len(at), dtype=bool) if x is None else kernel.contains(at)
    if kernel.rank == 1:
        distances[pending] = deliver(chosen, lambda arithmetic: arithmetic.zeros(1))
        return one_or_all(distances, single)
    if chosen != "exact":
        columns = np.flatnonzero(standard_exponents(kernel).any(axis=0))
    if chosen == "float":
        distances[pending] = _float_distances(kernel, at, columns, pending)
        pending = np.isnan(distances)
    if pending.any():
        # Near the mean p_1 − 1 cancels, perhaps to zero, so it is taken exactly.
        rest = at.take(pending)
        if chosen != "exact":
            kernel = CDKernel(_columns_of(cloud, columns), 1, "exact")
            rest = _columns_of(rest, columns)
        squares = np.array(kernel.diagonal(rest), dtype=object) - 1

        def roots(balls: Arithmetic) -> Array:
            return balls.normalizers(balls.array(squares))

        if chosen == "exact":
            distances[pending] = [*map(exact_root, track(squares, "roots"))]
        else:
            distances[pending] = deliver(chosen, roots)
    return one_or_all(distances, single)


def _own_diagonal(cloud: Points, degree: int, precision: Precision) -> tuple[CDKernel, Any]:
    kernel = CDKernel(cloud, degree, with_guard_digits(precision))
    return kernel, kernel.diagonal(kernel.measure.cloud)  # type: ignore[attr-defined]


def leverage(points: Any, degree: int, precision: object = None) -> Any:
    """ℓ_i = p_n(x_i)/N: the diagonal of the hat matrix of polynomial regression.

    >>> leverage([0, 1, 2, 5], 1)
    [15/28, 9/28, 1/4, 25/28]
    """
    cloud = as_cloud(points)
    chosen = precision_for(precision, cloud)
    diagonal = _own_diagonal(cloud, degree, chosen)[1]
    return as_vector(mapped(diagonal, lambda p, count: p / count, Fraction(len(cloud)), chosen))


def leave_one_out(points: Any, degree: int, precision: object = None) -> Any:
    """p_n(x_i) for the cloud without x_i: (N − 1) ℓ_i/(1 − ℓ_i), which is not capped at N.

    It is infinite where x_i lies off the variety of the other points.

    >>> leave_one_out([0, 1, 2, 5], 1)
    [45/13, 27/19, 1, 25]
    """
    cloud = as_cloud(points)
    count, chosen = len(cloud), precision_for(precision, cloud)
    if count < 2:
        raise InputError("leaving one point out needs at least 2 points")
    kernel, diagonal = _own_diagonal(cloud, degree, chosen)
    scores = infinities(count, chosen)
    if kernel.rank == count:
        return as_vector(scores)
    diagonal = np.asarray(diagonal)
    high = np.full(count, True)
    if not cloud.is_symbolic:
        high = diagonal.astype(float) > _HIGH_LEVERAGE * count
    scores[~high] = mapped(
        diagonal[~high], lambda p, n: p * (n - 1) / (-p + n), Fraction(count), chosen
    )
    for row in track(np.flatnonzero(high), "refits"):
        others = CDKernel(cloud.take(np.arange(count) != row), degree, chosen)
        scores[row] = others.diagonal(cloud.take([row]))[0]
    return as_vector(scores)


def predictive_variance(
    points: Any, degree: int, x: Any, noise_variance: Any = 1, precision: object = None
) -> Any:
    """σ² p_n(x)/N: the variance of the least-squares polynomial at x, for noise of variance σ².

    A new observation at x varies by σ² more.

    >>> predictive_variance([0, 1, 2, 5], 1, 3, noise_variance=2)
    9/14
    """
    cloud = as_cloud(points)
    at, single = cloud.locate(x)
    variance = require_above(noise_variance, 0, "the noise variance")
    chosen = precision_for(precision, cloud, at, as_points(variance)[0])
    diagonal = CDKernel(cloud, degree, with_guard_digits(chosen)).diagonal(at)
    count = len(cloud)
    return one_or_all(mapped(diagonal, lambda p, v: p * v / count, variance, chosen), single)
