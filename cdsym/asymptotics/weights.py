"""Measures on the line that the reference measures leave out: Laguerre's, and any weight."""

import itertools
import math
from collections.abc import Callable
from typing import Any, Self

import numpy as np

from cdsym.arithmetic import (
    Arithmetic,
    Array,
    Balls,
    Number,
    exact_value,
    is_exact,
    significant_bits,
    to_sympy,
)
from cdsym.asymptotics.quadrature import Piece, converged
from cdsym.errors import InputError, NotPositiveError
from cdsym.measures import Empirical, Jacobi, Measure, Normal, Parametric, Weighted
from cdsym.measures.base import require_above, rising_factorials
from cdsym.measures.constructions import Mixture, terms_values
from cdsym.measures.parametric import as_formula

# A peak is narrow if it halves within the length of its interval over this.
_NARROW = 100


class Laguerre(Measure):
    """The gamma distribution: the density ∝ x^alpha exp(−x/scale) on [0, ∞), for alpha > −1.

    Hermite's weight is `cd.Normal`.

    >>> Laguerre().moment(3), Laguerre("1/2", 2).moment(1)
    (6, 3)
    """

    full_dimensional = True

    def __init__(self, alpha: Any = 0, scale: Any = 1) -> None:
        super().__init__(1, [require_above(alpha, -1, "alpha"), require_above(scale, 0, "scale")])

    def moments(self, exponents: Array, arithmetic: Arithmetic) -> Array:
        alpha, scale = map(arithmetic.number, self.parameters)
        rising = rising_factorials(alpha + 1, exponents.max(), arithmetic)
        return np.array([rising[k] * scale**k for k in exponents[:, 0].tolist()], dtype=object)

    def draw(self, count: int, random: np.random.Generator) -> Array:
        alpha, scale = self.float_parameters()
        return np.asarray(random.gamma(alpha + 1, scale, (count, 1)))


class Weight(Measure):
    """weight(x)·dx on (a, b), scaled to mass 1 by default. The ends may be infinite.

    `weight` is a formula in one variable, or a function of an mpmath number. It may be singular
    at the ends; a formula may also have kinks, jumps and singularities inside.

    >>> freud = Weight("exp(-x^4)", "-inf", "inf")
    >>> print(freud.moment(4, precision=10))
    0.25
    """

    full_dimensional = True
    is_elementary = False
    is_algebraic = False

    def __init__(self, weight: Any, a: Any = -1, b: Any = 1, normalize: bool = True) -> None:
        import sympy

        self.variable = sympy.Dummy("x", real=True)
        given = [_as_end(a, "the left end a"), _as_end(b, "the right end b")]
        is_function = callable(weight) and not hasattr(weight, "free_symbols")
        if not is_function:
            given.append(self._in_own_variable(as_formula(weight, "the weight")))
        inexact = [value for value in given if not is_exact(value)]
        self._inexact_bits = significant_bits(inexact) if inexact else 0
        self.a, self.b, *formula = (to_sympy(exact_value(value)) for value in given)
        if not (self.a.is_number and self.b.is_number and self.a < self.b):
            raise InputError(f"the ends must be numbers with a < b; got {a} and {b}")
        self.weight: Any = weight if is_function else formula[0]
        self.normalize = normalize
        super().__init__(1)

    def _in_own_variable(self, formula: Any) -> Any:
        if len(formula.free_symbols) > 1:
            names = ", ".join(sorted(map(str, formula.free_symbols)))
            raise InputError(f"a weight has one variable, but this one has {names}")
        return formula.xreplace(dict.fromkeys(formula.free_symbols, self.variable))

    @property
    def inexact_bits(self) -> int:
        return self._inexact_bits

    def shaken(self, random: np.random.Generator, noise: Array | None) -> Self:
        return self

    def constants(self, degree: int) -> list[Number]:
        return self._exact_moments(list(range(degree + 1)))

    def _exact_moments(self, powers: list[int]) -> list[Any]:
        from cdsym.measures.integrals import general_integral

        if not hasattr(self.weight, "free_symbols"):
            raise InputError("a weight given as a function has no exact moments; ask for digits")
        span = ((self.variable, self.a, self.b),)
        mass = general_integral(self.weight, span) if self.normalize else 1
        return [general_integral(self.weight * self.variable**k, span) / mass for k in powers]

    def moments(self, exponents: Array, arithmetic: Arithmetic) -> Array:
        powers = exponents[:, 0]
        if not isinstance(arithmetic, Balls):
            return arithmetic.array(self._exact_moments(powers.tolist()))
        rule = discretizer(self, int(powers.max()), arithmetic)
        assert rule is not None

        def sums(level: int) -> tuple[Array, Array]:
            nodes, terms = rule(level)
            table = []
            for _ in range(powers.max() + 1):
                table.append([terms.sum(), abs(terms).sum()])
                terms = terms * nodes
            return tuple(np.array(table)[powers].T)

        return converged(sums, arithmetic)

    def draw(self, count: int, random: np.random.Generator) -> Array:
        with Balls(64) as balls:
            rule = discretizer(self, 2, balls)
            assert rule is not None
            nodes, masses = (part.astype(float) for part in rule(10))
        shares = np.cumsum(masses) - masses / 2
        return np.asarray(np.interp(random.uniform(0, masses.sum(), (count, 1)), shares, nodes))

    def _arguments(self) -> list[str]:
        return [
            getattr(self.weight, "__name__", str(self.weight).replace("_x", "x")),
            str(self.a),
            str(self.b),
        ]


