"""The criteria −log det M and trace(B M⁻¹), through their sensitivity functions."""

from collections.abc import Callable
from typing import Any, Literal, TypeAlias

import numpy as np

from cdsym.arithmetic import Arithmetic, Array, Balls, Floats
from cdsym.arithmetic.balls import magnitude
from cdsym.cones import exact
from cdsym.cones.basis import Orthonormal, well_spread
from cdsym.errors import InputError, UndecidedError
from cdsym.polynomials import graded_exponents, monomial_values

Criterion: TypeAlias = Literal["D", "A", "I"]

NO_DIGITS = "the design could not be refined to that many digits; ask for floats"


def check_criterion(criterion: object) -> Criterion:
    """A user's `criterion` argument, checked."""
    for known in ("D", "A", "I"):
        if str(criterion).upper() == known:
            return known
    raise InputError(f"criterion must be 'D', 'A' or 'I', not {criterion!r:.60}")


def loss_factor(criterion: Criterion, basis: Orthonormal, arithmetic: Arithmetic) -> Array | None:
    """L with B = LLᵀ in the orthonormal basis; None for the D-criterion.

    I averages the variance of the fit over the measure for which the basis is orthonormal.
    A sums the variances of the coefficients of the monomials. B itself is never formed: with
    badly scaled monomials, its rounding would swamp what determines the small weights.
    """
    kernel = basis.kernel
    if criterion != "A":
        return None if criterion == "D" else arithmetic.eye(kernel.rank)
    exponents = graded_exponents(kernel.measure.dim, kernel.degree)
    if kernel.rank < len(exponents):
        raise InputError(
            "a polynomial of this degree vanishes on the whole set, so no design determines all "
            "coefficients; lower the degree, or use criterion 'D' or 'I'"
        )
    nodes = basis.probes.floats[well_spread(basis.values)].T
    values = basis(arithmetic.array(nodes), arithmetic)
    with Balls(getattr(arithmetic, "bits", 64) + exact.working_bits(1, kernel.degree)) as balls:
        monomials = monomial_values(balls.array(nodes), exponents, balls)
        change = balls.solve(monomials.T, balls.array(values).T)
        return arithmetic.midpoint(arithmetic.array(change.T))


class Information:
    """The moment matrix M of weights at points where the basis has `values` (columns).

    The sensitivity φᵀ·middle·φ is minus the derivative of the criterion in a weight: p_n for the
    D-criterion. Its mean under the design is `level`; the design is optimal iff it is no higher
    anywhere (Kiefer and Wolfowitz).
    """

    def __init__(
        self,
        values: Array,
        weights: Array,
        loss: Array | None,
        arithmetic: Arithmetic | None = None,
    ) -> None:
        self.arithmetic = own = arithmetic or Floats()
        self.matrix, self.loss = own.midpoint(own.matmul(values * weights, values.T)), loss
        self.inverse = own.midpoint(own.solve(self.matrix, own.eye(len(values))))
        self.middle, self.level = self.inverse, own.number(len(values))
        if loss is not None:
            solved = own.midpoint(own.solve(self.matrix, loss))
            self.middle, self.level = own.matmul(solved, solved.T), (solved * loss).sum()

    def sensitivity(self, values: Array) -> Array:
        """The sensitivity at points where the basis has `values`."""
        return np.asarray((self.arithmetic.matmul(self.middle, values) * values).sum(axis=0))

    @property
    def cost(self) -> float:
        """The criterion, in floats; infinite for a singular matrix."""
        sign, logarithm = np.linalg.slogdet(self.matrix)
        return np.inf if sign <= 0 else float(-logarithm if self.loss is None else self.level)


def normalized(loss: Array | None, values: Array, weights: Array) -> Array | None:
    """L scaled so that this design has the level of the D-criterion."""
    if loss is None:
        return None
    return np.asarray(loss * np.sqrt(len(loss) / Information(values, weights, loss).level))


def refined_root(
    residual: Callable[[Array], Array], jacobian: Array, start: Array, bits: int, balls: Balls
) -> Array:
    """A zero of `residual` near `start`, to `bits`, by Newton steps with a float `jacobian`."""
    inverse, root = balls.array(np.linalg.pinv(jacobian, rtol=1e-7)), balls.array(start)
    previous: Any = np.inf
    while (
        not (size := magnitude(misses := balls.midpoint(residual(root)))) < balls.number(2) ** -bits
    ):
        if not size < previous / 2:
            raise UndecidedError(NO_DIGITS)
        root, previous = balls.midpoint(root - balls.matmul(inverse, misses[:, None])[:, 0]), size
    return root
