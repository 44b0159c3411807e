"""Orthogonal polynomials in z of any measure in the plane, from G_jk = ∫ conj(z)^j z^k dμ."""

import numpy as np

from cdsym.arithmetic import Arithmetic, Array, Floats
from cdsym.asymptotics.circle import harmonic_parts, lies_on_circle, trigonometric_moments
from cdsym.asymptotics.pairs import Pair, coordinates, powers
from cdsym.christoffel.orthogonalization import orthogonalize
from cdsym.errors import InputError
from cdsym.measures import Empirical, Measure, Mixture
from cdsym.polynomials import graded_exponents
from cdsym.progress import track

_CHUNK_ENTRIES = 1 << 16


def complex_gram(measure: Measure, rows: int, columns: int, arithmetic: Arithmetic) -> Pair:
    """G_jk for j ≤ rows and k ≤ columns, where rows ≤ columns."""
    gram = Pair(*arithmetic.zeros(2, rows + 1, columns + 1))
    if isinstance(measure, Empirical):
        z, masses = coordinates(measure.cloud, arithmetic), measure.weights(arithmetic)
        step = _CHUNK_ENTRIES // (columns + 1)
        for start in track(range(0, len(z), step), "moments"):
            table = powers(z[start : start + step], columns, arithmetic)
            weighted = table[: rows + 1].conjugate() * masses[start : start + step]
            gram += weighted.matmul(table.map(np.transpose), arithmetic)
        return gram
    if isinstance(measure, Mixture):
        for weight, part in measure.terms:
            gram += complex_gram(part, rows, columns, arithmetic) * arithmetic.number(weight)
        return gram / gram.real[0, 0] if measure.normalize else gram
    if lies_on_circle(measure):
        known = trigonometric_moments(measure, columns, arithmetic)
        lags = np.arange(columns + 1) - np.arange(rows + 1)[:, None]
        return Pair(known.real[abs(lags)], known.imag[abs(lags)] * np.sign(lags))
    moments = measure.moments(graded_exponents(2, rows + columns), arithmetic)
    for total in track(range(rows + columns + 1), "complex moments"):
        block = moments[total * (total + 1) // 2 :][: total + 1, None]
        k = np.arange(max(0, total - rows), min(total, columns) + 1)
        parts = np.array([harmonic_parts(total, power) for power in k.tolist()])
        values = arithmetic.matmul(parts.reshape(-1, total + 1), block).reshape(-1, 2)
        gram.real[total - k, k], gram.imag[total - k, k] = values.T
    return gram


def complex_basis(gram: Pair, arithmetic: Arithmetic) -> tuple[Pair, Array]:
    """The coefficients (columns) of the orthogonal polynomials, and their squared norms.

    Real Gram–Schmidt on 1, i, z, iz, … gives them, with the certificate of the real case.
    """
    real = arithmetic.zeros(2 * len(gram), 2 * len(gram))
    real[::2, ::2] = real[1::2, 1::2] = gram.real
    imag = gram.imag.copy()
    np.fill_diagonal(imag, arithmetic.number(0))
    real[1::2, ::2], real[::2, 1::2] = imag, -imag
    try:
        columns, norms = orthogonalize(real, arithmetic)
    except ZeroDivisionError:
        raise InputError("the measure has no more atoms than the degree; lower it") from None
    return Pair(columns[::2, ::2], columns[1::2, ::2]), norms[::2]


def overlaps(gram: Pair, arithmetic: Arithmetic) -> tuple[Pair, Array]:
    """∫ z P_k conj(P_j) dμ for orthogonal P_k, as far as `gram` reaches; and the squared norms."""
    rows, columns = len(gram), gram.real.shape[1] - 1
    basis, norms = complex_basis(gram[:, :rows], arithmetic)
    raised = gram[:, 1:].matmul(basis[:columns, :columns], arithmetic)
    below = np.tri(rows, columns, k=-2, dtype=bool)
    matrix = basis.adjoint().matmul(raised, arithmetic)
    return matrix.map(lambda part: np.where(below, arithmetic.number(0), part)), norms


def arnoldi(atoms: Empirical, degree: int, floats: Floats) -> tuple[Array, complex, float]:
    """In float64: the Hessenberg matrix of the atoms less their mean, that mean, and P_0."""
    matrix, center, _ = _arnoldi(atoms, degree, floats)
    return matrix, center, float(atoms.weights(Floats()).sum() ** -0.5)


def values_at_atoms(atoms: Empirical, degree: int, floats: Floats) -> Array:
    """P_0 … P_n (rows) at the atoms. At a lonely atom the recurrence would be unstable."""
    return np.asarray(_arnoldi(atoms, degree, floats)[2] / np.sqrt(atoms.weights(Floats())))


def _arnoldi(atoms: Empirical, degree: int, floats: Floats) -> tuple[Array, complex, Array]:
    masses = atoms.weights(Floats())
    center = masses @ atoms.cloud.floats / masses.sum()
    offsets = atoms.cloud.offsets(center)
    basis = np.empty((degree + 1, len(masses)), dtype=complex)
    basis[0] = np.sqrt(floats.array(masses / masses.sum()))
    matrix = np.zeros((degree + 1, degree + 1), dtype=complex)
    for k in track(range(degree + 1), "Arnoldi"):
        # Rounding differs from step to step, and so must the moves that stand for it.
        x, y = floats.array(offsets)
        vector = (x + 1j * y) * basis[k]
        for _ in range(2):
            overlaps = (basis[: k + 1] @ vector.conj()).conj()
            vector -= overlaps @ basis[: k + 1]
            matrix[: k + 1, k] += overlaps
        if k < degree:
            matrix[k + 1, k] = np.linalg.norm(vector)
            basis[k + 1] = vector / matrix[k + 1, k]
    return matrix, complex(*center), basis


def hessenberg_values(matrix: Array, constant: float, z: Array) -> Array:
    """P_0 … P_n (rows) at the points z, in float64, from z·P_k = Σ_j A_jk P_j."""
    values = np.full((len(matrix), len(z)), constant, dtype=complex)
    for k in range(len(matrix) - 1):
        values[k + 1] = (z * values[k] - matrix[: k + 1, k] @ values[: k + 1]) / matrix[k + 1, k]
    return values
