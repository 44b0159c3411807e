"""High-precision quadrature over a box, with an estimate of its error."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from typing import Any

import flint
import numpy as np

from cdsym.arithmetic import Array, Balls, mp_context
from cdsym.arithmetic.balls import magnitude
from cdsym.errors import UndecidedError

MAX_NODES = 600_000
Rule = tuple[Array, Array]


def gauss_legendre(count: int) -> Rule:
    """The nodes and weights of the Gauss rule on [−1, 1], in balls at the current precision."""
    pairs = [flint.arb.legendre_p_root(count, k, weight=True) for k in range(count)]
    nodes, weights = np.array(pairs, dtype=object).T
    return nodes, weights


def tanh_sinh(level: int, reach_bits: int, balls: Balls) -> Rule:
    """mpmath's rule of step 2^−level on [−1, 1], up to about 2^−reach_bits from the ends."""
    from mpmath.calculus.quadrature import TanhSinh

    rule = TanhSinh(mp_context(balls.bits + 20))
    pairs = [pair for step in range(1, level + 1) for pair in rule.calc_nodes(step, reach_bits)]
    nodes, weights = balls.array(pairs).T
    return nodes, weights / 2**level


def _on_pieces(rule: Rule, cuts: Array) -> Rule:
    halves, middles = (cuts[1:] - cuts[:-1]) / 2, (cuts[1:] + cuts[:-1]) / 2
    nodes = middles[:, None] + np.outer(halves, rule[0])
    return nodes.ravel(), np.outer(halves, rule[1]).ravel()


def integrate(
    sums: Callable[[Array, Array], tuple[Array, Array]], cuts: Sequence[Array], balls: Balls
) -> Array:
    """Integrals over a box whose axes are cut at `cuts`, with the estimated error as radius.

    `sums(nodes, weights)` applies a rule (one row of nodes for each axis). It returns the
    integrals, and the sizes that their errors are relative to. Gauss rules are tried first;
    tanh-sinh rules take over where a singularity at an end slows them down.
    """
    target = flint.arb(2) ** -(balls.bits * 6 // 10)

    def apply(rule: Rule) -> tuple[Array, Array] | None:
        axes = [_on_pieces(rule, axis_cuts) for axis_cuts in cuts]
        if np.prod([float(len(nodes)) for nodes, _ in axes]) > MAX_NODES:
            return None
        grid = np.meshgrid(*(nodes for nodes, _ in axes), indexing="ij")
        weights = reduce(np.multiply.outer, (weights for _, weights in axes))
        return sums(np.array([axis.ravel() for axis in grid]), weights.ravel())

    def refinements(rules: Iterator[Rule]) -> Iterator[tuple[Array, Any]]:
        results = itertools.takewhile(lambda result: result is not None, map(apply, rules))
        for (coarse, _), (fine, sizes) in itertools.pairwise(results):  # type: ignore[misc]
            change = balls.midpoint(fine - coarse)
            error = magnitude(change / (balls.midpoint(sizes) + target**64))
            yield balls.widened(fine, sizes * error), error

    previous = flint.arb(1)
    counts = (12 << step for step in range(9))
    for step, (values, error) in enumerate(refinements(map(gauss_legendre, counts))):
        if error <= target:
            return values
        if step >= 2 and not error < previous / 1000:
            break
        previous = error
    # The reach alternates, so that the change between two rules includes the truncated ends.
    rules = (tanh_sinh(k, balls.bits * (7 + k % 2) // 10, balls) for k in range(2, 15))
    previous = flint.arb.pos_inf()
    for values, error in refinements(rules):
        stalled = not error < previous / 2 and error < 1e-3
        if error <= target or stalled:
            return values
        previous = error
    raise UndecidedError(
        "the quadrature did not converge: the integrand has a kink or a singularity inside the "
        "box, or its integral diverges; split the box there, and join the parts with cd.Mixture"
    )
