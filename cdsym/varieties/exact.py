"""The exact search: for exact measures, and for rational, algebraic or symbolic points."""

import itertools
from collections.abc import Callable
from typing import Any

import numpy as np

from cdsym.arithmetic import RATIONALS, Array, ExactArithmetic, Floats
from cdsym.arithmetic.numbers import is_sympy
from cdsym.christoffel.exact_rank import ExactDegree, exact_degrees, modular_monomials
from cdsym.measures import Empirical, Measure, Points, as_points
from cdsym.polynomials import (
    graded_exponents,
    monomial_count,
    monomial_values,
    next_candidates,
    positions,
)
from cdsym.progress import track
from cdsym.varieties.budget import Budget
from cdsym.varieties.generators import (
    Findings,
    Generator,
    exact_generators,
    multiples,
    too_few_points,
)
from cdsym.varieties.independence import exactly_new
from cdsym.varieties.sparsity import monomials_in, shortened, variable_sets

_FEW_VARIABLES = 6
_MOST_POINTS_TO_MERGE = 20_000
_FEW_POINTS_PER_MONOMIAL = 2
# Beyond the witnesses, so many random points may show that none of them is needed.
_MOST_POINTS_TO_BACK_UP = 2_000
_MOST_MONOMIALS_TO_SCREEN = 700


def search_exactly(
    measure: Measure,
    budget: Budget,
    is_sample: bool = False,
    until: Callable[[Findings], bool] = lambda _: False,
) -> Findings:
    """Minimal generators, degree by degree, as far as the budget goes or `until` they suffice.

    In a sample, an equation counts only if it would also be found with any one point left out.
    """
    findings = Findings(exact=True)
    standard = np.zeros((1, measure.dim), dtype=np.int64)
    steps = exact_degrees(measure)
    sample = measure.cloud if is_sample and isinstance(measure, Empirical) else None
    stand_in = sample and _rational_stand_in(sample)
    for degree in track(itertools.count(1), "degrees"):
        exponents = np.vstack([standard, next_candidates(standard, degree)])
        finite = isinstance(measure, Empirical)
        size = len(exponents) if finite else monomial_count(measure.dim, degree)
        if findings.closed or until(findings) or not budget.allows(degree, size):
            break
        # Equations that merely interpolate have huge coefficients, so rule them out beforehand.
        if stand_in and (doubt := _only_interpolates(stand_in, exponents, degree)):
            findings.doubt = doubt
            break
        step = next(steps)
        doubtful = sample if step.relations.size else None
        if doubtful and (doubt := _rests_on_single_points(doubtful, step, degree)):
            findings.doubt = doubt
            break
        candidates = exact_generators(step.exponents, step.relations, step.field)
        candidates.sort(key=lambda generator: generator.complexity)
        new = shortened(exactly_new(candidates, findings.generators), findings.generators)
        findings.generators += _in_fewer_variables(new, findings.generators)
        findings.closed = len(step.standard) == len(standard)
        standard = step.standard
        findings.hilbert_function.append(len(standard))
    return findings


def _distinct(points: Points, rows: Any, field: ExactArithmetic) -> Array:
    """The coordinates of some points, where a repeated point counts once."""
    distinct = dict.fromkeys(map(tuple, points.values(rows).tolist()))
    return field.array(np.array([*distinct], dtype=object)).T


def _rational_stand_in(points: Points) -> Points | None:
    """The distinct points, with arbitrary values for symbols; None unless they are rational."""
    if not points.constants:
        few = len(points) <= _MOST_POINTS_TO_MERGE
        # A few columns show whether merging is worthwhile.
        if not few or 2 * len({*map(tuple, points.array[:, :3].tolist())}) > len(points):
            return points
    names = sorted({s for value in points.constants for s in value.free_symbols}, key=str)
    values = dict(
        zip(names, np.random.default_rng(0).integers(10**9, size=len(names)).tolist(), strict=True)
    )
    cells = [
        [v.subs(values) if is_sympy(v) else v for v in row] for row in points.values().tolist()
    ]
    plain = as_points([*dict.fromkeys(map(tuple, cells))])[0]
    return None if plain.constants else plain


