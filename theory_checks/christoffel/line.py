"""One variable: measures on the line."""

import math

import mpmath
import numpy as np
import sympy
from sympy import Rational, rf

import cdsym as cd
from cdsym.claims import (
    Choice,
    Integers,
    Rationals,
    assume,
    at_least,
    claim,
    converges,
    equal,
    rate,
)
from theory_checks.christoffel.families import COORDINATE, ON_LINE, UNIFORM
from theory_checks.sources import CLASSICAL, LUBINSKY, MATE, STAHL
from theory_checks.textbook import (
    HALF,
    Checks,
    Exact,
    X,
    doublings,
    integral,
    kernel_by_inversion,
    sum_over_zeros,
)

EXPONENTS = Choice(
    [(0, 0), (-HALF, -HALF), (2, HALF)], deep=[(HALF, HALF), (1, 3), (Rational(-1, 3), 0)]
)


def _monic(mu: cd.Measure, n: int) -> tuple[list[Exact], list[Exact]]:
    """The monic orthogonal polynomials up to degree n, and their squared norms."""
    lower, norms = cd.moment_matrix(mu, n).matrix.LDLdecomposition()
    basis = lower.lower_triangular_solve(sympy.Matrix([X**k for k in range(n + 1)]))
    return list(basis.expand()), list(norms.diagonal())


def _jacobi_density(a: Exact, b: Exact, x: Exact) -> float:
    mass = 2 ** (a + b + 1) * mpmath.beta(a + 1, b + 1)
    return float((1 - x) ** a * (1 + x) ** b / mass)


@claim(
    r"$x P_k = a_{k+1} P_{k+1} + b_k P_k + a_k P_{k-1}$ for the orthonormal polynomials.",
    source=CLASSICAL,
    expected="exact",
    mu=ON_LINE,
    k=Integers(1, 3, deep=8),
    wrong={"lag": 0},
)
def three_term_recurrence(mu: cd.Measure, k: int, lag: int = 1) -> Checks:
    monic, norms = _monic(mu, k + 1)
    p = [q / sympy.sqrt(norm) for q, norm in zip(monic, norms, strict=True)]
    found = cd.asymptotics.recurrence(mu, k + 1)
    return equal(X * p[k], found.a[k] * p[k + 1] + found.b[k] * p[k] + found.a[k - lag] * p[k - 1])


@claim(
    r"$K_n(x, y) = a_{n+1} \frac{P_{n+1}(x) P_n(y) - P_n(x) P_{n+1}(y)}{x - y}$.",
    source=f"Christoffel and Darboux. {CLASSICAL}",
    expected="exact",
    mu=ON_LINE,
    n=Integers(0, 5, deep=12),
    x=COORDINATE,
    y=COORDINATE,
    wrong={"sign": 1},
    instances=15,
)
def christoffel_darboux(mu: cd.Measure, n: int, x: Exact, y: Exact, sign: int = -1) -> Checks:
    assume(x != y)
    (*_, p, q), norms = _monic(mu, n + 1)
    numerator = q.subs(X, x) * p.subs(X, y) + sign * p.subs(X, x) * q.subs(X, y)
    return equal(cd.CDKernel(mu, n)(x, y), numerator / (norms[n] * (x - y)))


@claim(
    r"$p_n = a_{n+1} (P_{n+1}' P_n - P_n' P_{n+1})$, as polynomials.",
    source=CLASSICAL,
    expected="exact",
    mu=ON_LINE,
    n=Integers(0, 3, deep=10),
    wrong={"sign": 1},
)
def confluent_formula(mu: cd.Measure, n: int, sign: int = -1) -> Checks:
    (*_, p, q), norms = _monic(mu, n + 1)
    return equal(cd.CDKernel(mu, n).polynomial(), (q.diff(X) * p + sign * p.diff(X) * q) / norms[n])


@claim(
    r"With nodes at the zeros of $P_{n+1}$ and weights $\Lambda_n$ there, the rule is exact to "
    r"degree $2n + 1$.",
    source=f"Gauss. {CLASSICAL}",
    expected="exact",
    mu=ON_LINE,
    n=Integers(0, 3, deep=7),
    wrong={"excess": 1},
)
def gauss_rule(mu: cd.Measure, n: int, excess: int = 0) -> Checks:
    nodal = sympy.Poly(_monic(mu, n + 1)[0][-1], X, domain="QQ")
    weight = sympy.Poly(cd.CDKernel(mu, n).polynomial(), X, domain="QQ").invert(nodal)
    for k in range(2 * n + 2 + excess):
        yield equal(sum_over_zeros(weight * X**k, nodal), integral(X**k, mu), f"moment {k}")


