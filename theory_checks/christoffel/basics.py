"""The Christoffel–Darboux kernel: basic properties."""

import sympy
from sympy import Matrix, Rational

import cdsym as cd
from cdsym.claims import (
    Integers,
    Lists,
    Rationals,
    assume,
    at_most,
    claim,
    equal,
    greater,
    note,
)
from theory_checks.christoffel.families import (
    COEFFICIENTS,
    COORDINATE,
    IN_PLANE,
    ON_LINE,
    POINT,
)
from theory_checks.sources import CLASSICAL
from theory_checks.textbook import (
    HALF,
    Checks,
    Exact,
    Point,
    X,
    Y,
    integral,
    inverse_form,
    least_quadratic,
    monomials,
    polynomial,
    size,
)


@claim(
    r"Evaluation is continuous: $q(x)^2 \le p_n(x) \int q^2 d\mu$ if $\deg q \le n$.",
    source=CLASSICAL,
    expected="exact",
    mu=IN_PLANE,
    n=Integers(0, 2, deep=3),
    q=COEFFICIENTS,
    x=POINT,
    wrong={"factor": Rational(9, 10)},
    instances=30,
)
def evaluation_is_continuous(
    mu: cd.Measure, n: int, q: list[int], x: Point, factor: Exact = 1
) -> Checks:
    norm = integral(polynomial(q, (X, Y), n) ** 2, mu)
    return at_most(polynomial(q, x, n) ** 2, factor * cd.CDKernel(mu, n).diagonal(x) * norm)


@claim(
    r"The kernel determines its Hilbert space: $\int q^2 d\mu = y^T [K_n(x_i, x_j)]^{-1} y$ for "
    r"$y_i = q(x_i)$.",
    hypotheses=r"There are $n + 1$ distinct points on a line, and $\deg q \le n$.",
    source=CLASSICAL,
    expected="exact",
    mu=ON_LINE,
    points=Lists(COORDINATE, 1, 5, distinct=True, deep=9),
    q=COEFFICIENTS,
    wrong={"excess": 1},
    instances=30,
)
def kernel_determines_norm(mu: cd.Measure, points: Point, q: list[int], excess: int = 0) -> Checks:
    n = len(points) - 1
    values = Matrix([polynomial(q, [x], n) for x in points])
    gram = cd.CDKernel(mu, n + excess).matrix(points)
    return equal(inverse_form(gram, values), integral(polynomial(q, [X], n) ** 2, mu))


@claim(
    r"$K_n(x, y) = \sum_\alpha P_\alpha(x) P_\alpha(y)$ for any orthonormal basis.",
    hypotheses="The basis comes from the monomials in reverse order, so it is not graded.",
    source=CLASSICAL,
    expected="exact",
    mu=IN_PLANE,
    n=Integers(0, 3, deep=5),
    x=POINT,
    y=POINT,
    wrong={"power": 2},
    instances=30,
)
def any_orthonormal_basis(mu: cd.Measure, n: int, x: Point, y: Point, power: int = 1) -> Checks:
    lower, norms = cd.moment_matrix(mu, n).matrix[::-1, ::-1].LDLdecomposition()
    left, right = (lower.lower_triangular_solve(monomials(p, n)[::-1, :]) for p in (x, y))
    total = sum(left[k] * right[k] / norms[k, k] ** power for k in range(len(left)))
    return equal(cd.CDKernel(mu, n)(x, y), total)


@claim(
    r"$\int K_n(x, y) q(y) d\mu(y) = q(x)$ if $\deg q \le n$.",
    source=CLASSICAL,
    expected="exact",
    mu=ON_LINE,
    n=Integers(0, 4, deep=8),
    q=COEFFICIENTS,
    x=COORDINATE,
    wrong={"excess": 1},
    instances=30,
)
def reproducing_property(mu: cd.Measure, n: int, q: list[int], x: Exact, excess: int = 0) -> Checks:
    section = cd.CDKernel(mu, n)(x, X)
    return equal(
        integral(section * polynomial(q, [X], n + excess), mu), polynomial(q, [x], n + excess)
    )


