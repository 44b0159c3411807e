"""Bare points: deciding how exact they are, and which search suits them."""

import math
from fractions import Fraction
from functools import partial
from typing import Any

import numpy as np

from cdsym.arithmetic import Array, Floats
from cdsym.errors import InputError
from cdsym.measures import Empirical, Points, as_points
from cdsym.polynomials import default_names
from cdsym.reading import decimal_values, rounding_of_array
from cdsym.varieties import budget as budgets
from cdsym.varieties.budget import Budget
from cdsym.varieties.exact import search_exactly
from cdsym.varieties.generators import Findings, Generator
from cdsym.varieties.irrational import search_irrational_points
from cdsym.varieties.noisy import search_noisily
from cdsym.varieties.precise import search_precise_sample
from cdsym.varieties.robust import (
    UNKNOWN_NOISE_VIOLATION,
    approximate_hint,
    estimate_noise,
    search_with_outliers,
)
from cdsym.varieties.sample import Sample


class _Decimals:
    """An array of floats as a table: each float stands for the decimal that it prints as."""

    def __init__(self, points: Points) -> None:
        self._points, self.floats = points, points.array
        in_memory = isinstance(points.array, np.ndarray)
        rows = slice(None) if in_memory else np.linspace(0, len(points) - 1, 10**5).astype(int)
        self.rounding = rounding_of_array(points.values(rows))
        self.exact_columns, self.names = self.rounding.exact_columns, points.names

    def exact(self, rows: Any = slice(None)) -> Array:
        return decimal_values(self._points.values(rows), self.rounding)


def as_table(points: Points) -> tuple[Points, Any]:
    """`points` as exact decimals where they are floats, and their rounding if they have one."""
    if points.table is not None:
        return points, points.table.rounding
    array = points.array
    mixed = array.dtype == object and points.bits.max() == 53 and not points.constants
    if mixed and _fits_floats(points) and (array == points.floats).all():
        points = as_points(points.floats)[0]
    if points.array.dtype.kind != "f":
        return points, None
    table = _Decimals(points)
    bits = np.where(table.exact_columns, 0, points.bits)
    return Points(table, bits, True, points.names), table.rounding


def checked_weights(weights: Any, points: Points) -> Array | None:
    """A user's weights as floats."""
    if weights is None:
        return None
    masses = Empirical(points, weights).masses
    assert masses is not None
    return np.asarray(masses.floats[:, 0])


def search_sample(
    given: Points,
    max_degree: int | None,
    noise: Array | str | None,
    outliers: float,
    weights: Array | None,
    exact_inputs: bool,
) -> Findings:
    """The equations of the set that the points were drawn from."""
    printed, rounding = as_table(given)
    auto = isinstance(noise, str)
    sigma = None if noise is None or isinstance(noise, str) else noise
    budget = Budget(max_degree, budgets.POLYNOMIALS_FOR_POINTS)
    exact = (given if exact_inputs else printed).as_exact()
    if weights is not None and not weights.all():
        exact = exact.take(weights > 0)
    all_exact = exact_inputs or (printed.is_exact if sigma is None else not sigma.any())
    if given.is_symbolic:
        if auto or outliers or (sigma is not None and sigma.any()):
            raise InputError("points with symbols are exact; leave out noise= and outliers=")
        return search_exactly(
            Empirical(exact), Budget(max_degree, budgets.MONOMIALS_WITH_SYMBOLS), is_sample=True
        )
    if all_exact and not auto and not outliers:
        if any(not value.is_Float for value in exact.constants):
            findings = search_irrational_points(exact, budget, is_sample=True)
        else:
            findings = search_exactly(Empirical(exact), budget, is_sample=True)
        # Whole numbers may be rounded ones, whose exact equations only trace the grid.
        first = min((generator.degree for generator in findings.generators), default=None)
        if (first is None or (rounding and first > 1)) and _fits_floats(given):
            sample = Sample(given, None, np.full(given.dim, np.nan), weights)
            below, most = (budget, math.inf) if first is None else (Budget(first - 1, 0), 1)
            findings.notes += approximate_hint(sample, below, findings, most)
        return findings
    stated = np.full(given.dim, np.nan) if sigma is None else Floats().array(sigma)
    if all_exact and not auto:
        stated = np.zeros(given.dim)
    sample = Sample(given, rounding, stated, weights)
    if not (auto or outliers) and _needs_high_precision(printed, sigma):
        findings = search_precise_sample(
            printed if weights is None else printed.take(weights > 0), max_degree, sigma
        )
    elif not _fits_floats(given):
        raise InputError("noise='auto' and outliers= need coordinates within 1e±100; rescale them")
    else:
        findings = _search_in_floats(sample, exact, budget, auto, outliers)
    if rounding is not None and noise is None:
        findings.notes.insert(0, _trust(rounding.describe(), given))
    if not auto and not findings.outliers and _fits_floats(given):
        findings.notes += approximate_hint(sample, budget, findings)
    return findings


def _trust(descriptions: list[str], points: Points) -> str:
    if len(set(descriptions)) > 1:
        names = points.names or default_names(points.dim)
        descriptions = [f"{name}: {text}" for name, text in zip(names, descriptions, strict=True)]
    return f"the data is trusted as printed ({', '.join(dict.fromkeys(descriptions))})"


