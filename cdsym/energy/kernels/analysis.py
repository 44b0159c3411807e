"""What can be read off a kernel's formula: definiteness, kinks, singularities."""

import math
from enum import IntEnum
from functools import lru_cache
from typing import Any

import flint
import sympy

from cdsym.arithmetic import Balls
from cdsym.arithmetic.formulas import evaluate

# The distance |x − y|.
T = sympy.Symbol("t", nonnegative=True)


class Definiteness(IntEnum):
    """What is proved about a kernel. Each level implies those below it."""

    UNKNOWN = 0
    CONDITIONAL = 1
    POSITIVE = 2


def coordinates(letter: str, dim: int) -> tuple[Any, ...]:
    """The symbols x1 … xd or y1 … yd."""
    return tuple(sympy.Symbol(f"{letter}{i + 1}", real=True) for i in range(dim))


def definiteness(profile: Any, dim: int) -> Definiteness:
    """What the rules of Schur, Schoenberg and Askey prove about ψ(|x − y|) on R^dim.

    >>> definiteness(sympy.exp(-T) * sympy.cos(2 * T), 1).name, definiteness(1 - T, 3).name
    ('POSITIVE', 'CONDITIONAL')
    """
    if _is_positive(profile, dim):
        return Definiteness.POSITIVE
    terms = sympy.Add.make_args(profile)
    return Definiteness(all(_is_conditional(term, dim) for term in terms))


def _is_positive(node: Any, dim: int) -> bool:
    if not node.has(T):
        return bool(node.is_nonnegative) and node.is_number
    if node.is_Add or node.is_Mul:
        return all(_is_positive(part, dim) for part in node.args)
    if isinstance(node, sympy.exp):
        return bool(definiteness(node.args[0], dim))
    if isinstance(node, sympy.cos):
        return dim == 1 and (node.args[0] / T).is_number
    base, power = node.as_base_exp()
    if not power.is_number:
        return False
    if isinstance(base, sympy.Max) and len(base.args) == 2 and base.args[0] == 0:
        constant, rest = base.args[1].as_independent(T, as_Add=True)
        slope, order = rest.as_coeff_exponent(T)
        # On a line, Pólya's criterion also admits the convex 1 − t^p.
        shaped = order == 1 or (dim == 1 and order.is_number and 0 < order < 1)
        numeric = constant.is_number and slope.is_number
        return bool(shaped and numeric and slope < 0 and 2 * power >= dim + 1)
    if power.is_negative:
        return _is_variogram(base, dim)
    return bool(power.is_Integer and power > 1) and _is_positive(base, dim)


def _is_conditional(term: Any, dim: int) -> bool:
    factor, rest = term.as_independent(T, as_Add=False)
    if term.is_number or _is_positive(term, dim):
        return True
    if not (factor.is_number and factor.is_negative):
        return False
    return _is_variogram(rest.args[0] if isinstance(rest, sympy.log) else rest, dim)


def _is_variogram(node: Any, dim: int) -> bool:
    """Whether γ ≥ 0, and −γ is conditionally positive definite."""
    factor, rest = node.as_independent(T, as_Add=False)
    if node.is_Add:
        return all(_is_variogram(term, dim) for term in node.args)
    if not (factor.is_number and factor.is_positive):
        return False
    base, power = rest.as_base_exp()
    if rest == 1 or not power.is_number:
        return bool(rest == 1)
    if base == T:
        return bool(0 < power <= 2)
    if isinstance(base, sympy.sin):
        return bool(dim == 1 and power == 2 and (base.args[0] / T).is_number)
    return bool(0 < power <= 1 and base != node) and _is_variogram(base, dim)


def switches(formula: Any) -> set[Any]:
    """Expressions at whose zeros `formula` changes its branch."""
    found = {node.args[0] for node in formula.atoms(sympy.Abs, sympy.sign, sympy.Heaviside)}
    found |= {node.lhs - node.rhs for node in formula.atoms(sympy.core.relational.Relational)}
    for node in formula.atoms(sympy.Max, sympy.Min):
        found |= {a - b for a in node.args for b in node.args if a != b}
    return found


