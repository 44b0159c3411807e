"""Gauss rules: the zeros of P_n as nodes, and Λ_{n−1} there as weights."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import flint
import numpy as np

from cdsym.arithmetic import (
    Array,
    Balls,
    Floats,
    NeedsMoreBits,
    Precision,
    as_vector,
    check_precision,
    deliver,
    each,
    exact_arithmetic,
    refine,
    rounded,
)
from cdsym.arithmetic.balls import magnitude
from cdsym.arithmetic.floats import checked_columns
from cdsym.arithmetic.precision import bits_for
from cdsym.asymptotics.classical_gauss import Equation, pearson_polynomial
from cdsym.asymptotics.coefficients import (
    ClassicalLine,
    Coefficients,
    line_coefficients,
    polynomial_values,
    spare_bits,
    uses_quadrature,
)
from cdsym.asymptotics.line import cd_formula, evidence_for, line_measure
from cdsym.asymptotics.sizes import MAX_GAUSS_NODES
from cdsym.errors import UndecidedError
from cdsym.limits import whole_number
from cdsym.measures import Jacobi, Measure
from cdsym.measures.quadrature import gauss_legendre
from cdsym.polynomials.stepping import STEPPING_BITS
from cdsym.progress import track
from cdsym.records import Evidence, Record

_FEWEST_NODES_IN_FLOATS = 40
_FEWEST_NODES_BY_EQUATION = 20
_BITS_PER_NODE = 4
_MOST_NEWTON_STEPS = 40


@dataclass(frozen=True, repr=False, eq=False)
class GaussRule(Record):
    """Σ weights[i]·q(nodes[i]) = ∫ q dμ for every q of degree below twice the number of nodes."""

    nodes: Any
    weights: Any
    precision: Precision
    evidence: Evidence


def gauss_rule(mu: Any, count: int, precision: object = None) -> GaussRule:
    """The Gauss rule of a measure on the line with `count` increasing nodes; in floats by default.

    Each weight is accurate relative to itself, and the nodes relative to the largest.

    >>> import cdsym as cd
    >>> rule = gauss_rule(cd.Interval(), 3, precision="exact")
    >>> rule.nodes, rule.weights
    ([-sqrt(15)/5, 0, sqrt(15)/5], [5/18, 4/9, 5/18])
    """
    n = whole_number(count, "the number of nodes", 1, MAX_GAUSS_NODES)
    measure = line_measure(mu, n - 1, precision)
    chosen = check_precision(precision) or ("exact" if measure.is_symbolic else "float")
    if chosen == "exact":
        return GaussRule(*_exact_rule(measure, n), chosen, "exact")
    if chosen == "float" and n >= _FEWEST_NODES_IN_FLOATS and (rule := _float_rule(measure, n)):
        return GaussRule(*rule, chosen, "estimated")
    legendre = isinstance(measure, Jacobi) and measure.parameters[:2] == (0, 0)
    lost = spare_bits(measure, n)

    def with_scales(balls: Balls) -> tuple[Array, Array]:
        if legendre:
            a, b = balls.array(measure.parameters[2:])
            nodes, weights = gauss_legendre(n)
            nodes, weights = nodes * ((a - b) / 2) + (a + b) / 2, weights / 2
        elif not uses_quadrature(measure, n):
            coefficients = line_coefficients(measure, 2 * n - 1, balls)
            # The bits that the recurrence has lost would only slow the nodes down.
            with Balls(balls.bits - lost + STEPPING_BITS) as left:
                nodes, weights = _certified_rule(coefficients, left, measure)
        else:
            nodes, weights = _rule_by_quadrature(measure, n, balls)
        size = magnitude(nodes) + flint.arb(2) ** -bits_for(chosen) * int(n == 1)
        return np.array([nodes, weights]), np.array([np.full(n, size), weights])

    spare = 0 if legendre else lost + _BITS_PER_NODE * n
    nodes, weights = refine(with_scales, chosen, spare)
    values = rounded(nodes, chosen, normwise=True), rounded(weights, chosen)
    return GaussRule(
        as_vector(values[0]), as_vector(values[1]), chosen, evidence_for(measure, n, chosen)
    )


def _standardized(coefficients: Coefficients) -> tuple[Any, Any, Coefficients]:
    """A centre and a unit, and the recurrence in the variable (x − centre)/unit."""
    shifts, products = coefficients
    center, unit = shifts[0].mid(), products[1].sqrt().mid() if len(products) > 1 else flint.arb(1)
    scaled = np.hstack([products[:1], products[1:] / (unit * unit)])
    return center, unit, Coefficients((shifts - center) / unit, scaled)


def _eigenvalues(shifts: Array, products: Array) -> Array:
    from scipy.linalg import eigvalsh_tridiagonal

    return np.asarray(eigvalsh_tridiagonal(shifts, np.sqrt(products[1:])))


def _float_rule(measure: Measure, n: int) -> tuple[Array, Array] | None:
    """Eigenvalues and the recurrence in float64, if reruns with moved inputs confirm them."""

    def with_scales(balls: Balls) -> tuple[Array, Array]:
        center, unit, (shifts, products) = _standardized(
            line_coefficients(measure, 2 * n - 1, balls)
        )
        values = np.hstack([center, unit, shifts, products])
        return values, np.hstack([abs(center) + unit, unit, abs(shifts) + 1, products])

    center, unit, *table = refine(with_scales, 17, spare_bits(measure, n)).astype(float)
    if not (np.isfinite([center, *table]).all() and 1e-100 < unit < 1e100):
        return None
    nodes = _eigenvalues(*np.split(np.array(table), 2))

    def root_diagonals(floats: Floats) -> Array:
        shifts, products = np.split(floats.array(table), 2)
        roots, x = np.sqrt(products), floats.array(nodes)
        previous, current = np.zeros(n), np.full(n, 1 / roots[0])
        total = current * current
        for k in range(n - 1):
            raised = (x - shifts[k]) * current - roots[k] * previous
            previous, current = current, raised / roots[k + 1]
            total += current * current
        return np.atleast_2d(np.sqrt(total))

    sizes, trusted = checked_columns(root_diagonals)
    if isinstance(measure, ClassicalLine) and not np.isfinite(sizes).all():
        _require_float_weight(measure, n, center + unit * nodes[np.argmin(np.isfinite(sizes[0]))])
    weights = sizes[0] ** -2.0 if trusted.all() else np.zeros(n)
    return (center + unit * nodes, weights) if abs(weights.sum() / table[n] - 1) < 1e-10 else None


def _require_float_weight(measure: Measure, n: int, node: float) -> None:
    """Raise at once if the weight at `node` underflows, and not after the whole rule in balls."""

    def weight(balls: Balls) -> Array:
        coefficients = line_coefficients(measure, 2 * n - 2, balls)
        left, right = polynomial_values(coefficients, balls.number(node), balls)
        return np.array([1 / left.dot(right)])

    deliver("float", weight)  # type: ignore[arg-type]


def _monic_pair(coefficients: Coefficients, x: Any, one: Any) -> tuple[Any, Any]:
    """π_{n−1}(x) and π_n(x)."""
    previous, current = 0 * one, one
    for shift, product in zip(*coefficients, strict=True):
        previous, current = current, (x - shift) * current - previous * product
    return previous, current


def _value_nearby(f: Any, slope: Any, curvature: Any, x: Any, reach: Any) -> Any:
    """A ball around f(t) for |t − x| ≤ reach, where all m zeros z of f are real.

    S = Σ(x − z)⁻² = (f′/f)² − f″/f, and |log f(t)/f(x)| ≤ 2·reach·√(mS) while that is below 1.
    """
    value = f(x)
    ratio = slope(x) / value
    change = 2 * reach * (f.degree() * (ratio * ratio - curvature(x) / value).abs_upper()).sqrt()
    if not change < 1:
        raise NeedsMoreBits
    return value * flint.arb(1, (2 * change).abs_upper())


def _certified_rule(
    coefficients: Coefficients, balls: Balls, measure: Measure | None = None
) -> tuple[Array, Array]:
    """Disjoint balls around the n zeros of π_n, and the weights."""
    center, unit, standard = _standardized(coefficients)
    n, symmetric = len(standard.shifts), all(shift.is_zero() for shift in standard.shifts)
    # Coefficients need the spare bits and nodes do not; short nodes make each product cheap.
    short = Balls(balls.bits - _BITS_PER_NODE * n + 32)
    guesses = _first_nodes(standard, balls)[n // 2 if symmetric else 0 :]
    if symmetric and n % 2:
        guesses[0] = flint.arb(0)
    found = None
    if isinstance(measure, ClassicalLine) and n >= _FEWEST_NODES_BY_EQUATION:
        # This fails where a float cannot tell a node from an end of the support.
        with suppress(NeedsMoreBits):
            sigma = pearson_polynomial(measure, center, unit, balls)
            found = Equation(sigma, standard.shifts[0], n).rule(guesses, short)
    nodes, weights = found or _by_newton(standard, guesses, short)
    if symmetric:
        nodes, weights = (
            np.hstack([-nodes[::-1][: n // 2], nodes]),
            np.hstack([weights[::-1][: n // 2], weights]),
        )
    if not (nodes[:-1] < nodes[1:]).all():
        raise NeedsMoreBits
    return nodes * unit + center, weights / weights.sum() if found else weights


def _polynomials(coefficients: Coefficients) -> tuple[Any, Any]:
    return _monic_pair(coefficients, flint.arb_poly([0, 1]), flint.arb_poly([1]))


def _by_newton(standard: Coefficients, guesses: Array, short: Balls) -> tuple[Array, Array]:
    """Newton's method on π_n. A zero lies within n·|π_n/π_n′| of any point, which certifies it."""
    below, top = _polynomials(standard)
    slope, n = top.derivative(), top.degree()
    curvature = slope.derivative()
    factors = [(below, below.derivative()), (slope, curvature)]
    derivatives = [(f, first, first.derivative()) for f, first in factors]
    norm = standard.products.prod()

    def polished(x: Any) -> tuple[Any, Any]:
        """A ball around the nearest zero, and its weight norm/(π_{n−1}·π_n′)."""
        for _ in range(_MOST_NEWTON_STEPS):
            step = top(x) / slope(x)
            if not step.is_finite():
                break
            if abs(step.mid()) <= 16 * step.rad() + abs(x) * flint.arb(2) ** (8 - short.bits):
                reach = n * abs(step)
                left, right = (_value_nearby(*f, x, reach) for f in derivatives)
                return x + flint.arb(0, 1) * reach, norm / (left * right)
            with short:
                x = (x - step).mid()
        raise NeedsMoreBits

    nodes, weights = np.array([polished(x) for x in track(guesses, "nodes")]).T
    return nodes, weights


