"""Parzen's limit of the BLUE, and the three questions about the constant function."""

import math
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, Literal, TypeAlias

import numpy as np

from cdsym.arithmetic import Precision, choose_precision, exact_value
from cdsym.energy.continuum.models import is_analytic
from cdsym.energy.continuum.regions import as_region
from cdsym.energy.estimators import blue
from cdsym.energy.kernels.analysis import Definiteness
from cdsym.energy.kernels.base import Kernel, as_kernel
from cdsym.energy.minimize import minimum_energy
from cdsym.energy.numbers import present, relative_goal
from cdsym.energy.results import MinimumEnergy
from cdsym.errors import InputError, UndecidedError
from cdsym.measures import Measure
from cdsym.records import Evidence, Record

# Sizes with no common factor, so that no wave in f escapes them all.
_GRIDS = ((2, 3, 4, 6, 8, 13, 17, 23, 29, 37), (29, 37, 43, 53, 61, 71, 83, 97, 107, 118))

Verdict: TypeAlias = bool | Literal["undetermined"]


@dataclass(frozen=True, repr=False, eq=False)
class ParzenLimit(Record):
    """The `limit` 1/‖f‖² of the BLUE's variance on dense designs, between `lower` and `upper`."""

    limit: Any
    lower: Any
    upper: Any
    method: str
    evidence: Evidence
    precision: Precision


@dataclass(frozen=True, repr=False, eq=False)
class Questions(Record):
    """Is 1 in the RKHS, is it a potential, and is it one of a positive measure?

    `evidence` and `reasons` have one entry for each. The energies are the minima behind them.
    """

    in_rkhs: Verdict
    is_potential: Verdict
    of_positive_measure: Verdict
    evidence: dict[str, Evidence]
    reasons: dict[str, str]
    signed_energy: Any
    probability_energy: Any


def parzen_limit(
    kernel: Any, domain: Measure, f: Any = None, precision: object = None
) -> ParzenLimit:
    """lim var(BLUE) = 1/‖f‖² in the RKHS on `domain`, which is 0 where f lies outside it.

    For f = 1 this is the signed minimum energy. Otherwise the variances on finer grids are
    extrapolated.

    >>> import cdsym as cd
    >>> parzen_limit(cd.kernels.Matern32(1), cd.Interval(0, 1), precision="exact").limit
    4/5
    """
    if f is None:
        found = minimum_energy(kernel, domain, True, precision)
        return ParzenLimit(
            found.energy, found.lower, found.upper, found.method, found.evidence, found.precision
        )
    chosen, region = choose_precision(precision, False), as_region(domain)
    if chosen == "exact":
        raise UndecidedError("the limit for a general f is extrapolated; ask for digits or floats")
    limit, error, upper = math.nan, math.inf, math.inf
    if region.dim == 1:
        low, width = region.low[0], region.high[0] - region.low[0]
        digits = 40 if chosen == "float" else chosen + 30
        for counts in _GRIDS[:1] if is_analytic(as_kernel(kernel)) else _GRIDS:
            grids = [[low + width * j / n for j in range(n + 1)] for n in counts]
            variances = [blue(kernel, grid, f, precision=digits).variance for grid in grids]
            limit, error = _extrapolated([Fraction(1, n) for n in counts], variances)
            upper = min(variances)
            if error <= relative_goal(chosen) * limit:
                break
    else:
        upper = blue(kernel, region.grid(150), f, precision="float").variance
    settled = 0 < error <= 1e-4 * limit or error == 0
    evidence: Evidence = (
        "estimated" if settled and error <= relative_goal(chosen) * limit else "undetermined"
    )
    values = (limit, limit - error, limit + error) if settled else (upper, 0, upper)
    limit, lower, upper = (present(value, chosen) for value in values)
    return ParzenLimit(limit, lower, upper, "extrapolation from grids", evidence, chosen)


def _extrapolated(steps: list[Fraction], variances: list[Any]) -> tuple[Any, Any]:
    """Neville's value of 1/variance at the step 0, inverted, and its change in the last column."""
    if not all(variances):
        return 0, 0
    row = [1 / exact_value(variance) for variance in variances]
    for k in range(1, len(steps)):
        previous = row[-1]
        pairs = zip(row, row[1:], steps, steps[k:], strict=False)
        row = [
            (fine * wide - coarse * narrow) / (wide - narrow)
            for coarse, fine, wide, narrow in pairs
        ]
    return 1 / row[0], 4 * abs(1 / row[0] - 1 / previous)


def questions(kernel: Any, domain: Any = None) -> Questions:
    """For a positive definite kernel: is 1 in its RKHS, a potential, one of a positive measure?

    These say that the continuous BLUE exists, that it is an integral, and that it is an OLSE.

    >>> import cdsym as cd
    >>> found = questions(cd.kernels.Matern32(1), cd.Interval(0, 1))
    >>> found.in_rkhs, found.is_potential, found.of_positive_measure
    (True, False, False)
    """
    kernel = as_kernel(kernel)
    signed, positive = (minimum_energy(kernel, domain, sign, "float") for sign in (True, False))
    if math.isinf(positive.energy):
        raise InputError(f"under {kernel} every measure on this set has infinite energy")
    if signed.energy < 0:
        raise InputError(
            f"{kernel} is not positive definite here, so it has no RKHS; add a constant"
        )
    answers = dict(
        zip(
            ("in_rkhs", "is_potential", "of_positive_measure"),
            _answers(kernel, signed, positive),
            strict=True,
        )
    )
    evidence = {name: answer[1] for name, answer in answers.items()}
    reasons = {name: answer[2] for name, answer in answers.items()}
    first, second, third = (answer[0] for answer in answers.values())
    return Questions(first, second, third, evidence, reasons, signed.energy, positive.energy)


def _answers(
    kernel: Kernel, signed: MinimumEnergy, positive: MinimumEnergy
) -> list[tuple[Verdict, Evidence, str]]:
    """1/‖1‖² is the signed infimum, and 1 = P_μ/E(μ) where a measure μ attains it."""
    sure: Evidence = "certified" if signed.rigorous else "estimated"
    unknown: tuple[Verdict, Evidence, str] = (
        "undetermined",
        "undetermined",
        "the signed problem was not settled",
    )
    if signed.energy == 0 and signed.evidence != "undetermined":
        return [(False, sure, "the signed infimum is 0")] * 3
    third = unknown
    if signed.upper < positive.lower - 1e-9 * abs(positive.lower):
        proved = positive.rigorous and (
            signed.rigorous or kernel.definiteness(1) >= Definiteness.POSITIVE
        )
        # Off a line, the energy of spheres and densities comes from quadrature.
        proved &= signed.rigorous or not signed.components or signed._domain.dim == 1
        third = (
            False,
            "certified" if proved else "estimated",
            "a signed measure beats every positive one",
        )
    if signed.evidence == "undetermined":
        return [unknown, unknown, third]
    first = (True, sure, "the signed infimum is positive")
    if signed.status == "unattained":
        return [first, *[(False, sure, "no measure attains the signed infimum")] * 2]
    if third is unknown and signed.measure is not None and signed.measure.certainly_positive:
        third = (True, sure, "the signed minimiser is positive")
    elif third is unknown and not signed.components:
        lacks = bool(np.any(signed.weights < 0)) and positive.lower > signed.upper
        third = (
            not lacks,
            sure if np.all(signed.weights >= 0) else "estimated",
            "by the signs of the signed minimiser",
        )
    elif third is unknown and positive.evidence != "undetermined":
        third = (True, "estimated", "the signed and the positive minimum agree")
    return [first, (True, sure, "a measure attains the signed infimum"), third]
