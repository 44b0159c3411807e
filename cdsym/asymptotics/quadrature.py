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
from cdsym.measures.quadrature import gauss_legendre
from cdsym.progress import track

_DEEPEST_BITS = 1 << 18
_COARSE = 3
_SURVEY = 7
GUARD_BITS = 48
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

            return np.broadcast_to(
                evaluate(self.integrand, {self.variable: nodes}, balls), nodes.shape
            )
        import mpmath

        # A user's function computes in mpmath's global context.
        with mpmath.workprec(balls.bits):
            try:
                values = each(self.integrand, rounded(nodes, mpmath.mp.dps))
            except (TypeError, ValueError, ArithmeticError) as error:
                raise InputError(
                    f"the weight failed on an mpmath number ({error!r:.120}); write it with "
                    "mpmath, or as a formula, and split the interval at its singularities"
                ) from error
        if any(isinstance(value, float) and not value.is_integer() for value in values):
            raise InputError("the weight returns floats; write it with mpmath, or as a formula")
        return each(lambda value: _as_ball(value, balls), values)

    def _mapped(self, t: Array, balls: Balls) -> tuple[Array, Array]:
        """x(t) and x′(t), with x close to a finite end at a double exponential rate."""
        u = each(flint.arb.sinh, t) * (3 / flint.arb(2))
        slope = each(flint.arb.cosh, t) * (3 / flint.arb(2))
        if self.a.is_infinite and self.b.is_infinite:
            return each(flint.arb.sinh, u), each(flint.arb.cosh, u) * slope
        if self.a.is_infinite or self.b.is_infinite:
            end, sign = (self.b, -1) if self.a.is_infinite else (self.a, 1)
            distance = each(flint.arb.exp, u * sign)
            return distance * sign + balls.number(end), distance * slope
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

    def _log_sizes(self, t: Array, degree: int) -> Array:
        """log₂ of the terms at low precision; in a second row times |x|^degree, if unbounded."""
        with Balls(64) as rough:
            nodes, terms = self._terms(t, rough)
            if not (finite := each(flint.arb.is_finite, terms).astype(bool)).all():
                where = float(nodes[np.argmin(finite)])
                raise InputError(f"the weight is undefined or not real near {where:.6g}")
            sizes = log2_size(terms)
            growth = 0 if self._bounded else degree * log2_size(abs(nodes) + 1)
            return np.array([sizes, sizes + growth])

    @property
    def _bounded(self) -> bool:
        return not (self.a.is_infinite or self.b.is_infinite)

    def _survey(self, degree: int, balls: Balls) -> tuple[float, float, int]:
        """The range of t whose terms matter, and the first level that sees all of their mass."""
        t = np.arange(-3 * 2**_SURVEY, 3 * 2**_SURVEY + 1) / 2**_SURVEY
        sizes = self._log_sizes(t, degree)
        if (tops := sizes.max(axis=1))[0] == -np.inf:
            return -1, 1, _COARSE
        # Orthogonal polynomials are some 4^degree times smaller than x^degree on the bulk.
        margins = balls.bits + np.array([0, 0 if self._bounded else 2 * degree])
        shares = np.exp2(sizes[1] - tops[1]) * np.exp(-(t**2))
        means = (shares[:: 2 ** (_SURVEY - k)].sum() * 2 ** (_SURVEY - k) for k in range(_SURVEY))
        least = next((k for k, m in enumerate(means) if abs(m / shares.sum() - 1) < 1e-3), _SURVEY)
        ends = []
        for side, end in zip(
            (-1, 1), t[(tops - margins <= sizes.T).any(axis=1)][[0, -1]], strict=True
        ):
            end = side * np.ceil(side * end * 2**_COARSE + 0.5) / 2**_COARSE
            while ((far := self._log_sizes(np.array([end]), degree)[:, 0]) >= tops - margins).any():
                # The mass may lie beyond the survey, at a very large or a very small scale.
                tops = np.maximum(tops, far)
                if 4.4 * np.sinh(abs(end := end + side / 2**_COARSE)) > _DEEPEST_BITS:
                    raise UndecidedError(NOT_CONVERGED)
            ends.append(end)
        return ends[0], ends[1], least

    def _gauss(self, count: int, balls: Balls) -> tuple[Array, Array]:
        (a, b), (nodes, weights) = balls.array([self.a, self.b]), gauss_legendre(count)
        nodes = balls.midpoint(nodes * ((b - a) / 2) + (a + b) / 2)
        return nodes, weights * ((b - a) / 2) * self.values(nodes, balls)

    def _is_analytic(self, balls: Balls) -> bool:
        """Whether Gauss rules, which need far fewer nodes, reach the working precision."""
        coarse, fine = (self._gauss(balls.bits // share, balls)[1] for share in (3, 2))
        error = abs(coarse.sum() - fine.sum()) / abs(fine).sum()
        return bool(error < flint.arb(2) ** (GUARD_BITS // 2 - balls.bits))

    def rule(self, degree: int, balls: Balls) -> Callable[[int], tuple[Array, Array]]:
        """level ↦ nodes and weights; their number doubles with each level."""
        low, high, least = self._survey(degree, balls)
        analytic = self._bounded and least <= 4 and self._is_analytic(balls)
        known: dict[float, tuple[Scalar, Scalar]] = {}
        first: list[int] = []

        def at_level(level: int) -> tuple[Array, Array]:
            first.append(level)
            level += max(0, least - first[0])
            if (high - low) * 2**level > MAX_QUADRATURE_NODES:
                raise UndecidedError(NOT_CONVERGED)
            if analytic:
                return self._gauss(2 << level, balls)
            steps = np.arange(round(low * 2**level), round(high * 2**level) + 1) / 2**level
            new = [t for t in steps.tolist() if t not in known]
            for t, node, term in zip(new, *self._terms(np.array(new), balls), strict=True):
                known[t] = node, term
            nodes, terms = np.array([known[t] for t in steps.tolist()]).T
            return nodes, terms / 2**level

        return at_level


def _as_ball(value: Any, balls: Balls) -> Scalar:
    """A value of a user's function. Far out it may be too small to be written as a fraction."""
    if hasattr(value, "_mpf_") and value._mpf_[1]:
        negative, mantissa, exponent, _ = map(int, value._mpf_)
        return flint.arb((-mantissa if negative else mantissa, exponent))
    return balls.number(as_number(value, "a value of the weight"))


def converged(
    results: Callable[[int], tuple[Array, Array]], balls: Balls, first_level: int = _COARSE
) -> Array:
    """The values of `results(level)` once they settle, with the last change as their radius.

    `results` returns values, and the sizes that their errors are relative to.
    """
    target = flint.arb(2) ** (GUARD_BITS - balls.bits)
    coarse, errors = None, []
    for level in track(range(first_level, 30), "quadrature"):
        values, sizes = results(level)
        if coarse is not None:
            errors.append(magnitude(balls.midpoint(values - coarse) / balls.midpoint(sizes)))
            if errors[-1] <= target:
                return balls.widened(values, sizes * (errors[-1] + target / 2**32))
            # The digits should double with each level. A kink gains a few, and rounding none.
            if len(errors) > 3 and errors[-4] < 1e-2 and not errors[-1] < errors[-4] / 1e6:
                if errors[-1] < errors[-2] < errors[-3] < errors[-4] / 2:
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
