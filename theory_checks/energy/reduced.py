"""The reduced kernel."""

import sympy
from sympy import Matrix

import cdsym as cd
from cdsym.claims import (
    Choice,
    Integers,
    Lists,
    Rationals,
    assume,
    at_least,
    claim,
    equal,
    greater,
    holds,
)
from theory_checks.energy.families import (
    ATOMS,
    DESIGN,
    PLACE,
    RATIONAL,
    SCALE,
    UNIT,
    Shape,
    equal_weights,
    form,
    signed,
)
from theory_checks.sources import CORRECTED, SLIDES
from theory_checks.textbook import Checks, Exact, Point, is_semidefinite

THEOREM = f"Pronzato and Zhigljavsky, in {SLIDES}"
CPD = Choice({"−t": cd.kernels.Power(1)}, deep={"triangular": cd.kernels.Triangular("1/2")})


def _reduce(matrix: Matrix, weights: Matrix, sign: int = 1) -> Matrix:
    potential = matrix * weights * sympy.ones(1, matrix.rows)
    return matrix - potential - potential.T + sign * form(matrix, weights) * sympy.ones(matrix.rows)


@claim(
    r"For $K_\mu(x, y) = K(x, y) - P_\mu(x) - P_\mu(y) + \mathcal{E}(\mu)$, the measure $\mu$ has "
    r"minimum energy: its potential vanishes.",
    source=SLIDES,
    expected="exact",
    shape=RATIONAL,
    scale=SCALE,
    atoms=ATOMS,
    x=PLACE,
    wrong={"sign": -1},
    instances=10,
)
def definition(shape: Shape, scale: Exact, atoms: list[Point], x: Exact, sign: int = 1) -> Checks:
    places, weights, mu = signed(atoms, mass_one=True)
    points, padded = [*places, x], Matrix([*weights, 0])
    reduced = shape.kernel(scale).reduced(mu).matrix(points)
    yield equal(reduced, _reduce(shape.gram(scale, points), padded, sign))
    yield equal(reduced * padded, 0, "potential")


@claim(
    r"$\mathrm{MMD}^2(\mu, \nu) = \mathcal{E}(\mu - \nu) = \mathcal{E}_{K_\mu}(\nu)$ for measures "
    "of mass 1.",
    source=SLIDES,
    expected="exact",
    shape=RATIONAL,
    scale=SCALE,
    first=ATOMS,
    second=ATOMS,
    wrong={"mass_one": False},
    instances=10,
)
def energy_is_mmd(
    shape: Shape, scale: Exact, first: list[Point], second: list[Point], mass_one: bool = True
) -> Checks:
    (x, w, mu), (y, v, nu) = signed(first, mass_one=True), signed(second, mass_one)
    return equal(
        shape.kernel(scale).reduced(mu).energy(nu), form(shape.gram(scale, x + y), w.col_join(-v))
    )


@claim(
    r"(i) $[K_\mu]_\nu = K_\nu$.",
    source=THEOREM,
    expected="exact",
    kernel=CPD,
    points=DESIGN,
    wrong={"mass": 2},
    instances=6,
)
def reducing_twice(kernel: cd.kernels.Kernel, points: Point, mass: int = 1) -> Checks:
    twice = _reduce(kernel.reduced(UNIT).matrix(points), mass * equal_weights(len(points)))
    return equal(twice, kernel.reduced(points).matrix(points))


@claim(
    r"(ii) For a discrete $\mu$, $K$ is conditionally positive definite iff $K_\mu$ is positive "
    "definite.",
    hypotheses="$K$ is any symmetric matrix of order 3.",
    source=f"{THEOREM}; for a point mass, Schoenberg",
    expected="exact",
    entries=Lists(Integers(-2, 3), 6),
    counts=Lists(Integers(0, 2), 3),
    wrong={"conditional": False},
    instances=30,
)
def discrete_definiteness(
    entries: list[int], counts: list[int], conditional: bool = True
) -> Checks:
    assume(any(counts))
    a, b, c, d, e, f = entries
    matrix = Matrix([[a, b, c], [b, d, e], [c, e, f]])
    allowed = Matrix([[1, 0], [-1, 1], [0, -1]]) if conditional else sympy.eye(3)
    reduced = cd.kernels.Gram(matrix).reduced(cd.Empirical([0, 1, 2], counts)).matrix([0, 1, 2])
    return holds(
        is_semidefinite(allowed.T * matrix * allowed) == is_semidefinite(reduced), exact=True
    )


@claim(
    r"(iii) $K$ is conditionally integrally positive definite iff $K_\mu$ is integrally so, "
    r"because $\mathcal{E}_{K_\mu}(\xi) = \mathcal{E}(\xi - \xi(\mathcal{X}) \mu)$.",
    hypotheses=r"$\mu$ is uniform on $[0, 1]$.",
    source=THEOREM,
    expected="exact",
    kernel=CPD,
    atoms=ATOMS,
    wrong={"kernel": {"+t": -cd.kernels.Power(1)}},
    instances=6,
)
def integral_definiteness(kernel: cd.kernels.Kernel, atoms: list[Point]) -> Checks:
    places, weights, xi = signed(atoms)
    energy = form(kernel.reduced(UNIT).matrix(places), weights)
    yield equal(energy, kernel.energy(cd.Signed([(1, xi), (-sum(weights), UNIT)])))
    yield at_least(energy, 0)


@claim(
    r"(iv) As printed: if $\mu$ has infinite support, $K_\mu$ is integrally strictly positive "
    r"definite: $\mathcal{E}_{K_\mu}(\xi) > 0$ for every $\xi \ne 0$.",
    hypotheses=r"$\mu$ is uniform on $[0, 1]$, and $\xi = \mu + c\,\delta_x$.",
    source=THEOREM,
    expected="refuted",
    kernel=CPD,
    c=Rationals(-1, 1),
    x=PLACE,
    wrong={"c": Rationals(0, 1, ends=False)},
    instances=6,
)
def strictness_as_printed(kernel: cd.kernels.Kernel, c: Exact, x: Exact) -> Checks:
    return greater(kernel.reduced(UNIT).energy(cd.Signed([(1, UNIT), (c, cd.Empirical([x]))])), 0)


@claim(
    r"(iv) If $\mu$ has infinite support, $K_\mu$ is strictly positive definite on every finite "
    "set.",
    source=CORRECTED,
    expected="exact",
    kernel=CPD,
    points=DESIGN,
    wrong={"finite": True},
    instances=6,
)
def strictness_corrected(kernel: cd.kernels.Kernel, points: Point, finite: bool = False) -> Checks:
    matrix = kernel.reduced(points if finite else UNIT).matrix(points)
    return greater([matrix[:k, :k].det() for k in range(1, len(points) + 1)], 0, "leading minors")


@claim(
    r"For the energy distance, $-|x - y|$ reduced by $\delta_0$ is $2 \min(x, y)$ on $x, y \ge 0$.",
    source=f"Schoenberg, as quoted in {SLIDES}",
    expected="exact",
    points=DESIGN,
    wrong={"origin": 1},
    instances=6,
)
def energy_distance(points: Point, origin: int = 0) -> Checks:
    reduced = cd.kernels.Power(1).reduced([origin]).matrix(points)
    return equal(reduced, [[2 * min(x, y) for y in points] for x in points])
