"""The least ∫|q|^p dμ with q(x) = 1 in float64: Newton's method under ever finer quadrature."""

import math
from functools import reduce
from typing import NamedTuple

import numpy as np

from cdsym import convex
from cdsym.arithmetic import Array
from cdsym.cones.basis import Orthonormal
from cdsym.cones.lp.fibres import Atoms, Fibres, Taylor
from cdsym.cones.patches import Patch
from cdsym.errors import UndecidedError
from cdsym.limits import check_size

MAX_FIBRE_ENTRIES = 2 * 10**7
_MOST_FIBRES = {2: 4096}
_MOST_FIBRES_BEYOND = 20_000
_FIRST_LEVEL, _LAST_LEVEL = 3, 8
_GOAL = 2e-9
_MOST_STEPS = 80
_LEAST_DAMPING = 1e-10


class Fit(NamedTuple):
    """q in the orthonormal basis, up to a factor; log ∫|q/q(x)|^p dμ; and its relative error."""

    coefficients: Array
    log_value: float
    error: float


class Integral:
    """∫|q|^p dμ over some patches. `mass` is the true mass, against which the rules are checked."""

    def __init__(self, patches: list[Patch], basis: Orthonormal, p: float, mass: float) -> None:
        self.patches, self.basis, self.p, self.mass = patches, basis, p, mass
        self.atoms = [Atoms(patch, basis) for patch in patches if not patch.dim]
        self.first_count = math.ceil(min(p, 8) * basis.kernel.degree / 2) + 6
        self._parts: dict[int, list[Atoms | Fibres]] = {}
        check_size(self._entries(self.first_count), MAX_FIBRE_ENTRIES, "the size of the quadrature")

    def _fibre_count(self, count: int) -> int:
        return sum(count ** (patch.dim - 1) for patch in self.patches if patch.dim)

    def _entries(self, count: int) -> int:
        kernel = self.basis.kernel
        return self._fibre_count(count) * (kernel.degree + 1) * kernel.rank

    def can_afford(self, count: int) -> bool:
        """Whether `count` fibres along each outer axis are within the limits."""
        dim = max(patch.dim for patch in self.patches)
        few = count ** (dim - 1) <= _MOST_FIBRES.get(dim, _MOST_FIBRES_BEYOND)
        return few and self._entries(count) <= MAX_FIBRE_ENTRIES

    def parts(self, count: int) -> list[Atoms | Fibres]:
        if count not in self._parts:
            swept = [Fibres(patch, self.basis, count) for patch in self.patches if patch.dim]
            self._parts[count] = [*self.atoms, *swept]
        return self._parts[count]

    def taylor(
        self, coefficients: Array, p: float, count: int, level: int, smoothing: float
    ) -> Taylor:
        with np.errstate(over="ignore", invalid="ignore"):
            parts = [part.taylor(coefficients, p, level, smoothing) for part in self.parts(count)]
            return reduce(Taylor.plus, parts)


