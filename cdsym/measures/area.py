"""The element of length or area of a parametrisation, in the form that integrates best."""

from collections.abc import Sequence
from typing import Any

import sympy

from cdsym.errors import InputError
from cdsym.measures.cuts import breakpoints, has_no_zero
from cdsym.measures.integrals import Range


def _without_squares(expression: Any, function: Any, partner: Any) -> Any:
    """`expression` with function(a)² replaced by 1 − partner(a)² throughout."""
    powers = [
        p for p in expression.atoms(sympy.Pow) if p.base.func is function and p.exp.is_Integer
    ]
    lowered = {
        p: p.base ** (p.exp % 2) * (1 - partner(*p.base.args) ** 2) ** (p.exp // 2) for p in powers
    }
    return sympy.expand(expression.xreplace(lowered))


def _root_size(expression: Any) -> int:
    """How much of `expression` stands under a root."""
    roots = [power for power in expression.atoms(sympy.Pow) if not power.exp.is_Integer]
    return sum(sympy.count_ops(power.base) for power in roots if power.has(sympy.Dummy))


def area_element(coordinates: Sequence[Any], ranges: Sequence[Range]) -> Any:
    """√det(JᵀJ), with as little as possible left under the root."""
    jacobian = sympy.Matrix(coordinates).jacobian([t for t, _, _ in ranges])
    plain = (jacobian.T * jacobian).det()
    square = sympy.expand(sympy.expand_trig(plain))
    # Modulo sin² + cos² = 1, one of two normal forms usually shows the square factors.
    forms = [
        sympy.factor(_without_squares(square, *pair))
        for pair in ((sympy.sin, sympy.cos), (sympy.cos, sympy.sin))
    ]
    simplified = sympy.factor(sympy.trigsimp(forms[0]))
    square = min([*forms, simplified], key=lambda form: _root_size(sympy.sqrt(form)))
    if square == 0:
        raise InputError("the parametrisation is degenerate: it has no length or area")
    element = sympy.sqrt(square)
    if _root_size(element) and has_no_zero(plain, ranges):
        # The root stays and there is no cusp to expose, so the short form serves best.
        return sympy.sqrt(plain)
    for absolute in element.atoms(sympy.Abs):
        # Dropping the bars where the sign is constant keeps the integrals elementary.
        if not breakpoints(absolute, ranges, strict=True):
            middle = absolute.args[0].subs({t: (a + b) / 2 for t, a, b in ranges})
            if middle.is_number:
                element = element.xreplace({absolute: sympy.sign(middle) * absolute.args[0]})
    return element
