"""Energies and potentials of piecewise polynomial densities on a line, with no quadrature.

Integration by parts turns such a density into "poles" at the ends of its pieces: the pole (z, j)
has the potential Ψ_j(x − z), where Ψ_j is the j-fold antiderivative of ψ(|t|). An atom is a pole
with j = 0, and its derivative one with j = −1.
"""

import bisect
import math
from typing import Any, TypeAlias

import flint
import numpy as np

from cdsym.arithmetic import Array, Balls
from cdsym.energy.continuum.series import taylor
from cdsym.energy.kernels.analysis import T
from cdsym.errors import UndecidedError

# (the number of a node, j).
Pole: TypeAlias = tuple[int, int]
_MOST_PIECES = 2_000


class Antiderivatives:
    """The Ψ_j of a piecewise polynomial that is within `error` of ψ on [0, length].

    With `skip`, it is zero below that distance, and `error` bounds its integral on each piece.
    """

    def __init__(
        self, profile: Any, length: Any, error: Any, order: int, balls: Balls, skip: Any = 0
    ) -> None:
        self.error, self.starts, pieces = error, [], []
        if skip:
            self.starts, pieces = [flint.arb(0)], [flint.arb_poly([])]
        pending = [(flint.arb(skip), length.upper())]
        while pending:
            start, end = pending.pop()
            half = (end - start) / 2
            coefficients, rest = taylor(profile, T, (start + half, half), order, {}, balls)
            if len(pieces) + len(pending) > _MOST_PIECES:
                raise UndecidedError("the kernel varies too fast for a polynomial density")
            if not (rest + sum(c.rad() for c in coefficients)) * (2 * half if skip else 1) < error:
                pending += [((start + half).mid(), end), (start, (start + half).mid())]
                continue
            self.starts.append(start)
            midpoints = flint.arb_poly([c.mid() for c in coefficients])
            pieces.append(midpoints(flint.arb_poly([-1, 1 / half])))
        self._pieces = {0: pieces}

    def pieces(self, j: int) -> list[Any]:
        """Ψ_j on each piece, in the distance from its start."""
        if j not in self._pieces and j < 0:
            self._pieces[j] = [piece.derivative() for piece in self.pieces(j + 1)]
        elif j not in self._pieces:
            integrals = [piece.integral() for piece in self.pieces(j - 1)]
            for k in range(1, len(integrals)):
                integrals[k] += integrals[k - 1](self.starts[k] - self.starts[k - 1])
            self._pieces[j] = integrals
        return self._pieces[j]

    def near(self, j: int, t: Any, slope: Any = None) -> Any:
        """Ψ_j(t) or, given a slope, the polynomial Ψ_j(t + slope·u) on the piece that holds t."""
        side = -1 if t.mid() < 0 else 1
        k = max(bisect.bisect_right(self.starts, (side * t).mid()) - 1, 0)
        offset = side * t - self.starts[k]
        argument = offset if slope is None else flint.arb_poly([offset, side * slope])
        return self.pieces(j)[k](argument) * (side if j % 2 else 1)

    def gram(self, poles: list[Pole], nodes: Array) -> tuple[Array, Array]:
        """The mutual energies of poles, and their masses. Only their combinations mean anything."""
        known: dict[tuple[int, int, int], Any] = {}
        matrix = np.empty((len(poles), len(poles)), dtype=object)
        for row, (a, i) in enumerate(poles):
            for column, (b, j) in enumerate(poles):
                if (a, b, i + j) not in known:
                    known[a, b, i + j] = self.near(i + j, nodes[a] - nodes[b])
                matrix[row, column] = -known[a, b, i + j] if i % 2 else known[a, b, i + j]
        masses = [
            (-nodes[a]) ** i / math.factorial(i) if i > 0 else flint.arb(i == 0) for a, i in poles
        ]
        return matrix, np.array(masses)
