"""Bounds on the efficiency of the OLSE."""

import sympy
from sympy import Matrix, Rational

import cdsym as cd
from cdsym.claims import Integers, Lists, Rationals, assume, at_least, at_most, claim
from theory_checks.energy.families import (
    DESIGN,
    LOADINGS,
    RATIONAL,
    SCALE,
    Shape,
    covariance,
    equal_weights,
    equidistant,
    form,
)
from theory_checks.sources import CORRECTED, SLIDES
from theory_checks.textbook import Checks, Exact, Point

SPECTRUM = Lists(Integers(1, 9), 3)
VECTOR = Lists(Integers(-3, 3), 3)


def _kantorovich(spectrum: list[int], u: Point, power: int) -> Checks:
    """The two inequalities, with the product divided by (uᵀu)^power, for the given eigenvalues."""
    assume(length := Matrix(u).dot(u))
    reflection = sympy.eye(3) - sympy.ones(3) * Rational(2, 3)
    kernel = cd.kernels.Gram(reflection * sympy.diag(*spectrum) * reflection)
    product = length**2 * cd.olse(kernel, f=u).variance / cd.blue(kernel, f=u).variance
    low, high = min(spectrum), max(spectrum)
    yield at_most(length if power == 0 else 1, product / length**power, "Cauchy–Schwarz")
    yield at_most(
        product / length**power, Rational((low + high) ** 2, 4 * low * high), "Kantorovich"
    )


@claim(
    r"As printed: $u^T u \le (u^T K u)(u^T K^{-1} u) \le \frac{1}{4} (\sqrt{\lambda_1/\lambda_n} + "
    r"\sqrt{\lambda_n/\lambda_1})^2$.",
    source=SLIDES,
    expected="refuted",
    spectrum=SPECTRUM,
    u=VECTOR,
    wrong={"u": {"unit vector": [0, 1, 0]}},
    instances=10,
)
def kantorovich_as_printed(spectrum: list[int], u: Point) -> Checks:
    return _kantorovich(spectrum, u, 0)


@claim(
    r"$1 \le \frac{(u^T K u)(u^T K^{-1} u)}{(u^T u)^2} \le \frac{(\lambda_1 + \lambda_n)^2}"
    r"{4 \lambda_1 \lambda_n}$.",
    source=f"Kantorovich. {CORRECTED}",
    expected="exact",
    spectrum=SPECTRUM,
    u=VECTOR,
    wrong={"power": 1},
    instances=20,
)
def kantorovich_corrected(spectrum: list[int], u: Point, power: int = 2) -> Checks:
    return _kantorovich(spectrum, u, power)


def _potential_bound(matrix: Matrix, least: Exact) -> Checks:
    weights = equal_weights(matrix.rows)
    assume(energy := form(matrix, weights))
    yield at_most(least / energy, 1)
    yield at_least(least / energy, 2 * min(matrix * weights) / energy - 1)


@claim(
    r"As printed: $1 \ge \frac{\mathrm{var}(\mathrm{BLUE})}{\mathrm{var}(\mathrm{OLSE})} \ge "
    r"2 \frac{\inf P_\mu}{\mathcal{E}(\mu)} - 1$.",
    hypotheses="The kernel matrix is $[[a, b], [b, c]]$, and positive definite.",
    source=SLIDES,
    expected="refuted",
    a=Integers(1, 5),
    b=Integers(0, 5),
    c=Integers(1, 5),
    wrong={"b": [0, 1]},
    instances=150,
)
def potential_bound_as_printed(a: int, b: int, c: int) -> Checks:
    assume(a * c > b**2)
    matrix = Matrix([[a, b], [b, c]])
    return _potential_bound(matrix, cd.blue(cd.kernels.Gram(matrix)).variance)


@claim(
    r"The same bound, for a stationary kernel on equidistant points of $[0, 1]$.",
    source=SLIDES,
    expected="refuted",
    shape=RATIONAL,
    scale=Rationals(1, 3),
    n=Integers(2, 5),
    wrong={"n": [2]},
    instances=20,
)
def potential_bound_stationary(shape: Shape, scale: Exact, n: int) -> Checks:
    points = equidistant(n)
    return _potential_bound(
        shape.gram(scale, points), cd.blue(shape.kernel(scale), points).variance
    )


@claim(
    r"The bound holds for the optimal probability measure: $1 \ge \frac{\mathcal{E}(\mu^+)}"
    r"{\mathcal{E}(\mu)} \ge 2 \frac{\inf P_\mu}{\mathcal{E}(\mu)} - 1$.",
    source=CORRECTED,
    expected="exact",
    shape=RATIONAL,
    scale=SCALE,
    points=DESIGN,
    wrong={"is_signed": True},
    instances=20,
)
def potential_bound_corrected(
    shape: Shape, scale: Exact, points: Point, is_signed: bool = False
) -> Checks:
    best = cd.minimum_energy(shape.kernel(scale), points, is_signed, precision="exact")
    return _potential_bound(shape.gram(scale, points), best.energy)


@claim(
    r"Sharper: $\mathcal{E}(\mu^+)/\mathcal{E}(\mu) \ge (\inf P_\mu/\mathcal{E}(\mu))^2$.",
    hypotheses=r"The kernel is positive definite, and $\inf P_\mu \ge 0$.",
    source=CORRECTED,
    expected="exact",
    loadings=LOADINGS,
    wrong={"power": 1},
    instances=20,
)
def sharp_potential_bound(loadings: list[Point], power: int = 2) -> Checks:
    matrix, weights = covariance(loadings), equal_weights(len(loadings))
    energy, lowest = form(matrix, weights), min(matrix * weights)
    assume(energy > 0 and lowest >= 0)
    best = cd.minimum_energy(cd.kernels.Gram(matrix), precision="exact")
    return at_least(best.energy / energy, (lowest / energy) ** power)


@claim(
    r"For the BLUE: $\mathcal{E}(\mu^*) \ge 2 (\min P_\mu - m (\max P_\mu - \min P_\mu)) - "
    r"\mathcal{E}(\mu)$, where $m$ is the negative mass of $\mu^*$.",
    source=CORRECTED,
    expected="exact",
    shape=RATIONAL,
    scale=SCALE,
    points=DESIGN,
    wrong={"share": 0},
    instances=20,
)
def signed_potential_bound(shape: Shape, scale: Exact, points: Point, share: int = 1) -> Checks:
    matrix, weights = shape.gram(scale, points), equal_weights(len(points))
    best = cd.blue(shape.kernel(scale), points)
    negative = -share * sum(w for w in best.weights if w < 0)
    low, high = min(matrix * weights), max(matrix * weights)
    return at_least(best.variance, 2 * (low - negative * (high - low)) - form(matrix, weights))
