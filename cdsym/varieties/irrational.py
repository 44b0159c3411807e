"""Exact points and curves with irrational coordinates: found in high precision, verified exactly.

Thirty square roots span a field of degree 2³⁰, and the moments of a curve need integrals. But an
equation is cheap to check on one point at a time, or by putting the curve's formulas into it.
"""

from typing import Any

import numpy as np

from cdsym.arithmetic import Arithmetic, Array, deliver
from cdsym.measures import Empirical, Parametric, Points, as_points
from cdsym.polynomials import monomial_count
from cdsym.varieties.budget import MONOMIALS_IN_HIGH_PRECISION, Budget
from cdsym.varieties.exact import search_exactly
from cdsym.varieties.generators import Findings, Generator
from cdsym.varieties.precise import search_precise_sample, search_precisely
from cdsym.varieties.residuals import is_small_field, value_at

_DIGITS = 200
_SPARE_POINTS = 30


def search_irrational_points(points: Points, budget: Budget, is_sample: bool) -> Findings:
    """The equations of exact points. Where they cannot be verified, they stay estimates."""
    near = as_points(deliver(_DIGITS, lambda balls: points.coordinates(balls).T, normwise=True))[0]
    if is_sample:
        findings = search_precise_sample(near, budget.max_degree, None)
    else:
        findings = search_precisely(Empirical(near), budget, None)
    rows = points.values().tolist()
    if _verified(findings, rows):
        return findings
    if is_small_field(points.constants):
        return search_exactly(Empirical(points), Budget(findings.complete_degree, 0), is_sample)
    for generator in findings.generators:
        if not (generator.decimals or _holds([generator], rows)):
            findings.truncate(
                generator.degree,
                f"degree {generator.degree} is undetermined: an equation holds to {_DIGITS} "
                "digits, but not provably; mpmath points with more digits may settle it",
            )
            break
    findings.notes.append(f"the equations were found to {_DIGITS} digits, and are not exact")
    return findings


def search_image(measure: Parametric, max_degree: int | None) -> Findings | None:
    """The equations of a curve or surface from points on it; None if they cannot be verified."""
    from cdsym.arithmetic.formulas import evaluate

    parameters = [t for t, _, _ in measure.ranges]
    exact_moments_are_cheap = all(f.is_polynomial(*parameters) for f in measure.coordinates)
    # Any other weight might vanish on a part of the ranges.
    if exact_moments_are_cheap or not measure.weight.is_polynomial(*parameters):
        return None
    budget = Budget(max_degree, MONOMIALS_IN_HIGH_PRECISION)
    count = monomial_count(measure.dim, budget.last_degree(measure.dim)) + _SPARE_POINTS
    shares = np.random.default_rng(0).uniform(size=(len(parameters), count))

    def image(balls: Arithmetic) -> Array:
        values = {
            t: balls.array(share) * balls.number(high - low) + balls.number(low)
            for (t, low, high), share in zip(measure.ranges, shares, strict=True)
        }
        zeros = balls.zeros(count)
        return np.array([zeros + evaluate(f, values, balls) for f in measure.coordinates]).T

    findings = search_precisely(Empirical(deliver(_DIGITS, image, normwise=True)), budget, None)
    decided = not (findings.doubt or findings.closed)
    return findings if decided and _verified(findings, [measure.coordinates]) else None


def _holds(generators: list[Generator], points: list[list[Any]]) -> bool:
    return all(value_at(generator, point) == 0 for point in points for generator in generators)


def _verified(findings: Findings, points: list[list[Any]]) -> bool:
    """Whether every generator vanishes at `points`. If so, the findings become exact."""
    generators = findings.generators
    if any(generator.decimals for generator in generators) or not _holds(generators, points):
        return False
    findings.generators = [Generator(generator.terms) for generator in generators]
    findings.exact, findings.noise, findings.distance = True, None, None
    return True
