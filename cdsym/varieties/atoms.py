"""The atoms and weights of a finitely supported measure, from its moments (flat extension).

Where rank M_n = rank M_{n−1}, multiplication by each coordinate acts on a space of that dimension.
A combination θ of the coordinates that separates the atoms reduces the problem to one variable:
each coordinate, and the weight, is a rational function of θ at the roots of one polynomial.
"""

import itertools
from typing import Any

import flint
import numpy as np

from cdsym.arithmetic import (
    Arithmetic,
    Array,
    Balls,
    ExactArithmetic,
    Floats,
    NeedsMoreBits,
    Precision,
    deliver,
    exact_arithmetic,
    refine,
    rounded,
)
from cdsym.arithmetic.balls import magnitude
from cdsym.christoffel.moment_route import MomentRoute
from cdsym.errors import UndecidedError
from cdsym.measures import Empirical


def multiplications(route: MomentRoute, arithmetic: Arithmetic) -> tuple[Array, list[Array]]:
    """The moments of the standard monomials, and the matrix of each coordinate on their span."""
    standard, table = route.standard, route.table
    gram = table.matrix(arithmetic, standard)
    steps = np.eye(route.measure.dim, dtype=np.int64)
    shifted = [table.matrix(arithmetic, standard, standard + step) for step in steps]
    return gram[0], [arithmetic.solve(gram, matrix) for matrix in shifted]


def _univariate(moments: Array, matrices: list[Array], slope: int, arithmetic: Arithmetic) -> Array:
    """Ascending coefficients (rows) of polynomials in θ = Σ slope^i x_i.

    First the monic χ that vanishes at the atoms, then each coordinate, and last χ′·weight.
    """
    theta = sum(matrix * slope**i for i, matrix in enumerate(matrices))
    order = len(moments)
    powers = [arithmetic.eye(order)[:, :1]]
    for _ in range(order):
        powers.append(arithmetic.matmul(theta, powers[-1]))  # type: ignore[arg-type]
    krylov = np.hstack(powers[:-1])
    solved = arithmetic.solve(krylov, np.hstack([-powers[-1], *(m[:, :1] for m in matrices)]))
    rows = np.hstack([solved.T, arithmetic.eye(len(solved.T))[:, :1]])
    sums = arithmetic.matmul(moments[None, :], krylov)[0]
    weights = [(rows[0, k + 1 :] * sums[: order - k]).sum() for k in range(order)]
    return np.vstack([rows, [*weights, arithmetic.number(0)]])


def _at_root(rows: Array, root: Any) -> list[Any]:
    """The coordinates and the weight of the atom at a root of χ."""
    values = [np.polyval(row[::-1], root) for row in rows[1:]]
    slope = np.polyval(rows[0, :0:-1] * np.arange(len(rows[0]) - 1, 0, -1).astype(object), root)
    return [*values[:-1], values[-1] / slope]


def _exactly(route: MomentRoute, field: ExactArithmetic) -> Array:
    import sympy

    parts = multiplications(route, field)
    for slope in itertools.count():
        try:
            rows = field.to_sympy(_univariate(*parts, slope, field))
            break
        except ZeroDivisionError:
            continue
    polynomial = sympy.Poly(rows[0, ::-1].tolist(), sympy.Dummy("t"), extension=True)
    roots = list(sympy.roots(polynomial, cubics=False, quartics=False))
    if len(roots) < polynomial.degree() or any(root.has(sympy.I) for root in roots):
        if not (polynomial.domain.is_QQ or polynomial.domain.is_ZZ):
            raise UndecidedError("the atoms have no closed form; ask for digits with precision=")
        roots = polynomial.real_roots()
    atoms = []
    for root in roots:
        extension = exact_arithmetic([root, *rows.flat])
        atoms.append(
            extension.to_sympy(np.array(_at_root(extension.array(rows), extension.number(root))))
        )
    return np.array(atoms)


def _in_balls(route: MomentRoute, balls: Balls) -> tuple[Array, Array]:
    moments, matrices = multiplications(route, balls)
    sizes = [magnitude(np.trace(balls.matmul(m, m))).sqrt() + 2.0**-900 for m in matrices]
    scaled = [matrix / size.mid() for matrix, size in zip(matrices, sizes, strict=True)]
    # An irrational-looking slope separates atoms that lie on a grid.
    rows = _univariate(moments, scaled, balls.number(0.7548776662466927), balls)
    try:
        roots = flint.acb_poly(rows[0].tolist()).roots(tol=flint.arb(2) ** -(balls.bits // 2))
    except ValueError:
        raise NeedsMoreBits from None
    atoms = np.array([_at_root(rows, root.real) for root in roots], dtype=object)
    atoms[:, :-1] *= np.array([size.mid() for size in sizes])
    return atoms, np.array([*sizes, magnitude(moments[0])])


def atoms_and_weights(route: MomentRoute, count: int, precision: Precision) -> tuple[Array, Array]:
    """The `count` atoms (rows, ascending) and their weights, at a degree where M is flat."""
    given = route.measure.on_support() if isinstance(route.measure, Empirical) else None
    if given and len(given.cloud) == count:
        table = deliver(
            precision,
            lambda numbers: np.vstack([given.cloud.coordinates(numbers), given.weights(numbers)]).T,
            lambda: given.constants(0),
            normwise=True,
        )
    elif precision == "exact":
        table = _exactly(route, route.table.field)
    else:
        table = rounded(
            refine(lambda balls: _in_balls(route, balls), precision, 64), precision, True
        )
    if not route.measure.is_symbolic:
        floats = Floats().array(table)
        keys = (floats / np.abs(floats).max(axis=0).clip(1e-300)).round(9)
        table = table[np.lexsort(keys.T[::-1])]
    return table[:, :-1], table[:, -1]
