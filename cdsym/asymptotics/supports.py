"""A measure taken apart into atoms, and densities against the measures that theory knows."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import sympy

from cdsym.arithmetic import each, exact_arithmetic
from cdsym.asymptotics.closed_forms import simplified
from cdsym.asymptotics.expressions import Judge, exactly, numeric, parameters, raw_mass
from cdsym.asymptotics.quadrature import Piece
from cdsym.asymptotics.weights import Weight, as_weight, case_distinctions, pieces_of
from cdsym.measures import (
    Density,
    Empirical,
    Jacobi,
    Measure,
    Mixture,
    Moments,
    Pushforward,
    Weighted,
)

# The variable of every density on the line.
T = sympy.Dummy("t", real=True)


def coordinates_of(dim: int) -> list[Any]:
    """The variables of the densities in `Parts`."""
    return [T] if dim == 1 else [sympy.Symbol(f"_x{axis}", real=True) for axis in range(dim)]


@dataclass
class Parts:
    """Σ factor·measure, over the measures of `atoms` and of `continuous`."""

    atoms: list[tuple[Any, Empirical]] = field(default_factory=list)
    continuous: list[tuple[Any, Measure]] = field(default_factory=list)

    def mass_at(self, x: list[Any], judge: Judge) -> Any:
        """The mass of the point x."""
        total, at = sympy.S.Zero, dict(zip(coordinates_of(len(x)), x, strict=True))
        for factor, atoms in self.atoms:
            near = np.arange(len(atoms.cloud))
            if not atoms.is_symbolic and all(c.is_number for c in x):
                gaps = abs(atoms.cloud.floats - [*map(float, x)])
                near = np.flatnonzero((gaps <= 1e-6 * (1 + abs(atoms.cloud.floats))).all(axis=1))
            for row in near:
                place = each(exactly, atoms.cloud.values([row]).tolist()[0])
                if not any(judge((p - c) / (abs(c) or 1)) for p, c in zip(place, x, strict=True)):
                    field = exact_arithmetic(atoms.constants(0))
                    total += factor.xreplace(at) * field.to_sympy(atoms.weights(field)[[row]])[0]
        return total

    def common_base(self) -> tuple[Any, Measure] | None:
        """The continuous part as one density against one measure that has the same support."""
        bases = [base for _, base in self.continuous]
        if not (bases and all(same(base, bases[0]) for base in bases)):
            return None
        density = sympy.Add(*(factor for factor, _ in self.continuous))
        return None if _may_vanish_on_a_region(density) else (density, bases[0])


def _may_vanish_on_a_region(density: Any) -> bool:
    """Whether a case of the formula is zero. Any other case is analytic, and has thin zeros."""
    if density.is_positive or not density.has(*case_distinctions()):
        return False
    if density.has(sympy.floor, sympy.ceiling):
        return True
    folded = sympy.piecewise_fold(density.rewrite(sympy.Piecewise))
    if not isinstance(folded, sympy.Piecewise) or folded.args[-1].cond != sympy.true:
        return True
    return any(sympy.simplify(case.expr) == 0 for case in folded.args)


def same(left: Measure, right: Measure) -> bool:
    """Whether two measures are known to be equal."""
    keys = [(repr(mu), mu.parameters, getattr(mu, "normalize", True)) for mu in (left, right)]
    alike = keys[0] == keys[1] and not isinstance(left, Empirical | Moments)
    return left is right or (alike and all(map(same, left.components, right.components)))


def take_apart(measure: Measure, factor: Any = sympy.S.One, into: Parts | None = None) -> Parts:
    """The parts of factor·measure."""
    parts, variables = Parts() if into is None else into, coordinates_of(measure.dim)
    is_box_density = isinstance(measure, Density) and measure.dim > 1
    if (isinstance(measure, Mixture | Weighted) or is_box_density) and vars(measure)["normalize"]:
        factor = factor / raw_mass(measure)
    if isinstance(measure, Mixture):
        for weight, part in measure.terms:
            take_apart(part, factor * exactly(weight), parts)
    elif isinstance(measure, Weighted):
        terms = {e: exactly(c) for e, c in measure.polynomials[0].items()}
        weight = sympy.Poly(terms, *variables).as_expr()
        take_apart(measure.source, factor * weight, parts)
    elif isinstance(measure, Density) and is_box_density:
        own = {t: v for (t, _, _), v in zip(measure.ranges, variables, strict=True)}
        volume = sympy.Mul(*(b - a for _, a, b in measure.ranges))
        parts.continuous.append((factor * volume * measure.weight.xreplace(own), measure.box))
    elif isinstance(measure, Empirical):
        parts.atoms.append((factor, measure))
    else:
        parts.continuous.append((factor, simplified(measure)))
    return parts


class Stretch(NamedTuple):
    """factor(T)·function(T)·dT on [a, b], where it is smooth. `function` is a user's, or None."""

    a: Any
    b: Any
    factor: Any
    function: Any = None

    def value(self, x: Any) -> Any:
        """The density at an inner point."""
        if self.function is None:
            return self.factor.subs(T, x)
        piece = Piece(self.function, T, self.a, self.b)
        return self.factor.subs(T, x) * numeric(lambda b: piece.values(b.array([x]), b)[0])


def stretches(parts: Parts) -> list[Stretch] | None:
    """The continuous part of a measure on a bounded part of the line; None if it is not one."""
    found = []
    for factor, base in parts.continuous:
        if isinstance(base, Jacobi):
            alpha, beta, a, b = parameters(base)
            size = sympy.gamma(alpha + 1) * sympy.gamma(beta + 1) / sympy.gamma(alpha + beta + 2)
            shape = ((b - T) / (b - a)) ** alpha * ((T - a) / (b - a)) ** beta
            found.append(Stretch(a, b, factor * shape / (size * (b - a))))
            continue
        weight = as_weight(base)
        if weight is None or (weight.b - weight.a).is_infinite:
            return None
        scale = factor / raw_mass(base) if weight.normalize else factor
        found += _smooth_stretches(weight, scale)
    return found


def _smooth_stretches(weight: Weight, scale: Any) -> list[Stretch]:
    if not hasattr(weight.weight, "free_symbols"):
        return [Stretch(weight.a, weight.b, scale, weight.weight)]
    own = {weight.variable: T}
    return [Stretch(p.a, p.b, scale * p.integrand.xreplace(own)) for p in pieces_of(weight)]


def merged(found: list[Stretch]) -> list[tuple[Any, Any]]:
    """The disjoint intervals that the stretches cover, in order."""
    if len(found) == 1:
        return [found[0][:2]]
    intervals: list[tuple[Any, Any]] = []
    for a, b in sorted(stretch[:2] for stretch in found):
        if intervals and a <= intervals[-1][1]:
            a, b = intervals[-1][0], max(intervals.pop()[1], b)
        intervals.append((a, b))
    return intervals


def preimage(measure: Pushforward, x: list[Any], judge: Judge) -> tuple[list[Any], Judge, Any]:
    """The point that an invertible affine map takes to x, the judge there, and |determinant|."""
    field = exact_arithmetic(measure.parameters)
    matrix, shift = (sympy.Matrix(field.to_sympy(part)) for part in measure.affine_parts(field))
    source, offset = (matrix.LUsolve(b) for b in (sympy.Matrix(x) - shift, shift))
    return [*source], judge.in_units(1, *offset), abs(matrix.det())
