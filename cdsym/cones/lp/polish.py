"""Newton's method in high precision: on curves and atoms, or for even p on the moments alone."""

import math
from typing import Any

import numpy as np

from cdsym.arithmetic import Array, Balls, NeedsMoreBits
from cdsym.arithmetic.balls import magnitude
from cdsym.christoffel import CDKernel
from cdsym.cones import exact
from cdsym.cones.basis import Orthonormal, well_spread
from cdsym.cones.lp.fibres import Fibres, cut_at_zeros
from cdsym.cones.lp.newton import Integral
from cdsym.cones.lp.rules import Pieces, piecewise_rule
from cdsym.cones.patches import Patch
from cdsym.errors import UndecidedError
from cdsym.limits import check_size
from cdsym.measures import Points
from cdsym.polynomials import (
    graded_exponents,
    monomial_count,
    monomial_values,
    positions_of_sums,
    sum_of_products,
)
from cdsym.progress import track

MAX_PRODUCT_TERMS = 10**7
_MOST_STEPS = 200


def _constrained_step(
    gradient: Array, hessian: Array, normals: Array, misses: Array, balls: Balls
) -> Array:
    """The Newton step d with normalsᵀd = misses."""
    corner = balls.zeros(len(misses), len(misses))
    system = balls.midpoint(np.block([[hessian, normals], [normals.T, corner]]))
    right = balls.midpoint(np.hstack([-gradient, misses]))
    solution = balls.midpoint(balls.solve(system, right[:, None])[:, 0])
    return solution[: len(hessian)]


