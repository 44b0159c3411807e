"""The ball, the cube and the simplex."""

import itertools
import math
from collections.abc import Callable, Sequence

import sympy
from sympy import Rational, rf
from sympy.polys.orthopolys import gegenbauer_poly

import cdsym as cd
from cdsym.claims import Choice, Integers, Lists, Rationals, assume, claim, converges, equal
from theory_checks.christoffel.families import COORDINATE, SQUARE
from theory_checks.sources import CLASSICAL, XU
from theory_checks.textbook import (
    HALF,
    Checks,
    Exact,
    Point,
    X,
    doublings,
    kernel_by_inversion,
    size,
)

INSIDE = Choice([(1 / 3, 1 / 5), (0.3, 0.2, 0.25)], deep=[(0.1, 0.6), (0.25, 0.25)])
OUTSIDE = Choice([(1.25, 0.5), (-0.5, 1.5)], deep=[(2.0, 2.0)])
KAPPAS = Choice([HALF, 0, Rational(3, 2)], deep=[1, Rational(1, 3)])


def _constant(d: int) -> float:
    """The constant c of the equilibrium densities of the ball and the simplex."""
    return float(math.gamma((d + 1) / 2) / math.pi ** ((d + 1) / 2))


def _interior_limit(mu: cd.Measure, x: Sequence[float], ratio: float) -> Checks:
    degrees = list(range(1, 161))
    values = cd.christoffel_sequence(mu, x, degrees) * [size(n, mu.dim) for n in degrees]
    return converges(values, ratio, degrees, tolerance=0.03)


@claim(
    r"On the ball, $s(n) \Lambda_n \to f/\omega$ with $\omega = c/\sqrt{1 - \|x\|^2}$ and "
    r"$c = \Gamma(\frac{d+1}{2})/\pi^{(d+1)/2}$.",
    hypotheses=r"The density is $f \propto (1 - \|x\|^2)^a$.",
    source=CLASSICAL,
    expected="evidence",
    a=[0, 1],
    x=INSIDE,
    wrong={"power": 0},
)
def density_in_the_ball(a: int, x: Sequence[float], power: int = 1) -> Checks:
    d, depth = len(x), 1 - math.hypot(*x) ** 2
    mass = math.pi ** (d / 2) * math.gamma(a + 1) / math.gamma(a + 1 + d / 2)
    omega = _constant(d) / math.sqrt(depth)
    return _interior_limit(cd.Ball(d, exponent=a), x, depth**a / mass / omega**power)


@claim(
    r"On the cube, $s(n) \Lambda_n \to f/\omega$ with "
    r"$\omega = \prod_i \frac{1}{\pi \sqrt{1 - x_i^2}}$.",
    hypotheses=r"The density is $f \propto (1 - x_1)^a$.",
    source=CLASSICAL,
    expected="evidence",
    a=[0, 1],
    x=INSIDE,
    wrong={"power": 0},
)
def density_in_the_cube(a: int, x: Sequence[float], power: int = 1) -> Checks:
    omega = math.prod(1 / (math.pi * math.sqrt(1 - t**2)) for t in x)
    mu = cd.Product(cd.Jacobi(a, 0), cd.Box([(-1, 1)] * (len(x) - 1)))
    return _interior_limit(mu, x, (1 - x[0]) ** a / 2 ** len(x) / omega**power)


@claim(
    r"On the simplex, $s(n) \Lambda_n \to f/\omega$ with "
    r"$\omega = c/\sqrt{x_1 \cdots x_{d+1}}$.",
    hypotheses=r"The density is $f \propto x_1^a$, and $x_{d+1} = 1 - x_1 - \dots - x_d$.",
    source=CLASSICAL,
    expected="evidence",
    a=[0, 1],
    x=INSIDE,
    wrong={"power": 0},
)
def density_in_the_simplex(a: int, x: Sequence[float], power: int = 1) -> Checks:
    d = len(x)
    density = math.perm(a + d, d) * x[0] ** a
    omega = _constant(d) / math.sqrt(math.prod(x) * (1 - sum(x)))
    return _interior_limit(cd.Simplex(d, [a] + [0] * d), x, density / omega**power)


GAUGES: dict[str, tuple[cd.Measure, Callable[[float, float], float]]] = {
    "disk": (cd.Disk(), math.hypot),
    "square": (SQUARE, lambda x, y: max(abs(x), abs(y))),
    "triangle": (cd.Simplex(2), lambda x, y: abs(x) + abs(y) + abs(1 - x - y)),
}


@claim(
    r"Outside, $p_n^{1/2n} \to t + \sqrt{t^2 - 1}$, where $t$ is $\|x\|$ for the ball, "
    r"$\max |x_i|$ for the cube and $\sum_{i \le d+1} |x_i|$ for the simplex.",
    source=f"Siciak. {CLASSICAL}",
    expected="evidence",
    domain=list(GAUGES),
    x=OUTSIDE,
    wrong={"shift": 0},
)
def siciak_function(domain: str, x: tuple[float, float], shift: int = 1) -> Checks:
    (mu, gauge), degrees = GAUGES[domain], doublings(16, 128)
    values = cd.christoffel_sequence(mu, x, degrees)
    roots = [value ** (-0.5 / n) for n, value in zip(degrees, values, strict=True)]
    return converges(roots, gauge(*x) + math.sqrt(gauge(*x) ** 2 - shift), degrees, tolerance=0.03)


