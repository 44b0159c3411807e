"""Densities on a box, and parametrised curves and surfaces."""

import copy
import itertools
from collections.abc import Sequence
from functools import cached_property
from typing import Any, Self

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
    is_algebraic,
    is_exact,
    significant_bits,
    to_sympy,
)
from cdsym.arithmetic.numbers import is_sympy
from cdsym.errors import InputError, NotPositiveError
from cdsym.measures.atoms import atom_moments
from cdsym.measures.base import Measure, as_sequence, require_a_variable
from cdsym.measures.line import Interval
from cdsym.measures.polytopes import Box
from cdsym.measures.sampling import rejection_sample
from cdsym.polynomials import expand_products, graded_exponents
from cdsym.polynomials.conversion import in_variables


def as_formula(formula: Any, name: str) -> Any:
    """A number, a SymPy expression or text, as a SymPy expression."""
    if isinstance(formula, str):
        from cdsym.reading import parse_formula

        formula = parse_formula(formula)
    elif callable(formula) and not is_sympy(formula):
        raise InputError(f"{name} must be a SymPy expression or text, not a Python function")
    return to_sympy(as_number(formula, name))


class Parametric(Measure):
    """A curve or surface t ↦ (f_1(t), …, f_d(t)) over ranges (t, a, b), scaled to mass 1.

    The measure is arc length or area, √det(JᵀJ) dt, or `weight`·dt if a weight is given. Moments
    are exact where the formulas are built from polynomials, exp, sin and cos; other formulas go
    to quadrature, or with `precision="exact"` to SymPy's `integrate`.

    >>> from sympy import Symbol, cos, pi, sin
    >>> t = Symbol("t")
    >>> Parametric([cos(t), sin(t)], (t, 0, pi)).moment((0, 1), precision="exact")
    2/pi
    """

    def __init__(
        self, coordinates: Sequence[Any], *ranges: Any, weight: Any = None, normalize: bool = True
    ) -> None:
        import sympy

        from cdsym.measures.area import area_element

        spans = [as_sequence(r, "a range (t, a, b)", 3) for r in as_sequence(ranges, "the ranges")]
        self.box = Box([span[1:] for span in spans])
        formulas = [as_formula(f, "a coordinate") for f in as_sequence(coordinates, "coordinates")]
        given = [*formulas, as_formula(1 if weight is None else weight, "the density")]
        inexact = [v for v in [*given, *np.ravel(self.box.bounds)] if not is_exact(v)]
        self._inexact_bits = significant_bits(inexact) if inexact else 0
        labels = [getattr(span[0], "name", str(span[0])) for span in spans]
        own = {label: sympy.Dummy(label, real=True) for label in labels}
        if len(own) < len(spans):
            raise InputError("two ranges name the same parameter")
        *self.coordinates, self.weight = (
            to_sympy(exact_value(f)).xreplace({s: own.get(s.name, s) for s in f.free_symbols})
            for f in given
        )
        ends = [[to_sympy(exact_value(end)) for end in side] for side in self.box.bounds]
        if used := {s.name for side in ends for end in side for s in end.free_symbols} & {*own}:
            raise InputError(
                f"a range depends on the parameter {min(used)}; the ranges must form a box, so "
                "write a parameter that runs from a to b as a + (b - a)*u, with u from 0 to 1"
            )
        self.ranges = tuple((t, a, b) for t, (a, b) in zip(own.values(), ends, strict=True))
        self._by_area = weight is None
        if normalize is True:
            require_a_variable(given[-1], labels)
        if self._by_area:
            self.weight = area_element(self.coordinates, self.ranges)
        if not isinstance(normalize, bool | np.bool_):
            raise InputError(f"normalize must be True or False, not {normalize!r:.60}")
        self.normalize = normalize
        symbols = set().union(*(f.free_symbols for f in [*self.coordinates, self.weight]))
        parameters = [*sympy.ordered(symbols - set(own.values())), *np.ravel(ends)]
        super().__init__(len(formulas), parameters)
        self._exact: dict[tuple[int, ...], Any] = {}
        if not self.is_symbolic:
            self._check_values()

    def with_simplest_weight(self) -> "Parametric":
        # Arc length and area are seldom elementary; dt is.
        if not self._by_area:
            return self
        other = Parametric(self.coordinates, *self.ranges, weight=1)
        other._inexact_bits = self._inexact_bits
        return other

    def at(self, nodes: Array, arithmetic: Arithmetic) -> tuple[Array, Array]:
        """The coordinates (rows) and the unnormalised weight at parameter values (rows)."""
        from cdsym.arithmetic.formulas import evaluate

        values = {t: row for (t, _, _), row in zip(self.ranges, nodes, strict=True)}
        zeros = arithmetic.zeros(nodes.shape[1])
        with np.errstate(all="ignore"):
            rows = [
                zeros + evaluate(f, values, arithmetic) for f in [*self.coordinates, self.weight]
            ]
        return np.array(rows[:-1]), rows[-1]

    def unnormalized(self) -> Self:
        """The measure `weight`·dt itself, with the mass that it has."""
        other = copy.copy(self)
        other.normalize, other._exact = False, {}
        return other

    @property
    def cells(self) -> list[tuple[tuple[Any, Any], ...]]:
        """The box of parameters, cut where a formula may have a kink: (a, b) for each axis."""
        return [*itertools.product(*map(itertools.pairwise, self.cuts))]

    def _propose(self, size: int, random: np.random.Generator) -> tuple[Array, Array]:
        """Points whose parameters follow the arcsine law, which tames singular ends."""
        low, high = Floats().array(np.array(self.box.bounds, dtype=object)).T[:, :, None]
        shares = np.sin(random.uniform(1e-6, np.pi / 2 - 1e-6, (len(low), size))) ** 2
        coordinates, density = self.at(low + (high - low) * shares, Floats())
        return coordinates.T, density * np.sqrt(shares * (1 - shares)).prod(axis=0)

    def _check_values(self) -> None:
        points, density = self._propose(4096, np.random.default_rng(0))
        if np.isnan(points).any() or np.isnan(density).any():
            raise InputError("a formula is undefined or not real on part of its range")
        if density.min() < -1e-9 * np.abs(density).max() or self.weight == 0:
            point = points[np.argmin(density)].tolist()
            raise NotPositiveError(f"the density is negative near {point}, or zero throughout")

    def draw(self, count: int, random: np.random.Generator) -> Array:
        return rejection_sample(lambda size: self._propose(size, random), count, random)

    @cached_property
    def _expansion(self) -> tuple[tuple[Any, ...], list[dict[tuple[int, ...], Any]]]:
        """Functions of the parameters, and the coordinates and weight as polynomials in them."""
        import sympy

        parameters = [t for t, _, _ in self.ranges]
        formulas = [_separated(f, parameters) for f in [*self.coordinates, self.weight]]
        # SymPy's polynomials refuse a Piecewise, and take exp(p·t/q) or t^(p/q) for a p-th power.
        kinds = sympy.Piecewise, sympy.exp, sympy.Pow
        opaque = {
            n for f in formulas for n in f.atoms(*kinds) if not (n.is_Pow and n.exp.is_Integer)
        }
        pieces = {node: sympy.Dummy() for node in sympy.ordered(opaque)}
        masked = [f.xreplace(pieces) for f in formulas]
        polynomials, options = sympy.parallel_poly_from_expr([*masked, *parameters])
        unmasked = {mask: piece for piece, mask in pieces.items()}
        functions = tuple(g for g in options.gens if g.xreplace(unmasked).has(*parameters))
        constants = [g for g in options.gens if g not in functions]
        terms = []
        for polynomial in polynomials[: len(formulas)]:
            ordered = polynomial.reorder(*functions, *constants)
            listed = (ordered.eject(*constants) if constants else ordered).as_dict()
            terms.append({powers: value.xreplace(unmasked) for powers, value in listed.items()})
        return tuple(function.xreplace(unmasked) for function in functions), terms

    @cached_property
    def is_elementary(self) -> bool:
        from cdsym.measures.integrals import is_elementary

        return all(is_elementary(function, self.ranges) for function in self._expansion[0])

    def _exact_moments(self, exponents: Array) -> list[Any]:
        from cdsym.measures.integrals import product_integral

        keys = [*map(tuple, exponents.tolist())]
        if missing := [key for key in keys if key not in self._exact]:
            functions, terms = self._expansion
            coefficients = [value for polynomial in terms for value in polynomial.values()]
            wanted = np.array([(*key, 1) for key in [(0,) * self.dim, *missing]])
            monomials, products = expand_products(
                terms, wanted, len(functions), exact_arithmetic(coefficients)
            )
            integrals = [product_integral(functions, e, self.ranges) for e in monomials.tolist()]
            field = exact_arithmetic([*coefficients, *integrals])
            table = field.array(integrals)
            sums = field.array([(table[at] * field.array(c)).sum() for at, c in products])
            if field.is_zero(sums[:1])[0]:
                raise NotPositiveError("the density is zero throughout")
            values = field.to_sympy(sums[1:] / sums[0] if self.normalize else sums[1:])
            self._exact.update(zip(missing, values, strict=True))
        return [self._exact[key] for key in keys]

    def constants(self, degree: int) -> list[Number]:
        return self._exact_moments(graded_exponents(self.dim, degree))

    def moments(self, exponents: Array, arithmetic: Arithmetic) -> Array:
        if isinstance(arithmetic, Balls) and not self.is_elementary:
            return self._by_quadrature(exponents, arithmetic)
        return arithmetic.array(self._exact_moments(exponents))

    def _by_quadrature(self, exponents: Array, balls: Balls) -> Array:
        from cdsym.measures.quadrature import integrate

        wanted = np.vstack([0 * exponents[:1], exponents])

        def sums(nodes: Array, weights: Array) -> tuple[Array, Array]:
            coordinates, density = self.at(nodes, balls)
            values = atom_moments(coordinates, weights * density, wanted, balls)
            if (coordinates >= 0).all():
                return values, values
            return values, atom_moments(abs(coordinates), weights * density, wanted, balls)

        cuts = [balls.array(axis_cuts) for axis_cuts in self.cuts]
        values = integrate(sums, cuts, balls)
        return np.asarray(values[1:] / values[0] if self.normalize else values[1:])

    @cached_property
    def cuts(self) -> list[list[Any]]:
        """For each parameter its ends and, between them, the kinks and the flanks of peaks."""
        from cdsym.measures.cuts import breakpoints, peak_cuts

        formulas = [*self.coordinates, self.weight]
        found = [set().union(*(breakpoints(f, [span]) for f in formulas)) for span in self.ranges]
        peaks = found if self.is_symbolic else peak_cuts(formulas, self.ranges)
        return [
            [a, *sorted(kinks | others), b]
            for (_, a, b), kinks, others in zip(self.ranges, found, peaks, strict=True)
        ]

    @property
    def inexact_bits(self) -> int:
        return self._inexact_bits

    @cached_property
    def is_algebraic(self) -> bool:
        return self.is_elementary and all(map(is_algebraic, self.constants(2)))

    def shaken(self, random: np.random.Generator, noise: Array | None) -> Self:
        return self

    def _arguments(self) -> list[str]:
        plain = {t: t.name for t, _, _ in self.ranges}
        text = f"{self.coordinates}, {', '.join(map(str, self.ranges))}, weight={self.weight}"
        for name in plain.values():
            text = text.replace(f"_{name}", name)
        return [text]


