"""The routes to a minimum on a finite set."""

import math
from fractions import Fraction
from typing import Any

import flint
import numpy as np

from cdsym import convex
from cdsym.arithmetic import Arithmetic, Array, Balls, NeedsMoreBits, Precision, with_enough_bits
from cdsym.energy import sizes
from cdsym.energy.finite import bordered, program, working_set
from cdsym.energy.finite.active_set import finish
from cdsym.energy.finite.candidates import Candidates
from cdsym.energy.finite.convexity import require_convex
from cdsym.energy.kernels.analysis import Definiteness
from cdsym.energy.numbers import EXPRESSIONS, FLOATS, dot, goal_bits, holds, presented
from cdsym.energy.results import Finding
from cdsym.errors import InputError, UndecidedError
from cdsym.limits import check_size
from cdsym.measures import Empirical, Signed


def solve(
    candidates: Candidates,
    signed: bool,
    precision: Precision,
    goal: Fraction,
    solver: convex.Solver,
    cross_check: bool,
    extra: dict[str, Any],
) -> tuple[Finding, dict[str, float] | None]:
    """The minimum and, with `cross_check`, its value by both routes."""
    if candidates.is_symbolic and not signed:
        raise InputError(
            f"which weights vanish depends on the symbols in {candidates.kernel} or in the points; "
            "give them values"
        )
    proved = require_convex(candidates, precise=precision != "float" or signed)
    constrained = any(value is not None for value in extra.values())
    answer, check, found = None, None, None
    if constrained or cross_check or solver == "cvxpy":
        constraints = program.collect(candidates, signed, **extra)
        gram = candidates.gram(candidates.all, FLOATS)
        if constrained and constraints.are_equations and not cross_check:
            # There is no active set to guess, and cvxpy fails on an ill-conditioned matrix.
            blank = program.Answer(np.zeros(len(gram)), 0, np.zeros(len(constraints.equal)))
            found = _polished(candidates, gram, constraints, blank, precision, goal)
        answer = None if found else program.solve(gram, constraints)
    if found:
        found.method = "bordered system"
    elif constrained:
        found = _constrained(candidates, gram, constraints, answer, precision, goal)
    elif signed:
        found = _signed(candidates, precision)
    else:
        start = answer.weights if answer and solver == "cvxpy" and not cross_check else None
        found = _probability(candidates, precision, goal, start)
    if cross_check:
        if found.method == "cvxpy":
            raise UndecidedError("only cvxpy can solve this problem, so there is no cross-check")
        check = {"cvxpy": answer.value if answer else -math.inf, "active_set": float(found.energy)}
        scale = max(abs(check["active_set"]), 1e-4 * np.abs(gram).max())
        convex.require_agreement(check["cvxpy"], check["active_set"], scale)
    found.rigorous &= proved
    if found.weights is not None:
        _attach_atoms(found, candidates, signed, precision)
    return found, check


def _attach_atoms(
    found: Finding, candidates: Candidates, signed: bool, precision: Precision
) -> None:
    assert found.weights is not None and found.indices is not None
    weights, order = presented(found.weights, precision), np.argsort(found.indices)
    order = order[holds(weights[order] != 0)]
    found.indices, found.weights = found.indices[order], weights[order]
    found.points = candidates.shown(found.indices, precision)
    cloud = (
        found.points if precision == "float" else candidates.cloud.values(found.indices).tolist()
    )
    masses = found.weights if precision == "float" else found.weights.tolist()
    found.measure = Signed(cloud, masses) if signed else Empirical(cloud, masses)


def _signed(candidates: Candidates, precision: Precision) -> Finding:
    distinct = candidates.copies[0]
    weights, value, evidence = bordered.solve(
        candidates, distinct, np.ones_like(distinct), precision
    )
    rigorous, method = evidence != "estimated", "bordered system"
    if value is None:
        direction = np.zeros(len(candidates), dtype=object)
        direction[distinct] = weights
        return Finding(
            method, -math.inf, -math.inf, rigorous, None, status="unbounded", direction=direction
        )
    lower = value - 1e-12 * abs(value) if isinstance(value, float) else value
    scale = 0.0 if candidates.is_symbolic or precision == "exact" else candidates.scale
    return Finding(method, value, lower, rigorous, weights=weights, indices=distinct, scale=scale)


def _probability(
    candidates: Candidates, precision: Precision, goal: Fraction, start: Array | None
) -> Finding:
    first = None if start is None else np.flatnonzero(start > 1e-7 * start.max())
    rough = working_set.minimize(candidates.floats, len(candidates), first)
    method = "active set" if start is None else "cvxpy, polished on its support"
    if precision == "float":
        noise = candidates.float_error(rough.support)
        lower = min(2 * float(rough.potentials.min()) - rough.energy, rough.energy) - noise
        found = Finding(method, rough.energy, lower, False, None, None, rough.weights)
        found.indices, found.scale = rough.support, candidates.scale
        if found.is_within(goal) or len(rough.support) * len(candidates) > 10**6:
            return found
    limit = sizes.MAX_EXACT_ORDER if precision == "exact" else sizes.MAX_PRECISE_ORDER
    check_size(len(rough.support), limit, "the size of the support at this precision", "use floats")
    pairs = len(rough.support) * len(candidates)
    check_size(pairs, sizes.MAX_PRECISE_PAIRS, "the number of pairs beyond float64", "use floats")
    if precision == "exact":
        return _exactly(candidates, rough, method)
    return _in_balls(candidates, rough, goal, method)


