"""Optimal weights on a finite set: an interior-point method on a growing working set, or cvxpy."""

from contextlib import suppress

import numpy as np

from cdsym import convex
from cdsym.arithmetic import Array
from cdsym.cones.basis import well_spread
from cdsym.cones.design.criteria import Information, normalized
from cdsym.errors import UndecidedError
from cdsym.limits import check_size
from cdsym.progress import track

MAX_CVXPY_ENTRIES = 2 * 10**7
_MOST_ROUNDS = 200
_MOST_STEPS = 80


def curvature(information: Information, values: Array) -> tuple[Array, Array]:
    """The sensitivities at the points, and the criterion's Hessian in their weights."""
    kernel = values.T @ information.inverse @ values
    if information.loss is None:
        return np.diag(kernel).copy(), kernel * kernel
    loaded = values.T @ information.middle @ values
    return np.diag(loaded).copy(), 2 * kernel * loaded


def _reach(current: Array, change: Array) -> float:
    """The longest step, up to one, that keeps `current` positive."""
    return 1 / max(1.0, float((-change / current).max()))


def interior_point(
    values: Array, loss: Array | None, start: Array, tolerance: float
) -> tuple[Array, Array]:
    """Weights that minimise criterion + rank·Σw, and which of them are not zero in the limit.

    This is Mehrotra's predictor-corrector method; the slacks tend to rank − sensitivity.
    """
    from scipy.linalg import LinAlgError, cho_factor, cho_solve

    rank, count = values.shape
    weights = 0.9 * start / start.sum() + 0.1 / count
    loss, slacks = normalized(loss, values, weights), np.full(count, rank / 10)
    for _ in range(_MOST_STEPS):
        heights, hessian = curvature(Information(values, weights, loss), values)
        gradient, gap = rank - heights, weights @ slacks
        if max(gap, np.abs(gradient - slacks).max()) < tolerance * rank:
            break
        hessian.flat[:: count + 1] += slacks / weights + 1e-14 * np.diag(hessian)
        try:
            factor = cho_factor(hessian.T, overwrite_a=True, check_finite=False)
        except LinAlgError:
            break
        aim = np.zeros(count)
        for is_predictor in (True, False):
            move = cho_solve(factor, aim / weights - gradient, check_finite=False)
            shift = (aim - slacks * move) / weights - slacks
            primal, dual = _reach(weights, move), _reach(slacks, shift)
            if is_predictor:
                share = ((weights + primal * move) @ (slacks + dual * shift) / gap) ** 2
                aim = max(share, 1e-3) * gap / count - move * shift * primal * dual
        length = 0.995 * min(primal, dual) if min(primal, dual) < 1 else 0.999
        weights, slacks = weights + length * move, slacks + length * shift
    return weights / weights.sum(), weights * rank * count > slacks


def _pruned(values: Array, loss: Array | None, weights: Array, used: Array, gap: float) -> Array:
    """The weights with zeros for the unused points, unless some tiny ones are needed after all."""
    # A point with a tiny weight is needed if it has a fair leverage.
    leverages = weights * Information(values, weights, None).sensitivity(values)
    for kept in (used, *(used | (leverages > 10.0**-k) for k in (2, 6, 10))):
        pruned = np.where(kept, weights, 0) / weights[kept].sum()
        with suppress(np.linalg.LinAlgError):
            information = Information(values, pruned, loss)
            if information.sensitivity(values).max() <= information.level * (1 + gap):
                return np.asarray(pruned)
    return weights


def _entering(values: Array, excess: Array) -> Array:
    """Points whose sensitivity is too high: the worst, and some that lie apart from each other."""
    rank, above = len(values), np.flatnonzero(excess > 0)
    if len(above) <= 2 * rank:
        return above
    apart = above[well_spread(values[:, above] * excess[above])]
    return np.union1d(apart, np.argpartition(-excess, rank)[:rank])


def optimal_weights(values: Array, loss: Array | None, tolerance: float) -> tuple[Array, Array]:
    """The support (column numbers) and weights of a design within `tolerance` of optimal."""
    rank, count = values.shape
    weights = np.full(count, 1 / count)
    # A few multiplicative steps show where the support will be.
    for _ in range(8):
        information = Information(values, weights, loss)
        ratios = information.sensitivity(values) / information.level
        weights *= ratios if loss is None else np.sqrt(ratios)
        weights /= weights.sum()
    anchors = well_spread(values * np.sqrt(weights))
    working, worst = np.union1d(anchors, _entering(values, weights)), 1.0
    weights[working] = 1 / len(working)
    for _ in track(range(_MOST_ROUNDS), "design"):
        inner = max(min(worst**2, worst / 1000), tolerance / 1000)
        found, used = interior_point(values[:, working], loss, weights[working], inner)
        weights[:], is_final = 0, inner <= tolerance / 1000
        if is_final and used.sum() >= rank:
            found = _pruned(values[:, working], loss, found, used, tolerance)
        weights[working] = found
        information = Information(values[:, working], found, loss)
        excess = information.sensitivity(values) / information.level - 1
        if is_final and excess.max() <= tolerance:
            break
        outside = np.where(weights > 0, 0, excess)
        if is_final and not len(np.setdiff1d(np.flatnonzero(outside > 0), working)):
            break
        # A point that is nearly active would only come back.
        kept = working[used | (excess[working] > -excess.max())]
        working, worst = np.union1d(kept, _entering(values, outside)), min(worst, outside.max())
    support = np.flatnonzero(weights)
    return support, weights[support]


def weights_by_cvxpy(values: Array, loss: Array | None) -> Array:
    """The weights from cvxpy's `log_det`, or for a trace from a second-order cone program."""
    import cvxpy

    rank, count = values.shape
    check_size(
        count * rank**2, MAX_CVXPY_ENTRIES, "the size of cvxpy's problem", "use solver='auto'"
    )
    if loss is None:
        weights = cvxpy.Variable(count, nonneg=True)
        products = (values[:, None, :] * values[None, :, :]).reshape(rank * rank, count)
        matrix = cvxpy.reshape(products @ weights / count, (rank, rank), "C")
        problem = cvxpy.Problem(
            cvxpy.Maximize(cvxpy.log_det(matrix)), [cvxpy.sum(weights) == count]
        )
    else:
        # Elfving: the least trace(LᵀM⁻¹L) is (min Σ‖h_i‖)² over Σ φ_i h_iᵀ = L, and w_i ∝ ‖h_i‖.
        parts = cvxpy.Variable((count, rank))
        weights = cvxpy.norm(parts, axis=1)
        condition = values @ parts == loss / np.linalg.norm(loss)
        problem = cvxpy.Problem(cvxpy.Minimize(cvxpy.sum(weights)), [condition])
    if (outcome := convex.solve(problem)) not in ("optimal", "inaccurate"):
        raise UndecidedError(f"cvxpy's solve ended as {outcome!r}; use solver='auto'")
    found = np.maximum(weights.value, 0)
    return np.asarray(found / found.sum())