def _mean_gegenbauer(
    k: int, order: Exact, centre: Exact, spreads: Sequence[tuple[Exact, Exact]]
) -> Exact:
    """E C_k(centre + Σ t_i r_i), from the pairs (κ_i, r_i²); the odd moments of each t_i vanish."""
    moments = [centre**m for m in range(k + 1)]
    for kappa, square in spreads:
        even = [square**j * rf(HALF, j) / rf(kappa + HALF, j) for j in range(k // 2 + 1)]
        moments = [
            sum(math.comb(m, 2 * j) * even[j] * moments[m - 2 * j] for j in range(m // 2 + 1))
            for m in range(k + 1)
        ]
    return sum(c * moments[m] for (m,), c in gegenbauer_poly(k, order, X, polys=True).terms())


@claim(
    r"On the ball, $K_n(x, y) = \sum_{k \le n} (1 + k/\lambda) E\,C_k^\lambda(x \cdot y + "
    r"t \sqrt{1 - \|x\|^2} \sqrt{1 - \|y\|^2})$.",
    hypotheses=r"The weight is $(1 - \|x\|^2)^{\kappa - 1/2}$, $\lambda = \kappa + (d-1)/2 > 0$, "
    r"and $t$ has the density $\propto (1 - t^2)^{\kappa - 1}$.",
    source=XU,
    expected="exact",
    kappa=KAPPAS,
    n=Integers(0, 3, deep=5),
    pairs=Lists(Lists(Rationals("-1/2", "1/2"), 2), 1, 3),
    wrong={"factor": 2},
    instances=30,
)
def xu_ball(kappa: Exact, n: int, pairs: list[Point], factor: int = 1) -> Checks:
    x, y = (sympy.Matrix(column) for column in zip(*pairs, strict=True))
    assume((order := kappa + Rational(len(x) - 1, 2)) > 0)
    spread = [(kappa, (1 - x.dot(x)) * (1 - y.dot(y)))]
    terms = (
        (1 + factor * k / order) * _mean_gegenbauer(k, order, x.dot(y), spread)
        for k in range(n + 1)
    )
    ball = cd.Ball(len(x), exponent=kappa - HALF)
    return equal(kernel_by_inversion(ball, n, list(x), list(y)), sum(terms))


@claim(
    r"On the simplex, $K_n(x, y) = \sum_{k \le n} (1 + 2k/\lambda) E\,C_{2k}^\lambda"
    r"(\sum_i t_i \sqrt{x_i y_i})$.",
    hypotheses=r"The weight is $\prod x_i^{\kappa_i - 1/2}$, "
    r"$\lambda = \sum \kappa_i + (d-1)/2 > 0$, and the $t_i$ are independent with densities "
    r"$\propto (1 - t^2)^{\kappa_i - 1}$.",
    source=XU,
    expected="exact",
    kappas=Lists(KAPPAS, 3),
    n=Integers(0, 3, deep=5),
    x=Lists(Rationals(0, HALF), 2),
    y=Lists(Rationals(0, HALF), 2),
    wrong={"factor": 1},
    instances=30,
)
def xu_simplex(kappas: Point, n: int, x: Point, y: Point, factor: int = 2) -> Checks:
    order = sum(kappas) + HALF
    products = [x[0] * y[0], x[1] * y[1], (1 - sum(x)) * (1 - sum(y))]
    spreads = list(zip(kappas, products, strict=True))
    terms = (
        (1 + factor * k / order) * _mean_gegenbauer(2 * k, order, 0, spreads) for k in range(n + 1)
    )
    return equal(
        kernel_by_inversion(cd.Simplex(2, [k - HALF for k in kappas]), n, x, y), sum(terms)
    )


@claim(
    r"On the cube, $p_n = \sum_{|\alpha| \le n} \prod_i (2\alpha_i + 1) L_{\alpha_i}(x_i)^2$, "
    "which is not the product of the univariate $p_n$.",
    source=CLASSICAL,
    expected="exact",
    n=Integers(0, 3, deep=5),
    x=Lists(COORDINATE, 2, 3),
    wrong={"degree": max},
    instances=24,
)
def cube_by_legendre(n: int, x: Point, degree: Callable[[Sequence[int]], int] = sum) -> Checks:
    squares = [[(2 * k + 1) * sympy.legendre(k, t) ** 2 for k in range(n + 1)] for t in x]
    indices = (a for a in itertools.product(range(n + 1), repeat=len(x)) if degree(a) <= n)
    total = sum(math.prod(row[k] for row, k in zip(squares, a, strict=True)) for a in indices)
    return equal(kernel_by_inversion(cd.Box([(-1, 1)] * len(x)), n, x), total)


@claim(
    r"On the boundary of the uniform ball, $p_n = \binom{n+d+1}{n} + \binom{n+d}{n-1}$.",
    source=XU,
    expected="exact",
    n=Integers(1, 6, deep=20),
    d=Integers(1, 3, deep=4),
    wrong={"second": 0},
)
def boundary_of_the_ball(n: int, d: int, second: int = 1) -> Checks:
    value = cd.CDKernel(cd.Ball(d), n).diagonal([[1] + [0] * (d - 1)])
    return equal(value, math.comb(n + d + 1, n) + second * math.comb(n + d, n - 1))


@claim(
    r"At a vertex of the uniform simplex, $p_n = s(n)^2$.",
    source=XU,
    expected="exact",
    n=Integers(0, 5, deep=12),
    d=Integers(1, 3, deep=4),
    wrong={"power": 1},
)
def vertex_of_the_simplex(n: int, d: int, power: int = 2) -> Checks:
    vertices = [[0] * d, [1] + [0] * (d - 1)]
    return equal(cd.CDKernel(cd.Simplex(d), n).diagonal(vertices), size(n, d) ** power)
