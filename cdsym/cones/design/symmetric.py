"""Designs that symmetry gives: on an interval, a sphere and a ball."""

from fractions import Fraction
from typing import Any

import flint
import numpy as np

from cdsym.arithmetic import RATIONALS, Arithmetic, Array, Balls, Floats
from cdsym.christoffel.classical import classical_basis
from cdsym.cones.basis import Orthonormal
from cdsym.cones.design.criteria import Information, refined_root
from cdsym.cones.patches import pi
from cdsym.limits import check_size
from cdsym.measures import Jacobi
from cdsym.measures.round import Radial

MAX_CUBATURE_POINTS = 100_000


def gegenbauer_rule(count: int, power: Fraction, arithmetic: Arithmetic) -> tuple[Array, Array]:
    """The Gauss rule of the weight (1 − t²)^power, with mass one."""
    from scipy.special import roots_jacobi

    if not count:
        return arithmetic.zeros(0), arithmetic.zeros(0)
    rough, masses = roots_jacobi(count, float(power), float(power))
    if not isinstance(arithmetic, Balls):
        return rough, masses / masses.sum()
    nodes, law = arithmetic.array(rough), Jacobi(power, power)
    step = arithmetic.number(2) ** -(arithmetic.bits // 2)
    with Balls(2 * arithmetic.bits + 4 * count) as finer:
        for _ in range(arithmetic.bits.bit_length()):
            table = classical_basis(
                law, np.hstack([nodes, nodes + step])[None, :], count, finer
            ).values
            here, beside = table[-1].reshape(2, -1)
            nodes = finer.midpoint(nodes - here * step / (beside - here))
    return nodes, arithmetic.midpoint(1 / (table[:-1, :count] ** 2).sum(axis=0))


def lobatto_points(degree: int, arithmetic: Arithmetic) -> Array:
    """The zeros of (1 − t²) L_n′(t), where equal weights are D-optimal on [−1, 1]."""
    inner = gegenbauer_rule(degree - 1, Fraction(1), arithmetic)[0]
    return np.hstack([-arithmetic.ones(1), inner, arithmetic.ones(1)])


def exact_lobatto_points(degree: int) -> Array:
    """The same points as SymPy numbers, in radicals where they come from a quadratic in t²."""
    import sympy

    slope = flint.fmpq_poly.legendre_p(degree).derivative()
    polynomial = sympy.Poly(
        RATIONALS.to_sympy(np.array(slope.coeffs()[::-1])).tolist(), sympy.Symbol("x")
    )
    inner = sorted(sympy.roots(polynomial)) if degree <= 6 else polynomial.real_roots()
    return np.array([sympy.S.NegativeOne, *inner, sympy.S.One], dtype=object)


def exact_polygon(count: int) -> Array:
    """The corners (rows) of a regular polygon on the unit circle, as SymPy numbers."""
    import sympy

    angles = [2 * k * sympy.pi / count for k in range(count)]
    return np.array([(sympy.cos(angle), sympy.sin(angle)) for angle in angles], dtype=object)


def sphere_rule(dim: int, degree: int, arithmetic: Arithmetic) -> tuple[Array, Array]:
    """Points and weights with the unit sphere's moments up to twice `degree`."""
    count = 2 * degree + 1
    check_size(
        count * (degree + 1) ** (dim - 2), MAX_CUBATURE_POINTS, "the number of points on a sphere"
    )
    angles = 2 * pi(arithmetic) * arithmetic.array(range(count)) / count
    points: Array = np.array([np.cos(angles), np.sin(angles)])
    weights: Array = arithmetic.ones(count) / count
    for inner in range(2, dim):
        heights, masses = gegenbauer_rule(degree + 1, Fraction(inner - 2, 2), arithmetic)
        shrunk = np.kron(arithmetic.normalizers(1 - heights * heights), points)
        points, weights = (
            np.vstack([shrunk, np.repeat(heights, len(weights))]),
            np.kron(masses, weights),
        )
    return points, weights


def placed(measure: Radial, points: Array, arithmetic: Arithmetic) -> Array:
    """Points of the unit ball, moved to the ball or sphere `measure`."""
    center = arithmetic.array(np.array(measure.center, dtype=object))
    return np.asarray(center[:, None] + arithmetic.number(measure.radius) * points)


class Shells:
    """A design on a ball made of concentric spheres: the boundary, and for even n the centre.

    The state lists the mass of each of the ⌊n/2⌋ + 1 shells, and then the radii between.
    """

    def __init__(self, basis: Orthonormal, is_trace: bool) -> None:
        self.basis, self.is_trace, self.degree = basis, is_trace, basis.kernel.degree
        self.count, self.has_centre = self.degree // 2 + 1, self.degree % 2 == 0
        self._rules: dict[type, tuple[Array, Array]] = {}

    def _placed(self, points: Array, arithmetic: Arithmetic) -> Array:
        assert isinstance(self.basis.kernel.measure, Radial)
        return placed(self.basis.kernel.measure, points, arithmetic)

    def _radii(self, state: Array, arithmetic: Arithmetic) -> Array:
        return np.hstack(
            [arithmetic.zeros(int(self.has_centre)), state[self.count :], arithmetic.ones(1)]
        )

    def design(self, state: Array, arithmetic: Arithmetic) -> tuple[Array, Array]:
        """The coordinates and weights."""
        if type(arithmetic) not in self._rules:
            self._rules[type(arithmetic)] = sphere_rule(
                self.basis.kernel.measure.dim, self.degree, arithmetic
            )
        unit, shares = self._rules[type(arithmetic)]
        skip, masses = int(self.has_centre), state[: self.count]
        points = np.hstack(
            [0 * unit[:, :skip], np.kron(self._radii(state, arithmetic)[skip:], unit)]
        )
        weights = np.hstack([masses[:skip], np.kron(masses[skip:], shares)])
        return self._placed(points, arithmetic), weights

    def along_a_ray(self, state: Array, radii: Array, arithmetic: Arithmetic) -> Array:
        """The sensitivity over its level, less one; it depends on the radius alone."""
        points, weights = self.design(state, arithmetic)
        loss = arithmetic.eye(self.basis.kernel.rank) if self.is_trace else None
        information = Information(self.basis(points, arithmetic), weights, loss, arithmetic)
        ray = self._placed(np.outer(arithmetic.eye(len(points))[0], radii), arithmetic)
        return np.asarray(
            information.sensitivity(self.basis(ray, arithmetic)) / information.level - 1
        )

    def residual(self, state: Array, arithmetic: Arithmetic) -> Array:
        """Zero where the sensitivity touches its level on every shell."""
        step = arithmetic.number(2.0 ** -(getattr(arithmetic, "bits", 40) // 4)) / self.degree**2
        free = state[self.count :]
        radii = np.hstack(
            [self._radii(state, arithmetic), *(free + k * step for k in (-2, -1, 1, 2))]
        )
        heights = self.along_a_ray(state, radii, arithmetic)
        far_back, back, ahead, far_ahead = heights[self.count :].reshape(4, -1)
        slopes = (8 * (ahead - back) - far_ahead + far_back) / (12 * step * self.degree)
        return np.hstack([heights[: self.count], slopes])

    def solve(self) -> Any:
        """SciPy's result: the state `x`, and the Jacobian `jac` of the residual."""
        from scipy.optimize import least_squares

        radii = lobatto_points(self.degree, Floats())[-self.count + self.has_centre : -1]
        state = np.hstack([np.full(self.count, 1 / self.count), radii])
        for _ in range(15):
            state[: self.count] *= np.sqrt(1 + self.residual(state, Floats())[: self.count])
            state[: self.count] /= state[: self.count].sum()
        settings = dict.fromkeys(("xtol", "ftol", "gtol"), 1e-15)
        return least_squares(
            self.residual, state, "3-point", (0, 2), args=(Floats(),), x_scale=state, **settings
        )

    def refined(self, found: Any, bits: int, balls: Balls) -> tuple[Array, Array]:
        """The coordinates and weights to `bits`."""
        return self.design(
            refined_root(lambda s: self.residual(s, balls), found.jac, found.x, bits, balls), balls
        )