class Density(Parametric):
    """The measure density(x)·dx on an interval or a box, scaled to mass 1 by default.

    `domain` is a `cd.Interval`, a `cd.Box`, or their bounds.

    >>> import cdsym as cd
    >>> Density("exp(-x)", cd.Interval(0, 1)).moment(1, precision="exact")
    (-2 + E)/(-1 + E)
    """

    full_dimensional = True

    def __init__(self, density: Any, domain: Any, normalize: bool = True) -> None:
        if isinstance(domain, Interval):
            domain = (domain.a, domain.b)
        if not isinstance(domain, Box):
            if isinstance(domain, Measure):
                raise InputError(
                    f"the domain must be an interval or a box, not {domain}; there, use "
                    ".weighted(g) for a polynomial density, or cd.Parametric"
                )
            sides = as_sequence(domain, "the domain (an interval or a box)")
            domain = Box(sides if np.ndim(sides[0]) else [sides])
        ranges = [(x, *side) for x, side in zip(domain.variables, domain.bounds, strict=True)]
        formula = in_variables(as_formula(density, "the density"), domain.names)
        super().__init__(domain.variables, *ranges, weight=formula, normalize=normalize)


def _separated(formula: Any, parameters: list[Any]) -> Any:
    """`formula` expanded, with sin(s + t) and the like as products over single parameters."""
    import sympy

    def is_joint(node: Any) -> bool:
        return node.func in (sympy.sin, sympy.cos) and sum(map(node.has, parameters)) > 1

    return sympy.expand(formula.replace(is_joint, sympy.expand_trig), multinomial=False)