def _rule_by_quadrature(measure: Measure, n: int, balls: Balls) -> tuple[Array, Array]:
    """Quadrature is spared the bits that the certificate needs; a moved copy shows its effect."""
    with Balls(balls.bits - _BITS_PER_NODE * n) as coarser:
        table = np.array(line_coefficients(measure, 2 * n - 1, coarser))
    moves = each(flint.arb.rad, table) * np.random.default_rng(0).choice([-1, 1], table.shape)
    rule, moved = (
        np.array(_certified_rule(Coefficients(*balls.midpoint(part)), balls))
        for part in (table, table + moves)
    )
    errors = abs(moved - rule) * (4 * n)
    errors[0] = magnitude(errors[0])
    nodes, weights = balls.widened(rule, errors)
    return nodes, weights


def _first_nodes(coefficients: Coefficients, balls: Balls) -> Array:
    """Eigenvalues in float64 or, where that cannot separate them, Arb's isolated roots."""
    shifts, products = (part.astype(float) for part in coefficients)
    if np.isfinite([*shifts, *products]).all():
        guesses = _eigenvalues(shifts, products)
        if (np.diff(guesses) > 1e-11 * abs(guesses).max()).all():
            return balls.array(guesses)
    polynomial = flint.acb_poly(_polynomials(coefficients)[1])
    try:
        roots = polynomial.roots(flint.arb(2) ** -(balls.bits // 4), balls.bits)
    except ValueError:
        raise NeedsMoreBits from None
    return np.array(sorted(root.real.mid() for root in roots))


def _exact_rule(measure: Measure, n: int) -> tuple[list[Any], list[Any]]:
    import sympy

    x = sympy.Dummy()
    field = exact_arithmetic([*measure.constants(2 * n - 1), x])
    coefficients = line_coefficients(measure, 2 * n - 1, field)
    top = field.to_sympy(np.array(_monic_pair(coefficients, field.number(x), field.number(1))))[1]
    polynomial = sympy.Poly(top, x)
    nodes = [*sympy.roots(polynomial, cubics=False, quartics=False)]
    if len(nodes) < n or any(node.has(sympy.I) for node in nodes):
        if not polynomial.domain.is_Numerical:
            raise UndecidedError(
                "these nodes have no closed form; give numbers, and ask for digits"
            )
        nodes = polynomial.real_roots()
    elif not measure.is_symbolic:
        nodes.sort(key=lambda node: node.evalf(50))
    diagonal = sympy.Poly(cd_formula(measure, n - 1, x, precision="exact"), x).to_field()
    weight = diagonal.invert(polynomial.to_field()).as_expr()
    return nodes, [sympy.expand(weight.subs(x, node)) for node in nodes]
