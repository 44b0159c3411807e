"""The reduced kernel K_μ."""

from functools import lru_cache
from typing import Any

import numpy as np

from cdsym.arithmetic import Arithmetic, Array, Balls, Floats
from cdsym.energy.integration.parts import Chart, mass_of
from cdsym.energy.kernels.analysis import Definiteness
from cdsym.energy.kernels.base import Kernel
from cdsym.energy.numbers import FLOATS
from cdsym.errors import InputError
from cdsym.measures import as_measure


class Reduced(Kernel):
    """K(x, y) − P_μ(x) − P_μ(y) + E(μ) for a measure μ of mass 1; see `Kernel.reduced`."""

    def __init__(self, kernel: Kernel, mu: Any) -> None:
        from cdsym.energy.integration.functionals import exact_by_default, parts_for

        # [K_μ]_ν = K_ν.
        self.kernel: Kernel = kernel.kernel if isinstance(kernel, Reduced) else kernel
        self.measure = as_measure(mu)
        self.parts = parts_for(self.kernel, self.measure)
        self.dim = self.measure.dim
        self.is_symbolic = kernel.is_symbolic or self.measure.is_symbolic
        self.is_algebraic = exact_by_default(self.kernel, [self.measure], self.parts)
        self.is_singular = kernel.is_singular
        self.is_rigorous = kernel.is_rigorous and not any(
            isinstance(part, Chart) for _, part in self.parts
        )
        self._energies: dict[int, Any] = {}
        if not self.is_symbolic:
            with Balls(64) as balls:
                mass = float(mass_of(self.parts, balls))
            if abs(mass - 1) > 1e-12:
                raise InputError(f"a kernel is reduced by a measure of mass 1, not {mass:.12g}")

    def definiteness(self, dim: int) -> Definiteness:
        return Definiteness.POSITIVE if self.kernel.definiteness(dim) else Definiteness.UNKNOWN

    def values(self, x: Array, y: Array, arithmetic: Arithmetic) -> Array:
        if isinstance(arithmetic, Floats):
            left, right = float_half(self, x), float_half(self, y)
        else:
            left = self.half(x, arithmetic)
            right = left if y is x else self.half(y, arithmetic)
        return np.asarray(self.kernel.values(x, y, arithmetic) - left[:, None] - right)

    def half(self, x: Array, numbers: Arithmetic, floats: Floats | None = None) -> Array:
        """P_μ(x) − E(μ)/2."""
        from cdsym.energy.integration.pairs import Effort, pairing, potentials

        effort = Effort(numbers, floats)
        key = -1 if floats else effort.bits
        if key not in self._energies:
            self._energies[key] = pairing(self.kernel, self.parts, self.parts, effort)
        return np.asarray(potentials(self.kernel, self.parts, x, effort) - self._energies[key] / 2)

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_energies": {}}

    def __repr__(self) -> str:
        return f"{self.kernel}.reduced({self.measure})"


def float_half(kernel: Reduced, x: Array) -> Array:
    """`kernel.half` in floats."""
    return _float_half(kernel, x.astype(float).tobytes())


@lru_cache(maxsize=4)
def _float_half(kernel: Reduced, points: bytes) -> Array:
    """Solvers ask for many blocks of columns over the same rows, and each may need quadrature."""
    with Balls(64) as balls:
        rows = np.frombuffer(points).reshape(-1, kernel.measure.dim)
        return kernel.half(rows, balls, FLOATS).astype(float)
