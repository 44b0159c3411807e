"""The sign of a difference, and how firmly it is known."""

import dataclasses
import math
from fractions import Fraction
from typing import Any, NamedTuple

import mpmath

from cdsym.arithmetic import Balls, as_number, exact_value, is_exact, significant_bits, to_sympy
from cdsym.arithmetic.numbers import is_sympy
from cdsym.errors import InputError
from cdsym.records import Evidence

# cdsym's floats are right to 1e-8, and both sides may be off.
FLOAT_TOLERANCE = 2e-8
# A claim runs in mpmath with this many digits more than it is asked for.
GUARD_DIGITS = 10

_BITS = (128, 1024, 8192)
# Where an identity in symbols is tried.
_TRIALS = "2 -3 3/7 -5/11 17/13 5 -19/8 0 1 -1 1/1009 1009 -1009".split()  # noqa: SIM905
# Functions that Arb encloses; `evaluate` only estimates any other.
_ENCLOSED = set(
    "exp log sin cos tan sinh cosh tanh asin acos atan asinh acosh atanh erf erfc erfi gamma "  # noqa: SIM905
    "loggamma besselj bessely besseli besselk Abs sign floor ceiling Max Min Add Mul Pow".split()
)


@dataclasses.dataclass(frozen=True)
class Enclosure:
    """A number that is proved to lie in [lower, upper]. A float end stands for its binary value.

    >>> from cdsym.claims import less
    >>> less(Enclosure(3.14, 3.1416), "22/7")
    Comparison(holds, certified)
    """

    lower: Any
    upper: Any

    def __post_init__(self) -> None:
        for end in ("lower", "upper"):
            value = exact_value(as_number(getattr(self, end), f"the {end} end"))
            object.__setattr__(self, end, value)
        if exact_sign(self.lower, self.upper).sign == 1:
            raise InputError("the lower end of an Enclosure is above its upper end")

    def __str__(self) -> str:
        return (
            "[" + ", ".join(mpmath.nstr(approximate(e), 17) for e in (self.lower, self.upper)) + "]"
        )


class Sign(NamedTuple):
    """The sign of left − right, or None if it is unknown.

    `digits` counts the digits that agree, where a zero is only estimated. `difference` is set where
    a run at higher precision could change the answer. `where` gives the values of any symbols.
    """

    sign: int | None
    evidence: Evidence
    digits: int | None = None
    difference: Any = None
    where: str = ""


def approximate(value: Any) -> Any:
    """A side of a comparison as an mpmath number, at mpmath's current precision."""
    if isinstance(value, Enclosure):
        return (approximate(value.lower) + approximate(value.upper)) / 2
    if isinstance(value, Fraction):
        return mpmath.mpf(value.numerator) / value.denominator
    if is_infinite(value):
        return mpmath.mpf(float(value))
    if not is_sympy(value) or value.is_Float:
        return mpmath.mpf(value)
    if value.free_symbols:
        raise InputError(f"a number is needed, not the formula {value!s:.60}")
    # SymPy's evalf gives wrong digits, in silence, for the root of a sum that cancels.
    for bits in _BITS[: 2 + _is_enclosed(value)]:
        with Balls(mpmath.mp.prec + bits) as balls:
            ball = balls.number(value)
        if ball.rel_accuracy_bits() >= mpmath.mp.prec:
            return mpmath.mpf(tuple(map(int, ball.mid().man_exp())))
    return mpmath.mpf(0 if ball.is_finite() else value.evalf(mpmath.mp.dps))


def is_infinite(side: Any) -> bool:
    """Whether a side is ±∞."""
    return not isinstance(side, Fraction) and side in (math.inf, -math.inf)


def is_rounded(side: Any) -> bool:
    """Whether a side is a float or an mpmath number, whose error is not bounded."""
    return not (isinstance(side, Enclosure) or is_exact(side))


def enclosed(side: Any) -> Enclosure:
    """An exact side, or an enclosure, as an enclosure."""
    return side if isinstance(side, Enclosure) else Enclosure(side, side)


def sign_of_difference(left: Any, right: Any, scale: Any = 0) -> Sign:
    """The sign of left − right. Rounding errors are taken relative to both, or to `scale`."""
    inexact = list(filter(is_rounded, (left, right)))
    a, b = (float(side) if is_infinite(side) else 0 for side in (left, right))
    if a or b:
        # An infinite float may be an overflow.
        return Sign((a > b) - (a < b), "estimated" if inexact else "exact")
    if inexact:
        return _estimated_sign(left, right, significant_bits(inexact), scale)
    if isinstance(left, Enclosure) or isinstance(right, Enclosure):
        return _enclosed_sign(enclosed(left), enclosed(right))
    return exact_sign(left, right)


