"""Polynomials to and from SymPy."""

import re
from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

from cdsym.arithmetic import Array, Number, Precision, as_number, exact_value, is_exact, to_sympy
from cdsym.errors import InputError
from cdsym.limits import MAX_MATRIX_ORDER, check_size

# A sparse polynomial, free of any arithmetic: its coefficients by exponent.
Terms: TypeAlias = dict[tuple[int, ...], Number]


def default_names(dim: int) -> tuple[str, ...]:
    """x, y, z up to three dimensions, and x1 … xd beyond."""
    return tuple("xyz"[:dim]) if dim <= 3 else tuple(f"x{i + 1}" for i in range(dim))


def symbols(names: Iterable[str]) -> tuple[Any, ...]:
    """One plain SymPy symbol for each name, whatever the name holds."""
    import sympy

    return tuple(sympy.Symbol(name) for name in names)


def in_variables(expression: Any, names: Sequence[str]) -> Any:
    """`expression` with the user's symbols matched by name to the plain variables `names`."""
    variables = dict(zip(names, symbols(names), strict=True))
    for symbol in expression.free_symbols:
        if symbol.name not in variables and re.fullmatch(r"[xyz]|x\d+", symbol.name):
            raise InputError(
                f"{symbol} is not a variable here; the variables are {', '.join(names)}"
            )
    return expression.xreplace({s: variables.get(s.name, s) for s in expression.free_symbols})


def to_terms(polynomial: Any, names: Sequence[str]) -> Terms:
    """The terms of a SymPy polynomial in the variables `names`. Other symbols are parameters."""
    import sympy

    if isinstance(polynomial, sympy.Poly):
        polynomial = polynomial.as_expr()
    expression = in_variables(to_sympy(as_number(polynomial, "a polynomial")), names)
    variables = symbols(names)
    if not expression.is_polynomial(*variables):
        raise InputError(f"{expression} is not a polynomial in {', '.join(names)}")
    for power in expression.atoms(sympy.Pow):
        if power.base.has(*variables):
            check_size(int(power.exp), MAX_MATRIX_ORDER, "a power in a polynomial")
    # Expanding with floats would round them.
    exact = sympy.Poly(to_sympy(exact_value(expression)), *variables).as_dict()
    if is_exact(expression):
        return {exponent: as_number(value) for exponent, value in exact.items()}
    bits = min(atom._prec for atom in expression.atoms(sympy.Float))
    return {exponent: _marked_inexact(value, bits) for exponent, value in exact.items()}


def _marked_inexact(value: Any, bits: int) -> Number:
    """`value` times the float 1.0, unevaluated: inexact, and yet not rounded."""
    import sympy

    return sympy.Mul(sympy.Float(1, precision=bits), value, evaluate=False)


def to_expression(
    exponents: Array,
    coefficients: Iterable[Any],
    variables: Sequence[Any],
    precision: Precision = "exact",
) -> Any:
    """Σ coefficient · x^exponent as a SymPy expression, whose Floats hold `precision` digits."""
    import sympy

    terms = []
    for exponent, value in zip(exponents.tolist(), coefficients, strict=True):
        if value != 0:
            powers = [v**power for v, power in zip(variables, exponent, strict=True) if power]
            number = (
                sympy.Float(value, precision) if isinstance(precision, int) else to_sympy(value)
            )
            terms.append(sympy.Mul(number, *powers))
    return sympy.Add(*terms)


def to_latex(expression: Any) -> str:
    """`expression` in LaTeX. A name that is more than letters and digits is set as text."""
    import sympy

    def as_text(name: str) -> str:
        escaped = re.sub(r"[#$%&_{}]|([\\^~])", lambda m: " " if m[1] else "\\" + m[0], name)
        return rf"\text{{{escaped}}}"

    unusual = [s for s in expression.free_symbols if not re.fullmatch(r"[A-Za-z]+\d*", s.name)]
    return str(sympy.latex(expression, symbol_names={s: as_text(s.name) for s in unusual}))