@claim(
    r"$\int p_n d\mu = s(n)$.",
    source=CLASSICAL,
    expected="exact",
    mu=IN_PLANE,
    n=Integers(0, 3, deep=6),
    wrong={"dim": 1},
)
def mean_of_p(mu: cd.Measure, n: int, dim: int = 2) -> Checks:
    return equal(integral(cd.CDKernel(mu, n).polynomial(), mu), size(n, dim))


@claim(
    r"$\Lambda_n(x) = \min\{\int q^2 d\mu : \deg q \le n, q(x) = 1\}$, attained at "
    r"$K_n(\cdot, x)/p_n(x)$.",
    source=CLASSICAL,
    expected="exact",
    mu=IN_PLANE,
    n=Integers(0, 3, deep=5),
    x=POINT,
    wrong={"value": 2},
    instances=30,
)
def variational_form(mu: cd.Measure, n: int, x: Point, value: int = 1) -> Checks:
    least, best = least_quadratic(cd.moment_matrix(mu, n).matrix, monomials(x, n), Matrix([value]))
    kernel = cd.CDKernel(mu, n)
    yield equal(kernel.christoffel(x), least, "minimum")
    yield equal(kernel.optimal_polynomial(x), polynomial(best, (X, Y), n), "minimiser")


@claim(
    "An invertible affine map $T$ preserves $p_n$, with no Jacobian: "
    r"$p_n^{T\mu}(Tx) = p_n^\mu(x)$.",
    source=CLASSICAL,
    expected="exact",
    mu=IN_PLANE,
    n=Integers(1, 3, deep=5),
    entries=Lists(Integers(-3, 3), 6),
    x=POINT,
    wrong={"jacobians": 1},
    instances=30,
)
def affine_invariance(
    mu: cd.Measure, n: int, entries: list[int], x: Point, jacobians: int = 0
) -> Checks:
    affine = Matrix(2, 3, entries)
    assume(determinant := affine[:, :2].det())
    image = mu.pushforward(list(affine * Matrix([X, Y, 1])))
    moved = monomials(list(affine * Matrix([*x, 1])), n)
    value = inverse_form(cd.moment_matrix(image, n).matrix, moved)
    return equal(value, cd.CDKernel(mu, n).diagonal(x) * abs(determinant) ** jacobians)


@claim(
    r"$\Lambda_n$ scales with the mass: for $c\,dx$ on $[-1, 1]$ it is $2c$ times that of the "
    r"uniform probability measure.",
    source=CLASSICAL,
    expected="exact",
    c=Rationals("1/4", 4),
    n=Integers(0, 6, deep=15),
    x=COORDINATE,
    wrong={"length": 1},
    instances=30,
)
def mass_scaling(c: Exact, n: int, x: Exact, length: int = 2) -> Checks:
    scaled = cd.Moments([c * Rational(1 + (-1) ** k, k + 1) for k in range(2 * n + 1)])
    uniform = cd.CDKernel(cd.Interval(), n).christoffel(x)
    return equal(cd.CDKernel(scaled, n).christoffel(x), length * c * uniform)


@claim(
    r"Rounding the moments of $[0, 1]$ to float64 moves $p_n(1/2)$ by more than 1% at $n = 15$, "
    r"even if all later work is exact.",
    expected="exact",
    n=[15],
    wrong={"n": [6]},
)
def float_moments_fail(n: int) -> Checks:
    rounded = Matrix(n + 1, n + 1, lambda i, j: sympy.Rational(1 / int(i + j + 1)))
    value = inverse_form(rounded, monomials([HALF], n))
    error = abs(value / cd.CDKernel(cd.Interval(0, 1), n).diagonal(HALF) - 1)
    yield greater(error, "1/100")
    yield note("relative error", round(float(error), 4))
