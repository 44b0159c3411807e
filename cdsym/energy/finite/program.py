"""The problem as cvxpy states it, with bounds on weights, moment conditions and any others."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import qr

from cdsym import convex
from cdsym.arithmetic import Arithmetic, Array, as_number, each
from cdsym.energy import sizes
from cdsym.energy.finite import linear
from cdsym.energy.finite.candidates import Candidates
from cdsym.energy.numbers import EXPRESSIONS, FLOATS, dot, holds
from cdsym.errors import InputError, UndecidedError
from cdsym.limits import check_size, whole_number
from cdsym.measures.base import as_sequence


@dataclass(frozen=True)
class Constraints:
    """low ≤ w ≤ high, where None is no bound; rows·w = or ≤ limits; and what is not linear."""

    low: Array | None
    high: Array | None
    rows: Array
    limits: Array
    equal: Array
    nonlinear: Callable[[Any], list[Any]] | None = None

    @property
    def are_equations(self) -> bool:
        free = self.low is None and self.high is None and self.nonlinear is None
        return free and bool(self.equal.all())


class Answer(NamedTuple):
    """What cvxpy found; `multipliers` belong to the rows of the constraints."""

    weights: Array
    value: float
    multipliers: Array


def collect(
    candidates: Candidates, signed: bool, bounds: Any = None, moments: Any = None, extra: Any = None
) -> Constraints:
    """A user's constraints, checked, together with Σw = 1 and, unless `signed`, w ≥ 0."""
    count = len(candidates)
    check_size(count, sizes.MAX_CVXPY_ORDER, "the number of points for cvxpy", "take fewer")
    pair = (None, None) if bounds is None else as_sequence(bounds, "bounds (low, high)", 2)
    low, high = (None if side is None else _per_point(side, count) for side in pair)
    if not signed:
        low = EXPRESSIONS.zeros(count) if low is None else np.where(holds(low > 0), low, 0)
    conditions = [(np.ones(count, dtype=int), 1, True)]
    if moments is not None and not isinstance(moments, Mapping):
        raise InputError("moments must map exponents to values, as in {(1, 0): '1/2'}")
    for exponent, value in (moments or {}).items():
        powers = as_sequence(np.atleast_1d(exponent), "an exponent", candidates.cloud.dim)
        powers = [whole_number(power, "an exponent", most=1000) for power in powers]
        row = (candidates.cloud.coordinates(EXPRESSIONS).T ** np.array(powers, object)).prod(axis=1)
        conditions.append((row, as_number(value, "a moment"), True))
    affine = [] if extra is None else _affine_rows(extra, count)
    rows, limits, equal = zip(*conditions, *(affine or []), strict=True)
    table, sides = np.array(rows, dtype=object), np.array(limits, dtype=object)
    return Constraints(low, high, table, sides, np.array(equal), extra if affine is None else None)


def _per_point(bound: Any, count: int) -> Array:
    if np.shape(bound) not in ((), (count,)):
        raise InputError(f"a bound must be one number, or one for each of the {count} points")
    numbers = each(
        lambda value: as_number(value, "a bound"), np.broadcast_to(bound, count).tolist()
    )
    return EXPRESSIONS.array(numbers)


def _listed(extra: Any, weights: Any) -> list[Any]:
    import cvxpy

    if not callable(extra):
        raise InputError(
            "constraints must be a function of the weights, as in lambda w: [w <= 0.1]"
        )
    given = extra(weights)
    listed = list(given) if isinstance(given, list | tuple) else [given]
    if not all(isinstance(item, cvxpy.constraints.constraint.Constraint) for item in listed):
        raise InputError("constraints must return cvxpy constraints, as in lambda w: [w <= 0.1]")
    return listed