def _exactly(candidates: Candidates, rough: working_set.Solution, method: str) -> Finding:
    def columns(indices: Array) -> Array:
        return candidates.block(candidates.all, indices, EXPRESSIONS)

    start = EXPRESSIONS.array(rough.weights)
    try:
        support, weights, potentials = finish(columns, rough.support, start, EXPRESSIONS, 0)
    except TypeError:
        raise UndecidedError(
            "SymPy cannot compare two potentials exactly; ask for digits, such as precision=30"
        ) from None
    energy = potentials[support[0]]
    return Finding(method, energy, energy, True, weights=weights, indices=support)


def _in_balls(
    candidates: Candidates, rough: working_set.Solution, goal: Fraction, method: str
) -> Finding:
    """Descend on midpoints; then E(w) − E⁺ ≤ 2(E(w) − min P) is evaluated once, in balls."""
    bits, scale = goal_bits(goal) + 96, candidates.scale

    def attempt(balls: Balls) -> Finding:
        known: dict[int, Array] = {}

        def columns(indices: Array) -> Array:
            block = candidates.block(candidates.all, indices, balls)
            known.update(zip(indices.tolist(), block.T, strict=True))
            return block

        tolerance = flint.arb(2) ** (48 - balls.bits) * scale
        start = balls.array(rough.weights)
        support, weights, _ = finish(columns, rough.support, start, balls, tolerance)
        weights = weights / weights.sum()
        potentials = dot(np.array([known[i] for i in support.tolist()]).T, weights, balls)
        energy = dot(weights, potentials[support], balls)
        lower = 2 * min(value.lower() for value in potentials) - energy
        found = Finding(method, energy, lower, True, weights=weights, indices=support)
        found.scale = scale
        if not found.is_within(goal) and balls.bits < 16 * bits:
            raise NeedsMoreBits
        return found

    return with_enough_bits(attempt, bits)


def _constrained(
    candidates: Candidates,
    gram: Array,
    constraints: program.Constraints,
    answer: program.Answer | None,
    precision: Precision,
    goal: Fraction,
) -> Finding:
    if answer is None:
        if candidates.kernel.definiteness(candidates.cloud.dim) == Definiteness.POSITIVE:
            raise UndecidedError("cvxpy failed on this problem; its matrix is too ill-conditioned")
        return Finding("cvxpy", -math.inf, -math.inf, False, status="unbounded")
    if found := _polished(candidates, gram, constraints, answer, precision, goal):
        return found
    if precision != "float":
        raise UndecidedError(
            "the answer of cvxpy could not be polished, because the constraints are not linear "
            "or the optimum is degenerate; use precision='float'"
        )
    lower = answer.value - program.linearized_gap(gram, constraints, answer.weights)
    weights = np.where(np.abs(answer.weights) > 1e-11, answer.weights, 0)
    return Finding("cvxpy", answer.value, lower, False, weights=weights, indices=candidates.all)


def _polished(
    candidates: Candidates,
    gram: Array,
    constraints: program.Constraints,
    answer: program.Answer,
    precision: Precision,
    goal: Fraction,
) -> Finding | None:
    """The optimum on the active linear constraints, in the cheapest arithmetic that suffices."""
    if constraints.nonlinear:
        return None
    answer = answer._replace(weights=program.without_twins(gram, constraints, answer.weights))

    def attempt(matrix: Array, numbers: Arithmetic, slack: Any) -> Finding | None:
        if not (polished := program.polish(matrix, constraints, answer, numbers, slack)):
            return None
        (weights, energy, proved), method = polished, "cvxpy, polished on its active constraints"
        found = Finding(method, energy, energy, proved, weights=weights, indices=candidates.all)
        found.scale = candidates.scale
        return found

    if precision == "exact":
        return attempt(candidates.gram(candidates.all, EXPRESSIONS), EXPRESSIONS, 0)
    if precision == "float" and len(gram) > 100:
        if not (found := attempt(gram, FLOATS, 1e-12)) and not constraints.are_equations:
            return None
        if found and found.weights is not None:
            found.lower -= candidates.float_error(candidates.all) * np.abs(found.weights).sum() ** 2
            found.rigorous = False
            if found.is_within(goal):
                return found
    for bits in (256, 1024, 4096) if constraints.are_equations else (256,):
        with Balls(2 * goal_bits(goal) + bits) as balls:
            found = attempt(candidates.gram(candidates.all, balls), balls, balls.number(goal) ** 2)
        if found and found.is_within(goal):
            return found
    return None
