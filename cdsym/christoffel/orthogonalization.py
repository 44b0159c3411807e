"""Gram–Schmidt on a Gram matrix, exactly or with a certificate."""

import flint
import numpy as np

from cdsym.arithmetic import Arithmetic, Array, Balls, NeedsMoreBits
from cdsym.arithmetic.balls import magnitude
from cdsym.errors import NotPositiveError

NOT_POSITIVE = (
    "the moment matrix is not positive semidefinite, so these are not the moments of a measure; "
    "check the moments, and that weights and densities are not negative"
)


def diagonal_blocks(matrix: Array) -> list[Array]:
    """Index sets on which a symmetric matrix is block diagonal, such as the parity classes."""
    linked = np.logical_not(matrix == 0) | np.eye(len(matrix), dtype=bool)
    blocks = []
    free = np.ones(len(matrix), dtype=bool)
    while free.any():
        block = linked[np.argmax(free)]
        while (grown := linked[block].any(axis=0)).sum() > block.sum():
            block = grown
        blocks.append(np.flatnonzero(block))
        free &= ~block
    return blocks


def solve_by_blocks(matrix: Array, right: Array, arithmetic: Arithmetic) -> Array:
    """matrix⁻¹ · right for a symmetric matrix, skipping the zero blocks of both."""
    solution = arithmetic.zeros(*right.shape)
    for block in diagonal_blocks(matrix):
        used = np.flatnonzero(~(right[block] == 0).all(axis=0))
        if len(used):
            at = np.ix_(block, used)
            solution[at] = arithmetic.solve(matrix[np.ix_(block, block)], right[at])
    return solution


def _factor(gram: Array, floors: Array | None, arithmetic: Arithmetic) -> tuple[Array, Array]:
    """Unit upper triangular C and d ≥ floors with Cᵀ·gram·C = diag(d), by halving."""
    if len(gram) == 1:
        too_small = floors is not None and not gram[0, 0] > floors[0]
        return arithmetic.ones(1, 1), (floors if too_small else gram[0])  # type: ignore[return-value]

    def product(left: Array, right: Array) -> Array:
        return arithmetic.midpoint(arithmetic.matmul(left, right))

    half = len(gram) // 2
    halves = (None, None) if floors is None else (floors[:half], floors[half:])
    first, first_norms = _factor(gram[:half, :half], halves[0], arithmetic)
    overlaps = product(first.T, gram[:half, half:])
    projections = arithmetic.midpoint(overlaps / first_norms[:, None])
    rest = arithmetic.midpoint(gram[half:, half:] - arithmetic.matmul(overlaps.T, projections))
    second, second_norms = _factor(rest, halves[1], arithmetic)
    corner = product(first, product(projections, second))
    below = arithmetic.zeros(len(second), half)
    return np.block([[first, -corner], [below, second]]), np.hstack([first_norms, second_norms])


def _certified_orthonormal(gram: Array, balls: Balls) -> Array:
    """Balls around the upper triangular C with Cᵀ·gram·C = I.

    Elimination in balls would lose every digit, so C̃ comes from midpoints and is certified once.
    If C̃ᵀ·gram·C̃ = I + E = RᵀR and ‖E‖_F ≤ 0.1, then C = C̃·R⁻¹ and ‖R⁻¹ − I‖_F ≤ ‖E‖_F.
    """
    if not magnitude(gram).is_finite():
        raise NeedsMoreBits
    centre = balls.midpoint(gram)
    sizes = np.array([abs(size) if size != 0 else flint.arb(1) for size in np.diag(centre)])
    # A floor under the pivots turns a zero pivot of an indefinite matrix into a negative one.
    monic, norms = _factor(centre, sizes * flint.arb(2) ** -(balls.bits * 7 // 8), balls)
    nearly = balls.midpoint(monic / balls.normalizers(norms))
    congruent = balls.matmul(nearly.T, balls.matmul(gram, nearly))
    if any(entry < 0 for entry in np.diag(congruent)):
        raise NotPositiveError(NOT_POSITIVE)
    defect = magnitude(congruent - balls.eye(len(gram))) * len(gram)
    if not defect < 0.1:
        raise NeedsMoreBits
    return balls.widened(nearly, np.cumsum(abs(nearly), axis=1) * defect)


def orthogonalize(gram: Array, arithmetic: Arithmetic) -> tuple[Array, Array]:
    """Upper triangular C and squared norms d with Cᵀ·gram·C = diag(d), for a definite matrix.

    In exact arithmetic the diagonal of C is one; in balls d is.
    """
    columns, norms = arithmetic.zeros(*gram.shape), arithmetic.ones(len(gram))
    for block in diagonal_blocks(gram):
        at = np.ix_(block, block)
        if isinstance(arithmetic, Balls):
            columns[at] = _certified_orthonormal(gram[at], arithmetic)
        else:
            columns[at], norms[block] = _factor(gram[at], None, arithmetic)
    return columns, norms
