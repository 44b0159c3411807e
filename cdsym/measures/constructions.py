"""Measures built from other measures."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from cdsym.arithmetic import (
    Arithmetic,
    Array,
    Balls,
    Floats,
    Number,
    as_number,
    exact_arithmetic,
    exact_value,
    sign,
    to_sympy,
)
from cdsym.errors import InputError, NotPositiveError
from cdsym.measures.atoms import Empirical, SignedAtoms
from cdsym.measures.base import Measure, as_sequence, require_a_variable, require_one_space
from cdsym.measures.sampling import rejection_sample
from cdsym.polynomials import Terms, expand_products, monomial_values, to_expression, to_terms

_POINTS_CHECKED = 1_000


def as_polynomial(polynomial: Any, names: Sequence[str]) -> Terms:
    """The terms of a polynomial given as a SymPy object, a number, or text such as "1 - x^2"."""
    if isinstance(polynomial, str):
        from cdsym.reading import parse_formula

        polynomial = parse_formula(polynomial)
    return to_terms(polynomial, names)


def terms_values(terms: Terms, coordinates: Array, arithmetic: Arithmetic) -> Array:
    """A polynomial at points, from one row of `coordinates` for each variable."""
    exponents = np.array([*terms], dtype=int).reshape(len(terms), len(coordinates))
    coefficients = arithmetic.array(np.array([[*terms.values()]], dtype=object))
    return np.asarray(
        arithmetic.matmul(coefficients, monomial_values(coordinates, exponents, arithmetic))[0]
    )


def image_moments(
    polynomials: Sequence[Terms],
    exponents: Array,
    dim: int,
    source_moments: Callable[[Array], Array],
    arithmetic: Arithmetic,
) -> Array:
    """The moments of the image of a measure on R^dim under `polynomials`."""
    monomials, expansions = expand_products(polynomials, exponents, dim, arithmetic)
    source = source_moments(monomials) if len(monomials) else arithmetic.zeros(0)
    zero = arithmetic.number(0)
    sums = [(source[places] * values).sum(initial=zero) for places, values in expansions]
    return np.array(sums, dtype=object)


def _distinct_moments(measure: Measure, exponents: Array, arithmetic: Arithmetic) -> Array:
    distinct, places = np.unique(exponents, axis=0, return_inverse=True)
    return np.asarray(measure.moments(distinct, arithmetic)[places.ravel()])


def _require_measure(value: Any, role: str) -> Measure:
    if not isinstance(value, Measure):
        raise InputError(f"{role} must be a measure, such as cd.Disk(); got {value!r:.60}")
    return value


def _over_mass(moments: Callable[[Array], Array], exponents: Array) -> Array:
    values = moments(np.vstack([0 * exponents[:1], exponents]))
    return np.asarray(values[1:] / values[0])


class Product(Measure):
    """The product measure μ × ν × …, on the variables of all factors in turn.

    >>> import cdsym as cd
    >>> Product(cd.Circle(), cd.Interval(0, 1)).moment((2, 0, 1))
    1/4
    """

    def __init__(self, *factors: Measure) -> None:
        parts = [_require_measure(f, "a factor") for f in as_sequence(factors, "a product")]
        super().__init__(sum(part.dim for part in parts), components=parts)
        self.full_dimensional = all(part.full_dimensional for part in parts)

    def split(self, coordinates: Array) -> list[tuple[Measure, Array]]:
        """Each factor with its own rows of `coordinates`."""
        ends = np.cumsum([part.dim for part in self.components])
        return list(zip(self.components, np.split(coordinates, ends[:-1]), strict=True))

    def moments(self, exponents: Array, arithmetic: Arithmetic) -> Array:
        factors = [_distinct_moments(part, e.T, arithmetic) for part, e in self.split(exponents.T)]
        return np.asarray(np.prod(factors, axis=0))

    def draw(self, count: int, random: np.random.Generator) -> Array:
        return np.hstack([part.draw(count, random) for part in self.components])


class Combination(Measure):
    """Σ c_j μ_j."""

    def __init__(self, terms: Any, normalize: bool) -> None:
        pairs = [as_sequence(t, "a term (weight, measure)", 2) for t in as_sequence(terms, "terms")]
        weights = [as_number(weight, "a weight") for weight, _ in pairs]
        parts = [_require_measure(part, "the second entry of a term") for _, part in pairs]
        require_one_space(parts)
        self.normalize = normalize
        kept = [i for i, weight in enumerate(weights) if sign(weight) != 0] or [0]
        names = parts[0].names if len({part.names for part in parts}) == 1 else None
        super().__init__(parts[0].dim, [weights[i] for i in kept], [parts[i] for i in kept], names)

    @property
    def terms(self) -> list[tuple[Number, Measure]]:
        return list(zip(self.parameters, self.components, strict=True))

    def moments(self, exponents: Array, arithmetic: Arithmetic) -> Array:
        def raw(wanted: Array) -> Array:
            parts = [mu.moments(wanted, arithmetic) * arithmetic.number(c) for c, mu in self.terms]
            return np.asarray(np.sum(parts, axis=0))

        return _over_mass(raw, exponents) if self.normalize else raw(exponents)

    def draw(self, count: int, random: np.random.Generator) -> Array:
        if not isinstance(self, Mixture):
            raise InputError("a signed measure cannot be sampled")
        masses = [part.moment((0,) * self.dim, "float") for part in self.components]
        shares = self.float_parameters() * masses
        counts = random.multinomial(count, shares / shares.sum())
        draws = [part.draw(k, random) for part, k in zip(self.components, counts, strict=True)]
        return random.permutation(np.vstack(draws))

    def _arguments(self) -> list[str]:
        return ["[" + ", ".join(f"({weight}, {part})" for weight, part in self.terms) + "]"]


class Mixture(Combination):
    """Σ w_j μ_j for weights w_j ≥ 0, scaled to mass 1 unless `normalize=False`.

    >>> import cdsym as cd
    >>> Mixture([(9, cd.Interval()), (1, cd.Empirical([2]))]).moment(1)
    1/5
    """

    def __init__(self, terms: Any, normalize: bool = True) -> None:
        super().__init__(terms, normalize)
        signs = {sign(weight) for weight in self.parameters}
        if -1 in signs:
            raise InputError("a weight is negative; use cd.Signed for a signed measure")
        if signs == {0}:
            raise InputError("all weights are zero, so there is no mass")
        interior = any(part.full_dimensional for part in self.components)
        self.full_dimensional = interior and self.certainly_positive


class Signed(Combination):
    """A signed measure, never normalised: Σ c_j μ_j from terms, or atoms with their weights.

    >>> import cdsym as cd
    >>> Signed([(1, cd.Interval()), (-1, cd.Empirical([1]))]).moment(2)
    -2/3
    >>> Signed([0, 1], [2, -1]).moment(1)
    -1
    """

    certainly_positive = False

    def __init__(self, terms: Any, weights: Any = None) -> None:
        super().__init__(terms if weights is None else [(1, SignedAtoms(terms, weights))], False)


class _Polynomials(Measure):
    """A measure made from another one and some polynomials in its variables."""

    def __init__(self, dim: int, source: Measure, given: list[Any], names: Any = None) -> None:
        polynomials = [as_polynomial(polynomial, source.names) for polynomial in given]
        self._supports = [list(terms) for terms in polynomials]
        super().__init__(dim, [c for p in polynomials for c in p.values()], [source], names)

    @property
    def source(self) -> Measure:
        return self.components[0]

    @property
    def polynomials(self) -> list[Terms]:
        values = iter(self.parameters)
        return [{exponent: next(values) for exponent in support} for support in self._supports]

    @property
    def polynomial_degree(self) -> int:
        return max((sum(e) for support in self._supports for e in support), default=0)

    def _values(self, points: Array) -> Array:
        return np.array([terms_values(p, points.T, Floats()) for p in self.polynomials]).T

    def _arguments(self) -> list[str]:
        shown = [
            to_expression(np.array([*terms]), terms.values(), self.source.variables).doit()
            for terms in self.polynomials
        ]
        return [str(self.source), *map(str, shown)]


class Weighted(_Polynomials):
    """g·μ for a polynomial g; see `Measure.weighted`."""

    certainly_positive = False

    def __init__(
        self, source: Measure, polynomial: Any, normalize: bool = True, signed: bool = False
    ) -> None:
        super().__init__(source.dim, source, [polynomial], source.names)
        self.normalize = False
        if normalize and self.is_symbolic and not self.polynomial_degree:
            require_a_variable(to_sympy(sum(self.parameters)), self.names)
        if not signed:
            self._require_mass()
        self.normalize = normalize

    def _require_mass(self) -> None:
        if isinstance(self.source, Empirical) and not self.is_symbolic:
            self._require_not_negative(self.source.on_support().cloud.floats)
        elif self.source.certainly_positive and not self.is_symbolic:
            self._require_not_negative(self.source.sample(_POINTS_CHECKED, seed=0))
        if self.is_symbolic or self.exact_by_default:
            mass = self.moment((0,) * self.dim)
        else:
            origin = np.zeros((1, self.dim), dtype=int)
            with Balls(256) as balls:
                mass = int(self.moments(origin, balls)[0] > 0)
        if sign(mass) in (-1, 0):
            raise NotPositiveError(
                "the weight is negative or zero on the support: it leaves no positive mass"
            )

    def _require_not_negative(self, points: Array) -> None:
        (weight,) = self.polynomials
        with np.errstate(all="ignore"):
            values = terms_values(weight, points.T, Floats())
            sizes = {exponent: abs(exact_value(c)) for exponent, c in weight.items()}
            negative = values < -1e-12 * terms_values(sizes, abs(points.T), Floats())
        if negative.any():
            point = points[np.argmax(negative)].tolist()
            raise NotPositiveError(f"the weight is negative at {point}, a point of the support")

    def float_moments(self, exponents: Array) -> Array | None:
        (weight,) = self.polynomials
        if self.normalize or self.is_symbolic or not weight:
            return None
        shifted = (exponents[:, None, :] + np.array([*weight])).reshape(-1, self.dim)
        distinct, places = np.unique(shifted, axis=0, return_inverse=True)
        if (table := self.source.float_moments(distinct)) is None:
            return None
        coefficients = Floats().array(np.array([*weight.values()], dtype=object))
        with np.errstate(all="ignore"):
            values = table[places].reshape(len(exponents), -1) @ coefficients
            size = np.abs(table).max() * np.abs(coefficients).sum()
        return values if 1e-280 < 1e-2 * size < np.abs(values).max() < np.inf else None

    def constants(self, degree: int) -> list[Number]:
        return super().constants(degree + self.polynomial_degree)

    def moments(self, exponents: Array, arithmetic: Arithmetic) -> Array:
        (weight,) = self.polynomials

        def raw(wanted: Array) -> Array:
            if not weight:
                return arithmetic.zeros(len(wanted))
            shifted = (wanted[:, None, :] + np.array([*weight])).reshape(-1, self.dim)
            table = _distinct_moments(self.source, shifted, arithmetic).reshape(len(wanted), -1)
            return np.asarray((table * arithmetic.array([*weight.values()])).sum(axis=1))

        return _over_mass(raw, exponents) if self.normalize else raw(exponents)

    def draw(self, count: int, random: np.random.Generator) -> Array:
        def propose(size: int) -> tuple[Array, Array]:
            points = self.source.draw(size, random)
            return points, self._values(points)[:, 0]

        return rejection_sample(propose, count, random)


class Pushforward(_Polynomials):
    """The image of a measure under a polynomial map; see `Measure.pushforward`."""

    def __init__(self, source: Measure, polynomials: Any) -> None:
        given = as_sequence(polynomials, "the polynomials of a map")
        super().__init__(len(given), source, given)
        self.full_dimensional = source.full_dimensional and self.is_invertible_affine

    def affine_parts(self, arithmetic: Arithmetic) -> tuple[Array, Array]:
        """The matrix A and the shift b of the terms A·x + b of degree at most one."""
        keys = [*map(tuple, np.eye(self.source.dim + 1, dtype=int)[:, :-1].tolist())]
        rows = [[terms.get(key, 0) for key in keys] for terms in self.polynomials]
        table = arithmetic.array(np.array(rows, dtype=object))
        return table[:, :-1], table[:, -1]

    @property
    def is_invertible_affine(self) -> bool:
        if self.polynomial_degree != 1 or self.dim != self.source.dim:
            return False
        if self.inexact_bits and not self.is_symbolic:
            # A map that is singular within its uncertainty is left to the general route.
            matrix = self.affine_parts(Floats())[0]
            rows = np.abs(matrix).max(axis=1, keepdims=True)
            return bool(rows.all() and np.linalg.cond(matrix / rows) < 1e12)
        field = exact_arithmetic(self.parameters)
        return len(field.echelon(self.affine_parts(field)[0])[0]) == self.dim

    def constants(self, degree: int) -> list[Number]:
        return super().constants(degree * self.polynomial_degree)

    def moments(self, exponents: Array, arithmetic: Arithmetic) -> Array:
        def source_moments(inner: Array) -> Array:
            return self.source.moments(inner, arithmetic)

        return image_moments(
            self.polynomials, exponents, self.source.dim, source_moments, arithmetic
        )

    def draw(self, count: int, random: np.random.Generator) -> Array:
        return self._values(self.source.draw(count, random))
