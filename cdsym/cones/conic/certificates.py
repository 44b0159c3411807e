"""From a solver's floats to rational points that are feasible exactly."""

from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from cdsym.arithmetic import RATIONALS, Array, Balls, NeedsMoreBits, each
from cdsym.christoffel.orthogonalization import orthogonalize
from cdsym.cones.conic.barrier import follow_path
from cdsym.cones.conic.program import Answer, Program, combined, flat, identity
from cdsym.cones.exact import diagonalize, largest, power_of_two, to_rationals
from cdsym.errors import NotPositiveError

_LARGE_ORDER = 28


class Certificate(NamedTuple):
    """Feasible points and their values; None where none was found."""

    lower: Any
    dual: Array | None
    upper: Any
    primal: list[Array] | None


def is_semidefinite(matrix: Array, bits: int = 256) -> bool:
    """A proof: by a congruence in balls if the matrix is clearly definite, and else exactly."""
    if matrix.ndim == 1:
        return bool((matrix >= 0).all())
    try:
        with Balls(bits) as balls:
            orthogonalize(balls.array(matrix), balls)
    except NotPositiveError:
        return False
    except NeedsMoreBits:
        return diagonalize(matrix, 0) is not None
    return True


def _on_grid(values: Array, bits: int) -> Array:
    """`values` rounded to multiples of one power of two, `bits` below the largest."""
    unit = power_of_two(largest(values)) / 2**bits
    return each(lambda value: (value / unit).round() * unit, values)


def _feasible_primal(program: Program, near: list[Array], bits: int) -> list[Array] | None:
    """The projection of `near` onto the conditions, if it is in the cone."""
    primal = [_on_grid((part + part.T) / 2, bits) for part in near]
    misses = program.right - program.paired(primal)[1:]
    # Short directions keep the numbers of the certificate short.
    directions = [_on_grid(block[1:], bits) for block in program.blocks]
    gram = sum(
        RATIONALS.matmul(flat(block[1:]), flat(moves).T)
        for block, moves in zip(program.blocks, directions, strict=True)
    )
    try:
        amounts = RATIONALS.solve(np.asarray(gram), misses[:, None])[:, 0]
    except ZeroDivisionError:
        return None
    primal = [x + combined(d, amounts, RATIONALS) for x, d in zip(primal, directions, strict=True)]
    return primal if all(is_semidefinite(part, 2 * bits) for part in primal) else None


def _short(values: Array) -> Array:
    """Nearby fractions with small denominators, for a solution on the boundary of its cone."""
    return each(lambda entry: Fraction(entry).limit_denominator(10**4), values)


def _simplified(dual: Array) -> list[Array]:
    """Roundings of a solver's y: as it is, without its noise, and as short fractions."""
    size = np.abs(dual).max() or 1.0
    cleaned = np.where(np.abs(dual) < 1e-7 * max(size, 1), 0, dual)
    return [RATIONALS.array(np.array(y, dtype=object)) for y in (dual, cleaned, _short(dual))]


def _best_dual(program: Program, candidates: list[Array], bits: int) -> Array | None:
    for dual in sorted(candidates, key=lambda y: -(y * program.right).sum()):
        if all(is_semidefinite(slack, bits) for slack in program.slacks(dual, RATIONALS)):
            return dual
    return None


def _has_definite_cost(program: Program) -> bool:
    costs = [block[0].astype(float) for block in program.blocks]
    return all((c if c.ndim == 1 else np.linalg.eigvalsh(c)).min() > 1e-9 for c in costs)


def _inside(program: Program, answer: Answer, bits: int) -> tuple[Array, list[Array]] | None:
    """Points near the solver's that are strictly inside the cones."""
    near = np.zeros(len(program.right)) if answer.dual is None else answer.dual
    anchor = 0 * near if _has_definite_cost(program) else program.deepest_dual()
    if anchor is None:
        return None
    reach = abs(program.right.astype(float) @ (near - anchor)) or 1.0
    for share in (1e-3, 1.0):
        with Balls(4 * bits + 64) as balls:
            found = follow_path(program, near + share * (anchor - near), share * reach, bits, balls)
            if found is not None:
                dual, primal = balls.midpoint(found[0]), map(balls.midpoint, found[1])
                return to_rationals(dual), [to_rationals(part) for part in primal]
    return None


def certify(program: Program, answer: Answer, bits: int) -> Certificate:
    """Rigorous bounds from the solver's answer, which agree to `bits` if that can be reached."""
    duals, primals = [0 * program.right], []
    if (inside := _inside(program, answer, bits)) is not None:
        duals.append(_on_grid(inside[0], 2 * bits + 32))
        primals.append(inside[1])
    if answer.primal and answer.dual is not None:
        shrunk = [1 - RATIONALS.number(2) ** -k for k in (32, 24, 16, 8)]
        duals += [y * factor for y in _simplified(answer.dual) for factor in (1, *shrunk)]
        for margin in (0, *np.logspace(-12, -2, 6)):
            lifted = zip(answer.primal, program.blocks, strict=True)
            primals.append([x + margin * identity(b, RATIONALS).astype(float) for x, b in lifted])
        primals.append([*map(_short, answer.primal)])
    dual = _best_dual(program, duals, 4 * bits + 64)
    attempts = (
        _feasible_primal(program, [RATIONALS.array(x) for x in near], 2 * bits + 32)
        for near in primals
    )
    primal = next(filter(None, attempts), None)
    lower = None if dual is None else (dual * program.right).sum()
    return Certificate(lower, dual, None if primal is None else program.paired(primal)[0], primal)


def without_solver(program: Program, bits: int) -> Certificate | None:
    """Tight bounds from the barrier alone, where the blocks are too large for cvxpy to be quick.

    cvxpy's work grows like the sixth power of a block's order, and the barrier's like the third.
    """
    order = max(block.shape[1] * (block.ndim == 3) for block in program.blocks)
    if order < _LARGE_ORDER or not _has_definite_cost(program):
        return None
    proof = certify(program, Answer("failed", np.nan, [], None), bits)
    if proof.upper is None or (proof.upper - proof.lower) * 2 ** (bits - 1) > proof.upper:
        return None
    return proof


def proves_infeasible(program: Program, answer: Answer) -> bool:
    """Whether a y has bᵀy > 0 and −Σ y_i A_i ⪰ 0, which rules out every X (Farkas)."""
    rays = [] if answer.dual is None else _simplified(answer.dual / (abs(answer.dual).max() or 1))
    rays += [*RATIONALS.eye(len(program.right)) * program.right]
    return any(
        (ray * program.right).sum() > 0
        and all(map(is_semidefinite, program.slacks(ray, RATIONALS, cost=0)))
        for ray in rays
    )


def proves_unbounded(program: Program, directions: Program | None) -> bool:
    """Whether there is a feasible X, and one of the `directions` lowers the cost."""
    descent = None if directions is None else certify(directions, directions.solve(), 24).upper
    if descent is None or descent >= 0:
        return False
    blocks = [np.concatenate([identity(b, RATIONALS)[None], b[1:]]) for b in program.blocks]
    start = Program(blocks, program.right)
    return not program.right.any() or certify(start, start.solve(), 8).upper is not None
