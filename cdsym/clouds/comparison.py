"""How much a change of measure can change the Christoffel function."""

import math
from dataclasses import dataclass
from functools import partial
from typing import Any

import flint
import numpy as np

from cdsym.arithmetic import (
    Arithmetic,
    Array,
    Balls,
    Floats,
    NeedsMoreBits,
    Precision,
    choose_precision,
    deliver,
    refine,
    rounded,
)
from cdsym.arithmetic.balls import magnitude
from cdsym.arithmetic.interface import to_flint
from cdsym.arithmetic.precision import bits_for
from cdsym.christoffel import CDKernel
from cdsym.christoffel.route import FloatBasis
from cdsym.christoffel.values import route_at
from cdsym.clouds.bases import first_accurate, row_chunks
from cdsym.clouds.results import infinities, with_guard_digits
from cdsym.errors import InputError
from cdsym.measures import Empirical, Measure, Mixture, as_measures
from cdsym.measures.matrices import MomentTable
from cdsym.polynomials import monomial_count
from cdsym.progress import track
from cdsym.records import Evidence, Record


@dataclass(frozen=True, repr=False, eq=False)
class PerturbationBounds(Record):
    """lower ≤ Λ′_n(x)/Λ_n(x) ≤ upper for all x: the best bounds with lower·M ⪯ M′ ⪯ upper·M."""

    lower: Any
    upper: Any
    degree: int
    precision: Precision
    evidence: Evidence


def _leaves_variety(kernel: CDKernel, other: Measure) -> bool:
    """Whether some mass of `other` lies off the variety of the kernel's measure."""
    if kernel.rank == monomial_count(other.dim, kernel.degree):
        return False
    if isinstance(other, Empirical):
        return not kernel.contains(other.on_support().cloud).all()
    both = Mixture([(1, kernel.measure), (1, other)])
    return CDKernel(both, kernel.degree, kernel.precision).rank > kernel.rank


def _float_gram(atoms: Empirical, rank: int, basis: FloatBasis, floats: Floats) -> Array:
    """The Gram matrix of `basis` under `atoms`, as one column."""
    roots, gram = np.sqrt(atoms.weights(Floats())), np.zeros((rank, rank))
    for rows in track(row_chunks(len(roots), rank), "Gram matrix"):
        values = basis(atoms.cloud, rows, floats) * roots[rows]
        gram += values @ values.T
    return gram.reshape(-1, 1)


def _top_eigenvalue(matrix: Array, digits: int, balls: Balls) -> Array:
    """The largest eigenvalue λ of a positive semidefinite A, by squaring.

    Any power B of A has |λ − t|·‖B‖ ≤ ‖AB − tB‖, however the eigenvalues cluster.
    """
    bits, order = bits_for(digits) + 2, len(matrix)
    tolerance = flint.arb(2) ** -bits / order
    if not magnitude(matrix - balls.midpoint(matrix)) < magnitude(matrix) * tolerance / order**2:
        raise NeedsMoreBits
    power = start = to_flint(flint.arb_mat, balls.midpoint(matrix))
    for _ in track(range(2 * bits), "eigenvalue"):
        power = (power * power).mid()
        power = (power / power.trace()).mid()
        image = start * power
        value = image.trace().mid()
        if magnitude((image - power * value).entries()) * order <= value * tolerance:
            return np.array([value])
    raise NeedsMoreBits


def _largest_ratio(kernel: CDKernel, other: Measure, precision: Precision) -> Any:
    """max ∫q² d(other) / ∫q² dμ: the top eigenvalue of the other's Gram matrix in μ's basis."""
    degree, rank, route = kernel.degree, kernel.rank, kernel.route()
    if _leaves_variety(kernel, other):
        return infinities(1, precision)[0]
    if precision == "float" and isinstance(other, Empirical):
        entries = first_accurate(route, len(other.cloud), partial(_float_gram, other, rank))
        if entries is not None:
            return np.linalg.eigvalsh(entries.reshape(rank, rank))[-1]
    route, table = route_at(route, precision), MomentTable(other, degree)

    def gram(arithmetic: Arithmetic) -> Array:
        # In balls this is symmetric; exactly, it is similar to that and free of roots.
        basis, norms = route.basis(arithmetic)
        moved = arithmetic.matmul(table.matrix(arithmetic), basis)
        scales = arithmetic.normalizers(norms)
        return np.asarray(arithmetic.matmul(basis.T, moved) / np.outer(norms / scales, scales))

    if isinstance(precision, int):
        top = refine(lambda balls: _top_eigenvalue(gram(balls), precision, balls), precision)
        return rounded(top, precision)[0]
    matrix = deliver(
        precision, gram, lambda: [*route.constants(), *other.constants(2 * degree)], True
    )
    if precision == "float":
        return np.linalg.eigvalsh(matrix)[-1]
    import sympy

    polynomial = sympy.Matrix(matrix).charpoly()
    if not all(coefficient.is_Rational for coefficient in polynomial.coeffs()):
        raise InputError("exact bounds need rational moments; ask for a number of digits")
    return polynomial.real_roots()[-1]


def perturbation_bounds(
    mu: Any, perturbed: Any, degree: int, precision: object = None
) -> PerturbationBounds:
    """Bounds on Λ_n of `perturbed` over Λ_n of `mu` at every point; floats by default.

    `upper` is infinite if mass has left the variety, and `lower` is zero if the variety shrank.

    >>> import cdsym as cd
    >>> bounds = perturbation_bounds(cd.Interval(), cd.Empirical([-1, 0, 1]), 1, "exact")
    >>> bounds.lower, bounds.upper
    (1, 2)
    """
    first, second = as_measures(mu, perturbed)
    if first.dim != second.dim:
        raise InputError(f"wrong dimension: the measures live in R^{first.dim} and R^{second.dim}")
    chosen = choose_precision(precision, exact_by_default=False)
    upper, inverse = (
        _largest_ratio(CDKernel(base, degree, chosen), other, with_guard_digits(chosen))
        for base, other in ((first, second), (second, first))
    )
    lower = 1 / inverse
    if isinstance(chosen, int) and inverse != math.inf:
        lower = deliver(chosen, lambda balls: 1 / balls.array([inverse]))[0]
    evidence: Evidence = "exact" if chosen == "exact" else "estimated"
    return PerturbationBounds(lower, upper, degree, chosen, evidence)