def _only_interpolates(points: Points, exponents: Array, degree: int) -> str | None:
    """The doubt of `_rests_on_single_points`, for few points and with no equation computed."""
    if len(points) > _FEW_POINTS_PER_MONOMIAL * len(exponents):
        return None
    coordinates = _distinct(points, slice(None), RATIONALS)
    rank, all_spare = _rank_and_spare(coordinates, exponents, RATIONALS)
    if all_spare or rank == len(exponents):
        return None
    return too_few_points(degree, coordinates.shape[1], rank)


def _rests_on_single_points(points: Points, step: ExactDegree, degree: int) -> str | None:
    """The doubt, if leaving out some point lowers the rank."""
    order = np.random.default_rng(0).permutation(len(points))
    rank = len(step.standard)
    taken = rank + 8
    while True:
        coordinates = _distinct(points, np.union1d(order[:taken], step.witnesses), step.field)
        count = coordinates.shape[1]
        if count > rank and _rank_and_spare(coordinates, step.standard, step.field) == (rank, True):
            return None
        if taken >= min(len(points), _MOST_POINTS_TO_BACK_UP + rank):
            return too_few_points(degree, count, rank)
        taken *= 4


def _rank_and_spare(
    coordinates: Array, exponents: Array, field: ExactArithmetic
) -> tuple[int, bool]:
    """The rank of the monomials at the points, and whether it stays without any one point."""
    width = coordinates.shape[1]
    if field is not RATIONALS:
        kernel = field.nullspace(monomial_values(coordinates, exponents, field))
        return width - kernel.shape[1], not field.is_zero(kernel).all(axis=1).any()
    reduced, rank = modular_monomials(coordinates, exponents).rref()
    # A point is needed exactly when its row of the echelon form holds nothing but the pivot.
    rows = (
        (column for column in reversed(range(row, width)) if reduced[row, column] != 0)
        for row in range(rank)
    )
    return rank, all(len([*itertools.islice(nonzero, 2)]) == 2 for nonzero in rows)


def _in_fewer_variables(new: list[Generator], earlier: list[Generator]) -> list[Generator]:
    """The same span, by equations that live in small subsets of the variables where possible."""
    everything = [*earlier, *new]
    if all(len(generator.variables) <= _FEW_VARIABLES for generator in new):
        return new
    dim, degree = new[0].exponents.shape[1], new[0].degree
    exponents = graded_exponents(dim, degree)
    simple = all(g.is_rational and g.height < 100 * len(g.terms) for g in everything)
    if not simple or len(exponents) > _MOST_MONOMIALS_TO_SCREEN:
        return new
    spanning = multiples(everything, degree, lowest=0)
    relations = RATIONALS.zeros(len(spanning), len(exponents))
    for row, generator in zip(relations, spanning, strict=True):
        row[positions(generator.exponents)] = RATIONALS.array([*generator.terms.values()])
    # The equations are the vectors that these functionals annihilate.
    functionals = RATIONALS.nullspace(relations).T
    screen = screen_of(Floats().array(functionals))
    found: list[Generator] = []
    rounds = variable_sets(screen, dim, degree, lambda: earlier + found)
    for subsets in rounds:
        for subset in subsets:
            own = monomials_in(subset, dim, degree)
            kernel = RATIONALS.nullspace(functionals[:, positions(own)])
            found += [g for g in exact_generators(own, kernel, RATIONALS) if g.degree == degree]
        found[:] = exactly_new(sorted(found, key=lambda g: g.complexity), earlier)
        if len(found) == len(new):
            break
    candidates = sorted([*found, *new], key=lambda generator: generator.complexity)
    return shortened(exactly_new(candidates, earlier), earlier)


def screen_of(functionals: Array) -> Array:
    """A matrix that is negative on the vectors which `functionals` (rows) annihilate."""
    with np.errstate(all="ignore"):
        columns = np.nan_to_num(functionals / np.linalg.norm(functionals, axis=0))
    return np.asarray(columns.T @ columns - 1e-12 * np.eye(columns.shape[1]))
