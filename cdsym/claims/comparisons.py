"""Identities and inequalities between numbers, arrays and formulas."""

import dataclasses
import math
from collections.abc import Iterator, Mapping
from fractions import Fraction
from typing import Any

import numpy as np

from cdsym.arithmetic import as_number, exact_value, is_exact, is_symbolic, to_sympy
from cdsym.arithmetic.numbers import is_sympy
from cdsym.claims.findings import Comparison, Finding, Status
from cdsym.claims.signs import (
    Enclosure,
    approximate,
    enclosed,
    is_infinite,
    is_rounded,
    sign_of_difference,
)
from cdsym.errors import InputError

# The signs of left − right under which each relation holds.
_SIGNS = {"=": (0,), "≤": (-1, 0), "<": (-1,), "≥": (0, 1), ">": (1,)}
_CAVEAT = (
    "inexact numbers prove nothing; compute both sides exactly, pass on the claim's `precision` "
    "argument, or give an Enclosure"
)


def equal(left: Any, right: Any, label: str = "", tolerance: Any = None) -> Comparison:
    """left = right, for real or complex numbers, arrays, or formulas in symbols.

    Arrays are compared entry by entry, and a single number goes with each. With a `tolerance`, the
    comparison is |left − right| ≤ tolerance.

    >>> from sympy import exp, pi, sqrt
    >>> equal(sqrt(3 + 2 * sqrt(2)), 1 + sqrt(2)), equal(exp(pi * sqrt(163)), 640320**3 + 744)
    (Comparison(holds, exact), Comparison(fails, certified))
    """
    pairs = [part for pair in _pairs(left, right) for part in _real_parts(*pair)]
    if tolerance is not None:
        return at_most([_distance(*pair) for pair in pairs], tolerance, label or "distance")
    # Rounding errors of an array are relative to its largest entry.
    inexact = [side for pair in pairs for side in pair if is_rounded(side)]
    scale = max((abs(approximate(side)) for side in inexact), default=0)
    return Comparison(tuple(_finding(a, "=", b, label, scale) for a, b in pairs))


def at_most(left: Any, right: Any, label: str = "") -> Comparison:
    """left ≤ right, entry by entry.

    >>> at_most(["1/3", "1/2"], "1/2"), at_most(0.1 + 0.2, 0.3)
    (Comparison(holds, exact), Comparison(holds, estimated))
    """
    return _inequality(left, "≤", right, label)


def at_least(left: Any, right: Any, label: str = "") -> Comparison:
    """left ≥ right, entry by entry."""
    return _inequality(left, "≥", right, label)


def less(left: Any, right: Any, label: str = "") -> Comparison:
    """left < right, entry by entry. It stays open where the sides cannot be told apart."""
    return _inequality(left, "<", right, label)


def greater(left: Any, right: Any, label: str = "") -> Comparison:
    """left > right, entry by entry."""
    return _inequality(left, ">", right, label)


def holds(condition: Any, label: str = "", exact: bool = True) -> Comparison:
    """A condition that the claim has decided itself: exactly, or with `exact=False` numerically.

    >>> holds(91 % 7 != 0, "91 is prime")
    Comparison(fails, exact)
    """
    if not (isinstance(condition, bool | np.bool_) or str(condition) in ("True", "False")):
        raise InputError(f"holds needs True or False, not {condition!r:.60}")
    status: Status = "holds" if condition else "fails"
    evidence: Any = "exact" if exact else "estimated"
    text = "true" if condition else "false"
    return Comparison((Finding(text, "", "", status, evidence, label, caveat=_CAVEAT),))


def _inequality(left: Any, relation: str, right: Any, label: str) -> Comparison:
    pairs = [(_real(a), _real(b)) for a, b in _pairs(left, right)]
    if any(is_symbolic(side) for pair in pairs for side in pair):
        raise InputError("an inequality needs numbers; make each symbol an argument with a family")
    return Comparison(tuple(_finding(a, relation, b, label) for a, b in pairs))


def _finding(left: Any, relation: str, right: Any, label: str, scale: Any = 0) -> Finding:
    sign, evidence, digits, difference = sign_of_difference(left, right, scale)
    slack = _slack(left, right) if sign and relation != "=" else None
    status = status_of(relation, sign, evidence)
    return Finding(
        left, relation, right, status, evidence, label, digits, difference, slack, _CAVEAT
    )


