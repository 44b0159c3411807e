"""Closed forms for a number that is known to some digits."""

import math
import re
from collections.abc import Iterator
from typing import Any

import flint
from flint import arb

from cdsym.arithmetic import Balls, Scalar, as_number, is_exact, significant_bits, to_sympy
from cdsym.measures.base import require_above

# A proposal may spend this share of the digits on its integers, less a margin.
_SHARE = 0.7
_MARGIN_DIGITS = 3
_MOST_BITS = 1000


def _relation(powers: list[Scalar], bits: int) -> list[int] | None:
    """Small integers c with Σ c_k·powers[k] = 0 within the balls, by lattice reduction."""
    size = max(abs(power.mid()) for power in powers)
    column = [(power.mid() / size * 2**bits).mid().floor().unique_fmpz() for power in powers]
    rows = [[*(int(i == j) for j in range(len(powers))), entry] for i, entry in enumerate(column)]
    integers = [int(entry) for entry in flint.fmpz_mat(rows).lll().tolist()[0][:-1]]
    holds = arb(sum(c * power for c, power in zip(integers, powers, strict=True))).contains(0)
    return integers if holds and integers[0] and integers[-1] else None


def _proposals(ball: Scalar, bits: int) -> Iterator[tuple[float, Any, tuple[int, ...], list[int]]]:
    """(digits spent, name and power of a constant, orders, integers) for algebraic multiples."""
    constants = {"pi": arb.pi(), "E": arb.const_e(), "log2": arb(2).log()}
    for name, power in [("pi", k) for k in (0, 1, -1, 2, -2, 0.5, -0.5, 3, 4)] + [
        ("E", 1),
        ("E", -1),
        ("log2", 1),
    ]:
        quotient = ball / constants[name] ** power
        for orders in ((0, 1), (0, 2), (0, 1, 2), (0, 3), (0, 4), (0, 2, 4)):
            if integers := _relation([quotient**k for k in orders], bits):
                height = max(map(abs, integers))
                spent = len(orders) * math.log10(1 + height) + (power != 0) + (orders != (0, 1))
                yield spent, (name, power), orders, integers


def identify(ball: Scalar) -> Any:
    """The simplest closed form within `ball` that its digits can vouch for, or None."""
    if ball.contains(0):
        return to_sympy(0) if ball.rad() < 1e-12 else None
    bits = min(ball.rel_accuracy_bits(), _MOST_BITS)
    budget = _SHARE * bits * math.log10(2) - _MARGIN_DIGITS
    if budget <= 0:
        return None
    with Balls(bits + 128) as balls:
        best = min(_proposals(ball, bits), key=lambda proposal: proposal[0], default=None)
        if best is None or best[0] > budget:
            return None
        import sympy

        _, (name, power), orders, integers = best
        constant = {"pi": sympy.pi, "E": sympy.E, "log2": sympy.log(2)}[name] ** sympy.Rational(
            power
        )
        x = sympy.Dummy()
        roots = sympy.roots(sum(c * x**k for c, k in zip(integers, orders, strict=True)), x)
        forms = [root * constant for root in roots if root.is_real]
        return next((form for form in forms if balls.number(form).overlaps(ball)), None)


def _last_place(mantissa: re.Match[str]) -> str:
    return re.sub(r"\d", "0", mantissa[0].rstrip("."))[:-1] + "1"


def closed_form(value: Any, error: Any = None) -> Any:
    """A closed form within `error` of `value`, or None if the digits vouch for none.

    The forms are rationals and simple radicals, times a power of π, e or log 2. `error` defaults
    to a few units in the last place. The result is a proposal, and no proof.

    >>> closed_form(1.4809609793861220), closed_form(1.48096, error=1e-5)
    (sqrt(2)*pi/3, None)
    """
    number = as_number(value, "the value")
    bits = _MOST_BITS if is_exact(number) else significant_bits([number])
    if error is None and isinstance(value, str) and "/" not in value:
        # One unit in the last digit that the text shows.
        error = re.sub(r"^[\d.]+", _last_place, value.strip().lstrip("+-\N{MINUS SIGN}"))
    with Balls(bits + 128) as balls:
        ball = balls.number(number) * arb(1, arb(2) ** (3 - bits))
        radius = 0 if error is None else require_above(error, 0, "the error", or_equal=True)
        return identify(ball + arb(0, 1) * balls.number(radius))
