"""Linear algebra for the symmetric systems of this package, in any arithmetic."""

import warnings
from typing import Any

import flint
import numpy as np

from cdsym.arithmetic import Arithmetic, Array, Balls, NeedsMoreBits
from cdsym.arithmetic.interface import from_flint, to_flint
from cdsym.energy.numbers import holds

# What each arithmetic raises for a singular matrix.
SINGULAR = (ZeroDivisionError, NeedsMoreBits, np.linalg.LinAlgError)
# From this order on, refining a float solution beats elimination in balls.
LARGE = 120


def border(gram: Array, constraints: Array, arithmetic: Arithmetic) -> Array:
    """The matrix [[K, Cᵀ], [C, 0]]."""
    corner = arithmetic.zeros(len(constraints), len(constraints))
    return np.block([[gram, constraints.T], [constraints, corner]])


def solve_midpoints(matrix: Array, right: Array, arithmetic: Arithmetic) -> Array:
    """matrix⁻¹·right for a vector, with no error bound."""
    if not isinstance(arithmetic, Balls):
        return arithmetic.solve(matrix, right[:, None])[:, 0]
    if len(matrix) >= LARGE and (solution := by_refinement(matrix, right, arithmetic)) is not None:
        return arithmetic.midpoint(solution)
    system, column = (to_flint(flint.arb_mat, a) for a in (matrix, right[:, None]))
    return arithmetic.midpoint(from_flint(system.solve(column, algorithm="approx"))[:, 0])


def float_factors(matrix: Array) -> Any:
    """The LU factors; a singular matrix shows in the solutions."""
    from scipy.linalg import LinAlgWarning, lu_factor

    with warnings.catch_warnings():
        warnings.simplefilter("ignore", LinAlgWarning)
        return lu_factor(matrix, check_finite=False)


def by_refinement(matrix: Array, right: Array, balls: Balls) -> Array | None:
    """A float solution corrected by residuals in balls; None if the corrections do not shrink.

    The radii are the last correction, so they are estimates.
    """
    from scipy.linalg import lu_solve

    factors, system = float_factors(matrix.astype(float)), to_flint(flint.arb_mat, matrix)
    solution, previous = balls.zeros(len(right)), flint.arb.pos_inf()
    while True:
        product = from_flint(system * to_flint(flint.arb_mat, solution[:, None]))[:, 0]
        residual = balls.midpoint(right - product)
        if (scale := abs(residual).max()) == 0:
            return solution
        step = lu_solve(factors, (residual / scale).astype(float), check_finite=False)
        size = scale * float(np.abs(step).max())
        if not size < previous / 8:
            return None
        solution, previous = balls.midpoint(solution + balls.array(step) * scale), size
        if size < abs(solution).max() * flint.arb(2) ** (56 - balls.bits):
            return balls.widened(solution, size)


def eliminate(
    matrix: Array, arithmetic: Arithmetic, zero: Any
) -> tuple[list[int], list[Any], Array]:
    """Symmetric elimination on the largest pivots above `zero`: places, pivots and what is left."""
    rest, places = matrix.copy(), list(range(len(matrix)))
    chosen, pivots = [], []
    while places:
        k = int(np.argmax(arithmetic.midpoint(rest.diagonal())))
        if not holds(rest[k, k] > zero):
            break
        chosen.append(places.pop(k))
        pivots.append(rest[k, k])
        column, others = np.delete(rest[k], k), np.delete(np.arange(len(rest)), k)
        rest = rest[np.ix_(others, others)] - np.outer(column, column / pivots[-1])
    return chosen, pivots, rest


def restricted(gram: Array, f: Array, anchor: int) -> tuple[Array, Array]:
    """K on the directions e_i − (f_i/f_anchor)·e_anchor, and its slope there from e_anchor."""
    ratios = f / f[anchor]
    slope = gram[anchor] - gram[anchor, anchor] * ratios
    return gram - np.outer(gram[anchor], ratios) - np.outer(ratios, slope), slope