@lru_cache(maxsize=256)
def knots(profile: Any) -> tuple[Any, ...]:
    """The positive distances at which ψ changes its branch."""
    roots = set()
    for switch in switches(profile):
        if switch.has(T) and switch.is_polynomial(T) and sympy.degree(switch, T) <= 2:
            roots |= {root for root in sympy.roots(switch, T) if root.is_positive}
        elif switch.has(T):
            constant, rest = switch.as_independent(T, as_Add=True)
            factor, power = rest.as_coeff_exponent(T)
            if power != 0 and not factor.has(T) and (-constant / factor).is_positive:
                roots.add((-constant / factor) ** (1 / power))
    return tuple(sympy.ordered(roots))


@lru_cache(maxsize=256)
def blow_up(profile: Any) -> Any:
    """s where ψ grows like t^−s at 0, with 0 for a logarithm; None where ψ stays bounded."""
    if profile.xreplace({T: sympy.S.Zero}).is_finite or profile.free_symbols - {T}:
        return None
    if (terms := power_terms(profile)) is not None:
        return max(0 if key == "log" else -key for key in terms)
    with Balls(1 << 13) as balls:
        near, nearer = (evaluate(profile, {T: flint.arb(2) ** -k}, balls) for k in (500, 1000))
        growth = float(abs(nearer / near).log()) / math.log(2)
    if not growth > 0.01:
        return None
    return sympy.Rational(round(growth * 2e10), 10**13) if growth > 1.5 else 0


@lru_cache(maxsize=256)
def finest_scale(profile: Any) -> float:
    """log₂ of the least distance that moves a function's argument by 1, or doubles a base."""
    scales = [math.inf]
    for node in profile.atoms(sympy.Function, sympy.Pow) - profile.atoms(sympy.Piecewise):
        constant, rest = sympy.expand(node.args[0 if node.is_Pow else -1]).as_independent(
            T, as_Add=True
        )
        unit = constant if node.is_Pow else sympy.S.One
        for term in sympy.Add.make_args(rest) if unit != 0 else ():
            factor, power = term.as_coeff_exponent(T)
            if power.is_number and power > 0 and (unit / factor).is_number:
                scales.append(float(sympy.log(abs(unit / factor), 2) / power))
    return min(scales)


def power_terms(profile: Any) -> dict[Any, Any] | None:
    """{p: c} where ψ = Σ c·t^p, with the key "log" for log t; None for any other ψ."""
    terms: dict[Any, Any] = {}
    if profile.atoms(sympy.Function) - profile.atoms(sympy.log):
        return None
    for term in sympy.Add.make_args(sympy.expand_log(profile, force=True).expand()):
        factor, rest = term.as_independent(T, as_Add=False)
        base, power = (T, sympy.S.Zero) if rest == 1 else rest.as_base_exp()
        if rest != sympy.log(T) and (base != T or power.has(T)):
            return None
        key = power if base == T else "log"
        terms[key] = terms.get(key, 0) + factor
    return terms


def on_branch(formula: Any, sample: dict[Any, Any]) -> Any:
    """`formula` with every |·|, max, min and case replaced by the branch that holds at `sample`."""

    def branch(node: Any) -> Any:
        if isinstance(node, sympy.Piecewise):
            return next(piece for piece, condition in node.args if condition.xreplace(sample))
        if isinstance(node, sympy.Abs):
            return node.args[0] * sympy.sign(node.args[0].xreplace(sample))
        pick = max if isinstance(node, sympy.Max) else min
        return pick(node.args, key=lambda argument: argument.xreplace(sample))

    kinds = sympy.Piecewise | sympy.Abs | sympy.Max | sympy.Min
    return formula.replace(lambda node: isinstance(node, kinds), branch)