def _affine_rows(extra: Any, count: int) -> list[tuple[Array, float, bool]] | None:
    """cvxpy constraints as rows, if they are all linear in the weights alone."""
    import cvxpy
    from cvxpy.constraints import Equality, Inequality

    weights, found = cvxpy.Variable(count), []
    for constraint in _listed(extra, weights):
        plain = isinstance(constraint, Equality | Inequality) and constraint.expr.is_affine()
        if not plain or [v.id for v in constraint.variables()] != [weights.id]:
            return None
        weights.value = np.zeros(count)
        slopes = constraint.expr.grad[weights]
        rows = np.reshape(slopes.toarray() if hasattr(slopes, "toarray") else slopes, (count, -1)).T
        limits = -np.ravel(constraint.expr.value, order="F")
        found += [
            (r, b, isinstance(constraint, Equality)) for r, b in zip(rows, limits, strict=True)
        ]
    return found


def _stated(constraints: Constraints, weights: Any) -> list[Any]:
    rows, limits, equal = FLOATS.array(constraints.rows), constraints.limits, constraints.equal
    stated = [rows[equal] @ weights == FLOATS.array(limits[equal])]
    if not equal.all():
        stated.append(rows[~equal] @ weights <= FLOATS.array(limits[~equal]))
    if constraints.low is not None:
        stated.append(weights >= FLOATS.array(constraints.low))
    if constraints.high is not None:
        stated.append(weights <= FLOATS.array(constraints.high))
    return stated + (_listed(constraints.nonlinear, weights) if constraints.nonlinear else [])


def solve(gram: Array, constraints: Constraints) -> Answer | None:
    """The optimum by cvxpy, or None if the energy is unbounded."""
    import cvxpy

    # On Σw = 1, wᵀKw = wᵀCKCw + 2uᵀKw − uᵀKu with u = 1/n and C = I − 11ᵀ/n. The centred matrix
    # is semidefinite even where K is so only conditionally.
    means = gram.mean(axis=0)
    centred = gram - means - means[:, None] + means.mean()
    scale = max(np.abs(centred).max(), np.ptp(means)) or 1.0
    weights = cvxpy.Variable(len(gram))
    form = cvxpy.quad_form(weights, cvxpy.psd_wrap((centred + centred.T) / (2 * scale)))
    stated = _stated(constraints, weights)
    objective = cvxpy.Minimize(form + 2 * (means - means.mean()) / scale @ weights)
    outcome = convex.solve(cvxpy.Problem(objective, stated), 1e-12)
    if outcome == "unbounded":
        return None
    if outcome == "infeasible":
        raise InputError("no weights satisfy the constraints")
    if outcome == "failed":
        raise UndecidedError("cvxpy failed on this problem; its matrix may be too ill-conditioned")
    multipliers = np.zeros(len(constraints.equal))
    multipliers[constraints.equal] = stated[0].dual_value * scale / 2
    multipliers[0] -= means @ weights.value
    if not constraints.equal.all():
        multipliers[~constraints.equal] = stated[1].dual_value * scale / 2
    return Answer(weights.value, float(weights.value @ gram @ weights.value), multipliers)


def linearized_gap(gram: Array, constraints: Constraints, found: Array) -> float:
    """How far the tangent plane at `found` falls on the feasible set, which bounds the gap."""
    import cvxpy

    weights, slope = cvxpy.Variable(len(gram)), 2 * gram @ found
    problem = cvxpy.Problem(cvxpy.Minimize(slope @ weights), _stated(constraints, weights))
    solved = convex.solve(problem, 1e-12) in ("optimal", "inaccurate")
    return abs(float(slope @ found - problem.value)) if solved else np.inf


def without_twins(gram: Array, constraints: Constraints, weights: Array) -> Array:
    """An equally good answer in which, of indistinguishable points, one at most is free."""
    low, high = (
        np.full(len(gram), side * np.inf) if bound is None else FLOATS.array(bound)
        for side, bound in ((-1, constraints.low), (1, constraints.high))
    )
    weights, free = weights.copy(), dict[bytes, int]()
    for j, column in enumerate(np.vstack([gram, FLOATS.array(constraints.rows)]).T):
        i = free.setdefault(key := column.tobytes(), j)
        room = high[i] - weights[i]
        if i != j and np.isfinite(moved := min(room, weights[j] - low[j])):
            weights[[i, j]] += moved, -moved
            free[key] = j if moved == room else i
    return weights