class Descent:
    """The minimisation at one point x, where the basis has the values `at_x`."""

    def __init__(self, integral: Integral, at_x: Array) -> None:
        self.integral, self.at_x = integral, at_x
        self.coefficients = at_x / np.abs(at_x).max()
        self.coefficients /= np.linalg.norm(self.coefficients)
        self.free = np.linalg.qr(self.coefficients[:, None], "complete")[0][:, 1:]
        self.count, self.level, self.smoothing = integral.first_count, _FIRST_LEVEL, 0.0

    def _taylor(self, coefficients: Array, p: float) -> Taylor:
        return self.integral.taylor(coefficients, p, self.count, self.level, self.smoothing)

    def _minimize(self, p: float, tolerance: float) -> tuple[Taylor, float]:
        """Damped Newton steps along q(x) = const; the last integral and the gain still expected."""
        here, damping, gain = self._taylor(self.coefficients, p), _LEAST_DAMPING, 0.0
        for _ in range(_MOST_STEPS if self.free.size else 0):
            rates, axes = np.linalg.eigh(self.free.T @ here.hessian @ self.free)
            slopes = axes.T @ (self.free.T @ here.gradient)
            unit = here.value / (self.coefficients @ self.coefficients)
            gain = p * (slopes**2 / (np.abs(rates) + _LEAST_DAMPING * unit)).sum() / here.value
            if gain < tolerance:
                break
            while damping < 1e14:
                step = -slopes / (np.abs(rates) + damping * unit)
                trial = self.coefficients + self.free @ (axes @ step)
                there = self._taylor(trial, p)
                # Within the noise of the rule, the slope tells more than the value.
                level = abs(there.value - here.value) < 1e-9 * here.value
                flatter = np.linalg.norm(self.free.T @ there.gradient) < np.linalg.norm(slopes) / 2
                if there.value < here.value + 0.1 * p * (slopes @ step) or (level and flatter):
                    break
                if gain < 1e-13:
                    return here, gain
                damping = max(10 * damping, 1e-3 * np.abs(rates).min() / unit, 1e-4)
            else:
                break
            self.coefficients, here = trial, there
            damping = max(damping / 30, _LEAST_DAMPING)
        return here, gain

    def _approach(self) -> None:
        """Move the exponent from 2 to p, and take away the smoothing at atoms."""
        target, p = self.integral.p, 2.0
        is_rough = bool(self.integral.atoms) and target < 2
        self.smoothing = 0.1 * is_rough
        while p != target:
            p = min(2 * p, target) if target > 2 else (1 + (p - 1) / 3 if p > 1.1 else target)
            p = max(p, min(target, 2))
            self.coefficients = self.coefficients / self._minimize(p, 1e-3)[0].value ** (1 / p)
        while self.smoothing > 1e-11:
            self.smoothing /= 8
            self._minimize(p, self.smoothing / 100)

    def _log_value(self, coefficients: Array) -> float:
        p = self.integral.p
        value = self.integral.taylor(coefficients, p, self.count, self.level, 0).value
        return math.log(value) - p * math.log(coefficients @ self.at_x)

    def run(self) -> Fit:
        """Refine along the fibres and then across them, until the minimum stays put."""
        self._approach()
        p, patches = self.integral.p, self.integral.patches
        here, gain = self._minimize(p, 1e-19)
        along = across = 0.0

        def refined() -> float:
            nonlocal here, gain
            before = here.value
            here, gain = self._minimize(
                p, 1e-19 if self.count == self.integral.first_count else 1e-14
            )
            return float(abs(here.value / before - 1))

        while any(patch.dim for patch in patches) and self.level < _LAST_LEVEL:
            self.level += 1
            if (along := refined()) < _GOAL / 10:
                break
        if any(patch.dim > 1 for patch in patches):
            self.level, changes = self.level - 1, [1.0]
            # One small change can be luck, since the error of a kink oscillates.
            while (across := max(changes[-1], changes[max(-2, -len(changes))] / 4)) > _GOAL:
                if not self.integral.can_afford(2 * self.count):
                    break
                self.count *= 2
                changes.append(refined())
        lost = abs(here.mass / self.integral.mass - 1)
        error = along + across + gain + lost + self.smoothing + 1e-14 * p * len(self.at_x)
        return Fit(self.coefficients, self._log_value(self.coefficients), error)

    def by_cvxpy(self, fit: Fit) -> Fit:
        """cvxpy's minimiser on a rule that is cut at the zeros of `fit`, with its true integral."""
        import cvxpy

        p, level = self.integral.p, max(self.level - 1, _FIRST_LEVEL)
        count = min(self.count, 4 * self.integral.first_count)
        rules = [part.nodes(fit.coefficients, p, level) for part in self.integral.parts(count)]
        values, weights = (np.hstack(side) for side in zip(*rules, strict=True))
        rows = (values * weights ** (1 / p)).T
        sizes = np.linalg.norm(rows, axis=1) ** p
        rows = rows[sizes > 1e-9 * sizes.mean()]
        check_size(
            rows.size, MAX_FIBRE_ENTRIES // 4, "the size of cvxpy's problem", "use solver='auto'"
        )
        unknown, normal = cvxpy.Variable(len(values)), self.at_x / (self.at_x @ fit.coefficients)
        norm = cvxpy.norm1(rows @ unknown) if p == 1 else cvxpy.pnorm(rows @ unknown, p)
        outcome = convex.solve(cvxpy.Problem(cvxpy.Minimize(norm), [normal @ unknown == 1]))
        if outcome not in ("optimal", "inaccurate"):
            raise UndecidedError(f"cvxpy's solve ended as {outcome!r}; use solver='auto'")
        log_value = self._log_value(unknown.value)
        return Fit(unknown.value, log_value, fit.error + abs(log_value - fit.log_value))
