"""Identities and inequalities between numbers, arrays and formulas."""

import dataclasses
import math
from fractions import Fraction
from typing import Any

import mpmath
import numpy as np

from cdsym.arithmetic import is_symbolic, to_sympy
from cdsym.claims.findings import Comparison, Finding, Status
from cdsym.claims.sides import Pair, paired, real, real_parts
from cdsym.claims.signs import (
    Enclosure,
    Sign,
    approximate,
    enclosed,
    exact_sign,
    is_infinite,
    is_rounded,
    sign_of_difference,
)
from cdsym.errors import InputError

# The signs of left − right under which each relation holds.
_SIGNS = {"=": (0,), "≤": (-1, 0), "<": (-1,), "≥": (0, 1), ">": (1,)}
_CAVEAT = (
    "inexact numbers prove nothing; compute both sides exactly, take and pass on a `precision` "
    "argument, or give an Enclosure (and to compare a float with 0, a tolerance)"
)
# An entry of an array that is smaller than this share of the largest may be mostly rounding error.
_NEGLIGIBLE = 1e-5


def equal(left: Any, right: Any, label: str = "", tolerance: Any = None) -> Comparison:
    """left = right, for real or complex numbers, arrays, or formulas in symbols.

    Arrays are compared entry by entry, and a single number goes with each. With a `tolerance`, the
    comparison is |left − right| ≤ tolerance.

    >>> from sympy import exp, pi, sqrt
    >>> equal(sqrt(3 + 2 * sqrt(2)), 1 + sqrt(2)), equal(exp(pi * sqrt(163)), 640320**3 + 744)
    (Comparison(holds, exact), Comparison(fails, certified))
    """
    entries = [real_parts(*pair) for pair in paired(left, right)]
    if tolerance is not None:
        return at_most(list(map(_distance, entries)), tolerance, label or "distance")
    pairs = [pair for parts in entries for pair in parts]
    inexact = [side for pair in pairs for side in pair if is_rounded(side)]
    largest = max((abs(approximate(s)) for s in inexact if not is_infinite(s)), default=0)
    return Comparison(tuple(_finding(a, "=", b, label, _NEGLIGIBLE * largest) for a, b in pairs))


def at_most(left: Any, right: Any, label: str = "") -> Comparison:
    """left ≤ right, entry by entry.

    >>> at_most(["1/3", "1/2"], "1/2"), at_most(0.1 + 0.2, 0.3)
    (Comparison(holds, exact), Comparison(holds, estimated))
    """
    return _inequality(left, "≤", right, label)


def at_least(left: Any, right: Any, label: str = "") -> Comparison:
    """left ≥ right, entry by entry.

    >>> at_least([1, "1/2"], "1/2")
    Comparison(holds, exact)
    """
    return _inequality(left, "≥", right, label)


def less(left: Any, right: Any, label: str = "") -> Comparison:
    """left < right, entry by entry. It stays open where the sides cannot be told apart.

    >>> less("1/2", "1/2")
    Comparison(fails, exact)
    """
    return _inequality(left, "<", right, label)


def greater(left: Any, right: Any, label: str = "") -> Comparison:
    """left > right, entry by entry.

    >>> greater("22/7", "3.14")
    Comparison(holds, exact)
    """
    return _inequality(left, ">", right, label)


def holds(condition: Any, label: str = "", exact: bool = False) -> Comparison:
    """A condition that the claim has decided itself; with `exact`, in exact arithmetic.

    >>> holds(91 % 7 != 0, "91 is prime", exact=True), holds(0.1 + 0.2 == 0.3)
    (Comparison(fails, exact), Comparison(fails, estimated))
    """
    caveat = "the condition may rest on rounded numbers; if it does not, write holds(…, exact=True)"
    status: Status = "holds" if truth(condition, "holds") else "fails"
    evidence: Any = "exact" if exact else "estimated"
    text = "true" if condition else "false"
    return Comparison((Finding(text, "", "", status, evidence, label, caveat=caveat),))


def truth(condition: Any, user: str) -> bool:
    """A Boolean of Python, NumPy or SymPy. Anything else is a mistake, such as a missing return."""
    if not (isinstance(condition, bool | np.bool_) or repr(condition) in ("True", "False")):
        raise InputError(f"{user} needs True or False, not {condition!r:.60}")
    return bool(condition)


def _inequality(left: Any, relation: str, right: Any, label: str) -> Comparison:
    pairs = [(real(a), real(b)) for a, b in paired(left, right)]
    if any(is_symbolic(side) for pair in pairs for side in pair):
        raise InputError("an inequality needs numbers; make each symbol an argument with a family")
    return Comparison(tuple(_finding(a, relation, b, label) for a, b in pairs))


def _finding(left: Any, relation: str, right: Any, label: str, scale: Any = 0) -> Finding:
    found = _touching(left, relation, right) or sign_of_difference(left, right, scale)
    slack = _slack(left, right) if found.sign and relation != "=" else None
    status = status_of(relation, found.sign, found.evidence)
    label = " ".join(filter(None, [label, found.where]))
    details = (found.digits, found.difference, slack, _CAVEAT)
    return Finding(left, relation, right, status, found.evidence, label, *details)


def _touching(left: Any, relation: str, right: Any) -> Sign | None:
    """A tie, where two enclosures share just an end and that end alone settles the relation."""
    sides = (left, right)
    if relation == "=" or not any(isinstance(side, Enclosure) for side in sides):
        return None
    if any(is_rounded(side) or is_infinite(side) for side in sides):
        return None
    low, high = map(enclosed, sides if relation in "≤>" else sides[::-1])
    return Sign(0, "certified") if exact_sign(low.upper, high.lower)[:2] == (0, "exact") else None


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


def _distance(parts: list[Pair]) -> Any:
    """The Euclidean distance between the two sides, as exact or as rigorous as they are."""
    sides = [side for pair in parts for side in pair]
    if any(map(is_symbolic, sides)):
        raise InputError("a tolerance needs numbers; make each symbol an argument with a family")
    if infinite := list(filter(is_infinite, sides)):
        distance = 0 if all(a == b for a, b in parts) else abs(infinite[0])
        return float(distance) if any(map(is_rounded, sides)) else distance
    if any(map(is_rounded, sides)):
        distance = mpmath.norm([approximate(a) - approximate(b) for a, b in parts])
        return float(distance) if any(isinstance(side, float) for side in sides) else distance
    if not any(isinstance(side, Enclosure) for side in sides):
        return _length([to_sympy(a) - to_sympy(b) for a, b in parts])
    bounds = [(a.lower - b.upper, a.upper - b.lower) for a, b in (map(enclosed, p) for p in parts)]
    return Enclosure(
        _length([max(Fraction(0), low, -high) for low, high in bounds]),
        _length([max(high, -low) for low, high in bounds]),
    )


def _length(vector: list[Any]) -> Any:
    import sympy

    if len(vector) == 1:
        return abs(vector[0])
    return sympy.sqrt(sum(to_sympy(entry) ** 2 for entry in vector))
