"""Classical statistics that are values of p_n."""

from fractions import Fraction
from typing import Any

import numpy as np

from cdsym.arithmetic import Arithmetic, Array, Floats, Precision, as_vector, deliver
from cdsym.arithmetic.floats import checked_columns
from cdsym.christoffel import CDKernel
from cdsym.clouds.inputs import as_cloud
from cdsym.clouds.results import infinities, mapped, one_or_all, precision_for, with_guard_digits
from cdsym.errors import InputError
from cdsym.measures import Points, as_points
from cdsym.measures.base import require_above
from cdsym.progress import track

# Above this leverage 1 − ℓ has lost too many digits, and the point is left out in earnest.
_HIGH_LEVERAGE = 0.9


def _independent_columns(cloud: Points, count: int) -> Array:
    """`count` columns that determine the others."""
    if count == cloud.dim:
        return np.arange(count)
    from scipy.linalg import qr

    scales = Floats().array(cloud.scales)
    offsets = cloud.offsets(cloud.floats[0]).T / np.where(scales > 0, scales, 1)
    return np.sort(qr(offsets - offsets.mean(axis=0), mode="r", pivoting=True)[1][:count])


def _columns_of(points: Points, columns: Array, rows: Any = slice(None)) -> Points:
    return Points(points.values(rows)[:, columns], points.bits[columns], points.in_floats)


def _whitened(cloud: Points, at: Points, columns: Array) -> tuple[Array, Array]:
    """The points `at` in coordinates of mean 0 and covariance I, and which are accurate."""
    center = cloud.floats.mean(axis=0)
    offsets, targets = (points.offsets(center)[columns] for points in (cloud, at))

    def compute(floats: Floats) -> Array:
        moved = floats.array(offsets)
        mean = moved.mean(axis=1, keepdims=True)
        factor = np.linalg.qr((moved - mean).T, mode="r") / np.sqrt(len(cloud))
        factor = floats.array(factor * np.sign(np.diag(factor))[:, None])
        try:
            return np.asarray(np.linalg.inv(factor).T @ (floats.array(targets) - mean))
        except np.linalg.LinAlgError:
            return np.full(targets.shape, np.nan)

    return checked_columns(compute)


def mahalanobis(points: Any, x: Any = None, precision: object = None) -> Any:
    """The Mahalanobis distance √(p_1(x) − 1) of x from a cloud; by default, of each of its points.

    The covariance is divided by N. Off the affine span of the cloud the distance is infinite.

    >>> mahalanobis([0, 1, 2, 5], 5)
    3*sqrt(14)/7
    """
    cloud = as_cloud(points)
    at, single = (cloud, False) if x is None else as_points(x, cloud.dim)
    chosen = precision_for(precision, cloud, at)
    kernel = CDKernel(cloud, 1, chosen)
    distances = infinities(len(at), chosen)
    pending = np.ones(len(at), dtype=bool) if x is None else kernel.contains(at)
    if kernel.rank == 1:
        distances[pending] = deliver(chosen, lambda arithmetic: arithmetic.zeros(1))
        return one_or_all(distances, single)
    if chosen != "exact":
        columns = _independent_columns(cloud, kernel.rank - 1)
    if chosen == "float":
        whitened, accurate = _whitened(cloud, at, columns)
        distances[pending & accurate] = np.linalg.norm(whitened[:, pending & accurate], axis=0)
        pending &= ~accurate
    if pending.any():
        import sympy

        # Near the mean p_1 − 1 cancels, perhaps to zero, so it is taken exactly.
        rest = at.take(pending)
        if chosen != "exact":
            kernel = CDKernel(_columns_of(cloud, columns), 1, "exact")
            rest = _columns_of(rest, columns)
        squares = np.array(kernel.diagonal(rest), dtype=object) - 1

        def roots(balls: Arithmetic) -> Array:
            return balls.normalizers(balls.array(squares))

        exact = chosen == "exact"
        distances[pending] = [*map(sympy.sqrt, squares)] if exact else deliver(chosen, roots)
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
    at, single = as_points(x, cloud.dim)
    variance = require_above(noise_variance, 0, "the noise variance")
    chosen = precision_for(precision, cloud, at, as_points(variance)[0])
    diagonal = CDKernel(cloud, degree, with_guard_digits(chosen)).diagonal(at)
    count = len(cloud)
    return one_or_all(mapped(diagonal, lambda p, v: p * v / count, variance, chosen), single)
