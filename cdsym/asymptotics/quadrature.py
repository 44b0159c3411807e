"""Double exponential rules for weights with singular or infinite ends.

A node close to an end gets as many extra bits as its distance has leading zeros, so a weight such
as (1 − x)^−0.99 is integrated to full precision. Errors are estimated, by halving the step.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import flint
import numpy as np

from cdsym.arithmetic import Array, Balls, NeedsMoreBits, Scalar, as_number, each, rounded
from cdsym.arithmetic.balls import log2_size, magnitude
from cdsym.asymptotics.sizes import MAX_QUADRATURE_NODES
from cdsym.errors import InputError, NotPositiveError, UndecidedError
from cdsym.progress import track

_DEEPEST_BITS = 1 << 19
_COARSE = 3
NOT_CONVERGED = (
    "the quadrature did not converge: the weight has a kink or a singularity inside its interval, "
    "or a moment is infinite; split the interval there, and join the parts with cd.Mixture"
)


@dataclass(frozen=True)
class Piece:
    """A formula in `variable`, or a function, that is smooth on the open interval (a, b)."""

    integrand: Any
    variable: Any
    a: Any
    b: Any
    signed: bool = False

    def values(self, nodes: Array, balls: Balls) -> Array:
        if hasattr(self.integrand, "free_symbols"):
            from cdsym.arithmetic.formulas import evaluate

            return balls.zeros(len(nodes)) + evaluate(self.integrand, {self.variable: nodes}, balls)
        import mpmath

        # A user's function computes in mpmath's global context.
        with mpmath.workprec(balls.bits):
            values = each(self.integrand, rounded(nodes, mpmath.mp.dps))
        if any(isinstance(value, float) and not value.is_integer() for value in values):
            raise InputError("the weight returns floats; write it with mpmath, or as a formula")
        return balls.array(each(lambda value: as_number(value, "a value of the weight"), values))

    def _mapped(self, t: Array, balls: Balls) -> tuple[Array, Array]:
        """x(t) and x′(t), with x close to a finite end at a double exponential rate."""
        u = each(flint.arb.sinh, t) * (3 / flint.arb(2))
        slope = each(flint.arb.cosh, t) * (3 / flint.arb(2))
        if self.a.is_infinite and self.b.is_infinite:
            return each(flint.arb.sinh, u), each(flint.arb.cosh, u) * slope
        if self.a.is_infinite or self.b.is_infinite:
            end, side = (self.b, -1) if self.a.is_infinite else (self.a, 1)
            distance = each(flint.arb.exp, u * side)
            return distance * side + balls.number(end), distance * slope
        # The nearer end is the origin, so that the distance to it keeps all of its bits.
        side = np.where(t < 0, 1, -1)
        small = each(flint.arb.exp, 2 * u * side)
        distance = small / (1 + small) * balls.number(self.b - self.a)
        ends = np.where(t < 0, *balls.array([[self.a], [self.b]]))
        return ends + distance * side, 2 * distance * slope / (1 + small)

    def _terms(self, t: Array, balls: Balls) -> tuple[Array, Array]:
        """Nodes, and the integrand times x′, for floats t."""
        nodes, terms = balls.zeros(2, len(t))
        depths = 2 ** np.ceil(np.log2(np.maximum(4.4 * np.sinh(abs(t)), 64)))
        for depth in np.unique(depths):
            chosen = depths == depth
            # A zero of order m at an end, as in 1 + cos θ, cancels m times the depth.
            for extra in (int(depth) << doubling for doubling in range(5)):
                with Balls(balls.bits + extra + 32) as finer:
                    x, slope = self._mapped(finer.array(t[chosen]), finer)
                    x = finer.midpoint(x)
                    nodes[chosen], terms[chosen] = x, self.values(x, finer) * slope
                accuracy = each(flint.arb.rel_accuracy_bits, terms)
                if not (chosen := chosen & (accuracy < balls.bits)).any():
                    break
        if not self.signed and (terms < 0).any():
            where = float(nodes[np.argmax(terms < 0)])
            raise NotPositiveError(f"the weight is negative near {where:.6g}")
        return balls.midpoint(nodes + 0), terms

    def _reach(self, degree: int, balls: Balls) -> tuple[float, float]:
        """The range of t outside which the terms are negligible for polynomials of `degree`."""
        reach = []
        for side in (-1, 1):
            # On a finite interval a polynomial is at most degree² times larger near an end.
            unbounded = (self.a if side < 0 else self.b).is_infinite
            drop = balls.bits + (2 * degree if unbounded else 0)
            sizes: list[float] = []
            while len(sizes) < 9 or not sizes[-1] < max(sizes) - drop:
                t = side * len(sizes) / 2**_COARSE
                if 4.4 * np.sinh(abs(t)) > _DEEPEST_BITS:
                    if max(sizes) > -np.inf:
                        raise UndecidedError(NOT_CONVERGED)
                    break
                nodes, terms = self._terms(np.array([t]), balls)
                if not terms[0].is_finite():
                    raise InputError(f"the weight is undefined or not real near {float(nodes[0])}")
                growth = degree * log2_size(abs(nodes) + 1)[0] if unbounded else 0
                sizes.append(log2_size(terms)[0] + growth)
            reach.append(t)
        return reach[0], reach[1]

    def rule(self, degree: int, balls: Balls) -> Callable[[int], tuple[Array, Array]]:
        """level ↦ the nodes and weights of step 2^−level. Each level reuses the one before."""
        low, high = self._reach(degree, balls)
        known: dict[float, tuple[Scalar, Scalar]] = {}

        def at_level(level: int) -> tuple[Array, Array]:
            if (high - low) * 2**level > MAX_QUADRATURE_NODES:
                raise UndecidedError(NOT_CONVERGED)
            steps = (
                np.arange(round(low * 2**level), round(high * 2**level) + 1) / 2**level
            ).tolist()
            new = [t for t in steps if t not in known]
            known.update(
                zip(new, zip(*self._terms(np.array(new), balls), strict=True), strict=True)
            )
            nodes, terms = np.array([known[t] for t in steps]).T
            return nodes, terms / 2**level

        return at_level


def converged(
    results: Callable[[int], tuple[Array, Array]], balls: Balls, first_level: int = _COARSE
) -> Array:
    """The values of `results(level)` once they settle, with the last change as their radius.

    `results` returns values, and the sizes that their errors are relative to.
    """
    target = flint.arb(2) ** -(balls.bits * 2 // 3)
    coarse, errors = None, []
    for level in track(range(first_level, 30), "quadrature"):
        values, sizes = results(level)
        if coarse is not None:
            errors.append(magnitude(balls.midpoint(values - coarse) / balls.midpoint(sizes)))
            if errors[-1] <= target:
                return balls.widened(values, sizes * errors[-1])
            # Once it has begun, the digits double with each level; if not, rounding prevails.
            if len(errors) > 2 and errors[-3] < 1e-3 and not errors[-1] < errors[-3] / 1000:
                if balls.bits > 2048 and errors[-1] > 1e-30:
                    break
                raise NeedsMoreBits
        coarse = values
    raise UndecidedError(NOT_CONVERGED)


def integral(pieces: list[Piece], balls: Balls) -> Scalar:
    """The sum of the integrals of `pieces`."""
    rules = [piece.rule(0, balls) for piece in pieces]

    def sums(level: int) -> tuple[Array, Array]:
        terms = np.hstack([rule(level)[1] for rule in rules])
        return np.array([terms.sum()]), np.array([abs(terms).sum() + flint.arb(2) ** -balls.bits])

    return converged(sums, balls)[0]
