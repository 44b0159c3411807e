"""A semidefinite program with rational data, and its statement in cvxpy.

    minimise Σ_j ⟨C_j, X_j⟩   subject to   Σ_j ⟨A_ij, X_j⟩ = b_i,   X_j ⪰ 0;
    maximise bᵀy              subject to   S_j = C_j − Σ_i y_i A_ij ⪰ 0.

A block is the array [C, A_1, …, A_m] of its matrices. Blocks of order one are gathered in one
diagonal block, whose matrices are stored as vectors.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from cdsym import convex
from cdsym.arithmetic import RATIONALS, Arithmetic, Array, Floats


def flat(block: Array) -> Array:
    """Each matrix of a block as one row."""
    return block.reshape(len(block), -1)


def combined(block: Array, weights: Array, arithmetic: Arithmetic) -> Array:
    """Σ weights[i] · block[i]."""
    return arithmetic.matmul(weights[None, :], flat(block)).reshape(block.shape[1:])


def identity(block: Array, arithmetic: Arithmetic) -> Array:
    """The identity matrix of a block."""
    return arithmetic.ones(block.shape[1]) if block.ndim == 2 else arithmetic.eye(block.shape[1])


class Answer(NamedTuple):
    """What the solver says, in floats."""

    outcome: convex.Outcome
    value: float
    primal: list[Array]
    dual: Array | None


@dataclass(frozen=True)
class Program:
    """The blocks and the right-hand sides b."""

    blocks: list[Array]
    right: Array

    def slacks(self, dual: Array, arithmetic: Arithmetic, cost: int = 1) -> list[Array]:
        """The matrices cost · C_j − Σ y_i A_ij."""
        weights = np.hstack([arithmetic.array([cost]), -dual])
        return [combined(block, weights, arithmetic) for block in self.blocks]

    def paired(self, primal: list[Array]) -> Array:
        """The cost of X, and then the left side of each condition."""
        columns = [
            RATIONALS.matmul(flat(block), part.reshape(-1, 1))[:, 0]
            for block, part in zip(self.blocks, primal, strict=True)
        ]
        return np.asarray(sum(columns))

    def converted(self, arithmetic: Arithmetic) -> "Program":
        """The same data in another arithmetic."""
        if isinstance(arithmetic, Floats):
            return Program([block.astype(float) for block in self.blocks], self.right.astype(float))
        blocks = [arithmetic.midpoint(block) for block in self.blocks]
        return Program(blocks, arithmetic.midpoint(self.right))

    def solve(self, further: Callable[[Any], list[Any]] | None = None, count: int = -1) -> Answer:
        """Solve with cvxpy. `further` puts constraints on the left sides of the last conditions.

        Then only the first `count` conditions are equations.
        """
        import cvxpy

        data = self.converted(Floats())
        count = len(self.right) if further is None else count
        unknowns = [
            cvxpy.Variable(b.shape[1], nonneg=True)
            if b.ndim == 2
            else cvxpy.Variable(b.shape[1:], PSD=True)
            for b in data.blocks
        ]
        sides: Any = sum(
            flat(b) @ cvxpy.vec(x, "C") for b, x in zip(data.blocks, unknowns, strict=True)
        )
        equations = [sides[1 : count + 1] == data.right[:count]] if count else []
        others = further(sides[count + 1 :]) if further else []
        problem = cvxpy.Problem(cvxpy.Minimize(sides[0]), equations + others)
        outcome = convex.solve(problem)
        if outcome == "failed":
            outcome = convex.solve(problem, 1e-7)
            outcome = "inaccurate" if outcome == "optimal" else outcome
        dual = equations[0].dual_value if count and outcome != "failed" else None
        primal = [x.value for x in unknowns] if outcome in ("optimal", "inaccurate") else []
        value = float(problem.value) if outcome != "failed" else float("nan")
        return Answer(outcome, value, primal, None if dual is None else -np.atleast_1d(dual))

    def deepest_dual(self) -> Array | None:
        """A y that makes every S_j positive definite, as far as cvxpy can tell."""
        import cvxpy

        dual, margin = cvxpy.Variable(len(self.right)), cvxpy.Variable()
        conditions = [margin <= 1, cvxpy.abs(dual) <= 1e3]
        for block in self.converted(Floats()).blocks:
            slack = flat(block)[0] - flat(block)[1:].T @ dual
            if block.ndim == 2:
                conditions.append(slack >= margin)
            else:
                matrix = cvxpy.reshape(slack, block.shape[1:], "C")
                conditions.append(matrix >> margin * np.eye(block.shape[1]))
        outcome = convex.solve(cvxpy.Problem(cvxpy.Maximize(margin), conditions))
        solved = outcome in ("optimal", "inaccurate") and margin.value > 1e-11
        return np.asarray(dual.value) if solved else None
