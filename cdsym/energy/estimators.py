"""OLSE and BLUE of θ in y(x) = θ f(x) + ε(x), where the errors have the covariance K."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import sympy

from cdsym.arithmetic import (
    Arithmetic,
    Array,
    Balls,
    NeedsMoreBits,
    Precision,
    as_number,
    as_vector,
    choose_precision,
    each,
    is_algebraic,
    is_exact,
    to_sympy,
    with_enough_bits,
)
from cdsym.arithmetic.interface import to_flint
from cdsym.energy.finite import bordered
from cdsym.energy.finite.candidates import Candidates
from cdsym.energy.finite.convexity import require_convex
from cdsym.energy.integration.functionals import settle
from cdsym.energy.integration.pairs import FEW_PAIRS, Effort, pairing, potentials
from cdsym.energy.integration.parts import ONE
from cdsym.energy.kernels.base import as_kernel
from cdsym.energy.numbers import EXPRESSIONS, FLOATS, goal_bits, holds, present, presented
from cdsym.energy.numbers import relative_goal as goal_of
from cdsym.errors import InputError, UndecidedError
from cdsym.measures import Empirical, as_points
from cdsym.measures.atoms import SignedAtoms
from cdsym.polynomials import default_names
from cdsym.records import Evidence, Record


@dataclass(frozen=True, repr=False, eq=False)
class Estimator(Record):
    """θ̂ = Σ weights[i]·y[i] and its variance; `estimate` is its value, if y was given."""

    variance: Any
    weights: Any
    estimate: Any
    evidence: Evidence
    precision: Precision


@dataclass(frozen=True, repr=False, eq=False)
class Comparison(Record):
    """OLSE against BLUE on one design; `efficiency` is var(BLUE)/var(OLSE).

    `kantorovich_bound` is 4λ₁λ_n/(λ₁ + λ_n)², and `signed_potential_bound` is
    2(min P − m(max P − min P))/E − 1, where P and E belong to the OLSE and m is the negative mass
    of the BLUE. Both bound the efficiency from below. `potential_bound`, 2 min P/E − 1, bounds
    only E(μ⁺)/E, and so does `sharp_potential_bound`, (min P/E)², for a positive definite kernel.
    `mmd_squared`, the squared distance between the two estimators, is the variances' difference.
    """

    olse_variance: Any
    blue_variance: Any
    efficiency: Any
    mmd_squared: Any
    kantorovich_bound: Any
    potential_bound: Any
    sharp_potential_bound: Any
    signed_potential_bound: Any
    evidence: Evidence
    precision: Precision


def as_function(f: Any, names: Any) -> Any:
    """Text or a SymPy expression as a formula in the plain symbols `names`."""
    from cdsym.polynomials.conversion import in_variables
    from cdsym.reading import parse_formula

    formula = parse_formula(f) if isinstance(f, str) else to_sympy(as_number(f, "f"))
    if len(names) == 1:
        formula = formula.xreplace(
            {s: sympy.Symbol(names[0]) for s in formula.free_symbols if s.name == "t"}
        )
    return in_variables(formula, names)


class _Model:
    """A design, with the regressor's values and the observations as exact numbers."""

    def __init__(self, kernel: Any, points: Any, f: Any, y: Any, precision: object) -> None:
        kernel = as_kernel(kernel)
        cloud = points.cloud if isinstance(points, Empirical) else kernel.as_points(points)
        self.design = Candidates(kernel, cloud)
        self.f = None if f is None else self._regressor(f)
        self.y = None if y is None else self._column(y, "observations y")
        given = [v for column in (self.f, self.y) if column is not None for v in column]
        exact = cloud.exact_by_default and kernel.is_algebraic
        exact = exact and all(is_exact(v) and is_algebraic(v) for v in given)
        self.precision = choose_precision(
            precision, (exact and self._is_tame()) or self.design.is_symbolic
        )
        if self.f is not None:
            self.f = EXPRESSIONS.array(self.f)
            if not holds(self.f != 0).any():
                raise InputError("f vanishes at every point, so the data say nothing about θ")

    def _is_tame(self) -> bool:
        """Whether exact elimination is quick: each further root doubles the field's degree."""
        if len(self.design) > 200:
            return False
        gram = self.design.gram(self.design.all, EXPRESSIONS)
        return len(set().union(*(entry.atoms(sympy.Pow) for entry in set(gram.flat)))) <= 3

    def _column(self, values: Any, name: str) -> Array:
        column = as_points(values, 1, name)[0].values()[:, 0].astype(object)
        if len(column) != len(self.design):
            raise InputError(f"there are {len(self.design)} points but {len(column)} {name}")
        return column

    def _regressor(self, f: Any) -> Array:
        cloud = self.design.cloud
        if callable(f) and not hasattr(f, "free_symbols"):
            rows = cloud.floats if cloud.in_floats else cloud.values()
            f = [f(row[0] if cloud.dim == 1 else row) for row in rows]
        if np.ndim(f):
            return self._column(f, "values of f")
        names = cloud.names or default_names(cloud.dim)
        formula, symbols = as_function(f, names), [sympy.Symbol(name) for name in names]
        rows = cloud.coordinates(EXPRESSIONS).T
        values = [formula.xreplace(dict(zip(symbols, row, strict=True))) for row in rows]
        return self._column(values, "values of f")

    def estimator(self, weights: Array, variance: Any, evidence: Evidence) -> Estimator:
        estimate = None
        if self.y is not None and self.precision == "exact":
            estimate = EXPRESSIONS.matmul(weights[None, :], EXPRESSIONS.array(self.y)[:, None])[
                0, 0
            ]
        elif self.y is not None:
            with Balls(goal_bits(goal_of(self.precision)) + 4096) as balls:
                total = (balls.array(weights) * balls.array(self.y)).sum()
            estimate = present(total, self.precision)
        if evidence == "certified" and not self.design.kernel.is_rigorous:
            evidence = "estimated"
        shown = as_vector(presented(weights, self.precision))
        return Estimator(
            present(variance, self.precision), shown, estimate, evidence, self.precision
        )

    def olse(self) -> Estimator:
        count = len(self.design)
        if self.f is None:
            share = 1 / count if self.precision == "float" and self.y is None else ONE / count
            weights, atoms = np.full(count, share), Empirical(self.design.cloud)
        else:
            weights = self.f / sympy.Add(*self.f**2)
            atoms = SignedAtoms(self.design.cloud, weights.tolist())
        parts: Any = [(ONE, atoms)]

        def variance(effort: Effort) -> Array:
            return np.array([pairing(self.design.kernel, parts, parts, effort)], dtype=object)

        evidence: Evidence = "exact" if self.precision == "exact" else "certified"
        in_floats = self.precision == "float" and count**2 > FEW_PAIRS
        evidence = "estimated" if in_floats else evidence
        return self.estimator(weights, settle(variance, self.precision)[0], evidence)

    def blue(self) -> Estimator:
        design, (distinct, places) = self.design, self.design.copies
        f = np.ones_like(places) if self.f is None else self.f
        proved = require_convex(design, self.f, precise=True)
        # Copies of a point share one error. If f tells them apart, they determine θ exactly.
        kept = distinct if holds(f == f[distinct][places]).all() else design.all
        # An estimate can cancel where the weights are large, so it needs more of their digits.
        digits = 20 if self.precision == "float" else self.precision
        finer = self.precision if self.y is None or digits == "exact" else digits + 20
        if self.precision == "float" and len(kept) > 200:
            finer = "float"
        weights, variance, evidence = bordered.solve(design, kept, f[kept], finer)
        if variance is None:
            raise InputError(
                f"{design.kernel} is no covariance on these points: weights of sum 1 make its "
                "energy as negative as one likes; minimum_energy(..., signed=True) shows how"
            )
        if kept is distinct and len(distinct) < len(places):
            with Balls(1 << 15):
                weights = weights[places] / np.bincount(places)[places].astype(weights.dtype)
        return self.estimator(weights, variance, evidence if proved else "estimated")


