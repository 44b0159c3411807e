"""Later results: the inverse problem, disintegration, Pell's identity and regularisation."""

import itertools
import math
from typing import Any

import sympy
from sympy import Matrix, Rational

import cdsym as cd
from cdsym.claims import (
    Choice,
    Integers,
    Rationals,
    assume,
    at_least,
    at_most,
    claim,
    converges,
    equal,
    greater,
    less,
)
from theory_checks.christoffel.families import COORDINATE, IN_PLANE, ON_LINE, POINT, SQUARE
from theory_checks.sources import DISINTEGRATION, MODIFIED, PELL
from theory_checks.textbook import (
    HALF,
    Checks,
    Exact,
    Point,
    X,
    Y,
    Z,
    doublings,
    integral,
    inverse_form,
    is_semidefinite,
    monomials,
    size,
    solve,
)

NESTEROV = f"Nesterov; see {DISINTEGRATION}"


@claim(
    "Each $q$ inside the cone of sums of squares is $v^T M^{-1} v$ for exactly one definite "
    "moment matrix $M$, whose mass need not be 1.",
    hypotheses=r"$q = c\,p_2^\mu$, so that $M$ must be $M(\mu)/c$.",
    source=NESTEROV,
    expected="evidence",
    mu=ON_LINE,
    c=Choice([2, 1], deep=[HALF]),
    wrong={"power": 0},
)
def inverse_problem(mu: cd.Measure, c: Exact, power: int = 1) -> Checks:
    found = cd.cones.inverse_christoffel(c * cd.CDKernel(mu, 2).polynomial(), precision="float")
    return equal(found.matrix, cd.moment_matrix(mu, 2).matrix / c**power)


@claim(
    r"A polynomial that is given without a measure, such as $q = 1 + x^4$, also has such a matrix: "
    r"a definite Hankel matrix with $v^T M^{-1} v = q$.",
    source=NESTEROV,
    expected="certified",
    q=Choice([1 + X**4, 1 + X + X**2, 4 + X**4], deep=[1 + X**2 + X**4]),
    wrong={"factor": 2},
)
def inverse_of_a_polynomial(q: Exact, factor: int = 1) -> Checks:
    n = sympy.degree(q) // 2
    found = cd.cones.inverse_christoffel(q, precision="exact").matrix
    moments = [*found[0, :], *found[1:, n]]
    hankel = factor * Matrix(n + 1, n + 1, lambda j, k: moments[j + k])
    yield greater([hankel[:k, :k].det() for k in range(1, n + 2)], 0, "leading minors")
    yield equal(monomials([X], n).dot(hankel.inv() * monomials([X], n)), q)


@claim(
    r"$M^{-1}$ has the largest determinant among the Gram matrices of $v^T M^{-1} v$.",
    source=NESTEROV,
    expected="exact",
    mu=ON_LINE,
    step=Rationals(-1, 1),
    wrong={"start": HALF},
    instances=30,
)
def largest_determinant(mu: cd.Measure, step: Exact, start: Exact = 0) -> Checks:
    # Adding this changes the Gram matrix, but not its polynomial.
    null = Matrix([[0, 0, 1], [0, -2, 0], [1, 0, 0]])
    best = solve(cd.moment_matrix(mu, 2).matrix, sympy.eye(3)) + start * null
    assume(is_semidefinite(best + step * null))
    return at_most((best + step * null).det(), best.det())


@claim(
    "In two variables that matrix need not come from a measure: some definite $M_3$ gives "
    "Motzkin's nonnegative polynomial $x^4 y^2 + x^2 y^4 - 3 x^2 y^2 + 1$ a negative integral.",
    source=NESTEROV,
    expected="exact",
    wrong={"mixed": 3},
)
def no_measure_need_exist(mixed: int = 2) -> Checks:
    even = {(0, 0): 1, (2, 0): 3, (4, 0): 17, (2, 2): 2, (4, 2): mixed, (6, 0): 300}
    exponents = [(a, b) for a in range(7) for b in range(7 - a)]
    functional = cd.Moments({e: even.get((max(e), min(e)), 0) for e in exponents})
    matrix = cd.moment_matrix(functional, 3).matrix
    yield greater([matrix[:k, :k].det() for k in range(1, 11)], 0, "leading minors")
    yield less(integral(X**4 * Y**2 + X**2 * Y**4 - 3 * X**2 * Y**2 + 1, functional), 0)