def _as_end(value: Any, name: str) -> Any:
    import sympy

    text = str(value).strip().lstrip("+")
    if text.lstrip("-") in ("inf", "oo"):
        return -sympy.oo if text.startswith("-") else sympy.oo
    return as_formula(value, name)


def as_weight(measure: Measure) -> Weight | None:
    """A measure on the line with a density, as a `Weight`; None for any other."""
    import sympy

    if isinstance(measure, Weight):
        return measure
    if measure.dim != 1 or measure.is_symbolic:
        return None
    x = sympy.Symbol("x")
    numbers = [to_sympy(exact_value(value)) for value in measure.parameters]
    if isinstance(measure, Jacobi):
        alpha, beta, a, b = numbers
        return Weight((b - x) ** alpha * (x - a) ** beta, a, b)
    if isinstance(measure, Normal):
        return Weight(sympy.exp(-(((x - numbers[0]) / numbers[1]) ** 2) / 2), -math.inf, math.inf)
    if isinstance(measure, Laguerre):
        return Weight(x ** numbers[0] * sympy.exp(-x / numbers[1]), 0, math.inf)
    if isinstance(measure, Parametric) and len(measure.ranges) == 1:
        t, a, b = measure.ranges[0]
        if measure.coordinates == [t]:
            return Weight(measure.weight, a, b, measure.normalize)
    return None


def branch_at(formula: Any, t: Any, inner: Any) -> Any:
    """`formula` without its case distinctions, as it reads near t = `inner`."""
    import sympy

    def resolve(node: Any) -> Any:
        if isinstance(node, sympy.Piecewise):
            return next((e for e, holds in node.args if holds.subs(t, inner)), sympy.S.Zero)
        if isinstance(node, sympy.Abs):
            return node.args[0] * (-1 if node.args[0].subs(t, inner) < 0 else 1)
        if isinstance(node, sympy.Max | sympy.Min):
            pick = max if isinstance(node, sympy.Max) else min
            return pick(node.args, key=lambda e: e.subs(t, inner))
        return node.subs(t, inner)

    return formula.replace(lambda node: isinstance(node, case_distinctions()), resolve)


def case_distinctions() -> tuple[type, ...]:
    """The functions that keep a formula from being analytic."""
    import sympy

    steps = sympy.sign, sympy.Heaviside, sympy.floor, sympy.ceiling
    return sympy.Piecewise, sympy.Abs, sympy.Max, sympy.Min, *steps


