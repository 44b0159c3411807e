"""`equations`: from any source to a `Variety`."""

import math
import numbers
from typing import Any

import numpy as np

from cdsym.arithmetic import Array, Precision, check_precision, choose_precision, deliver
from cdsym.christoffel.classical import hilbert_of_quadrics, sphere_factors
from cdsym.christoffel.kernel import choose_route
from cdsym.christoffel.moment_route import MomentRoute
from cdsym.errors import InputError
from cdsym.limits import whole_number
from cdsym.measures import Empirical, Measure, Moments, Parametric, Points, Signed, as_points
from cdsym.measures.matrices import check_matrix_size
from cdsym.measures.uncertainty import check_noise
from cdsym.polynomials import monomial_count
from cdsym.records import Evidence
from cdsym.varieties import budget as budgets
from cdsym.varieties.bare_points import checked_weights, search_sample
from cdsym.varieties.budget import Budget
from cdsym.varieties.exact import search_exactly
from cdsym.varieties.generators import Findings
from cdsym.varieties.irrational import search_image, search_irrational_points
from cdsym.varieties.precise import search_precisely
from cdsym.varieties.residuals import is_small_field
from cdsym.varieties.result import Variety
from cdsym.varieties.sparsity import in_reading_order

_DEGREES_LISTED = 6
_POINTS_KEPT = 20_000


