"""The equilibrium measure and the Green function of a union of intervals.

With R = Π(t − a_j)(t − b_j), the density is |q|/(π√|R|), where the monic q of degree m − 1 makes
the integral of q/√|R| vanish over every gap.
"""

import itertools
import math
from typing import Any

import flint
import numpy as np
import sympy

from cdsym.arithmetic import Array, Balls, Scalar
from cdsym.arithmetic.balls import magnitude
from cdsym.asymptotics.expressions import Judge, numeric
from cdsym.asymptotics.quadrature import Piece, converged
from cdsym.asymptotics.sizes import MAX_INTERVALS
from cdsym.asymptotics.supports import T
from cdsym.limits import check_size
from cdsym.progress import track

_MOST_TERMS = 4_000


def joukowski(t: Any) -> Any:
    """h(t) = t + √(t² − 1), for t ≥ 1."""
    return t + sympy.sqrt(sympy.expand(t**2 - 1))


class Intervals:
    """Disjoint closed intervals, in order."""

    def __init__(self, intervals: list[tuple[Any, Any]]) -> None:
        check_size(len(intervals), MAX_INTERVALS, "the number of intervals", "use fewer")
        self.intervals = intervals
        self.ends = [end for interval in intervals for end in interval]
        self.length = self.ends[-1] - self.ends[0]
        self._solved: dict[int, Array] = {}
        self._expanded: dict[int, list[Any] | None] = {}

    def locate(self, x: Any, judge: Judge) -> tuple[int, Any]:
        """1 inside, 0 at an end and −1 outside; and x, moved onto an end that it is taken for."""
        judge = judge.in_units(self.length, self.ends[0], self.ends[-1])
        for a, b in self.intervals:
            signs = judge((x - a) / self.length), judge((b - x) / self.length)
            if min(signs) >= 0:
                return min(signs), a if signs[0] == 0 else b if signs[1] == 0 else x
        return -1, x

    def _root(self, x: Any, omitted: Any = None) -> Any:
        return sympy.Mul(*(sympy.sqrt(abs(x - end)) for end in self.ends if end != omitted))

    def _power_integrals(self, factor: Any, cuts: list[Any], balls: Balls) -> Array:
        """∫ factor·(t − a_1)^k/√|R| from the first of `cuts` to the last, for k < m."""
        spans = itertools.pairwise(cuts)
        # Between two cuts R has one sign, so one root serves for all of its factors.
        product = sympy.Mul(*(T - end for end in self.ends))
        middle = (cuts[0] + cuts[1]) / 2
        square = sympy.Mul(sympy.sign(product.subs(T, middle)), product, evaluate=False)
        integrand = factor * sympy.Pow(square, -sympy.S.Half, evaluate=False)
        rules = [Piece(integrand, T, *span, True).rule(0, balls) for span in spans]
        orders = np.arange(len(self.intervals)).astype(object)

        def sums(level: int) -> tuple[Array, Array]:
            nodes, terms = map(np.hstack, zip(*(rule(level) for rule in rules), strict=True))
            offsets = nodes - balls.number(self.ends[0])
            table = np.cumprod([terms, *[offsets] * (len(orders) - 1)], axis=0)
            return table.sum(axis=1), abs(table).sum(axis=1)

        return converged(sums, balls)

    def _polynomial(self, balls: Balls) -> Array:
        """The coefficients of q in powers of t − a_1."""
        if balls.bits not in self._solved:
            gaps = track([*zip(self.ends[1::2], self.ends[2::2], strict=False)], "gaps")
            table = np.array([self._power_integrals(1, [*gap], balls) for gap in gaps])
            self._solved[balls.bits] = np.append(-balls.solve(table[:, :-1], table[:, -1:]), 1)
        return self._solved[balls.bits]

    def density(self, x: Any, at_end: bool = False) -> Any:
        """ω(x); or at an end, the limit of ω(t)·√|t − x|."""
        if len(self.intervals) == 1:
            square = self.length if at_end else (x - self.ends[0]) * (self.ends[1] - x)
            return 1 / (sympy.pi * sympy.sqrt(sympy.expand(square)))

        def size(balls: Balls) -> Scalar:
            return abs(np.polyval(self._polynomial(balls)[::-1], balls.number(x - self.ends[0])))

        return numeric(size) / (sympy.pi * self._root(x, x if at_end else None))

    def _series(self, a: Any, b: Any, balls: Balls) -> tuple[Scalar, Any, Scalar] | None:
        """c_0, Σ c_k w^k/k and its error, where |q|/√|R| = Σ c_k T_k/√((t − a)(b − t)) on [a, b].

        None if another interval is so near that the series would be long.
        """
        others = balls.array([end for end in self.ends if end not in (a, b)])
        middle, half = balls.array([(a + b) / 2, (b - a) / 2])
        decay = min(float((abs(end - middle) / half).acosh()) for end in others)
        if not decay * _MOST_TERMS > balls.bits * math.log(2):
            return None
        count = math.ceil(balls.bits * math.log(2) / decay) + len(self.ends) + 8
        t = np.array([flint.arb.cos_pi_fmpq(flint.fmpq(j, count)) for j in range(count + 1)])
        t = t * half + middle
        q = np.polyval(self._polynomial(balls)[::-1], t - balls.number(self.ends[0]))
        values = abs(q) / balls.normalizers(abs((t[:, None] - others).prod(axis=1)))
        c = [term.real / count for term in flint.acb.dft([*values, *values[-2:0:-1]])[:count]]
        terms = [flint.arb(0), *(c[k] / k for k in range(1, count))]
        error = magnitude(c[-4:]) * count + sum(term.rad() for term in terms)
        return c[0] / 2, flint.acb_poly([term.mid() for term in terms]), error

    def _potential(self, x: Any, y: Any, balls: Balls) -> Scalar | None:
        """∫ log|x + iy − t| ω(t) dt plus a constant, from the series; None if there are none."""
        if balls.bits not in self._expanded:
            parts = [self._series(a, b, balls) for a, b in self.intervals]
            self._expanded[balls.bits] = parts if all(parts) else None
        if (expanded := self._expanded[balls.bits]) is None:
            return None
        total = flint.arb(0)
        for (a, b), (mass, series, error) in zip(self.intervals, expanded, strict=True):
            roots = (flint.acb(*balls.array([x - end, y])).sqrt() for end in (a, b))
            w = balls.number(b - a) / sum(roots) ** 2
            # Each product of complex balls may lose half a bit, so the midpoint stands for w.
            with Balls(balls.bits + len(series) // 2):
                value = series(w.mid()).real
            reach = abs(w - w.mid()) * len(series) * abs(mass) * 4
            total -= mass * abs(w).log() + value + flint.arb(0, 1) * (error + reach)
        return total

    def extremal(self, z: Any) -> Any:
        """exp g(z), for a point z off the set."""
        if len(self.intervals) == 1:
            return joukowski((abs(z - self.ends[0]) + abs(z - self.ends[1])) / self.length)
        x, y = z.as_real_imag()
        # The logarithmic potential is constant on the set, so any end serves as its zero.
        logarithm = sympy.log(((T - x) ** 2 + y**2) / (T - self.ends[0]) ** 2) / 2

        def green(balls: Balls) -> Scalar:
            if (potential := self._potential(x, y, balls)) is not None:
                return potential - self._potential(self.ends[0], 0, balls)
            cuts = [[a, x, b] if a < x < b else [a, b] for a, b in self.intervals]
            parts = [
                self._power_integrals(logarithm, c, balls).dot(self._polynomial(balls))
                for c in track(cuts, "intervals")
            ]
            # q changes its sign in each gap, and is positive on the last interval.
            return sum(part * (-1) ** j for j, part in enumerate(parts[::-1])) / balls.number(
                sympy.pi
            )

        return sympy.exp(numeric(green))