def _peaks(formula: Any, t: Any, a: Any, b: Any) -> set[Any]:
    """Where a part such as exp(−c(t − m)²) or 1/(ε + (t − m)²) is too narrow for a survey.

    The candidates are the real zeros of the polynomials within that part, and of their slopes.
    """
    import sympy

    parts = {node for node in formula.atoms(sympy.Function, sympy.Pow) if not node.is_polynomial(t)}
    found = set()
    for part in (part for part in parts if not part.has(*case_distinctions())):
        inner = {node for node in sympy.preorder_traversal(part) if node.is_polynomial(t)}
        roots: set[Any] = set()
        for polynomial in (p for node in inner if node.has(t) for p in (node, node.diff(t))):
            roots |= set(sympy.roots(polynomial, t, cubics=False, quartics=False))
        for root in (root for root in roots if root.is_real and a < root < b):
            reach = ((b - a) if (b - a).is_finite else 1 + abs(root)) / _NARROW
            top, *sides = (abs(part.subs(t, root + k * reach).evalf()) for k in (0, -1, 1))
            if not top.is_finite or all(side.is_finite and top > 2 * side for side in sides):
                found.add(root)
    return found


def pieces_of(weight: Weight) -> list[Piece]:
    """The intervals on which `weight` is smooth and not zero, each with its own formula."""
    import sympy

    from cdsym.measures.cuts import breakpoints, peak_cuts

    formula, t, a, b = weight.weight, weight.variable, weight.a, weight.b
    if not hasattr(formula, "free_symbols"):
        return [Piece(formula, t, a, b)]
    pieces = []
    cuts = breakpoints(formula, [(t, a, b)]) | _peaks(formula, t, a, b)
    if (b - a).is_finite:
        # The peaks that no polynomial shows.
        nodes = formula.atoms(sympy.Function)
        others = [n for n in nodes if not all(part.is_rational_function(t) for part in n.args[:1])]
        cuts |= peak_cuts([n for n in others if not n.has(*case_distinctions())], [(t, a, b)])[0]
    for low, high in itertools.pairwise([a, *sorted(cuts), b]):
        finite = [end for end in (low, high) if not end.is_infinite] or [0]
        inner = (max(low, min(finite) - 2) + min(high, max(finite) + 2)) / 2
        if (branch := branch_at(formula, t, inner)) != 0:
            pieces.append(Piece(branch, t, low, high))
    if not pieces:
        raise NotPositiveError("the weight is zero throughout")
    return pieces


def discretizer(
    measure: Measure, degree: int, balls: Balls
) -> Callable[[int], tuple[Array, Array]] | None:
    """level ↦ nodes and masses that tend to `measure` on polynomials of `degree`, if it has any."""
    if isinstance(measure, Empirical):
        return lambda _: (measure.cloud.coordinates(balls)[0], measure.weights(balls))
    if (weight := as_weight(measure)) is not None:
        rules = [piece.rule(degree, balls) for piece in pieces_of(weight)]
        return lambda level: _joined([rule(level) for rule in rules], weight.normalize)
    if not isinstance(measure, Mixture | Weighted):
        return None
    degree += measure.polynomial_degree if isinstance(measure, Weighted) else 0
    parts = [discretizer(part, degree, balls) for part in measure.components]
    if None in parts:
        return None

    def combined(level: int) -> tuple[Array, Array]:
        rules = [part(level) for part in parts if part]
        if isinstance(measure, Weighted):
            factors = [terms_values(measure.polynomials[0], rules[0][0][None], balls)]
        else:
            factors = [*balls.array(measure.parameters)]
        scaled = [(x, masses * f) for (x, masses), f in zip(rules, factors, strict=True)]
        return _joined(scaled, measure.normalize)

    return combined


def _joined(rules: list[tuple[Array, Array]], normalize: bool) -> tuple[Array, Array]:
    nodes, masses = map(np.hstack, zip(*rules, strict=True))
    return nodes, masses / masses.sum() if normalize else masses
