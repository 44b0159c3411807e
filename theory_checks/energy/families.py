"""The kernels and designs on which the energy claims are tried, with their textbook formulas."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import sympy
from sympy import Matrix, Rational

import cdsym as cd
from cdsym.claims import Choice, Integers, Lists, Rationals, assume
from theory_checks.textbook import Exact, Point

T = sympy.Symbol("t", positive=True)
UNIT = cd.Interval(0, 1)


class Shape(NamedTuple):
    """A kernel of cdsym as a function of the scale ℓ, beside its profile in z = t/ℓ.

    The profile takes z and the module whose `exp` it uses: SymPy or NumPy.
    """

    kernel: Callable[[Any], Any]
    profile: Callable[[Any, Any], Any]

    def gram(self, scale: Exact, points: Point) -> Matrix:
        """The exact kernel matrix of points on a line."""
        distances = [[abs(x - y) / sympy.S(scale) for y in points] for x in points]
        return Matrix(distances).applyfunc(lambda z: self.profile(z, sympy))

    def floats(self, scale: Exact, distances: Any) -> Any:
        """The profile at an array of distances."""
        return self.profile(np.abs(distances) / float(scale), np)


SHAPES = {
    "exponential": Shape(cd.kernels.Exponential, lambda z, m: m.exp(-z)),
    "Gaussian": Shape(cd.kernels.Gaussian, lambda z, m: m.exp(-(z**2))),
    "Cauchy": Shape(cd.kernels.Cauchy, lambda z, m: 1 / (1 + z**2)),
    "Matérn 3/2": Shape(cd.kernels.Matern32, lambda z, m: (1 + z) * m.exp(-z)),
    "Matérn 5/2": Shape(cd.kernels.Matern52, lambda z, m: (1 + z + z**2 / 3) * m.exp(-z)),
    "triangular": Shape(cd.kernels.Triangular, lambda z, m: (1 - z + abs(1 - z)) / 2),
}


def shapes(*names: str) -> Choice:
    """The family of the named shapes."""
    return Choice({name: SHAPES[name] for name in names})


RATIONAL = shapes("Cauchy", "triangular")
SMOOTH = shapes("Gaussian", "Cauchy", "Matérn 3/2", "Matérn 5/2")
SCALE = Rationals("1/4", 3)
PLACE = Rationals(0, 1)
DESIGN = Lists(PLACE, 2, 5, distinct=True, deep=9)
# A list of columns: each is a random variable, as a combination of independent standard ones.
LOADINGS = Lists(Lists(Integers(-3, 3), 3), 2, 3)
# Atoms, as pairs of a place and a weight.
ATOMS = Lists(Lists(Rationals(-1, 1), 2), 1, 4, deep=8)


def covariance(loadings: Sequence[Point], invertible: bool = False) -> Matrix:
    """AᵀA: every positive semidefinite matrix has this form."""
    matrix = Matrix(loadings) * Matrix(loadings).T
    assume(matrix.det() != 0 if invertible else any(matrix))
    return matrix


def signed(
    atoms: Sequence[Point], mass_one: bool = False
) -> tuple[list[Exact], Matrix, cd.Measure]:
    """The places, the weights and the measure of some `ATOMS`."""
    places, weights = [x for x, _ in atoms], Matrix([w for _, w in atoms])
    if mass_one:
        weights[0] += 1 - sum(weights)
    return places, weights, cd.Signed(places, list(weights))


def form(matrix: Matrix, weights: Matrix) -> Exact:
    """wᵀKw."""
    return (weights.T * matrix * weights)[0]


def equal_weights(n: int) -> Matrix:
    """The weights of the OLSE."""
    return sympy.ones(n, 1) / n


def equidistant(n: int) -> list[Exact]:
    """n points from 0 to 1."""
    return [Rational(j, n - 1) for j in range(n)]


def triangular_optimum(scale: Exact) -> tuple[cd.Measure, Exact]:
    """The minimum-energy measure of the triangular kernel on [0, 1], and its energy."""
    steps = int(1 / scale)
    places = [x for j in range(steps + 1) for x in (j * scale, 1 - j * scale)]
    weights = [steps + 1 - j for j in range(steps + 1) for _ in range(2)]
    return cd.Empirical(places, weights), (2 * steps + 2 - 1 / scale) / sum(weights)
