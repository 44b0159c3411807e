"""High-precision quadrature over a box, with an estimate of its error."""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from typing import Any

import flint
import numpy as np

from cdsym.arithmetic import Array, Balls
from cdsym.arithmetic.balls import magnitude
from cdsym.errors import UndecidedError

MAX_NODES = 600_000
Rule = tuple[Array, Array]


def gauss_legendre(count: int) -> Rule:
    """The nodes and weights of the Gauss rule on [−1, 1], in balls at the current precision."""
    pairs = [flint.arb.legendre_p_root(count, k, weight=True) for k in range(count)]
    nodes, weights = np.array(pairs, dtype=object).T
    return nodes, weights


def tanh_sinh(steps: Array) -> Rule:
    """The double exponential map t ↦ 1/(1 + exp(−π sinh t)) onto (0, 1), and its derivative.

    `steps` holds floats or balls. A node near 0 keeps all of its bits; 1 − node is that of −t.
    """
    pi = flint.arb.pi() if steps.dtype == object else math.pi
    ratios = np.exp(np.sinh(steps) * -pi)
    nodes = 1 / (1 + ratios)
    return nodes, np.cosh(steps) * pi * nodes * (ratios * nodes)


def steps_to_reach(bits: float, level: int) -> int:
    """How many steps of 2^−level take `tanh_sinh` to within 2^−bits of an end."""
    return math.ceil(math.asinh(bits * math.log(2) / math.pi) * 2.0**level)


def _double_exponential(level: int, bits: float, balls: Balls) -> Rule:
    """The rule of step 2^−level on [−1, 1]."""
    count = steps_to_reach(bits, level)
    # The last step would come closer to an end than the precision resolves.
    nodes, slopes = tanh_sinh(balls.array(np.arange(1 - count, count) / 2**level))
    return 2 * nodes - 1, slopes / 2 ** (level - 1)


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
    rules = (_double_exponential(k, balls.bits * (7 + k % 2) // 10, balls) for k in range(2, 15))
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
