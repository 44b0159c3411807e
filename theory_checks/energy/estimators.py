"""OLSE and BLUE of a constant."""

import itertools

import sympy
from sympy import Matrix, Rational

import cdsym as cd
from cdsym.claims import Integers, Lists, at_least, at_most, claim, equal, holds
from theory_checks.energy.families import (
    DESIGN,
    LOADINGS,
    RATIONAL,
    SCALE,
    UNIT,
    Shape,
    covariance,
    equal_weights,
    equidistant,
    form,
)
from theory_checks.sources import CORRECTED, SLIDES
from theory_checks.textbook import Checks, Exact, Point, X, integral, least_quadratic, solve


@claim(
    r"The OLSE is the mean $\bar{y}$, and its variance is "
    r"$\frac{1}{n^2} 1^T K_n 1 = \mathcal{E}(\mu_n)$.",
    hypotheses="The errors are given as combinations of independent variables of variance 1.",
    source=SLIDES,
    expected="exact",
    loadings=LOADINGS,
    wrong={"power": 1},
    instances=15,
)
def olse_variance(loadings: list[Point], power: int = 2) -> Checks:
    n, kernel = len(loadings), cd.kernels.Gram(covariance(loadings))
    total = sympy.ones(1, n) * Matrix(loadings)
    y = [row[0] for row in loadings]
    found = cd.olse(kernel, y=y)
    yield equal(found.estimate, Rational(sum(y), n), "estimate")
    yield equal([found.variance, kernel.energy(list(range(n)))], total.dot(total) / n**power)


@claim(
    r"For an approximate design $\mu$, the variance of $\int y\,d\mu$ is $\mathcal{E}(\mu)$.",
    hypotheses=r"Brownian errors, where $\int W d\mu = \int_0^1 \mu([s, 1])\,dW(s)$; the density "
    "is $(a + 1) x^a$.",
    source=SLIDES,
    expected="exact",
    a=Integers(0, 3, deep=8),
    wrong={"power": 1},
)
def approximate_design(a: int, power: int = 2) -> Checks:
    by_isometry = integral((1 - X ** (a + 1)) ** power, UNIT)
    return equal(
        cd.kernels.Brownian().energy(cd.Jacobi(0, a, 0, 1), precision="exact"), by_isometry
    )


@claim(
    r"$\mu^+$ is the optimal approximate design: no $n$-point design has a smaller OLSE variance, "
    "and the best one is the $n$-point measure of least energy.",
    hypotheses="The candidates are 4 equidistant points, and a design may repeat them.",
    source=SLIDES,
    expected="exact",
    shape=RATIONAL,
    scale=SCALE,
    n=Integers(2, 3, deep=5),
    wrong={"factor": Rational(101, 100)},
    instances=5,
)
def optimal_designs(shape: Shape, scale: Exact, n: int, factor: Exact = 1) -> Checks:
    kernel, candidates = shape.kernel(scale), equidistant(4)
    designs = list(map(list, itertools.combinations_with_replacement(candidates, n)))
    least = min(form(shape.gram(scale, design), equal_weights(n)) for design in designs)
    yield equal(min(cd.olse(kernel, design).variance for design in designs), least)
    yield at_most(factor * cd.minimum_energy(kernel, candidates, precision="exact").energy, least)


@claim(
    r"The BLUE has the weights $1^T K_n^{-1}/1^T K_n^{-1} 1$ and the variance $1/1^T K_n^{-1} 1$.",
    hypotheses="The points are distinct.",
    source=SLIDES,
    expected="exact",
    shape=RATIONAL,
    scale=SCALE,
    points=DESIGN,
    wrong={"power": 2},
    instances=15,
)
def blue_formulas(shape: Shape, scale: Exact, points: Point, power: int = 1) -> Checks:
    direction = solve(shape.gram(scale, points) ** power, sympy.ones(len(points), 1))
    found = cd.blue(shape.kernel(scale), points)
    yield equal(found.weights, direction / sum(direction), "weights")
    yield equal(found.variance, 1 / sum(direction), "variance")


@claim(
    r"The BLUE weights form the signed measure $\mu_n^*$ of mass 1 and least energy, and "
    r"$\mathrm{var}(\mathrm{BLUE}) = \mathcal{E}(\mu_n^*)$.",
    source=SLIDES,
    expected="exact",
    shape=RATIONAL,
    scale=SCALE,
    points=DESIGN,
    wrong={"mass": 2},
    instances=12,
)
def blue_minimises_energy(shape: Shape, scale: Exact, points: Point, mass: int = 1) -> Checks:
    least, _ = least_quadratic(
        shape.gram(scale, points), sympy.ones(len(points), 1), Matrix([mass])
    )
    kernel = shape.kernel(scale)
    found = cd.blue(kernel, points)
    return equal([found.variance, kernel.energy(cd.Signed(points, found.weights))], least)


@claim(
    r"$\frac{\mathrm{var}(\mathrm{OLSE})}{\mathrm{var}(\mathrm{BLUE})} = \frac{1}{n^2} (1^T K_n 1) "
    r"(1^T K_n^{-1} 1) \ge 1$, with equality iff the row sums of $K_n$ agree.",
    source=SLIDES,
    expected="exact",
    loadings=Lists(Lists(Integers(-1, 2), 3), 2, 3),
    wrong={"power": 1},
    instances=30,
)
def variance_ratio(loadings: list[Point], power: int = 2) -> Checks:
    matrix, ones = covariance(loadings, invertible=True), sympy.ones(len(loadings), 1)
    kernel = cd.kernels.Gram(matrix)
    ratio = cd.olse(kernel).variance / cd.blue(kernel).variance
    yield equal(ratio, sum(matrix) * sum(solve(matrix, ones)) / len(ones) ** power)
    yield at_least(ratio, 1)
    yield holds((ratio == 1) == (len(set(matrix * ones)) == 1), "case of equality", exact=True)


def _squared_length_of_ones(n: int) -> Exact:
    """1ᵀ1, which is the precision of the BLUE under independent errors."""
    return 1 / cd.blue(cd.kernels.Gram(sympy.eye(n))).variance


@claim(
    r"As printed: $1_n^T 1_n = n^2$.",
    source=SLIDES,
    expected="refuted",
    n=Integers(1, 5),
    wrong={"n": [1]},
)
def length_of_ones_as_printed(n: int) -> Checks:
    return equal(_squared_length_of_ones(n), n**2)


@claim(
    r"$1_n^T 1_n = n$; it is its square that enters the Cauchy–Schwarz inequality.",
    source=CORRECTED,
    expected="exact",
    n=Integers(1, 5, deep=20),
    wrong={"power": 2},
)
def length_of_ones_corrected(n: int, power: int = 1) -> Checks:
    return equal(_squared_length_of_ones(n), n**power)


@claim(
    r"$\mathrm{MMD}^2(\mu_n, \mu_n^*) = \mathrm{var}(\mathrm{OLSE}) - "
    r"\mathrm{var}(\mathrm{BLUE})$.",
    source=SLIDES,
    expected="exact",
    shape=RATIONAL,
    scale=SCALE,
    points=DESIGN,
    wrong={"squared": False},
    instances=12,
)
def mmd_is_the_difference(
    shape: Shape, scale: Exact, points: Point, squared: bool = True
) -> Checks:
    kernel, matrix, n = shape.kernel(scale), shape.gram(scale, points), len(points)
    best = cd.Signed(points, cd.blue(kernel, points).weights)
    difference = form(matrix, equal_weights(n)) - 1 / sum(solve(matrix, sympy.ones(n, 1)))
    return equal(kernel.mmd(points, best, squared=squared), difference)
