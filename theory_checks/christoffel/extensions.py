"""Extensions: the spectral form, other norms, cones and several points."""

import math

import sympy
from sympy import Matrix, Rational

import cdsym as cd
from cdsym.claims import Choice, Integers, Lists, assume, claim, equal, holds, less
from theory_checks.christoffel.families import COORDINATE, ON_LINE, POINT, UNIFORM
from theory_checks.sources import BOOK
from theory_checks.textbook import (
    HALF,
    Checks,
    Exact,
    Point,
    X,
    design_matrix,
    integral,
    inverse_form,
    is_semidefinite,
    least_quadratic,
    monomials,
    on_circle,
    solve,
)

SOURCE = f"The subject of {BOOK}, chapter 10"
PLACES = Choice([0, Rational(2, 3)], deep=[Rational(-9, 10), Rational(1, 5)])
NUDGE = Rational(1, 10**30)


@claim(
    r"$\Lambda_n(x) = \max\{\lambda : M - \lambda v(x) v(x)^T \succeq 0\}$, also for a singular "
    "$M$.",
    source=SOURCE,
    expected="exact",
    mu={"disk": cd.Disk(), "circle": cd.Circle()},
    n=Integers(1, 2, deep=4),
    slope=COORDINATE,
    radius=[1, HALF],
    wrong={"factor": 1 + NUDGE},
    instances=24,
)
def spectral_form(mu: cd.Measure, n: int, slope: Exact, radius: Exact, factor: Exact = 1) -> Checks:
    x = [radius * c for c in on_circle(slope)]
    value = factor * cd.CDKernel(mu, n).christoffel(x)
    matrix, outer = cd.moment_matrix(mu, n).matrix, monomials(x, n) * monomials(x, n).T
    yield holds(is_semidefinite(matrix - value * outer), "feasible", exact=True)
    yield holds(not is_semidefinite(matrix - (value + NUDGE) * outer), "greatest", exact=True)


@claim(
    r"$p_n(x)$ is the only nonzero eigenvalue of the pencil $(v v^T, M)$.",
    source=SOURCE,
    expected="exact",
    mu=ON_LINE,
    n=Integers(1, 4, deep=8),
    x=COORDINATE,
    wrong={"power": -1},
    instances=20,
)
def pencil_eigenvalue(mu: cd.Measure, n: int, x: Exact, power: int = 1) -> Checks:
    pencil = solve(cd.moment_matrix(mu, n).matrix, monomials([x], n) * monomials([x], n).T)
    value = cd.CDKernel(mu, n).diagonal(x) ** power
    return equal(pencil.charpoly(X).as_expr(), X**n * (X - value))


@claim(
    r"For $U$, $\min\{\int |q|^p : \deg q \le n, q(x) = 1\}$ is $\sqrt{2} - 1$ at "
    "$(n, x, p) = (1, 1, 1)$, $2^{2/3} - 1$ at $(2, 0, 1)$, and the real root of "
    "$256 L^3 - 113 L^2 + 18 L - 1$ at $(1, 1, 4)$.",
    source=SOURCE,
    expected="evidence",
    case={
        "(1, 1, 1)": (1, 1, 1, (X + 1) ** 2 - 2),
        "(2, 0, 1)": (2, 0, 1, (X + 1) ** 3 - 4),
        "(1, 1, 4)": (1, 1, 4, 256 * X**3 - 113 * X**2 + 18 * X - 1),
    },
    wrong={"root": True},
    digits=24,
)
def lp_values(case: tuple[int, int, int, Exact], root: bool = False) -> Checks:
    n, x, p, equation = case
    value = cd.lp_christoffel(UNIFORM, n, x, p, precision=24).value
    return equal(
        value ** (1 / p) if root else value, sympy.real_roots(equation)[-1], tolerance=1e-22
    )


@claim(
    "The $p$-th root of the $L^p$ Christoffel function grows with $p$, and at $p = 2$ the "
    r"function is $\Lambda_n$.",
    source=SOURCE,
    expected="evidence",
    n=Integers(2, 3, deep=6),
    x=PLACES,
    wrong={"powers": (4, 2, 1)},
)
def lp_ordering(n: int, x: Exact, powers: tuple[int, ...] = (1, 2, 4)) -> Checks:
    roots = [float(cd.lp_christoffel(UNIFORM, n, x, p).value) ** (1 / p) for p in powers]
    yield less(roots[:-1], roots[1:])
    yield equal(
        roots[1] ** -2, inverse_form(cd.moment_matrix(UNIFORM, n).matrix, monomials([x], n))
    )


def _solved(x: Exact, cone: cd.cones.Cone) -> Exact:
    """The value of the cone program itself, in which no closed form takes part."""
    return cd.christoffel_like(UNIFORM, x, cone, precision="float", solver="cvxpy").value


def _module_formula(g: Exact, n: int, x: Exact) -> Exact:
    scores = [cd.CDKernel(UNIFORM, n).diagonal(x)]
    if (weight := g.subs(X, x)) > 0:
        lower = n - math.ceil(sympy.degree(g) / 2)
        localized = cd.localizing_matrix(UNIFORM, g, lower).matrix
        scores.append(weight * inverse_form(localized, monomials([x], lower)))
    return 1 / max(scores)