@claim(
    r"$(n + 1) \Lambda_n(x) \to \pi w(x) \sqrt{1 - x^2}$.",
    hypotheses="The density $w$ is positive a.e. on $[-1, 1]$, and continuous and positive at $x$.",
    source=MATE,
    expected="evidence",
    exponents=EXPONENTS,
    x=Rationals("-9/10", "9/10"),
    wrong=[{"constant": 3.1}, {"power": 1}],
    instances=6,
)
def density_limit(
    exponents: tuple[Exact, Exact], x: Exact, constant: float = math.pi, power: float = 0.5
) -> Checks:
    degrees = np.arange(1, 1001)
    values = (degrees + 1) * cd.christoffel_sequence(cd.Jacobi(*exponents), x, degrees)
    return converges(values, constant * _jacobi_density(*exponents, x) * float(1 - x**2) ** power)


@claim(
    r"$\frac{K_n(x + a/\rho, x + b/\rho)}{p_n(x)} \to \frac{\sin \pi(a - b)}{\pi(a - b)}$, where "
    r"$\rho = w(x) p_n(x)$.",
    hypotheses="The density $w$ is positive a.e. on $[-1, 1]$, and continuous and positive at $x$.",
    source=LUBINSKY,
    expected="evidence",
    exponents=EXPONENTS,
    shifts=Choice([(0.5, 0.0), (1.25, -0.25)], deep=[(0.1, 0.4)]),
    wrong={"stretch": 1.05},
)
def sine_law(
    exponents: tuple[Exact, Exact], shifts: tuple[float, float], stretch: float = 1
) -> Checks:
    mu, x, degrees = cd.Jacobi(*exponents), 0.5, [47, 191, 767]
    values = []
    for n, christoffel in zip(degrees, cd.christoffel_sequence(mu, x, degrees), strict=True):
        near = [x + shift * christoffel / _jacobi_density(*exponents, x) for shift in shifts]
        values.append(cd.CDKernel(mu, n)(*near) * christoffel)
    return converges(values, np.sinc(stretch * (shifts[0] - shifts[1])), degrees, tolerance=0.02)


@claim(
    r"For $w \propto (1-x)^a (1+x)^b$, $p_n(1) = \frac{(a+2)_n (a+b+2)_n}{n! (b+1)_n}$.",
    source=CLASSICAL,
    expected="exact",
    a=Rationals(-1, 4, ends=False),
    b=Rationals(-1, 4, ends=False),
    n=Integers(0, 6, deep=15),
    wrong={"start": 1},
    instances=20,
)
def endpoint_value(a: Exact, b: Exact, n: int, start: int = 2) -> Checks:
    formula = rf(a + start, n) * rf(a + b + 2, n) / (sympy.factorial(n) * rf(b + 1, n))
    return equal(kernel_by_inversion(cd.Jacobi(a, b), n, [1]), formula)


@claim(
    r"For $w \propto (1-x)^a (1+x)^b$, $p_n(1)$ grows like $n^{2a+2}$.",
    source=CLASSICAL,
    expected="evidence",
    exponents=EXPONENTS,
    wrong={"offset": 1},
)
def endpoint_order(exponents: tuple[Exact, Exact], offset: int = 2) -> Checks:
    degrees = doublings(32, 512)
    values = 1 / cd.christoffel_sequence(cd.Jacobi(*exponents), 1, degrees)
    return rate(values, 2 * exponents[0] + offset, degrees)


@claim(
    r"$\frac{K_n(1 - u^2/2n^2, 1 - t^2/2n^2)}{p_n(1)} \to 4^{a+1} \Gamma(a+1) \Gamma(a+2) "
    r"\frac{u J_{a+1}(u) J_a(t) - t J_a(u) J_{a+1}(t)}{2 (ut)^a (u^2 - t^2)}$.",
    hypotheses=r"$w \propto (1-x)^a (1+x)^b$.",
    source=CLASSICAL,
    expected="evidence",
    exponents=EXPONENTS,
    places=Choice([(2, 1), (3, 2)], deep=[(3, 1)]),
    wrong={"base": 3},
)
def bessel_law(exponents: tuple[Exact, Exact], places: tuple[int, int], base: int = 4) -> Checks:
    (u, t), a, bessel = places, float(exponents[0]), mpmath.besselj
    cross = u * bessel(a + 1, u) * bessel(a, t) - t * bessel(a, u) * bessel(a + 1, t)
    constant = base ** (a + 1) * math.gamma(a + 1) * math.gamma(a + 2)

    def rescaled(n: int) -> float:
        kernel = cd.CDKernel(cd.Jacobi(*exponents), n)
        return float(kernel(1 - u**2 / (2 * n**2), 1 - t**2 / (2 * n**2)) / kernel.diagonal(1.0))

    return converges(
        rescaled, constant * cross / (2 * (u * t) ** a * (u**2 - t**2)), doublings(128, 1024)
    )


