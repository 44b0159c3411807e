"""From a sum of squares back to the moments whose p_n it is, and what follows from that."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from cdsym import convex
from cdsym.arithmetic import (
    RATIONALS,
    Array,
    Balls,
    Precision,
    as_matrix,
    choose_precision,
    deliver,
    each,
    exact_arithmetic,
    exact_value,
    is_symbolic,
    mp_context,
    to_sympy,
)
from cdsym.arithmetic.balls import midpoint_fraction
from cdsym.arithmetic.precision import bits_for
from cdsym.christoffel import CDKernel
from cdsym.cones import exact
from cdsym.cones.conic.barrier import centered
from cdsym.cones.conic.program import Program
from cdsym.cones.functionals import numeric_measure, one_point
from cdsym.cones.results import compared
from cdsym.errors import InputError, UndecidedError
from cdsym.limits import check_size
from cdsym.measures import Moments, Normal, Product
from cdsym.measures.base import as_sequence
from cdsym.measures.constructions import as_polynomial
from cdsym.polynomials import (
    default_names,
    graded_exponents,
    monomial_count,
    monomial_values,
    positions,
    positions_of_sums,
    to_expression,
)
from cdsym.records import Evidence, Record

MAX_INVERSE_ORDER = 45
_DIGITS_TO_RECOGNIZE = 120


@dataclass(frozen=True, repr=False, eq=False)
class InverseChristoffel(Record):
    """The one definite moment `matrix` M with vᵀM⁻¹v = q, and its `moments` by exponent.

    The mass need not be one, and in several variables no measure need have these moments.
    """

    matrix: Any
    moments: dict[tuple[int, ...], Any]
    degree: int
    evidence: Evidence
    precision: Precision
    cross_check: dict[str, float] | None

    @property
    def measure(self) -> Moments:
        """The moments as a measure, for `CDKernel`."""
        return Moments(self.moments)


def _names(polynomial: Any, variables: Any) -> tuple[str, ...]:
    if variables is not None:
        return tuple(map(str, as_sequence(variables, "the variables")))
    used = {symbol.name for symbol in getattr(polynomial, "free_symbols", ())}
    standard = [default_names(dim) for dim in range(1, MAX_INVERSE_ORDER)]
    return next((names for names in standard if used <= set(names)), tuple(sorted(used)))


def _start(coefficients: Array, dim: int, degree: int, balls: Balls) -> Array:
    """The moments of a normal law with the centre and the scale of q along each axis."""
    laws = []
    for axis in np.eye(dim, dtype=np.int64):
        line = balls.array(coefficients[positions(np.outer(np.arange(2 * degree + 1), axis))])
        if not (line[0] > 0 and line[-1] > 0):
            raise _not_interior()
        mean = -line[-2] / (2 * degree * line[-1]) if degree else balls.number(0)
        least = (line * mean ** np.arange(len(line)).astype(object)).sum() if mean != 0 else line[0]
        if not least > 0:
            raise _not_interior()
        std = (least / line[-1]).root(2 * degree or 1) / (degree + 1) ** 0.5
        laws.append(Normal(midpoint_fraction(mean), midpoint_fraction(std)))
    moments = Product(*laws).moments(graded_exponents(dim, 2 * degree), balls)
    total = (moments * balls.array(coefficients)).sum()
    if not total > 0:
        raise _not_interior()
    return balls.midpoint(moments * monomial_count(dim, degree) / total)


def _not_interior() -> InputError:
    return InputError(
        "the polynomial is not inside the cone of sums of squares: it is no sum of squares, or it "
        "has a real zero, possibly at infinity, so it is the p_n of no moment matrix"
    )


def _moments_of(coefficients: Array, dim: int, degree: int, bits: int) -> Array:
    """The y that minimises ⟨q, y⟩ − log det M(y), as balls: its gradient is q − vᵀM⁻¹v."""
    exponents = graded_exponents(dim, degree)
    places = positions_of_sums(exponents, exponents)
    units = -(places == np.arange(-1, len(coefficients))[:, None, None]).astype(int)
    with Balls(exact.working_bits(1, 2 * degree) + 3 * bits) as balls:
        program = Program([units.astype(object)], -coefficients).converted(balls)
        start, tolerance = _start(coefficients, dim, degree, balls), balls.number(2) ** -bits
        if (step := centered(program, start, 1, tolerance, balls)) is None:
            raise _not_interior()
        # log det is self-concordant, so M is within a factor 1 ± 2·decrement of the optimum.
        moments = balls.midpoint(step.dual + step.direction)
        sizes = balls.normalizers(np.diag(moments[places]))
        errors = balls.zeros(len(moments))
        errors[places] = np.outer(sizes, sizes) * 4 * tolerance
        return balls.widened(moments, errors)


def _recognized(moments: Array, coefficients: Array, dim: int, degree: int) -> Array:
    """The moments as roots of integer quadratics, if these give q back exactly."""
    import sympy

    context = mp_context(bits_for(_DIGITS_TO_RECOGNIZE))

    def guess(ball: Any) -> Any:
        value = midpoint_fraction(ball) * (not ball.contains(0))
        if abs((short := value.limit_denominator(10**40)) - value) <= abs(value) / 10**110:
            return to_sympy(short)
        number = context.mpf(value.numerator) / value.denominator
        found = context.findpoly(number, 2, maxcoeff=10**20, tol=1e-100, maxsteps=5000)
        if not found:
            raise UndecidedError(
                "the moments are not rational or quadratic; ask for digits or floats"
            )
        roots = sympy.roots(sympy.Poly(found, sympy.Dummy()))
        return min(roots, key=lambda root: abs(root.evalf(50) - to_sympy(value)))

    guesses = each(guess, moments)
    field, exponents = exact_arithmetic([*guesses, *coefficients]), graded_exponents(dim, degree)
    inverse = field.solve(
        exact.hankel(field.array(guesses), dim, degree), field.eye(len(exponents))
    )
    total = -field.array(coefficients)
    np.add.at(total, positions_of_sums(exponents, exponents), inverse)
    if not field.is_zero(total).all():
        raise UndecidedError("the moments are not rational or quadratic; ask for digits or floats")
    return guesses


def _by_cvxpy(coefficients: Array, moments: Array, dim: int, degree: int) -> tuple[float, Array]:
    """The Gram matrix of q with the largest determinant, in a basis orthonormal for `moments`.

    Returns the root of that determinant, which is one if the moments are right, and its moments.
    """
    import cvxpy

    exponents = graded_exponents(dim, degree)
    places = positions_of_sums(exponents, exponents)
    basis = exact.orthonormalizer(moments[places])
    units = RATIONALS.array(
        (places == np.arange(len(moments))[:, None, None]).astype(int).astype(object)
    )
    rows = np.array([exact.congruent(basis, unit).ravel() for unit in units])
    mix = exact.orthonormalizer(RATIONALS.matmul(rows, rows.T)).T
    rows, right = (
        RATIONALS.matmul(mix, side).astype(float) for side in (rows, coefficients[:, None])
    )
    gram = cvxpy.Variable(basis.shape, PSD=True)
    condition = rows @ cvxpy.vec(gram, "C") == right[:, 0]
    problem = cvxpy.Problem(cvxpy.Maximize(cvxpy.log_det(gram)), [condition])
    if (outcome := convex.solve(problem)) not in ("optimal", "inaccurate"):
        raise UndecidedError(f"cvxpy's solve ended as {outcome!r}; use solver='auto'")
    found = RATIONALS.matmul(mix.T, RATIONALS.array(condition.dual_value)[:, None])[:, 0]
    return float(np.exp(problem.value / len(basis))), found


def _inverse(
    coefficients: Array,
    dim: int,
    degree: int,
    precision: Precision,
    solver: object,
    cross_check: bool,
) -> InverseChristoffel:
    use_cvxpy = convex.check_solver(solver) == "cvxpy"
    if use_cvxpy and precision != "float":
        raise InputError("solver='cvxpy' works in floats; use solver='auto' for other precisions")
    bits = bits_for(_DIGITS_TO_RECOGNIZE if precision == "exact" else precision) + 16
    rational = exact.rational_array(coefficients, exact.working_bits(bits, degree))
    balls = _moments_of(rational, dim, degree, bits)
    moments, both = exact.to_rationals(balls), None
    if use_cvxpy or cross_check:
        root, theirs = _by_cvxpy(rational, moments, dim, degree)
        both, moments = compared(root, 1.0), theirs if use_cvxpy else moments
    if precision == "exact":
        values = _recognized(balls, coefficients, dim, degree)
    else:
        values = exact.delivered(moments, precision, normwise=True)
    keys = map(tuple, graded_exponents(dim, 2 * degree).tolist())
    return InverseChristoffel(
        as_matrix(exact.hankel(values, dim, degree), precision),
        dict(zip(keys, values.tolist(), strict=True)),
        degree,
        "exact" if precision == "exact" else "estimated",
        precision,
        both,
    )


def inverse_christoffel(
    polynomial: Any,
    variables: Any = None,
    precision: object = None,
    solver: object = "auto",
    cross_check: bool = False,
) -> InverseChristoffel:
    """The moment matrix M with p_n = vᵀM⁻¹v = q, for q inside the cone of sums of squares.

    M⁻¹ is the Gram matrix of q with the largest determinant (Nesterov). Exact results are found
    where the moments are rational or quadratic.

    >>> inverse_christoffel("1 + x^4", precision="exact").moments
    {(0,): 3/2, (1,): 0, (2,): sqrt(3)/2, (3,): 0, (4,): 3/2}
    """
    if isinstance(polynomial, str):
        from cdsym.reading import parse_formula

        polynomial = parse_formula(polynomial)
    names = _names(polynomial, variables)
    terms = {e: exact_value(c) for e, c in as_polynomial(polynomial, names).items()}
    if any(map(is_symbolic, terms.values())):
        raise InputError(f"the coefficients must be numbers; the variables are {', '.join(names)}")
    degree, is_odd = divmod(max(map(sum, terms), default=1), 2)
    if is_odd:
        raise _not_interior()
    check_size(
        monomial_count(len(names), degree), MAX_INVERSE_ORDER, "the order of the moment matrix"
    )
    coefficients = np.zeros(monomial_count(len(names), 2 * degree), dtype=object)
    coefficients[positions(np.array([*terms]))] = [*terms.values()]
    return _inverse(
        coefficients, len(names), degree, choose_precision(precision, False), solver, cross_check
    )


@dataclass(frozen=True, repr=False, eq=False)
class Disintegration(Record):
    """Λ_n(x, y) = `marginal` · Λ_n^ν(y) for every y, where ν has the `conditional` moments.

    `polynomial` is p_n^ν. ν depends on x and n; it is not the conditional law, nor of mass one.
    """

    marginal: Any
    conditional: InverseChristoffel
    polynomial: Any
    evidence: Evidence
    precision: Precision


def disintegrate(measure: Any, degree: int, x: Any, precision: object = None) -> Disintegration:
    """Λ_n(x, y) as the marginal's Λ_n(x) times a Christoffel function of the last variable y.

    >>> import cdsym as cd
    >>> parts = disintegrate(cd.Box([(-1, 1), (-1, 1)]), 1, "1/2", precision="exact")
    >>> parts.marginal, parts.conditional.moments
    (4/7, {(0,): 1, (1,): 0, (2,): 7/12})
    """
    source = numeric_measure(measure, "a disintegration")
    if source.dim < 2:
        raise InputError("a disintegration needs two or more variables")
    point, chosen = one_point(x, source.dim - 1), choose_precision(precision, False)
    kernel = CDKernel(source, degree, "exact" if chosen == "exact" else None)
    if kernel.rank < monomial_count(source.dim, degree) or point.is_symbolic:
        raise InputError("a disintegration needs an invertible moment matrix and a numeric point")
    check_size(degree + 1, MAX_INVERSE_ORDER, "the order of the moment matrix")
    marginal = CDKernel(source.pushforward(source.variables[:-1]), degree, kernel.precision).route()
    exponents, route = graded_exponents(source.dim, 2 * degree), kernel.route()

    def along_the_fibre(arithmetic: Any) -> Array:
        at = point.coordinates(arithmetic)
        terms = (
            route.diagonal(arithmetic) * monomial_values(at, exponents[:, :-1], arithmetic)[:, 0]
        )
        sums = arithmetic.zeros(2 * degree + 1)
        np.add.at(sums, exponents[:, -1], terms)
        return (
            np.hstack([sums, arithmetic.ones(1)])
            / np.multiply(*marginal.factors(at, arithmetic)).sum()
        )

    digits = chosen if chosen == "exact" else exact.working_bits(chosen, degree) // 3
    constants = [*source.constants(2 * degree), *point.constants] if chosen == "exact" else []
    values = each(exact_value, deliver(digits, along_the_fibre, lambda: constants, normwise=True))
    conditional = _inverse(values[:-1], 1, degree, chosen, "auto", False)
    shown = exact.delivered(values[:-1], chosen, normwise=True)
    polynomial = to_expression(
        graded_exponents(1, 2 * degree), shown, source.variables[-1:], chosen
    )
    value = exact.delivered(values[-1:], chosen).tolist()[0]
    return Disintegration(value, conditional, polynomial, conditional.evidence, chosen)
