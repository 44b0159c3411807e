"""What theory predicts for Λ_n(x) as n grows."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import sympy

from cdsym.arithmetic import Balls, Precision, as_vector, rounded
from cdsym.arithmetic.precision import bits_for
from cdsym.asymptotics.expressions import Judge, choose_for, delivered, is_closed
from cdsym.asymptotics.laws import Law, growth_law
from cdsym.asymptotics.pairs import complex_points
from cdsym.asymptotics.plane import planar_measure
from cdsym.asymptotics.potential import exact_point
from cdsym.asymptotics.sequences import as_degrees
from cdsym.asymptotics.supports import coordinates_of, same, take_apart
from cdsym.asymptotics.szego import complex_law
from cdsym.christoffel import CDKernel
from cdsym.christoffel.classical import hilbert_of_quadrics
from cdsym.errors import InputError, UndecidedError
from cdsym.measures import Measure, Points, as_measure, as_measures
from cdsym.measures.points import one_point
from cdsym.records import Evidence, Record

_ROOT = "p_n^(1/2n)"


@dataclass(frozen=True, repr=False, eq=False)
class Prediction(Record):
    """`quantity` → `limit` as n → ∞; `formula` is that limit in closed form, if it has one.

    `regime` is "interior", "boundary", "exterior", "atom", "variety", "off the variety" or
    "unknown". On the support Λ_n decays like n^−order. Where no theorem applies, `limit` is None
    and `evidence` is "undetermined".
    """

    regime: str
    quantity: str
    limit: Any
    formula: Any
    order: Any
    precision: Precision
    evidence: Evidence
    # The dimension and the number of spheres, where the scale is a rank.
    _rank: tuple[int, int] | None = None

    def scaled(self, degrees: Any, values: Any) -> Any:
        """The `quantity` at each degree, from the values Λ_n; NaN where it is undefined.

        >>> import cdsym as cd
        >>> values = cd.christoffel_sequence(cd.Interval(), 1, [9, 99])
        >>> predict(cd.Interval(), 1).scaled([9, 99], values)
        array([0.81  , 0.9801])
        """
        wanted = as_degrees(degrees).tolist()
        if len(wanted) != len(values):
            raise InputError(f"there are {len(wanted)} degrees but {len(values)} values")
        chosen: Precision = self.precision if isinstance(self.precision, int) else "float"
        with Balls(bits_for(chosen) + 64) as balls:
            given = balls.array(values)
            if self.quantity == _ROOT:
                results = [
                    v ** (-1 / balls.number(2 * n)) for n, v in zip(wanted, given, strict=True)
                ]
            elif self._rank:
                results = [*(given * [hilbert_of_quadrics(*self._rank, n) for n in wanted])]
            else:
                results = [*(given * balls.array(wanted) ** balls.number(self.order or 0))]
            defined = np.array([value.is_finite() for value in results])
            table = np.full(len(results), math.nan, dtype=float if chosen == "float" else object)
            table[defined] = rounded(np.array(results)[defined], chosen)
        return as_vector(table)


def _prediction(law: Law, dim: int, precision: object, given: list[Any]) -> Prediction:
    rank, quantity, limit = None, "Lambda_n", None
    if law.regime == "off the variety":
        limit = sympy.S.Zero
    elif law.regime == "exterior":
        quantity, limit = _ROOT, law.growth
    elif law.order is not None:
        limit = None if law.constant is None else 1 / law.constant
        if law.order == dim - law.spheres:
            rank = dim, law.spheres
            limit = limit and limit * 2**law.spheres / sympy.factorial(law.order)
            quantity = f"{'H' if law.spheres else 's'}(n) Lambda_n"
        elif law.order != 0:
            quantity = f"{sympy.Symbol('n') ** law.order} Lambda_n".replace("**", "^")
    chosen = choose_for(precision, [] if limit is None else [limit], given)
    if limit is None:
        return Prediction(law.regime, quantity, None, None, law.order, chosen, "undetermined", rank)
    formula = limit if is_closed(limit) else None
    evidence: Evidence = "estimated" if formula is None else "exact"
    value = delivered(limit, chosen)
    return Prediction(law.regime, quantity, value, formula, law.order, chosen, evidence, rank)


def predict(mu: Any, x: Any, precision: object = None) -> Prediction:
    """The limit that theory predicts for Λ_n(x), suitably scaled.

    Inside, s(n)·Λ_n → density/equilibrium density, where s(n) = C(n + d, d); on a variety the rank
    H(n) takes the place of s(n). On the boundary Λ_n decays like a higher power. Outside,
    p_n^(1/2n) tends to Siciak's function. At an atom Λ_n tends to its mass.

    >>> import cdsym as cd
    >>> inside = predict(cd.Interval(), "1/3")
    >>> inside.quantity, inside.formula
    ('s(n) Lambda_n', sqrt(2)*pi/3)
    >>> predict(cd.Interval(), "5/4").limit
    2
    """
    measure = as_measure(mu)
    point = one_point(x, measure.names)
    law = growth_law(measure, exact_point(point), Judge.of(measure, point, precision))
    return _prediction(law, measure.dim, precision, [measure, point])


def predict_complex(mu: Any, z: Any, precision: object = None) -> Prediction:
    """Like `predict`, for the `ComplexKernel` of a measure on the unit circle or of a disk.

    Inside the circle it is Szegő's limit Λ_n(z) → (1 − |z|²)·exp(Poisson integral of log w).

    >>> import cdsym as cd
    >>> round(predict_complex(cd.Circle().weighted("1 + x"), "1/2").limit * 32, 9)
    27.0
    """
    measure, point = planar_measure(mu), one_point(complex_points(z)[0], "xy")
    law = complex_law(measure, exact_point(point), Judge.of(measure, point, precision))
    return _prediction(law, 1, precision, [measure, point])


def density_ratio(mu: Any, reference: Any, x: Any, precision: object = None) -> Any:
    """The limit of Λ_n(x) of `mu` over that of `reference` on their support: dμ/d(reference) at x.

    It holds on a variety too, where neither limit need be known by itself. Where `predict` knows
    no regime, x is checked only against the equations of degree 4 or less.

    >>> import cdsym as cd
    >>> density_ratio(cd.Torus().weighted("1 + z/2"), cd.Torus(), (2, 0, 1))
    3/2
    """
    measures = as_measures(mu, reference)
    point = one_point(x, measures[0].names)
    value = _ratio(measures, point, Judge.of(measures[0], point, precision))
    return delivered(value, choose_for(precision, [value], [*measures, point]))


def _off_low_equations(measure: Measure, point: Points) -> bool:
    """Whether the point fails an equation of the support of degree 4 or less, as a torus has."""
    testable = measure.dim <= 4 and not (measure.full_dimensional or measure.is_symbolic)
    return testable and not CDKernel(measure, 4).contains(point)[0]


def _ratio(measures: list[Measure], point: Points, judge: Judge) -> Any:
    x, parts = exact_point(point), [take_apart(measure) for measure in measures]
    if measures[1].dim != len(x):
        raise InputError("wrong dimension: the two measures live in different spaces")
    top, bottom = (growth_law(measure, x, judge) for measure in measures)
    outside = {top.regime, bottom.regime} & {"exterior", "off the variety"}
    if outside or (bottom.regime == "unknown" and _off_low_equations(measures[1], point)):
        raise InputError("the point must lie on the support of both measures")
    if None not in (top.constant, bottom.constant):
        if top.order == bottom.order:
            return bottom.constant / top.constant
        return sympy.S.Zero if top.order > bottom.order else sympy.oo
    first, second = (part.common_base() for part in parts)
    if first and second and same(first[1], second[1]) and "atom" not in (top.regime, bottom.regime):
        ratio = sympy.cancel(first[0] / second[0])
        value = ratio.xreplace(dict(zip(coordinates_of(len(x)), x, strict=True)))
        if not value.has(sympy.zoo, sympy.nan):
            return value
    raise UndecidedError("the measures are not continuous densities against one measure near x")