def polish(
    gram: Array, constraints: Constraints, answer: Answer, numbers: Arithmetic, slack: Any
) -> tuple[Array, Any, bool] | None:
    """Solve the optimality conditions on the active constraints, and correct the guess of those.

    Gives the weights, the energy and whether every sign was proved; None if no guess holds up to
    `slack`, for a Gram matrix of size 1.
    """
    size = 2.0 ** np.frexp(np.abs(FLOATS.array(gram)).max())[1]
    gram, answer = (
        gram / numbers.number(size),
        answer._replace(multipliers=answer.multipliers / size),
    )
    count, approximate = len(gram), FLOATS.array(constraints.rows)
    rows, limits = numbers.array(constraints.rows), numbers.array(constraints.limits)
    sides = {s: b for s, b in ((-1, constraints.low), (1, constraints.high)) if b is not None}
    costs = FLOATS.array(gram) @ answer.weights + answer.multipliers @ approximate
    at = np.zeros(count, dtype=int)
    for side, bound in sides.items():
        at[side * (FLOATS.array(bound) - answer.weights) < np.maximum(-side * costs, 1e-10)] = side
    room = FLOATS.array(constraints.limits) - approximate @ answer.weights
    active = constraints.equal | (room < np.maximum(answer.multipliers, 1e-10))
    tidy = numbers.midpoint if numbers is EXPRESSIONS else np.asarray
    for _ in range(20):
        used = _independent(approximate, np.flatnonzero(active), at, np.abs(costs))
        free, weights = at == 0, numbers.zeros(count)
        for side, bound in sides.items():
            weights[at == side] = numbers.array(bound[at == side])
        system = linear.border(gram[np.ix_(free, free)], rows[np.ix_(used, free)], numbers)
        right = np.append(0 * weights[free], limits[used])
        right = right - dot(np.vstack([gram[free], rows[used]]), weights, numbers)
        try:
            solution = numbers.solve(system, right[:, None])[:, 0]
        except linear.SINGULAR:
            return None
        weights[free], multipliers = solution[: free.sum()], numbers.zeros(len(rows))
        multipliers[used] = solution[free.sum() :]
        potentials = dot(gram, weights, numbers)
        pushes = tidy(at * (potentials + dot(rows.T, multipliers, numbers)))
        excess = tidy(dot(rows, weights, numbers) - limits)
        excess = np.where(constraints.equal, abs(excess), excess)
        beyond = {side: tidy(side * (weights - numbers.array(b))) for side, b in sides.items()}
        # None of these may be positive.
        signs = pushes, -multipliers[~constraints.equal], np.delete(excess, used)
        tests = np.concatenate([*signs, *(values[free] for values in beyond.values())])
        if not holds(tests > slack).any():
            energy = dot(weights, potentials, numbers) * numbers.number(size)
            return weights, energy, bool(holds(tests <= 0).all())
        at[holds(pushes > slack)] = 0
        for side, values in beyond.items():
            at[holds(values > slack)] = side
        active = constraints.equal | holds(excess > slack) | holds(multipliers > 0)
    return None


def _independent(rows: Array, active: Array, at: Array, costs: Array) -> Array:
    """Independent active rows. If they need more free weights, the cheapest in `at` are freed."""
    _, triangle, order = qr(rows[active].T, mode="economic", pivoting=True)
    diagonal = np.abs(triangle.diagonal())
    used = active[order[: (diagonal > 1e-11 * diagonal[0]).sum()]]

    def rank() -> int:
        return int(np.linalg.matrix_rank(rows[np.ix_(used, at == 0)])) if (at == 0).any() else 0

    reached = rank()
    for index in np.argsort(costs):
        if reached == len(used):
            break
        side, at[index] = at[index], 0
        at[index], reached = (0, reached + 1) if rank() > reached else (side, reached)
    return np.asarray(used)