@claim(
    r"$\Lambda_n(x, y) = \Lambda_n^{\text{marginal}}(x) \Lambda_n^\nu(y)$ for all $y$, for a "
    r"measure $\nu$ that depends on $x$ and $n$.",
    source=DISINTEGRATION,
    expected="evidence",
    mu=IN_PLANE,
    n=Integers(1, 2, deep=4),
    point=POINT,
    wrong={"power": 2},
    instances=12,
)
def disintegration(mu: cd.Measure, n: int, point: Point, power: int = 1) -> Checks:
    (x, y), marginal = point, cd.CDKernel(mu.pushforward([X]), n)
    nu = cd.cones.disintegrate(mu, n, x, precision=30).conditional.measure
    product = marginal.christoffel(x) ** power * cd.CDKernel(nu, n).christoffel(
        y, precision="float"
    )
    return equal(cd.CDKernel(mu, n).christoffel(point), float(product))


@claim(
    r"That $\nu$ is not the conditional law: on the square at $n = 1$ its variance is $1/3 + x^2$.",
    source=DISINTEGRATION,
    expected="exact",
    x=COORDINATE,
    wrong={"spread": 0},
    instances=10,
)
def not_the_conditional_law(x: Exact, spread: int = 1) -> Checks:
    nu = cd.cones.disintegrate(SQUARE, 1, x, precision="exact").conditional.measure
    return equal([nu.moment(k) for k in range(3)], [1, 0, Rational(1, 3) + spread * x**2])


@claim(
    r"Nor need $\nu$ be a probability measure: on the square at $n = 2$ and $x = 0$ its mass is "
    "1.293.",
    source=DISINTEGRATION,
    expected="evidence",
    wrong={"mass": 1},
)
def mass_of_the_factor(mass: float = 1.293) -> Checks:
    nu = cd.cones.disintegrate(SQUARE, 2, 0, precision="float").conditional.measure
    return equal(nu.moment(0), mass, tolerance=5e-4)


def _products(factors: list[Any], step: int) -> list[Exact]:
    counts = range(step, len(factors) + 1, step)
    return [math.prod(chosen) for k in counts for chosen in itertools.combinations(factors, k)]


@claim(
    r"For the equilibrium measure $\mu$, $\sum_g g\,p_{n - t_g}^{g\mu} = \sum_g s(n - t_g)$, where "
    r"$t_g = \deg g / 2 \le n$.",
    hypotheses=r"$g$ runs over 1 and: $1 - \|x\|^2$ for the ball; the products of distinct "
    "$1 - x_i^2$ for the cube; the products of an even number of distinct $x_i$ for the simplex.",
    source=PELL,
    expected="exact",
    domain={
        "interval": (cd.Arcsine(), [1 - X**2]),
        "disk": (cd.Disk(exponent=-HALF), [1 - X**2 - Y**2]),
        "square": (cd.Product(cd.Arcsine(), cd.Arcsine()), _products([1 - X**2, 1 - Y**2], 1)),
        "triangle": (cd.Simplex(2, [-HALF] * 3), _products([X, Y, 1 - X - Y], 2)),
        "tetrahedron": (cd.Simplex(3, [-HALF] * 4), _products([X, Y, Z, 1 - X - Y - Z], 2)),
    },
    n=Integers(1, 2, deep=3),
    wrong={"domain": {"uniform interval": (cd.Interval(), [1 - X**2])}},
)
def pell_identity(domain: tuple[cd.Measure, list[Exact]], n: int) -> Checks:
    mu, generators = domain
    total, constant = cd.CDKernel(mu, n).polynomial(), size(n, mu.dim)
    for g in generators:
        if (k := n - sympy.total_degree(g) // 2) >= 0:
            total += g * inverse_form(
                cd.localizing_matrix(mu, g, k).matrix, monomials(mu.variables, k)
            )
            constant += size(k, mu.dim)
    return equal(total, constant)


@claim(
    r"With $v$ averaged over a cube $B$ of side $\epsilon$, $\epsilon^{-d} \tilde{\Lambda}_n$ "
    "decreases to the harmonic mean of the density on $B$, with no equilibrium density.",
    hypotheses=r"The density is $(1 + x)/2$ on $[-1, 1]$, and $B$ lies inside.",
    source=MODIFIED,
    expected="evidence",
    cube=Choice([(Rational(-2, 5), 1), (0, HALF)], deep=[(HALF, HALF)]),
    wrong={"harmonic": False},
)
def regularized_limit(cube: tuple[Exact, Exact], harmonic: bool = True) -> Checks:
    (x, side), degrees = cube, doublings(16, 256)
    found = (
        cd.cones.regularized_christoffel(cd.Jacobi(0, 1), n, x, side, "float") for n in degrees
    )
    values = [result.value / float(side) for result in found]
    mean = (
        side / (2 * sympy.log((2 + 2 * x + side) / (2 + 2 * x - side))) if harmonic else (1 + x) / 2
    )
    yield at_least(values, [*values[1:], mean], "decrease")
    yield converges(values, mean, degrees)