@claim(
    r"$\inf\{\int q\,d\mu : q(x) = 1\}$ over the sums of squares of degree $2n$ is $\Lambda_n(x)$.",
    source=SOURCE,
    expected="evidence",
    n=Integers(2, 3, deep=8),
    x=PLACES,
    wrong={"shift": 1},
)
def sums_of_squares(n: int, x: Exact, shift: int = 0) -> Checks:
    return equal(
        _solved(x, cd.cones.SumsOfSquares(2 * n)), cd.CDKernel(UNIFORM, n - shift).christoffel(x)
    )


@claim(
    "Over the quadratic module of degree $2n$, the infimum is "
    r"$1/\max_j g_j(x) p_{n - t_j}^{g_j \mu}(x)$, with $g_0 = 1$ and "
    r"$t_j = \lceil \deg g_j / 2 \rceil$.",
    hypotheses=r"Each $g_j$ is nonnegative on the support, and $g_j \mu$ is not renormalised.",
    source=SOURCE,
    expected="evidence",
    g=[1 - X**2, 1 + X],
    n=Integers(3, 3, deep=7),
    x=PLACES,
    wrong={"factor": Rational(2, 3)},
)
def quadratic_module(g: Exact, n: int, x: Exact, factor: Exact = 1) -> Checks:
    return equal(
        _solved(x, cd.cones.QuadraticModule([g], 2 * n)), factor * _module_formula(g, n, x)
    )


@claim(
    r"Its dual: the same value is the greatest $\lambda$ with "
    r"$M(g_j \mu) \succeq \lambda g_j(x) v v^T$ for all $j$.",
    source=SOURCE,
    expected="exact",
    n=Integers(1, 4, deep=8),
    x=COORDINATE,
    wrong={"factor": 1 + NUDGE},
    instances=20,
)
def quadratic_module_dual(n: int, x: Exact, factor: Exact = 1) -> Checks:
    def is_feasible(level: Exact) -> bool:
        for g, k in ((1 + 0 * X, n), (1 - X**2, n - 1)):
            outer = g.subs(X, x) * monomials([x], k) * monomials([x], k).T
            if not is_semidefinite(cd.localizing_matrix(UNIFORM, g, k).matrix - level * outer):
                return False
        return True

    value = (
        factor * cd.christoffel_like(UNIFORM, x, cd.cones.QuadraticModule([1 - X**2], 2 * n)).value
    )
    return holds(is_feasible(value) and not is_feasible(value + NUDGE), exact=True)


@claim(
    r"Without its hypothesis: the formula for the quadratic module holds for $g = c - x^2$, which "
    r"may be negative on the support.",
    expected="refuted",
    c=[1, HALF],
    wrong={"c": [1, 2]},
)
def quadratic_module_without_sign(c: Exact) -> Checks:
    cone = cd.cones.QuadraticModule([c - X**2], 6)
    return equal(cd.christoffel_like(UNIFORM, 0, cone).value, _module_formula(c - X**2, 3, 0))


@claim(
    r"Over Handelman's cone, the infimum is the least $\int q\,d\mu/q(x)$ among the products $q$ "
    "of at most $m$ facet forms.",
    source=SOURCE,
    expected="evidence",
    m=Integers(3, 4, deep=10),
    x=PLACES,
    wrong={"lack": 1},
)
def handelman(m: int, x: Exact, lack: int = 0) -> Checks:
    products = [(1 - X) ** a * (1 + X) ** b for a in range(m + 1) for b in range(m + 1 - lack - a)]
    least = min(integral(q, UNIFORM) / q.subs(X, x) for q in products)
    return equal(_solved(x, cd.cones.Handelman([1 - X, 1 + X], m)), least)


@claim(
    r"$\min\{\int q^2 d\mu : q(x_i) = y_i\} = y^T [K_n(x_i, x_j)]^{-1} y$; that inverse is the "
    "matrix Christoffel function.",
    hypotheses="The matrix is invertible.",
    source=SOURCE,
    expected="exact",
    mu=ON_LINE,
    n=Integers(2, 5, deep=10),
    data=Lists(POINT, 1, 3),
    wrong={"shift": 1},
    instances=24,
)
def several_points(mu: cd.Measure, n: int, data: list[Point], shift: int = 0) -> Checks:
    points, y = [x for x, _ in data], Matrix([value for _, value in data])
    assume(len(set(points)) == len(points))
    conditions = design_matrix([[x] for x in points], n + shift).T
    least, _ = least_quadratic(cd.moment_matrix(mu, n + shift).matrix, conditions, y)
    yield equal(inverse_form(cd.CDKernel(mu, n).matrix(points), y), least)
    yield equal(cd.multipoint_christoffel(mu, n, points, list(y)).value, least, "minimum")
    yield equal((y.T * cd.cones.matrix_christoffel(mu, n, points) * y)[0], least, "matrix function")