class CurvePolish:
    """From the float minimiser `start` to one in balls, on patches with at most one axis."""

    def __init__(
        self, integral: Integral, start: Array, nodes: Array, p: Any, balls: Balls
    ) -> None:
        self.basis, self.balls, self.p = integral.basis, balls, balls.number(p)
        table = self._values(balls.array(nodes))
        heights = balls.array(start @ self.basis(nodes))
        self.coefficients = balls.midpoint(balls.solve(table.T, heights[:, None])[:, 0])
        self.curves = [
            (part.patch, cut_at_zeros(part.series @ start)[1])
            for part in integral.parts(integral.first_count)
            if isinstance(part, Fibres)
        ]
        atoms = [part.patch.atoms(balls) for part in integral.atoms]
        self.atoms = np.hstack([table[:, :0], *(self._values(points) for points, _ in atoms)])
        self.masses = np.hstack([balls.zeros(0), *(weights for _, weights in atoms)])
        # At p = 1 the sum has a corner wherever q vanishes at an atom; those zeros are kept.
        floats = self.atoms.astype(float)
        heights = np.abs(self.coefficients.astype(float) @ floats)
        self.pinned = (heights < 1e-7 * np.linalg.norm(start)) & (p == 1)

    def _values(self, coordinates: Array) -> Array:
        return self.balls.midpoint(self.basis(self.balls.midpoint(coordinates), self.balls))

    def _heights(self, values: Array) -> Array:
        return self.balls.midpoint(self.balls.matmul(self.coefficients[None, :], values)[0])

    def _with_true_zeros(self, patch: Patch, pieces: Pieces) -> Pieces:
        balls, moving = self.balls, np.flatnonzero(pieces.zero_at_high)
        cuts = balls.array(np.hstack([pieces.low[:1], pieces.high]))
        step = balls.number(2) ** -(balls.bits // 2)
        for _ in range(balls.bits.bit_length() if len(moving) else 0):
            both = np.hstack([cuts[moving + 1], cuts[moving + 1] + step])[None, :]
            here, beside = self._heights(self._values(patch.place(both, balls)[0])).reshape(2, -1)
            moves = balls.midpoint(here * step / (beside - here))
            cuts[moving + 1] = balls.midpoint(cuts[moving + 1] - moves)
            if magnitude(moves) < step:
                break
        if not (cuts[1:] > cuts[:-1]).all():
            raise UndecidedError("a zero of the minimiser is multiple or at an end; ask for floats")
        return pieces._replace(low=cuts[:-1], high=cuts[1:])

    def _step(self, at_x: Array, level: int) -> tuple[Any, Any]:
        """One Newton step; the integral before it, and its relative length."""
        balls, p, free = self.balls, self.p, ~self.pinned
        self.curves = [(patch, self._with_true_zeros(patch, cut)) for patch, cut in self.curves]
        rules = [(self.atoms[:, free], self.masses[free], (p - 1) * balls.ones(int(free.sum())))]
        for patch, pieces in self.curves:
            rule = piecewise_rule(patch, pieces, p, level, balls)
            points, density = patch.place(rule.nodes.reshape(1, -1), balls)
            finite = np.array([entry.is_finite() for entry in density])
            weights = rule.weights.ravel() * np.where(finite, density, 0)
            rules.append((self._values(points), weights, rule.bends.ravel()))
        values, weights, bends = (np.hstack(side) for side in zip(*rules, strict=True))
        q = self._heights(values)
        sizes = abs(q) + balls.number(2) ** -balls.bits
        powered = balls.midpoint(weights * sizes ** (p - 2))
        gradient = balls.matmul(values, (powered * q)[:, None])[:, 0]
        hessian = balls.matmul(values * (powered * bends), values.T)
        # A minimiser need not be unique; damping leaves the flat directions alone.
        size = magnitude(gradient) / magnitude(self.coefficients)
        hessian = hessian + balls.eye(len(hessian)) * size * balls.number(2) ** -(2 << level)
        pinned = self._independent(self.atoms[:, self.pinned])
        normals = np.column_stack([at_x / magnitude(at_x), pinned])
        misses = np.hstack([balls.zeros(1), -self._heights(pinned)])
        step = _constrained_step(gradient, hessian, normals, misses, balls)
        value = (powered * q * q).sum() / self._heights(at_x[:, None])[0] ** p
        self.coefficients = balls.midpoint(self.coefficients + step)
        return value.mid(), magnitude(step) / magnitude(self.coefficients)

    @staticmethod
    def _independent(columns: Array) -> Array:
        if not columns.size:
            return columns
        floats = columns.astype(float)
        return columns[:, well_spread(floats)[: np.linalg.matrix_rank(floats, rtol=1e-10)]]

    def run(self, point: Points, bits: int) -> tuple[Any, Array]:
        """The minimum, and the coefficients of the minimiser in the basis, to `bits`."""
        balls = self.balls
        at_x = self._values(point.coordinates(balls))[:, 0]
        tolerance, previous = balls.number(2) ** -bits, balls.number(0)
        for level in track(range(4, bits.bit_length() + 4), "polishing"):
            wanted = max(tolerance, balls.number(2) ** -(6 << level))
            for count in range(1, 25):
                value, length = self._step(at_x, level)
                if length < wanted or (count > 2 and wanted > tolerance):
                    break
            if length < tolerance and abs(value - previous) < tolerance * value:
                return value, self.coefficients / self._heights(at_x[:, None])[0]
            previous = value
        raise UndecidedError("the quadrature did not reach that many digits; ask for fewer")


def even_power(
    kernel: CDKernel, point: Points, p: int, bits: int, balls: Balls
) -> tuple[Any, Array]:
    """The minimum for an even p, and the graded coefficients of the minimiser, from moments.

    The Hessian of ∫q^p dμ is a multiple of the moment matrix of q^(p−2) μ.
    """
    dim, degree = kernel.measure.dim, kernel.degree
    terms = monomial_count(dim, (p - 2) * degree) * monomial_count(dim, 2 * degree)
    check_size(terms, MAX_PRODUCT_TERMS, "the number of terms in the powers of q")
    exponents, standard = graded_exponents(dim, degree), exact.standard_rows(kernel)
    moments = balls.midpoint(kernel.measure.moments(graded_exponents(dim, p * degree), balls))
    at_x = balls.midpoint(monomial_values(point.coordinates(balls), exponents[standard], balls))

    def form(column: Array, power: int) -> Array:
        product = balls.ones(1, 1)
        for k in range(power):
            lower = graded_exponents(dim, k * degree)
            product = sum_of_products(product, lower, column[:, None], exponents[standard], balls)
            product = np.pad(product, (0, monomial_count(dim, (k + 1) * degree) - len(product)))[
                :, None
            ]
        places = positions_of_sums(
            graded_exponents(dim, 2 * degree), graded_exponents(dim, power * degree)
        )
        localized = balls.matmul(moments[places], balls.array(product))[:, 0]
        return np.asarray(exact.hankel(localized, dim, degree)[np.ix_(standard, standard)])

    column = balls.solve(form(at_x[:, 0], 0), at_x)[:, 0]
    column = balls.midpoint(column / (column * at_x[:, 0]).sum())
    for power in sorted({*(2**k for k in range(2, math.ceil(math.log2(p)))), p}):
        for _ in range(_MOST_STEPS):
            matrix = form(column, power - 2)
            gradient = balls.matmul(matrix, column[:, None])[:, 0]
            value = (gradient * column).sum()
            step = _constrained_step(gradient, matrix * (power - 1), at_x, balls.zeros(1), balls)
            decrement = abs((gradient * step).sum() / value).mid() * power
            column = balls.midpoint(column + step / (1 + decrement.sqrt()))
            if not value.rel_accuracy_bits() > 2 * bits:
                raise NeedsMoreBits
            if decrement < (balls.number(4) ** -bits if power == p else 0.01):
                break
        else:
            raise UndecidedError("Newton's method did not settle; lower p or the degree")
    full = balls.zeros(len(exponents))
    full[standard] = column
    return value.mid(), full


def on_monomials(basis: Orthonormal, coefficients: Array, balls: Balls) -> Array:
    """Graded coefficients, from those in the ball basis."""
    columns, norms = basis.route.basis(balls)
    return balls.midpoint(
        balls.matmul(columns / balls.normalizers(norms), coefficients[:, None])[:, 0]
    )