@claim(
    r"Outside $[-1, 1]$, $p_n(x)^{1/2n} \to |x| + \sqrt{x^2 - 1}$.",
    hypotheses="The measure is regular, with support $[-1, 1]$.",
    source=STAHL,
    expected="evidence",
    exponents=EXPONENTS,
    x=Choice([Rational(5, 4), -2], deep=[Rational(11, 10), 7]),
    wrong={"shift": 0},
)
def exterior_growth(exponents: tuple[Exact, Exact], x: Exact, shift: int = 1) -> Checks:
    degrees = doublings(64, 1024)
    values = cd.christoffel_sequence(cd.Jacobi(*exponents), x, degrees, precision=15)
    roots = [value ** (-0.5 / n) for n, value in zip(degrees, values, strict=True)]
    return converges(roots, abs(x) + sympy.sqrt(x**2 - shift), degrees)


@claim(
    r"$\Lambda_n(x)$ decreases to $\mu(\{x\})$.",
    hypotheses=r"$\mu = (1 - m) U + m \delta_x$, where $U$ is uniform on $[-1, 1]$.",
    source=CLASSICAL,
    expected="evidence",
    x=Choice([1, 0], deep=[HALF, Rational(3, 2)]),
    mass=[HALF, Rational(1, 5)],
    wrong={"share": Rational(9, 10)},
)
def atoms(x: Exact, mass: Exact, share: Exact = 1) -> Checks:
    mu = cd.Mixture([(1 - mass, UNIFORM), (mass, cd.Empirical([x]))])
    degrees = doublings(4, 128)
    values = cd.christoffel_sequence(mu, x, degrees, precision="exact")
    yield at_least(values, [*values[1:], mass], "decrease")
    yield converges(values, share * mass, degrees, tolerance=0.06)


@claim(
    r"For $\mu = (U + \delta_1)/2$, $\Lambda_n(1) = 1/2 + 1/(2 (n + 1)^2)$.",
    source=CLASSICAL,
    expected="exact",
    n=Integers(0, 10, deep=40),
    wrong={"power": 1},
)
def atom_at_the_end(n: int, power: int = 2) -> Checks:
    mu = cd.Mixture([(1, UNIFORM), (1, cd.Empirical([1]))])
    return equal(cd.CDKernel(mu, n).christoffel(1), HALF + HALF / (n + 1) ** power)


def _p_at_i(mu: cd.Measure, n: int) -> list[Exact]:
    """p_1(i) … p_n(i)."""
    on_real_axis = cd.Product(mu, cd.Empirical([0]))
    return [1 / value for value in cd.asymptotics.ComplexKernel(on_real_axis, n).sequence("i")[1:]]


@claim(
    r"For the indeterminate moments $m_k = r^{k^2}$, $p_n(i)$ is bounded: it tends to "
    r"$\sum_k |P_k(i)|^2$ over the Stieltjes–Wigert polynomials.",
    source=CLASSICAL,
    expected="evidence",
    r=Choice([2, 3], deep=[5]),
    wrong={"terms": 3},
)
def indeterminate_moments(r: int, terms: int = 40) -> Checks:
    q = mpmath.mpf(r) ** -2
    factorials = [mpmath.qp(q, q, k) for k in range(terms)]

    def squared(n: int) -> mpmath.mpf:
        parts = (
            (-1j) ** k * q ** (k * k - k / 2) / (factorials[k] * factorials[n - k])
            for k in range(n + 1)
        )
        return q**n * factorials[n] * abs(sum(parts)) ** 2

    values = _p_at_i(cd.Moments([r ** (k * k) for k in range(25)]), 12)
    return converges(values, sum(map(squared, range(terms))), tolerance=1e-6)


@claim(
    r"For the normal law, whose moments are determinate, $p_n(i)$ is unbounded: "
    r"$\log p_n(i)$ grows like $\sqrt{n}$.",
    source=CLASSICAL,
    expected="evidence",
    wrong={"order": 0},
)
def determinate_moments(order: Exact = HALF) -> Checks:
    values = _p_at_i(cd.Normal(), 32)
    degrees = doublings(2, 16)
    growth = [math.log(values[2 * n - 1] / values[n - 1]) for n in degrees]
    return rate(growth, order, degrees, "log of p at 2n over p at n", tolerance=0.1)