def equations(
    source: Any,
    max_degree: int | None = None,
    noise: Any = None,
    precision: object = None,
    *,
    outliers: float = 0,
    weights: Any = None,
) -> Variety:
    """Minimal generators of the polynomials q that vanish on a set: those with ∫q² dμ = 0.

    A measure means its own support. Bare points, a data frame or a path mean a sample of an
    unknown set, trusted to the printed digits. `noise` is a standard deviation, one for each
    column, or "auto"; `outliers` is the fraction of points that may be stray; `weights` are the
    points' shares in the fit. With no `max_degree` the search goes as far as its budget allows.

    >>> import cdsym as cd
    >>> equations(cd.Sphere()).generators
    [x**2 + y**2 + z**2 - 1]
    >>> equations(cd.Circle(radius=2).sample(200, seed=0).round(3)).generators
    [x**2 + y**2 - 4]
    """
    if max_degree is not None:
        max_degree = whole_number(max_degree, "max_degree")
    asked = check_precision(precision)
    if not isinstance(outliers, numbers.Real) or not 0 <= outliers < 0.5:
        raise InputError(f"outliers must be a fraction from 0 to below 0.5, not {outliers!r:.60}")
    auto = isinstance(noise, str) and noise == "auto"
    is_sample = not isinstance(source, Measure)
    points = as_points(source)[0] if is_sample else None
    dim = source.dim if points is None else points.dim
    sigma = None if auto else check_noise(noise, dim)
    if asked == "exact" and (auto or (sigma is not None and sigma.any())):
        raise InputError("precision='exact' takes the data as exact; leave out noise=")
    if points is None:
        if auto or outliers or weights is not None:
            raise InputError(
                "a measure means its own support; for noise='auto', outliers= or weights=, "
                "pass the bare points"
            )
        findings = _search_measure(source, max_degree, sigma, asked == "exact")
    else:
        if max_degree is not None and len(points) > dim:
            check_matrix_size(dim, _reachable_degree(dim, max_degree, len(points)))
        masses = checked_weights(weights, points)
        findings = search_sample(
            points, max_degree, "auto" if auto else sigma, float(outliers), masses, asked == "exact"
        )
        if points.table is not None and points is not source:
            findings.notes[:0] = points.table.notes
        rows = np.arange(0, len(points), len(points) // _POINTS_KEPT + 1)
        rows = np.setdiff1d(rows, findings.outliers or [])
        if points.bits.max() == 53 and not findings.exact:
            kept = Points(points.float_rows(rows), points.bits, True, points.names)
        else:
            kept = points if len(rows) == len(points) else points.take(rows)
        source = Empirical(kept, None if masses is None else masses[rows])
    return _variety(findings, source, is_sample, max_degree, asked)


def _reachable_degree(dim: int, max_degree: int, count: int) -> int:
    """The highest degree at which a cloud with no equations could still be examined."""
    degree = 0
    while degree < max_degree and monomial_count(dim, degree) < count:
        degree += 1
    return degree


def _search_measure(
    measure: Measure, max_degree: int | None, noise: Array | None, exact_inputs: bool
) -> Findings:
    if isinstance(measure, Signed):
        raise InputError("the moments of a signed measure do not show its support; use cd.Mixture")
    exact_inputs = exact_inputs or (noise is not None and not noise.any())
    if measure.full_dimensional:
        listed = _DEGREES_LISTED if max_degree is None else max_degree
        ranks = [monomial_count(measure.dim, degree) for degree in range(listed + 1)]
        return Findings(exact=True, hilbert_function=ranks, closed=True)
    measure = measure.with_simplest_weight()
    findings = _search_support(measure, max_degree, noise, exact_inputs)
    spheres = sphere_factors(measure)
    if spheres is not None and findings.complete_degree == 2:
        # The quadrics of the spheres generate everything.
        listed = _DEGREES_LISTED if max_degree is None else max_degree
        findings.closed = True
        findings.hilbert_function = [
            hilbert_of_quadrics(measure.dim, spheres, degree) for degree in range(listed + 1)
        ]
    elif isinstance(measure, Moments) and not (findings.closed or findings.doubt):
        following = findings.complete_degree + 1
        if 2 * following > measure.highest_degree:
            findings.doubt = (
                f"degree {following} is undetermined: it needs the moments up to degree "
                f"{2 * following}"
            )
    elif isinstance(measure, Empirical) and max_degree is None and not findings.closed:
        findings.notes.append(
            "the budget ended before the ideal of these points was complete, so the generators "
            "also vanish elsewhere; pass a higher max_degree to go on"
        )
    return findings


def _search_support(
    measure: Measure, max_degree: int | None, noise: Array | None, exact_inputs: bool
) -> Findings:
    exact_data = exact_inputs or not (measure.inexact_bits or noise is not None)
    budget = _budget_for(measure, max_degree, exact_data)
    if exact_data and not measure.certainly_positive:
        # Refuses moments that no measure has; inexact ones are checked degree by degree.
        choose_route(measure, budget.last_degree(measure.dim), None, exact_inputs)
    if exact_data and not measure.is_symbolic:
        if isinstance(measure, Parametric) and (found := search_image(measure, max_degree)):
            return found
        if isinstance(measure, Empirical) and not is_small_field(measure.cloud.constants):
            atoms = measure.on_support().cloud
            return search_irrational_points(atoms, budgets.for_finite_set(max_degree, False), False)
    if MomentRoute(measure, 1, noise, exact_inputs).is_decided_exactly:
        return search_exactly(measure, budget)
    findings = search_precisely(measure, budget, noise)
    findings.noise = None if noise is None else noise.tolist()
    return findings


def _budget_for(measure: Measure, max_degree: int | None, exact_data: bool) -> Budget:
    if sphere_factors(measure) is not None:
        check_matrix_size(measure.dim, 2)
        return Budget(2 if max_degree is None else min(max_degree, 2), 0)
    if isinstance(measure, Empirical):
        return budgets.for_finite_set(max_degree, exact_data)
    if isinstance(measure, Moments):
        available = max(measure.highest_degree // 2, 0)
        max_degree = available if max_degree is None else min(max_degree, available)
    if max_degree is not None:
        check_matrix_size(measure.dim, max_degree)
    if measure.is_symbolic:
        return Budget(max_degree, budgets.MONOMIALS_WITH_SYMBOLS)
    if measure.inexact_bits or any(isinstance(part, Parametric) for part in measure.parts()):
        return Budget(max_degree, budgets.MONOMIALS_IN_HIGH_PRECISION)
    return Budget(max_degree, budgets.MONOMIALS_FOR_MEASURES)


def _variety(
    findings: Findings,
    source: Measure,
    is_sample: bool,
    max_degree: int | None,
    asked: Precision | None,
) -> Variety:
    findings.generators = in_reading_order(findings.generators)
    ranks, notes = list(findings.hilbert_function), list(findings.notes)
    if findings.closed and max_degree is not None:
        ranks += ranks[-1:] * (max_degree + 1 - len(ranks))
    evidence: Evidence = "exact" if findings.exact else "estimated"
    short = not findings.closed and findings.complete_degree < (
        1 if max_degree is None else max_degree
    )
    if short:
        evidence = "undetermined"
    if findings.doubt or short:
        notes.append(findings.doubt or f"degree {len(ranks)} is past the limit on size")
    digits = asked if isinstance(asked, int) else None
    exact = findings.exact and (source.exact_by_default or is_sample)
    default = source.inexact_bits * 3 // 10 if source.inexact_bits > 60 and not exact else None
    return Variety(
        generators=[g.expression(source.variables, digits) for g in findings.generators],
        variables=source.variables,
        hilbert_function=ranks,
        complete_degree=math.inf if findings.closed else findings.complete_degree,
        evidence=evidence,
        noise=findings.noise and [_small_number(size) for size in findings.noise],
        distance=None if findings.distance is None else _small_number(findings.distance),
        outliers=findings.outliers,
        notes=notes,
        _findings=findings,
        _source=source,
        _is_sample=is_sample,
        _precision=choose_precision(asked or default, exact),
    )


def _small_number(value: Any) -> Any:
    """A float, or an mpmath number where a float would underflow."""
    in_range = value == 0 or 1e-300 < value < 1e300
    return float(value) if in_range else deliver(15, lambda balls: balls.array([value]))[0]
