"""The least ∫|q|^p dμ with q(x) = 1 in float64: Newton's method under ever finer quadrature."""

import math
from functools import reduce
from typing import NamedTuple

import numpy as np

from cdsym import convex
from cdsym.arithmetic import Array
from cdsym.cones.basis import Orthonormal
from cdsym.cones.lp.fibres import Atoms, Fibres, Taylor, adapted
from cdsym.cones.lp.rules import outer_rule
from cdsym.cones.patches import Patch
from cdsym.errors import UndecidedError
from cdsym.limits import check_size

MAX_FIBRE_ENTRIES = 2 * 10**7
_MOST_FIBRES = 20_000
_FIRST_LEVEL, _LAST_LEVEL = 3, 8
_GOAL = 2e-9
_MOST_STEPS, _MOST_ADAPTATIONS = 80, 4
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
        return (
            self._fibre_count(count) <= _MOST_FIBRES and self._entries(count) <= MAX_FIBRE_ENTRIES
        )

    def parts(self, count: int) -> list[Atoms | Fibres]:
        if count not in self._parts:
            swept = [Fibres(p, self.basis, outer_rule(p, count)) for p in self.patches if p.dim]
            self._parts[count] = [*self.atoms, *swept]
        return self._parts[count]


class Descent:
    """The minimisation at one point x, where the basis has the values `at_x`."""

    # The integral at the last minimum, the gain still expected there, and a rule for cvxpy.
    here: Taylor
    gain: float
    rough: list[Atoms | Fibres]

    def __init__(self, integral: Integral, at_x: Array) -> None:
        self.integral, self.at_x = integral, at_x
        self.coefficients = at_x / np.abs(at_x).max()
        self.coefficients /= np.linalg.norm(self.coefficients)
        self.free = np.linalg.qr(self.coefficients[:, None], "complete")[0][:, 1:]
        self.parts, self.level, self.smoothing = (
            integral.parts(integral.first_count),
            _FIRST_LEVEL,
            0.0,
        )

    def _taylor(self, coefficients: Array, p: float, smooth: bool = True) -> Taylor:
        with np.errstate(over="ignore", invalid="ignore"):
            terms = [
                part.taylor(coefficients, p, self.level, self.smoothing * smooth)
                for part in self.parts
            ]
            return reduce(Taylor.plus, terms)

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
                if there.value < here.value + 0.1 * p * (slopes @ step) or (
                    level
                    and np.linalg.norm(self.free.T @ there.gradient) < np.linalg.norm(slopes) / 2
                ):
                    break
                if gain < 1e-14:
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
        self.smoothing = self.blur = 0.1 * is_rough
        while p != target:
            p = min(2 * p, target) if target > 2 else (1 + (p - 1) / 3 if p > 1.1 else target)
            p = max(p, min(target, 2))
            self.coefficients = self.coefficients / self._minimize(p, 1e-3)[0].value ** (1 / p)
        atom_count = sum(len(atoms.weights) for atoms in self.integral.atoms)
        while self.smoothing > 1e-11:
            self.smoothing /= 8
            # The expected gain tells the truth only once it is below one atom's share of the
            # smoothing; until then a corner may hide a long way down.
            share = self.smoothing / atom_count
            if self._minimize(p, share / 100)[1] < share / 4:
                self.blur = self.smoothing**p

    def _log_value(self, coefficients: Array) -> float:
        value = self._taylor(coefficients, self.integral.p, smooth=False).value
        return math.log(value) - self.integral.p * math.log(coefficients @ self.at_x)

    def _change(self, tolerance: float) -> float:
        """Minimise under the present rule; how much the minimum moved."""
        before = self.here.value
        self.here, self.gain = self._minimize(self.integral.p, tolerance)
        return float(abs(self.here.value / before - 1))

    def _refine_along(self) -> float:
        """Halve the step along the fibres; the error that is left."""
        change = 1.0
        while self.level < _LAST_LEVEL and change > _GOAL / 10:
            self.level += 1
            change = self._change(1e-19)
        return change

    def _adapt(self, tolerance: float) -> float:
        """Fit the fibres of surfaces to the zeros of q, and minimise again; the error left."""
        error, parts = 0.0, list(self.parts)
        for i, part in enumerate(parts):
            if part.patch.dim == 2:
                floor = self.here.value / self.integral.mass
                how = self.integral.p, self.level, floor, tolerance * self.here.value
                parts[i], own = adapted(part.patch, self.integral.basis, self.coefficients, *how)
                error += own / self.here.value
        self.parts = parts
        self.here = self._taylor(self.coefficients, self.integral.p)
        # The new minimiser has moved its kinks, so its gain on this rule is in doubt.
        return error + self._change(1e-16)

    def _refine_across(self, dim: int) -> float:
        """Take four times as many fibres, again and again within the limits; the error left."""
        count, changes = self.integral.first_count, [0.0]
        while len(changes) < 3 or max(changes[-1], changes[-2] / 4) > _GOAL:
            count = max(count + 1, int(count * 4 ** (1 / (dim - 1))))
            if len(changes) > 1 and not self.integral.can_afford(count):
                break
            self.parts = self.integral.parts(count)
            changes.append(self._change(1e-14))
        # One small change can be luck, since the error of a kink oscillates.
        return max(changes[-1], changes[-2] / 4) * (dim - 2)

    def _linear_program(self) -> Fit:
        """On atoms at p = 1, by the dual: the largest t with Σ w_i h_i φ(x_i) = t φ(x), |h| ≤ 1."""
        from scipy.optimize import linprog

        table = np.hstack([atoms.values * atoms.weights for atoms in self.integral.atoms])
        count, normal = table.shape[1], self.coefficients
        found = linprog(
            np.append(np.zeros(count), -1),
            A_eq=np.column_stack([table * count, -normal]),
            b_eq=0 * normal,
            bounds=[(-1, 1)] * count + [(0, None)],
            method="highs-ipm",
            options={"primal_feasibility_tolerance": 1e-10, "dual_feasibility_tolerance": 1e-10},
        )
        if not found.success:
            raise UndecidedError(f"the linear program was not solved: {found.message}")
        best = found.eqlin.marginals / (found.eqlin.marginals @ normal)
        gap = abs(1 + found.fun / count / np.abs(best @ table).sum())
        return Fit(best, self._log_value(best), gap + 1e-12)

    def run(self) -> Fit:
        """Refine along the fibres and then across them, until the minimum stays put."""
        p, dim = self.integral.p, max(patch.dim for patch in self.integral.patches)
        self.rough = self.parts
        if p == 1 and not dim:
            return self._linear_program()
        self._approach()
        self.here, self.gain = self._minimize(p, 1e-19)
        error = self._refine_along() if dim else 0.0
        self.level -= dim > 1
        if dim == 2:
            self._adapt(1e-7)
        self.rough = self.parts
        if dim > 2:
            error += self._refine_across(dim)
        elif dim == 2:
            for _ in range(_MOST_ADAPTATIONS):
                if (across := self._adapt(_GOAL / 50)) < _GOAL or self.gain > _GOAL:
                    break
            # These fibres touch the zeros of q, which is hardest for the rule along them.
            self.level += 1
            coarse, self.here = self.here, self._taylor(self.coefficients, p)
            error += 2 * across + abs(coarse.value / self.here.value - 1)
        lost = abs(self.here.mass / self.integral.mass - 1)
        error += self.gain + lost + self.blur + 1e-14 * p * len(self.at_x)
        return Fit(self.coefficients, self._log_value(self.coefficients), error)

    def by_cvxpy(self, fit: Fit) -> Fit:
        """cvxpy's minimiser on a rule that is cut at the zeros of `fit`, with its true integral."""
        import cvxpy

        on_surface = max(patch.dim for patch in self.integral.patches) == 2
        p, level = self.integral.p, max(self.level - 1 - on_surface, _FIRST_LEVEL)
        rules = [part.nodes(fit.coefficients, p, level) for part in self.rough]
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
