"""Quadrature for |q|^p between the zeros of q, in floats or in balls."""

from typing import Any, NamedTuple

import numpy as np

from cdsym.arithmetic import Arithmetic, Array, Balls, Floats
from cdsym.cones.patches import Patch
from cdsym.measures.quadrature import steps_to_reach, tanh_sinh

PANEL_NODES = 6


class Pieces(NamedTuple):
    """Subintervals of [0, 1], and whether q vanishes at their ends."""

    low: Array
    high: Array
    zero_at_low: Array
    zero_at_high: Array


class Rule(NamedTuple):
    """A row of nodes for each piece. ∫|q|^p has the Hessian p Σ bends · weights |q|^(p−2) φφᵀ."""

    nodes: Array
    weights: Array
    bends: Array


def _unit_rule(level: int, bits: float, arithmetic: Arithmetic) -> tuple[Array, Array]:
    """Nodes t that come within 2^−bits of 0 and 1, and weights. Reversed, they are 1 − t."""
    count = steps_to_reach(bits, level)
    nodes, slopes = tanh_sinh(arithmetic.array(np.arange(-count, count + 1) / 2**level))
    return nodes, slopes / 2**level


def _near_a_zero(nodes: Array, weights: Array, p: Any, bits: int) -> Array:
    """The change in `bends` where q(0) = 0.

    There (p − 1)|q|^(p−2) is singular, and at p = 1 a point mass. Nodes too close to the zero are
    left out, and the first other node takes what the rule then lacks of ∫(p − 1) t^(p−2) dt = 1.
    """
    change = 0 * nodes
    if p < 2:
        first = int(np.argmax(nodes > 2.0 ** -min(bits // 2, 1000)))
        model = weights[first:] * nodes[first:] ** (p - 2)
        change[:first], change[first] = 1 - p, (1 - (p - 1) * model.sum()) / model[0]
    return change


def _beta_scale(powers: tuple[Any, Any], arithmetic: Arithmetic) -> Any:
    """The factor that gives u^a (1 − u)^b the mass one."""
    with Balls(getattr(arithmetic, "bits", 64) + 32) as balls:
        x, y = (balls.number(power) + 1 for power in powers)
        scale = (x + y).gamma() / x.gamma() / y.gamma()
    return arithmetic.number(scale)


def piecewise_rule(
    patch: Patch, pieces: Pieces, p: Any, level: int, arithmetic: Arithmetic
) -> Rule:
    """The tanh-sinh rule of step 2^−level on each piece, for the Beta law of the last axis."""
    bits = getattr(arithmetic, "bits", 50)
    a, b = map(arithmetic.number, patch.powers[-1])
    reach = bits / (1 + min(float(a), float(b), 0))
    nodes, weights = _unit_rule(level, reach if bits > 50 else min(reach, 700), arithmetic)
    lengths = (pieces.high - pieces.low)[:, None]
    placed, masses = pieces.low[:, None] + lengths * nodes, lengths * weights
    if a != 0 or b != 0:
        # The distance to the far end is formed without cancellation.
        rest = (1 - pieces.high)[:, None] + lengths * nodes[::-1]
        masses = masses * placed**a * rest**b * _beta_scale(patch.powers[-1], arithmetic)
    change = _near_a_zero(nodes, weights, p, bits)
    bends = p - 1 + np.where(pieces.zero_at_low[:, None], change, 0)
    return Rule(placed, masses, bends + np.where(pieces.zero_at_high[:, None], change[::-1], 0))


def outer_rule(patch: Patch, count: int) -> tuple[Array, Array]:
    """A product of Gauss rules over all axes but the last: nodes (one row each), and weights."""
    from scipy.special import roots_jacobi

    nodes, weights = np.zeros((0, 1)), np.ones(1)
    for powers in patch.powers[:-1]:
        a, b = map(Floats().number, powers)
        with np.errstate(invalid="ignore", divide="ignore"):
            own, masses = roots_jacobi(count, b, a)
        nodes = np.vstack([np.repeat(nodes, count, axis=1), np.tile((own + 1) / 2, len(weights))])
        weights = np.kron(weights, masses / masses.sum())
    return nodes, weights


def panel_rule(patch: Patch, low: Array, high: Array) -> tuple[Array, Array]:
    """A Gauss rule on each panel of the first axis; one at an end takes in the weight there."""
    from scipy.special import roots_jacobi

    a, b = map(Floats().number, patch.powers[0])
    rules = np.array([roots_jacobi(PANEL_NODES, *powers) for powers in ((0, 0), (0, a), (b, 0))])
    own, masses = rules[(low == 0) + 2 * (high == 1)].transpose(1, 0, 2)
    halves = (high - low)[:, None] / 2
    nodes = low[:, None] + halves * (own + 1)
    left = np.where(low[:, None] == 0, halves, nodes) ** a
    right = np.where(high[:, None] == 1, halves, 1 - nodes) ** b
    weights = masses * halves * left * right * _beta_scale(patch.powers[0], Floats())
    return nodes.reshape(1, -1), weights.ravel()