def _estimated_sign(left: Any, right: Any, bits: int, scale: Any) -> Sign:
    a, b = approximate(left), approximate(right)
    size = max(abs(a), abs(b), scale)
    digits = min(mpmath.libmp.prec_to_dps(bits), mpmath.mp.dps - GUARD_DIGITS)
    tolerance = FLOAT_TOLERANCE if bits <= 53 else mpmath.mpf(10) ** (2 - digits)
    in_floats = isinstance(left, float) or isinstance(right, float)
    difference = None if in_floats else a - b
    if abs(a - b) <= tolerance * size:
        agreed = digits if a == b else min(digits, int(mpmath.log10(size / abs(a - b))))
        return Sign(0, "estimated", agreed, difference)
    return Sign(int(mpmath.sign(a - b)), "estimated", None, difference)


def _enclosed_sign(left: Enclosure, right: Enclosure) -> Sign:
    for sign, facing in ((-1, (left.upper, right.lower)), (1, (left.lower, right.upper))):
        if (found := exact_sign(*facing)).sign == sign:
            return Sign(sign, "certified" if found.evidence == "exact" else found.evidence)
    ends = [approximate(end) for side in (left, right) for end in (side.lower, side.upper)]
    width, size = max(ends) - min(ends), max(map(abs, ends))
    if width > FLOAT_TOLERANCE * size:
        return Sign(None, "undetermined", None, mpmath.mpf(0))
    digits = int(mpmath.log10(size / width)) if width else mpmath.mp.dps
    return Sign(0, "estimated", digits, mpmath.mpf(0))


def exact_sign(left: Any, right: Any) -> Sign:
    """The sign for exact sides: by balls of growing precision, and a zero by algebra."""
    if isinstance(left, Fraction) and isinstance(right, Fraction):
        return Sign((left > right) - (left < right), "exact")
    difference = to_sympy(left) - to_sympy(right)
    if difference.is_Rational:
        return Sign((difference.p > 0) - (difference.p < 0), "exact")
    if difference.free_symbols:
        return _symbolic_sign(difference)
    for bits in _BITS:
        if (found := _ball_sign(difference, bits)).sign:
            return found
        if bits == _BITS[0] and difference.expand() == 0:
            return Sign(0, "exact")
    # SymPy's deeper methods decide some steps numerically, so they come after the finest balls.
    return Sign(0, "exact") if _vanishes(difference) else found


def _is_enclosed(number: Any) -> bool:
    import sympy

    inner = (node for node in sympy.preorder_traversal(number) if node.args)
    return all(type(node).__name__ in _ENCLOSED for node in inner)


def _ball_sign(number: Any, bits: int) -> Sign:
    rigorous = _is_enclosed(number)
    bits = bits if rigorous else min(bits, _BITS[1])
    with Balls(bits) as balls:
        ball = balls.number(number)
        if ball > 0 or ball < 0:
            return Sign(1 if ball > 0 else -1, "certified" if rigorous else "estimated")
        if not ball.rad() < balls.number(2) ** (-bits // 2):
            return Sign(None, "undetermined")
    return Sign(0, "estimated", int(bits / 2 * math.log10(2)))


def _vanishes(difference: Any) -> bool:
    import sympy

    if sympy.expand(sympy.numer(sympy.together(difference))) == 0:
        return True
    if difference.is_number and difference.is_algebraic:
        try:
            return bool(sympy.minimal_polynomial(difference).is_Symbol)
        except (NotImplementedError, sympy.polys.polyerrors.NotAlgebraic):
            pass
    return bool(sympy.simplify(difference) == 0)


def _symbolic_sign(difference: Any) -> Sign:
    """Zero if the difference vanishes identically; else its sign at a point where it does not."""
    import sympy

    if sympy.expand(difference) == 0:
        return Sign(0, "exact")
    trials = list(map(sympy.Rational, _TRIALS))
    allowed = {
        symbol: [v for v in trials if not sympy.failing_assumptions(v, **symbol.assumptions0)]
        for symbol in sorted(difference.free_symbols, key=str)
    }
    zeros = 0
    for turn in range(len(trials) if all(allowed.values()) else 0):
        point = {s: v[(turn + place) % len(v)] for place, (s, v) in enumerate(allowed.items())}
        value = difference.subs(point)
        if value.is_real and value.is_number:
            if (found := _ball_sign(value, _BITS[1])).sign:
                where = "at " + ", ".join(f"{symbol} = {v}" for symbol, v in point.items())
                return Sign(
                    found.sign, "exact" if value.is_Rational else found.evidence, where=where
                )
            zeros += found.sign == 0
    if _vanishes(difference):
        return Sign(0, "exact")
    return Sign(0, "estimated") if zeros > 1 else Sign(None, "undetermined")