def olse(
    kernel: Any, points: Any = None, f: Any = None, y: Any = None, precision: object = None
) -> Estimator:
    """Ordinary least squares: the weights f/Σf², which are 1/n for f = 1, and their variance.

    `f` is a formula in x (and y, z), a function, or a list of values. A repeated point counts as
    often as it is given.

    >>> import cdsym as cd
    >>> olse(cd.kernels.Triangular(1), [0, 0, "1/2", 1], y=[1, 1, 2, 4]).estimate
    2
    """
    return _Model(kernel, points, f, y, precision).olse()


def blue(
    kernel: Any, points: Any = None, f: Any = None, y: Any = None, precision: object = None
) -> Estimator:
    """The best linear unbiased estimator: weights ∝ K⁻¹f, with the variance 1/(fᵀK⁻¹f).

    K may be singular or only conditionally positive definite. Copies of a point share its weight.

    >>> import cdsym as cd
    >>> blue(cd.kernels.Brownian(), ["1/4", "1/2", "3/4", 1], f="x^2").variance
    16/21
    """
    return _Model(kernel, points, f, y, precision).blue()


def compare(kernel: Any, points: Any = None, f: Any = None, precision: object = None) -> Comparison:
    """The efficiency of the OLSE and the bounds on it. The potential bounds need f = 1.

    >>> import cdsym as cd
    >>> found = compare(cd.kernels.Gram([[2, 3], [3, 5]]))
    >>> found.efficiency, found.potential_bound, found.signed_potential_bound
    (4/13, 7/13, -5/13)
    """
    model = _Model(kernel, points, f, None, precision)
    chosen, design = model.precision, model.design
    if chosen != "exact" and (chosen != "float" or len(design) <= 200):
        # The difference of the variances may cancel.
        model.precision = 2 * (20 if chosen == "float" else chosen) + 10
    plain, best = model.olse(), model.blue()
    with Balls(goal_bits(goal_of(model.precision) or goal_of("float")) + 64) as balls:
        numbers: Arithmetic = EXPRESSIONS if chosen == "exact" else balls
        worse, better = numbers.number(plain.variance), numbers.number(best.variance)
        figures = [None, worse - better, None, None, None, None]
        if design.is_symbolic or (worse > 0 and not better < 0):
            figures[0] = better / worse
        if figures[0] is not None and not design.is_symbolic:
            figures[2] = _kantorovich(design, chosen)
            if model.f is None:
                effort = Effort(numbers, FLOATS if model.precision == "float" else None)
                figures[3:] = _potential_bounds(design, numbers.array(best.weights), worse, effort)
    tidy = sympy.factor if chosen == "exact" else lambda value: value
    shown = (None if v is None else present(tidy(v), chosen) for v in [worse, better, *figures])
    return Comparison(*shown, best.evidence, chosen)  # type: ignore[call-arg,arg-type]


