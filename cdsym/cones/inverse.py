"""From a sum of squares back to the moments whose p_n it is."""

import itertools
from dataclasses import dataclass
from typing import Any

import flint
import numpy as np

from cdsym import convex
from cdsym.arithmetic import (
    RATIONALS,
    Array,
    Balls,
    Precision,
    as_matrix,
    choose_precision,
    each,
    exact_arithmetic,
    exact_value,
    is_symbolic,
    mp_context,
    to_sympy,
)
from cdsym.arithmetic.balls import midpoint_fraction
from cdsym.arithmetic.precision import bits_for
from cdsym.cones import exact
from cdsym.cones.conic.barrier import newton_steps
from cdsym.cones.conic.program import Program
from cdsym.cones.results import compared
from cdsym.errors import InputError, UndecidedError
from cdsym.limits import check_size
from cdsym.measures import Moments
from cdsym.measures.base import as_sequence
from cdsym.measures.constructions import as_polynomial
from cdsym.polynomials import (
    default_names,
    graded_exponents,
    monomial_count,
    monomial_values,
    positions,
    positions_of_sums,
)
from cdsym.progress import track
from cdsym.records import Evidence, Record

MAX_INVERSE_ORDER = 45
_MOST_STEPS = 150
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


def _axis_nodes(line: Array, balls: Balls) -> Array:
    """Points spread like the complex zeros of q on one axis, whose coefficients are `line`."""
    zeros = flint.fmpq_poly([*line]).complex_roots()
    if not line[-1] > 0 or any(zero.imag.contains(0) for zero, _ in zeros):
        raise _not_interior()
    spreads = [
        zero.real + zero.imag * balls.array(np.linspace(-0.7, 0.8, count + 1))
        for zero, count in zeros
        if zero.imag > 0
    ]
    return balls.midpoint(np.hstack(spreads or [[0]]))


def _start(coefficients: Array, dim: int, degree: int, balls: Balls) -> Array:
    """The moments of atoms with weights 1/q, as a quadrature rule's weights are 1/p_n."""
    powers, order = np.arange(2 * degree + 1), monomial_count(dim, degree)
    random, nodes = np.random.default_rng(0), []
    for axis in np.eye(dim, dtype=np.int64):
        own = _axis_nodes(coefficients[positions(np.outer(powers, axis))], balls)
        nodes.append(own if dim == 1 else random.choice(own, 12 * order))
    values = monomial_values(np.array(nodes), graded_exponents(dim, 2 * degree), balls)
    heights = balls.matmul(balls.array(coefficients)[None, :], values)[0]
    if not (heights > 0).all():
        raise _not_interior()
    return balls.midpoint(balls.matmul(values, order / len(heights) / heights[:, None])[:, 0])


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
    with Balls(exact.working_bits(1, degree) + 2 * bits) as balls:
        program = Program([units.astype(object)], -coefficients).converted(balls)
        start, tolerance = _start(coefficients, dim, degree, balls), balls.number(2) ** -bits
        steps = itertools.islice(newton_steps(program, start, 1, balls), _MOST_STEPS)
        step = None
        for step in track(steps, "Newton steps"):
            # M(y) is definite, so ⟨q, y⟩ is positive for every sum of squares.
            if (step.dual * program.right).sum() > 0:
                raise _not_interior()
            if step.decrement < tolerance:
                break
        if step is None or not step.decrement < tolerance:
            raise UndecidedError(
                "Newton's method did not settle: the polynomial is on the boundary of the cone of "
                "sums of squares (it has a real zero, possibly at infinity), or very near it"
            )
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


def _by_cvxpy(coefficients: Array, moments: Array, dim: int, degree: int) -> float:
    """The Gram matrix of q with the largest determinant, in a basis orthonormal for `moments`.

    Returns the root of that determinant, which is one if the moments are right.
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
    return float(np.exp(problem.value / len(basis)))


def from_coefficients(
    coefficients: Array,
    dim: int,
    degree: int,
    precision: Precision,
    solver: object,
    cross_check: bool,
) -> InverseChristoffel:
    """The moments for the graded `coefficients` of a polynomial of twice `degree`."""
    use_cvxpy = convex.check_solver(solver) == "cvxpy"
    bits = bits_for(_DIGITS_TO_RECOGNIZE if precision == "exact" else precision) + 16
    rational = exact.rational_array(coefficients, exact.working_bits(bits, degree))
    balls = _moments_of(rational, dim, degree, bits)
    moments, both = exact.to_rationals(balls), None
    if use_cvxpy or cross_check:
        both = compared(_by_cvxpy(rational, moments, dim, degree), 1.0)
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
    return from_coefficients(
        coefficients, len(names), degree, choose_precision(precision, False), solver, cross_check
    )
