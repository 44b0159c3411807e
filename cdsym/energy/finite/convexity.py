"""Whether wᵀKw is convex where Σ f_i w_i is fixed."""

from typing import Any

import numpy as np
from scipy.linalg import eigh, lapack

from cdsym.arithmetic import EPSILON, Arithmetic, Array, Balls
from cdsym.energy.finite.candidates import Candidates
from cdsym.energy.finite.linear import eliminate, restricted
from cdsym.energy.kernels.analysis import Definiteness
from cdsym.energy.numbers import EXPRESSIONS, FLOATS, dot, holds
from cdsym.errors import InputError

_MOST_TESTED = 3_000
_MOST_TESTED_PRECISELY = 60


class NotConvexError(InputError):
    """The kernel is not conditionally positive definite.

    `weights` on `points` is the witness: a signed measure of mass 0 with negative `energy`.
    """

    def __init__(self, message: str, points: Any = None, weights: Any = None, energy: Any = None):
        super().__init__(message)
        self.points, self.weights, self.energy = points, weights, energy


def require_convex(candidates: Candidates, f: Array | None = None, precise: bool = False) -> bool:
    """Raise if a witness is found; otherwise, whether convexity is proved.

    `precise` goes on beyond float64 for a small matrix that floats cannot decide.
    """
    needed = Definiteness.CONDITIONAL if f is None else Definiteness.POSITIVE
    if candidates.kernel.definiteness(candidates.cloud.dim) >= needed or len(candidates) == 1:
        return True
    if candidates.is_symbolic:
        return False
    whole = len(candidates) <= _MOST_TESTED
    random = np.random.default_rng(0)
    tested = candidates.copies[0] if whole else random.permutation(len(candidates))[:_MOST_TESTED]
    given = np.ones(len(tested), dtype=int) if f is None else f[tested]
    values = FLOATS.array(given)
    if len(tested) == 1 or not values.any():
        return whole
    gram, anchor = candidates.floats(tested, tested), int(np.abs(values).argmax())
    others = np.delete(np.arange(len(tested)), anchor)
    form = restricted(gram, values, anchor)[0][np.ix_(others, others)]
    noise = 64 * len(gram) * EPSILON * np.abs(gram).max() + 1e-300
    if not lapack.dpotrf(form - len(gram) * noise * np.eye(len(form)))[1]:
        return whole
    if lapack.dpotrf(form + noise * np.eye(len(form)))[1]:
        direction = eigh(form, subset_by_index=(0, 0))[1][:, 0]
        _refuse(candidates, tested, _lift(direction, values, anchor), gram, FLOATS)
    if not precise or len(tested) > _MOST_TESTED_PRECISELY:
        return False
    if candidates.kernel.is_algebraic and candidates.cloud.exact_by_default:
        gram = candidates.gram(tested, EXPRESSIONS)
        if all(entry.is_Rational for entry in gram.flat):
            return _by_elimination(candidates, tested, gram, given, anchor, EXPRESSIONS)
    if not candidates.cloud.is_exact or not hasattr(candidates.kernel, "formula"):
        return False
    with Balls(2048) as balls:
        gram = candidates.gram(tested, balls)
        return _by_elimination(candidates, tested, gram, given, anchor, balls)


def _lift(direction: Array, f: Array, anchor: int) -> Array:
    """Weights with Σ f_i w_i = 0, from those off the anchor."""
    return np.insert(direction, anchor, -(np.delete(f, anchor) * direction).sum() / f[anchor])


def _by_elimination(
    candidates: Candidates, tested: Array, gram: Array, f: Array, anchor: int, numbers: Arithmetic
) -> bool:
    f, others = numbers.array(f), np.delete(np.arange(len(gram)), anchor)
    form = restricted(gram, f, anchor)[0][np.ix_(others, others)]
    chosen, _, rest = eliminate(form, numbers, 0)
    nonzero = np.argwhere(holds(rest > 0) | holds(rest < 0))
    if not len(nonzero):
        return not len(rest) or numbers is EXPRESSIONS
    left = np.setdiff1d(np.arange(len(form)), chosen)
    negative = np.flatnonzero(holds(rest.diagonal() < 0))
    i, j = (negative[0],) * 2 if len(negative) else nonzero[0]
    direction = numbers.zeros(len(form))
    direction[left[j]] = numbers.number(-1 if rest[i, j] > 0 else 1)
    direction[left[i]] = numbers.number(1)
    if chosen:
        pull = dot(form[chosen], direction, numbers)[:, None]
        direction[chosen] = -numbers.solve(form[np.ix_(chosen, chosen)], pull)[:, 0]
    _refuse(candidates, tested, _lift(direction, f, anchor), gram, numbers)
    return False


def _refuse(
    candidates: Candidates, tested: Array, weights: Array, gram: Array, numbers: Arithmetic
) -> None:
    """Raise, if `weights` is a witness."""
    energy = dot(weights, dot(gram, weights, numbers), numbers)
    if not energy < 0:
        return
    points = candidates.cloud.floats[tested]
    shown = weights if numbers is EXPRESSIONS else weights.astype(float)
    listing = "`weights` on `points` of this error"
    if len(points) <= 6:
        listing = f"the weights {np.round(weights.astype(float), 4).tolist()} on {points.tolist()}"
    raise NotConvexError(
        f"the problem is not convex, because {candidates.kernel} is not conditionally positive "
        f"definite in R^{points.shape[1]}. Witness: {listing} are a feasible direction with the "
        f"negative energy {float(energy):.3g}",
        points,
        shown,
        float(energy),
    )
