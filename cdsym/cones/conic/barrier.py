"""Newton's method on the dual barrier bᵀy/μ + Σ log det S_j, at any precision.

Near its maximum the Newton step d also gives a primal point, X = μ S⁻¹(S + Σ d_i A_i)S⁻¹, which
satisfies the conditions and is positive definite. Both points are strictly inside their cones,
so that they stay feasible when they are rounded.
"""

import itertools
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from cdsym.arithmetic import Array, Balls, NeedsMoreBits
from cdsym.christoffel.orthogonalization import orthogonalize
from cdsym.cones.conic.program import Program, combined, flat, identity
from cdsym.cones.exact import congruent
from cdsym.errors import NotPositiveError

_MOST_STEPS = 60
_BOLDEST_FACTOR = 1000.0


class Step(NamedTuple):
    """A Newton step at `dual`, with the blocks C and the step Cᵀ(Σ d_i A_i)C for CᵀSC = I."""

    dual: Array
    direction: Array
    frames: list[Array]
    changes: list[Array]
    decrement: Any

    def primal(self, weight: Any, balls: Balls) -> list[Array]:
        """The primal point that belongs to this step."""
        return [
            weight * frame**2 * (1 + change)
            if frame.ndim == 1
            else weight * congruent(frame.T, change + balls.eye(len(frame)), balls)
            for frame, change in zip(self.frames, self.changes, strict=True)
        ]


def _frame(slack: Array, balls: Balls) -> Array:
    slack = balls.midpoint(slack)
    if slack.ndim == 2:
        return balls.midpoint(orthogonalize(slack, balls)[0])
    if not (slack > 0).all():
        raise NotPositiveError("a slack is not positive")
    return balls.midpoint(1 / balls.normalizers(slack))


def _in_frame(matrices: Array, frame: Array, balls: Balls) -> Array:
    """Cᵀ·A·C for each symmetric A, by two large products."""
    if frame.ndim == 1:
        return np.asarray(matrices * frame**2)
    for _ in range(2):
        product = balls.matmul(matrices.reshape(-1, len(frame)), frame)
        matrices = product.reshape(matrices.shape).transpose(0, 2, 1)
    return matrices


def newton_step(program: Program, dual: Array, weight: Any, balls: Balls) -> Step:
    """The step at a strictly feasible `dual`; the data of `program` are balls."""
    frames = [_frame(slack, balls) for slack in program.slacks(dual, balls)]
    scaled = [
        _in_frame(b[1:], frame, balls) for b, frame in zip(program.blocks, frames, strict=True)
    ]
    rows = np.hstack([flat(block) for block in scaled])
    units = np.hstack([identity(block, balls).ravel() for block in scaled])
    gradient = balls.midpoint(program.right / weight - balls.matmul(rows, units[:, None])[:, 0])
    hessian = balls.midpoint(balls.matmul(rows, rows.T))
    sizes = balls.midpoint(balls.normalizers(np.diag(hessian)))
    balanced = balls.midpoint(hessian / np.outer(sizes, sizes))
    direction = balls.midpoint(balls.solve(balanced, (gradient / sizes)[:, None])[:, 0] / sizes)
    changes = [combined(block, direction, balls) for block in scaled]
    return Step(dual, direction, frames, changes, abs((gradient * direction).sum()).sqrt().mid())


def _step_length(step: Step) -> float:
    """The best multiple of the step, from the eigenvalues of the change that it makes in S."""
    parts = [(change / step.decrement).astype(float) for change in step.changes]
    rates = np.hstack([p if p.ndim == 1 else np.linalg.eigvalsh(p) for p in parts])
    size = float(step.decrement)
    low, high = 0.0, min(1 / max(rates.max(), 1e-300), 1e3 * (1 + size))
    for _ in range(60):
        middle = (low + high) / 2
        with np.errstate(divide="ignore"):
            rising = size > (middle * rates**2 / (1 - middle * rates)).sum()
        low, high = (middle, high) if rising else (low, middle)
    return low / size


def newton_steps(program: Program, dual: Array, weight: Any, balls: Balls) -> Iterator[Step]:
    """Steps towards the maximum of the barrier, for as long as the precision allows."""
    while True:
        try:
            step = newton_step(program, dual, weight, balls)
        except (NotPositiveError, NeedsMoreBits):
            return
        yield step
        if not step.decrement < 1e100:
            return
        length = 1 if step.decrement < 1e-3 else _step_length(step)
        dual = balls.midpoint(dual + step.direction * length)


def _centered(program: Program, dual: Array, weight: Any, most: int, balls: Balls) -> Step | None:
    steps = itertools.islice(newton_steps(program, dual, weight, balls), most)
    return next((step for step in steps if step.decrement < 0.5), None)


def follow_path(
    program: Program, dual: Array, weight: float, bits: int, balls: Balls
) -> tuple[Array, list[Array]] | None:
    """A dual and a primal point whose values agree to `bits`, or as nearly as could be reached."""
    data, order = program.converted(balls), sum(block.shape[1] for block in program.blocks)
    level, tolerance, factor = balls.number(weight), balls.number(2) ** -bits, _BOLDEST_FACTOR
    if (step := _centered(data, balls.array(dual), level, _MOST_STEPS, balls)) is None:
        return None
    # The floor ends the path where the value is zero.
    while level * order > tolerance * max(abs((data.right * step.dual).sum()).mid(), tolerance):
        lower = (level / factor).mid()
        if (following := _centered(data, step.dual, lower, 10, balls)) is not None:
            step, level, factor = following, lower, min(factor**1.5, _BOLDEST_FACTOR)
        elif (factor := factor**0.3) < 1.2:
            break
    return step.dual, step.primal(level, balls)
