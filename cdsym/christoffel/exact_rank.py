"""The polynomials that vanish on a support, found exactly and degree by degree."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import flint
import numpy as np

from cdsym.arithmetic import RATIONALS, Array, ExactArithmetic, Floats, exact_arithmetic
from cdsym.arithmetic.rationals import modulo_prime
from cdsym.christoffel.orthogonalization import diagonal_blocks
from cdsym.measures import Empirical, Measure
from cdsym.measures.matrices import MomentTable
from cdsym.measures.points import Points
from cdsym.polynomials import monomial_values, next_candidates

_SPARE_ROWS = 8


@dataclass(frozen=True)
class ExactDegree:
    """What one more degree adds.

    `relations` has a column for each new element of the reduced Gröbner basis, over `exponents`:
    the standard monomials of lower degree, and then this degree's candidates. `standard` lists
    all standard monomials so far. For atoms, `witnesses` are rows that have the rank of all.
    """

    field: ExactArithmetic
    exponents: Array
    relations: Array
    standard: Array
    witnesses: Array


def leading_rows(relations: Array, field: ExactArithmetic) -> Array:
    """The row of the leading monomial of each relation."""
    return np.asarray(len(relations) - 1 - np.argmax(~field.is_zero(relations)[::-1], axis=0))


def gram_nullspace(gram: Array, field: ExactArithmetic) -> Array:
    """The nullspace of a symmetric matrix, block by block."""
    parts = [field.zeros(len(gram), 0)]
    for block in diagonal_blocks(gram):
        kernel = field.nullspace(gram[np.ix_(block, block)])
        parts.append(field.zeros(len(gram), kernel.shape[1]))
        parts[-1][block] = kernel
    return np.hstack(parts)


def modular_monomials(coordinates: Array, exponents: Array) -> Any:
    """`monomial_values` at rational points modulo a prime, with no long number formed."""
    residues = modulo_prime(coordinates)
    values = monomial_values(np.array(residues.tolist(), dtype=object), exponents, RATIONALS)
    return flint.nmod_mat(*values.shape, values.ravel().tolist(), residues.modulus())


def _plainly_missed(points: Points, exponents: Array, kernel: Array) -> Array:
    """Rows at which floats already show that some column of `kernel` does not vanish."""
    floats, missed = Floats(), []
    columns = floats.array(kernel / np.abs(kernel).max(axis=0))
    mixed = columns @ np.random.default_rng(0).normal(size=columns.shape[1])
    with np.errstate(all="ignore"):
        for chunk in points.chunks(4096):
            values = monomial_values(chunk.T, exponents, floats)
            missed.append(np.abs(mixed @ values) > 1e-9 * np.abs(mixed) @ np.abs(values))
    return np.flatnonzero(np.hstack(missed))


def _vanishing_on(points: Points, exponents: Array, field: ExactArithmetic) -> tuple[Array, Array]:
    """The nullspace of the Vandermonde matrix, verified on all rows, and those it was solved on."""
    order = np.random.default_rng(0).permutation(len(points))
    rows, others = np.split(order, [len(exponents) + _SPARE_ROWS])
    if field is RATIONALS and len(rows) >= len(exponents):
        rank = modular_monomials(points.coordinates(field, rows), exponents).rank()
        if rank == len(exponents):
            return field.zeros(rank, 0), rows
    while True:
        values = monomial_values(points.coordinates(field, rows), exponents, field)
        kernel = field.nullspace(values.T)
        used = np.flatnonzero(~field.is_zero(kernel).all(axis=1))
        step = max(len(exponents), 1024)
        if field is RATIONALS and len(used) and len(others) > step:
            # Rare points of another component would otherwise come in one by one.
            missed = _plainly_missed(points, exponents[used], kernel[used])
            if len(missed := np.setdiff1d(missed, rows)):
                rows = np.hstack([rows, missed[:: len(missed) // len(exponents) + 1]])
                continue
        for start in range(0, len(others) if len(used) else 0, step):
            chunk = others[start : start + step]
            values = monomial_values(points.coordinates(field, chunk), exponents[used], field)
            missed = chunk[~field.is_zero(field.matmul(values.T, kernel[used])).all(axis=1)]
            if len(missed):
                rows = np.hstack([rows, missed[: len(exponents)]])
                others = others[start:]
                break
        else:
            return kernel, rows


def exact_degrees(measure: Measure) -> Iterator[ExactDegree]:
    """Degrees 1, 2, … of the support of `measure`, for as long as the caller asks."""
    standard = np.zeros((1, measure.dim), dtype=np.int64)
    atoms = measure.on_support().cloud if type(measure) is Empirical else None
    field = exact_arithmetic(atoms.constants if atoms else [])
    degree, witnesses = 0, np.empty(0, dtype=int)
    while True:
        degree += 1
        # Multiples of a relation are relations, unless the moments belong to no measure.
        candidates = next_candidates(standard, degree, every=not measure.certainly_positive)
        exponents = np.vstack([standard, candidates])
        if atoms:
            relations, witnesses = _vanishing_on(atoms, exponents, field)
        else:
            moments = MomentTable(measure, degree)
            field = moments.field
            relations = gram_nullspace(moments.matrix(field, exponents), field)
        standard = np.delete(exponents, leading_rows(relations, field), axis=0)
        yield ExactDegree(field, exponents, relations, standard, witnesses)