def _potential_bounds(design: Candidates, best: Array, energy: Any, effort: Effort) -> list[Any]:
    numbers = effort.arithmetic
    parts: Any = [(ONE, Empirical(design.cloud))]
    values = potentials(design.kernel, parts, design.cloud.values(), effort)
    low, high = (pick(numbers.midpoint(values)) for pick in (min, max))
    negative = -best[holds(best < 0)].sum()
    definite = design.kernel.definiteness(design.cloud.dim) > 1 or _is_positive_definite(design)
    sharp = (low / energy) ** 2 if definite and low >= 0 else None
    return [2 * low / energy - 1, sharp, 2 * (low - negative * (high - low)) / energy - 1]


def _is_positive_definite(design: Candidates) -> bool:
    spectrum = np.linalg.eigvalsh(design.gram(design.copies[0], FLOATS))
    return bool(spectrum[0] > 1e-12 * spectrum[-1])


def _kantorovich(design: Candidates, precision: Precision) -> Any:
    """4λ₁λ_n/(λ₁ + λ_n)²; None unless K is semidefinite, or if its eigenvalues are out of reach."""
    spectrum = np.linalg.eigvalsh(design.gram(design.all, FLOATS))
    low, high = float(spectrum[0]), float(spectrum[-1])
    if low < -1e-12 * high:
        return None
    if len(design.copies[0]) < len(design):
        return 0
    if precision == "exact":
        gram = design.gram(design.all, EXPRESSIONS)
        if len(gram) > 12 or not all(entry.is_Rational for entry in gram.flat):
            return None
        low, *_, high = 2 * sympy.Matrix(gram).charpoly().real_roots()
        if not (low + high).has(sympy.CRootOf):
            return sympy.radsimp(sympy.expand(4 * low * high) / sympy.expand((low + high) ** 2))
    elif precision != "float" or low < 1e-6 * high:
        if len(design) > 200 or (ends := _extreme_eigenvalues(design, precision)) is None:
            return None
        low, high = ends
    return 4 * low * high / (low + high) ** 2


def _extreme_eigenvalues(design: Candidates, precision: Precision) -> tuple[Any, Any] | None:
    import flint

    bits = goal_bits(goal_of(precision)) + 16

    def attempt(balls: Balls) -> tuple[Any, Any]:
        if balls.bits > 8 * bits + 30 * len(design):
            raise UndecidedError("the Gram matrix may be singular")
        matrix = flint.acb_mat(to_flint(flint.arb_mat, design.gram(design.all, balls)))
        values = each(lambda value: value.real.mid(), matrix.eig(algorithm="approx"))
        if not values.min() > values.max() * flint.arb(2) ** (bits + 16 - balls.bits):
            raise NeedsMoreBits
        return values.min(), values.max()

    try:
        return with_enough_bits(attempt, bits + 64 + math.ceil(8 * len(design)))
    except UndecidedError:
        return None