def _fits_floats(points: Points) -> bool:
    return all(scale == 0 or Fraction(1, 10**100) < scale < 10**100 for scale in points.scales)


def _needs_high_precision(points: Points, sigma: Array | None) -> bool:
    """Whether all noise is far below what float64 resolves."""
    if not _fits_floats(points):
        return True
    if sigma is None:
        return bool(((points.bits == 0) | (points.bits > 60)).all())
    finer = ((points.bits == 0) | (points.bits > 60)).all()
    return bool(finer and (sigma * 10**17 <= points.scales).all())


def _search_in_floats(
    sample: Sample, decimals: Points, budget: Budget, auto: bool, outliers: float
) -> Findings:
    """The search at the noise of the data, joined with the equations that hold exactly."""

    def search(noisy: Sample, known: Findings) -> Findings:
        if outliers:
            return search_with_outliers(noisy, budget, known.generators, outliers, auto)
        if auto:
            estimated = estimate_noise(noisy, budget)
            return search_noisily(
                estimated, budget, known.generators, None, 0, UNKNOWN_NOISE_VIOLATION
            )
        return search_noisily(noisy, budget, known.generators)

    findings = search(sample, Findings(exact=True))
    exact = _exactly_satisfied(sample, decimals, budget, findings)
    if not exact.generators:
        return findings
    # Decimals that satisfy a nonlinear equation exactly were not rounded.
    unrounded = {axis for g in exact.generators if g.degree > 1 for axis in g.variables}
    stated = np.where(
        np.isnan(sample.given) & [j in unrounded for j in range(len(sample.given))], 0, sample.given
    )
    joined = search(sample.with_noise(stated), exact)
    with_bars = partial(_with_bars, findings.generators, sample)
    exact_ones = [g.terms for g in exact.generators]
    approximate = [g for g in joined.generators if g.terms not in exact_ones]
    reaches = joined.complete_degree >= max(g.degree for g in exact.generators)
    if reaches and approximate and len(joined.generators) >= len(exact_ones):
        joined.generators = [g if g in approximate else with_bars(g) for g in joined.generators]
        return joined
    if approximate:
        exact.notes.append("other equations hold within the rounding; pass noise= to see them")
    exact.notes.append("the printed decimals satisfy these equations exactly")
    exact.generators = [*map(with_bars, exact.generators)]
    exact.exact, exact.noise, exact.distance = False, findings.noise, 0.0
    return exact


def _with_bars(fitted: list[Generator], sample: Sample, exact: Generator) -> Generator:
    """`exact` with the error bars of the fit that agrees with it, or else of a shift in rounding.

    A column that is constant, say, satisfies an equation exactly and is rounded all the same.
    """
    for fit in fitted:
        leads = [e for e in fit.terms if e not in fit.errors and e in exact.terms]
        if leads and all(isinstance(value, Fraction) for value in fit.terms.values()):
            scale = exact.terms[leads[0]] / fit.terms[leads[0]]
            gaps = {
                e: abs(exact.terms.get(e, 0) - scale * fit.terms.get(e, 0))
                for e in {*exact.terms, *fit.terms, *fit.errors}
            }
            bars = {e: abs(scale) * fit.errors.get(e, 0) for e in gaps}
            if all(gaps[e] <= bars[e] for e in gaps):
                return Generator(exact.terms, {e: bars[e] + gaps[e] for e in fit.errors})
    part = sample.part(sample.pick(10_000))
    # Only a value that several points share can have its rounding error shared by an equation.
    shared = [4 * len(np.unique(column)) <= 3 * len(column) for column in part.floats.T]
    shifts = part.cell_noise.max(axis=0) * math.sqrt(3) * shared
    return exact.with_shift_bars([*map(Fraction, shifts)]) if exact.is_rational else exact


def _exactly_satisfied(
    sample: Sample, decimals: Points, budget: Budget, rough: Findings
) -> Findings:
    """The equations that the printed decimals satisfy exactly."""
    rounding = sample.rounding
    if rounding is None or not isinstance(sample.points.array, np.ndarray):
        return Findings(exact=True)
    sharp = rounding.from_floats | (rounding.exact_columns & np.isnan(sample.given))
    # What holds exactly also holds within the noise, and only a coarse noise can hide it.
    if sharp.all() or not (rough.generators or rough.doubt):
        return Findings(exact=True)

    def explains_all(found: Findings) -> bool:
        ranks = found.hilbert_function
        same = ranks == rough.hilbert_function[: len(ranks)]
        return same and not rough.doubt and len(found.generators) == len(rough.generators)

    modest = Budget(budget.max_degree, budgets.POLYNOMIALS_FOR_DECIMALS)
    exact = search_exactly(Empirical(decimals), modest, is_sample=True, until=explains_all)
    if explains_all(exact):
        exact.hilbert_function, exact.closed = rough.hilbert_function, rough.closed
    first = min((generator.degree for generator in rough.generators), default=None)
    for generator in exact.generators:
        degree = generator.degree
        # Rounded points lie on a grid, whose symmetries give equations of high degree.
        crowded = (
            2 * len(sample.part(sample.pick(10_000)).rows) < 3 * exact.hilbert_function[degree]
        )
        if first is not None and degree > first and crowded:
            exact.truncate(degree, f"degree {degree} is undetermined: the points are too coarse")
            break
    return exact
