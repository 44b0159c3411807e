"""The recurrences of polynomials in z: Hessenberg matrices and Verblunsky coefficients."""

from functools import cache
from typing import Any

import numpy as np

from cdsym.arithmetic import (
    Arithmetic,
    Array,
    Floats,
    as_matrix,
    as_vector,
    choose_precision,
    exact_arithmetic,
)
from cdsym.arithmetic.balls import magnitude
from cdsym.arithmetic.floats import checked_columns
from cdsym.arithmetic.roots import exact_root
from cdsym.asymptotics.circle import lies_on_circle, schur_parameters
from cdsym.asymptotics.coefficients import check_exact_degree
from cdsym.asymptotics.complex_atoms import distinct_atoms
from cdsym.asymptotics.gram import arnoldi, complex_gram, overlaps
from cdsym.asymptotics.pairs import Pair, deliver_complex
from cdsym.asymptotics.plane import (
    ComplexKernel,
    check_circle_degree,
    planar_measure,
)
from cdsym.asymptotics.sizes import MAX_COMPLEX_DEGREE
from cdsym.errors import InputError
from cdsym.limits import whole_number
from cdsym.measures import Empirical, Measure
from cdsym.progress import track


def hessenberg(mu: Any, degree: int, precision: object = None) -> Any:
    """A_jk = ∫ z P_k conj(P_j) dμ for j, k ≤ degree, where P_k is orthonormal in z = x + iy.

    `mu` is a measure in the plane, complex points, or an (N, 2) array. Each P_k has a positive
    leading coefficient, so the subdiagonal is positive. The eigenvalues are the zeros of P_{n+1}.

    >>> import cdsym as cd
    >>> hessenberg(cd.Disk(), 2)
    Matrix([
    [        0,         0, 0],
    [sqrt(2)/2,         0, 0],
    [        0, sqrt(6)/3, 0]])
    """
    mu = planar_measure(mu)
    n = whole_number(degree, "the degree", most=MAX_COMPLEX_DEGREE)
    if (rank := ComplexKernel(mu, n, precision).rank) <= n:
        raise InputError(f"{rank} distinct points allow degree {rank - 1} at most")
    chosen = choose_precision(precision, mu.exact_by_default)
    if chosen == "exact":
        return as_matrix(_exact_hessenberg(mu, n), chosen)
    if chosen == "float" and type(mu) is Empirical and not mu.is_symbolic:
        fit = cache(lambda seed: arnoldi(mu, n, Floats(seed)))
        if checked_columns(lambda floats: fit(floats.seed)[0].view(float).reshape(-1, 1))[1].all():
            matrix, center, _ = fit(None)
            return matrix + center * np.eye(n + 1)

    def with_scale(balls: Arithmetic) -> tuple[Pair, Any]:
        matrix = overlaps(complex_gram(mu, n, n + 1, balls), balls)[0]
        return matrix, magnitude(matrix.squared_modulus()) + (n == 0) * 2.0**-1000

    return as_matrix(deliver_complex(chosen, with_scale, spare_bits=8 * n), chosen)


def _exact_hessenberg(measure: Measure, n: int) -> Array:
    import sympy

    field = exact_arithmetic(measure.constants(2 * n + 1))
    matrix, norms = overlaps(complex_gram(measure, n, n + 1, field), field)
    values = (matrix / norms[:, None]).map(field.to_sympy)
    entries = np.asarray(values.real + sympy.I * values.imag)
    for j, k in track(np.argwhere(entries != 0), "roots"):
        entries[j, k] = exact_root(field.to_sympy(norms[[j]] / norms[k]).item(), entries[j, k])
    return entries


def verblunsky(mu: Any, count: int, precision: object = None) -> Any:
    """α_0 … α_{count−1} in Φ_{k+1} = z Φ_k − conj(α_k) Φ_k*, for a measure on the unit circle.

    Their error is relative to 1.

    >>> import cdsym as cd
    >>> verblunsky(cd.Circle().weighted("1 + x"), 4)
    [1/2, -1/3, 1/4, -1/5]
    """
    mu, count = planar_measure(mu), whole_number(count, "the count", 1)
    if not lies_on_circle(mu):
        raise InputError("Verblunsky coefficients need a measure on the unit circle")
    check_circle_degree(mu, count)
    if (atoms := distinct_atoms(mu, count, precision)) and count > len(atoms):
        raise InputError(f"{len(atoms)} atoms have only {len(atoms)} Verblunsky coefficients")

    def compute(arithmetic: Arithmetic) -> tuple[Pair, Any]:
        return schur_parameters(mu, count, arithmetic)[0], 1

    chosen = choose_precision(precision, mu.exact_by_default)
    check_exact_degree(count, chosen)
    return as_vector(deliver_complex(chosen, compute, lambda: mu.constants(count), 64))