def status_of(relation: str, sign: int | None, evidence: str) -> Status:
    """Whether `relation` holds, given the sign of left − right and how it is known."""
    if sign is None or (sign == 0 and evidence == "estimated" and 0 not in _SIGNS[relation]):
        return "open"
    return "holds" if sign in _SIGNS[relation] else "fails"


def as_tie(finding: Finding, digits: int) -> Finding:
    """`finding`, once its difference has turned out to be rounding error."""
    status = status_of(finding.relation, 0, "estimated")
    return dataclasses.replace(finding, status=status, digits=digits, slack=None)


def _slack(left: Any, right: Any) -> float | None:
    a, b = approximate(left), approximate(right)
    slack = float(abs(a - b) / (abs(a) + abs(b) if a and b else 1))
    return slack if math.isfinite(slack) else None


def _is_sequence(value: Any) -> bool:
    return isinstance(value, list | tuple | range)


def _listed(value: Any) -> Any:
    if isinstance(value, Mapping | set | frozenset):
        raise InputError("compare lists, which have an order, not sets or dicts")
    if hasattr(value, "tolist"):
        return value.tolist()
    return list(value) if isinstance(value, Iterator) else value


def _entries(value: Any) -> list[Any]:
    value = _listed(value)
    return [e for part in value for e in _entries(part)] if _is_sequence(value) else [value]


def _shape(value: Any) -> tuple[int, ...]:
    """The lengths along each axis, leaving out 1, so that a column matches a flat list."""
    value = _listed(value)
    if not _is_sequence(value):
        return ()
    return (len(value),) * (len(value) != 1) + (_shape(value[0]) if value else ())


def _pairs(left: Any, right: Any) -> list[tuple[Any, Any]]:
    left, right = _listed(left), _listed(right)
    a, b = _entries(left), _entries(right)
    if not _is_sequence(left):
        a *= len(b)
    elif not _is_sequence(right):
        b *= len(a)
    elif _shape(left) != _shape(right) or len(a) != len(b):
        raise InputError(f"the sides have different shapes: {_shape(left)} and {_shape(right)}")
    return list(zip(a, b, strict=True))


def _real_parts(left: Any, right: Any) -> list[tuple[Any, Any]]:
    """The pair itself or, for complex numbers, the pairs of real and of imaginary parts."""
    if not (_is_complex(left) or _is_complex(right)):
        return [(_real(left), _real(right))]
    return [(_real(a), _real(b)) for a, b in zip(_split(left), _split(right), strict=True)]


def _is_complex(value: Any) -> bool:
    if is_sympy(value):
        import sympy

        return bool(value.has(sympy.I))
    return isinstance(value, complex) or hasattr(value, "_mpc_")


def _split(value: Any) -> Any:
    if not _is_complex(value):
        return value.as_real_imag() if is_symbolic(value) else (value, 0)
    return value.as_real_imag() if is_sympy(value) else (value.real, value.imag)


def _real(value: Any) -> Any:
    """A side as a `Number`, an `Enclosure` or an infinite float."""
    if isinstance(value, Enclosure):
        return value
    if getattr(value, "is_Poly", False):
        value = value.as_expr()
    if not isinstance(value, int | str | Fraction) and value in (math.inf, -math.inf):
        return float(value)
    number = as_number(value, "each side of a comparison")
    return exact_value(number) if is_exact(number) else number


def _distance(left: Any, right: Any) -> Any:
    sides = (left, right)
    if any(map(is_infinite, sides)):
        return Fraction(0) if left == right else math.inf
    if any(map(is_rounded, sides)):
        distance = abs(approximate(left) - approximate(right))
        return float(distance) if any(isinstance(side, float) for side in sides) else distance
    if any(isinstance(side, Enclosure) for side in sides):
        a, b = map(enclosed, sides)
        low, high = a.lower - b.upper, a.upper - b.lower
        return Enclosure(max(0, low, -high), max(high, -low))
    return abs(to_sympy(left) - to_sympy(right))
