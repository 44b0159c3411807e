"""Measures on algebraic varieties."""

import math

import sympy
from sympy import Rational

import cdsym as cd
from cdsym.claims import Choice, Integers, Lists, assume, claim, converges, equal, holds
from theory_checks.christoffel.families import COORDINATE, POINT, UNIFORM
from theory_checks.sources import BOOK
from theory_checks.textbook import (
    Checks,
    Exact,
    Point,
    X,
    Y,
    Z,
    integral,
    monomials,
    on_circle,
    on_sphere,
    polynomial,
    pseudo_inverse_form,
    rank,
    size,
)

SOURCE = f"The subject of {BOOK}, chapter 5"
# Each measure with the one equation of its variety.
HYPERSURFACES = {
    "circle": (cd.Circle(), X**2 + Y**2 - 1),
    "cubic curve": (UNIFORM.pushforward([X, X**3]), Y - X**3),
    "sphere": (cd.Sphere(), X**2 + Y**2 + Z**2 - 1),
    "ring torus": (cd.Torus(), (X**2 + Y**2 + Z**2 + 3) ** 2 - 16 * (X**2 + Y**2)),
}


def _on_torus(u: Exact, v: Exact) -> Point:
    (cosine, sine), (out, up) = on_circle(u), on_circle(v)
    return (2 + out) * cosine, (2 + out) * sine, up


@claim(
    "The kernel of $M_n$ is the set of polynomials of degree at most $n$ that vanish on the "
    "support.",
    hypotheses=r"The support is a hypersurface $g = 0$, so these are the multiples of $g$.",
    source=SOURCE,
    expected="exact",
    surface=HYPERSURFACES,
    n=Integers(4, 4, deep=6),
    wrong={"shift": 1},
)
def null_space(surface: tuple[cd.Measure, Exact], n: int, shift: int = 0) -> Checks:
    mu, equation = surface
    null = cd.moment_matrix(mu, n).matrix.to_DM().to_field().nullspace().to_Matrix()
    for row in null.tolist():
        _, remainder = sympy.div(polynomial(row, mu.variables, n), equation + shift, *mu.variables)
        yield equal(remainder, 0, "remainder")
    yield equal(null.rows, size(n - sympy.total_degree(equation), mu.dim), "dimension")


@claim(
    r"The rank $H(n)$ is $(n+1)^2$ on the sphere, $2n^2 + 2n + 1$ on the flat torus and $2n^2 + 2$ "
    r"on the ring torus.",
    hypotheses=r"$n \ge 1$.",
    source=SOURCE,
    expected="exact",
    n=Integers(1, 5, deep=8),
    wrong={"n": [0]},
)
def hilbert_functions(n: int) -> Checks:
    ranks = [cd.moment_matrix(mu, n).rank for mu in (cd.Sphere(), cd.FlatTorus(), cd.Torus())]
    return equal(ranks, [(n + 1) ** 2, 2 * n**2 + 2 * n + 1, 2 * n**2 + 2])


@claim(
    r"$H(n)$ is eventually a polynomial whose degree is the dimension of the variety.",
    source=SOURCE,
    expected="exact",
    surface=HYPERSURFACES,
    wrong={"codimension": 0},
)
def hilbert_polynomial(surface: tuple[cd.Measure, Exact], codimension: int = 1) -> Checks:
    ranks = list(enumerate(cd.CDKernel(surface[0], 6).hilbert_function))
    return equal(sympy.degree(sympy.interpolate(ranks[2:], X), X), surface[0].dim - codimension)


@claim(
    r"$\int p_n d\mu = H(n)$, the rank of $M_n$.",
    source=SOURCE,
    expected="exact",
    surface=HYPERSURFACES,
    n=Integers(2, 3, deep=5),
    wrong={"full": True},
)
def mean_is_the_rank(surface: tuple[cd.Measure, Exact], n: int, full: bool = False) -> Checks:
    mu = surface[0]
    count = size(n, mu.dim) if full else rank(cd.moment_matrix(mu, n).matrix)
    return equal(integral(cd.CDKernel(mu, n).polynomial(), mu), count)


@claim(
    r"On the sphere and on the flat torus, $p_n$ is the constant $H(n)$.",
    source=SOURCE,
    expected="exact",
    n=Integers(1, 4, deep=8),
    slopes=POINT,
    wrong={"ring": True},
    instances=20,
)
def constant_on_the_variety(n: int, slopes: Point, ring: bool = False) -> Checks:
    yield equal(cd.CDKernel(cd.Sphere(), n).diagonal(on_sphere(*slopes)), (n + 1) ** 2, "sphere")
    flat = (*on_circle(slopes[0]), *on_circle(slopes[1]))
    torus, point = (cd.Torus(), _on_torus(*slopes)) if ring else (cd.FlatTorus(), flat)
    yield equal(cd.CDKernel(torus, n).diagonal(point), cd.moment_matrix(torus, n).rank, "torus")


@claim(
    r"$\Lambda_n(x) = 0$ off the variety exactly when $n$ reaches the degree of its equation.",
    source=SOURCE,
    expected="exact",
    surface=HYPERSURFACES,
    n=Integers(1, 4),
    x=Lists(COORDINATE, 3),
    wrong={"delay": 1},
    instances=30,
)
def zero_off_the_variety(
    surface: tuple[cd.Measure, Exact], n: int, x: Point, delay: int = 0
) -> Checks:
    mu, equation = surface
    assume(equation.subs(zip((X, Y, Z), x, strict=True)) != 0)
    vanishes = cd.CDKernel(mu, n).christoffel(x[: mu.dim]) == 0
    return holds(vanishes == (n >= sympy.total_degree(equation) + delay), exact=True)


@claim(
    r"Off the flat torus in $\mathbb{R}^4$, which takes two equations of degree 2, "
    r"$\Lambda_n = 0$ for $n \ge 2$, also where one of them holds.",
    source=SOURCE,
    expected="exact",
    n=Integers(2, 4),
    slope=COORDINATE,
    rest=POINT,
    wrong={"n": [1]},
    instances=20,
)
def zero_off_the_flat_torus(n: int, slope: Exact, rest: Point) -> Checks:
    assume(rest[0] ** 2 + rest[1] ** 2 != 1)
    return equal(cd.CDKernel(cd.FlatTorus(), n).christoffel((*on_circle(slope), *rest)), 0)


@claim(
    r"On the variety, $p_n = v^T M^+ v$.",
    source=SOURCE,
    expected="exact",
    n=Integers(2, 3),
    slopes=POINT,
    wrong={"radius": 2},
    instances=12,
)
def pseudo_inverse_on_the_variety(n: int, slopes: Point, radius: int = 1) -> Checks:
    mu, x = cd.Circle().weighted(2 + X), [radius * c for c in on_circle(slopes[0])]
    value = pseudo_inverse_form(cd.moment_matrix(mu, n).matrix, monomials(x, n))
    return equal(cd.CDKernel(mu, n).diagonal(x), value)


@claim(
    r"A common shortcut: off the variety too, $p_n = v^T M^+ v$, whatever the basis.",
    hypotheses=r"The sphere at degree 2; the constant polynomial of the basis is $c$.",
    expected="refuted",
    x=Lists(COORDINATE, 3),
    c=Integers(1, 3),
    wrong={"x": [(0, 0, 1), (1, 0, 0)]},
)
def pseudo_inverse_off_the_variety(x: Point, c: int) -> Checks:
    change = sympy.diag(c, sympy.eye(9))
    matrix = change * cd.moment_matrix(cd.Sphere(), 2).matrix * change
    value = pseudo_inverse_form(matrix, change * monomials(x, 2))
    return equal(value, cd.CDKernel(cd.Sphere(), 2).diagonal(x))


@claim(
    r"Area on the ring torus has the density $(2 + \cos\varphi)/2$ against uniform angles.",
    source=SOURCE,
    expected="exact",
    halves=Lists(Integers(0, 2, deep=4), 3),
    wrong={"tilt": 0},
    instances=20,
)
def area_of_the_ring_torus(halves: list[int], tilt: int = 1) -> Checks:
    cosine, sine, out, up = cd.FlatTorus().variables
    coordinates = ((2 + out) * cosine, (2 + out) * sine, up)
    monomial = math.prod(c ** (2 * k) for c, k in zip(coordinates, halves, strict=True))
    by_angles = integral(monomial * (2 + tilt * out) / 2, cd.FlatTorus())
    return equal(cd.Torus().moment([2 * k for k in halves]), by_angles)


@claim(
    r"On the variety, $\Lambda_n^{f\sigma}/\Lambda_n^\sigma \to f$ for a continuous density "
    "$f > 0$.",
    hypotheses=r"$f = 1 + cz$, against area $\sigma$.",
    source=SOURCE,
    expected="evidence",
    surface={
        "sphere": (cd.Sphere(), on_sphere(2, Rational(1))),
        "ring torus": (cd.Torus(), (2, 0, 1)),
    },
    c=Choice([Rational(1, 2)], deep=[Rational(-1, 3)]),
    wrong={"power": 2},
)
def density_on_a_variety(surface: tuple[cd.Measure, Point], c: Exact, power: int = 1) -> Checks:
    (sigma, x), degrees = surface, [2, 4, 8]
    weighted, plain = (
        cd.christoffel_sequence(mu, x, degrees) for mu in (sigma.weighted(1 + c * Z), sigma)
    )
    return converges(weighted / plain, (1 + c * x[2]) ** power, degrees, tolerance=0.08)


@claim(
    r"On the ring torus $p_n$ varies: $p_2(3, 0, 0) = 161261/14443$, though its mean is 10. Below "
    r"degree 4 it is finite off the torus too: $p_3(0) = 137/13$.",
    source=SOURCE,
    expected="exact",
    wrong={"radius": 3},
)
def values_on_the_ring_torus(radius: int = 2) -> Checks:
    torus = cd.Torus(radius, 1)
    values = [cd.CDKernel(torus, 2).diagonal((3, 0, 0)), cd.CDKernel(torus, 3).diagonal((0, 0, 0))]
    return equal(values, ["161261/14443", "137/13"])
