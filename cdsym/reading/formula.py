"""Formulas typed on the command line, built from a syntax tree. No text is evaluated."""

import ast
import math
import operator
import re
from collections.abc import Mapping
from typing import Any

from cdsym.arithmetic import parse_number, to_sympy
from cdsym.errors import InputError, LimitError
from cdsym.limits import MAX_DIGITS, check_size

MAX_FORMULA_LENGTH = 20_000
MAX_NESTING = 50
MAX_POWER = 10_000
MAX_ROUNDED = 10**18
# SymPy tries to factor a number under a root, which takes seconds past this size.
MAX_ROOT_DIGITS = 1_000

_SYMPY_NAMES = (
    "sqrt cbrt exp log sin cos tan sinh cosh tanh asin acos atan asinh acosh atanh "
    "Abs Min Max sign floor ceiling gamma factorial erf erfc besselj bessely besseli besselk"
)
_FUNCTIONS = {name: name for name in _SYMPY_NAMES.split()} | {
    "abs": "Abs", "min": "Min", "max": "Max", "ln": "log", "ceil": "ceiling",
    "arcsin": "asin", "arccos": "acos", "arctan": "atan",
}  # fmt: skip
# Their value, or SymPy's work on it, grows exponentially with the argument.
_FAST_GROWING = {"exp", "sinh", "cosh", "gamma", "factorial", "erfc"} | {
    f"bessel{kind}" for kind in "jyik"
}
_TOKEN = re.compile(r"(?P<number>(\d+\.?\d*|\.\d+)([eEdD][+-]?\d+)?)|(?P<name>[^\W\d]\w*)")
_RESPELL = str.maketrans({"^": "**", "−": "-", "×": "*", "·": "*", "²": "**2", "³": "**3"})
_ADVICE = "use numbers, names, + - * / ^ and functions, as in 2*x^2 + exp(-y)"


def parse_formula(text: str, symbols: Mapping[str, Any] | None = None) -> Any:
    """`text` as a SymPy expression, with exact decimals.

    A name stands for its entry in `symbols`; failing that, `pi` is π and any other is a Symbol.

    >>> parse_formula("0.5*x^2 + sqrt(lambda)")
    sqrt(lambda) + x**2/2
    >>> parse_formula("E + n", {"n": 3}).free_symbols
    {E}
    """
    import sympy

    check_size(len(text), MAX_FORMULA_LENGTH, "the length of the formula", "shorten it")
    tokens: list[re.Match[str]] = []

    def stand_in(token: re.Match[str]) -> str:
        # Python would round decimals, and would refuse names such as lambda.
        tokens.append(token)
        return f" _{len(tokens) - 1} "

    code = " ".join(_TOKEN.sub(stand_in, text.translate(_RESPELL)).split())
    try:
        if not re.fullmatch(r"[_0-9 +\-*/(),]+", code):
            raise SyntaxError
        value = _Builder(tokens, symbols or {}).build(ast.parse(code, mode="eval").body, 0)
    except SyntaxError as error:
        if "too many nested" not in str(error):
            raise InputError(f"{text!r:.80} is not a formula; {_ADVICE}") from None
        raise _too_deep() from None
    except (RecursionError, MemoryError):
        raise _too_deep() from None
    if value.has(sympy.nan, sympy.zoo, sympy.oo, -sympy.oo):
        raise InputError(f"{text!r:.80} has no finite value; look for a division by zero")
    return value


class _Builder:
    def __init__(self, tokens: list[re.Match[str]], symbols: Mapping[str, Any]) -> None:
        self.tokens = {f"_{index}": token for index, token in enumerate(tokens)}
        self.symbols = symbols

    def build(self, node: ast.expr, depth: int) -> Any:
        import sympy

        if depth > MAX_NESTING:
            raise _too_deep()
        match node:
            case ast.Name(key):
                return self._leaf(self.tokens[key])
            case ast.UnaryOp(ast.USub() | ast.UAdd() as sign, operand):
                value = self.build(operand, depth + 1)
                return -value if isinstance(sign, ast.USub) else value
            case ast.BinOp(base, ast.Pow(), exponent):
                return _power(self.build(base, depth + 1), self.build(exponent, depth + 1))
            case ast.BinOp(op=ast.Add() | ast.Sub()):
                terms = self._chain(node, depth, ast.Add, ast.Sub, operator.neg)
                return sympy.Add(*terms)
            case ast.BinOp(op=ast.Mult() | ast.Div()):
                factors = self._chain(node, depth, ast.Mult, ast.Div, lambda factor: 1 / factor)
                return sympy.Mul(*factors)
            case ast.Call(ast.Name(key), arguments, []):
                return _call(self.tokens[key][0], [self.build(a, depth + 1) for a in arguments])
        raise SyntaxError

    def _chain(
        self, node: ast.expr, depth: int, direct: type, inverse: type, invert: Any
    ) -> list[Any]:
        """The operands of a sum or a product, whose length is not nesting."""
        operands = []
        while isinstance(node, ast.BinOp) and isinstance(node.op, direct | inverse):
            value = self.build(node.right, depth + 1)
            operands.append(invert(value) if isinstance(node.op, inverse) else value)
            node = node.left
        operands.append(self.build(node, depth + 1))
        _check_digits(sum(map(_digits, operands)))
        return operands

    def _leaf(self, token: re.Match[str]) -> Any:
        import sympy

        name = token["name"]
        if name is None:
            return to_sympy(parse_number(token[0]))
        if name in self.symbols:
            value = self.symbols[name]
            return to_sympy(parse_number(value) if isinstance(value, str) else value)
        return sympy.pi if name in ("pi", "π") else sympy.Symbol(name)


def _call(name: str, arguments: list[Any]) -> Any:
    import sympy

    if name not in _FUNCTIONS:
        known = ", ".join(sorted(filter(str.islower, _FUNCTIONS)))
        raise InputError(f"{name!r:.40} is not a function; write a product with *, or use {known}")
    if name in ("sqrt", "cbrt") and len(arguments) == 1:
        return _power(arguments[0], sympy.Rational(1, 2 if name == "sqrt" else 3))
    for argument in arguments:
        # SymPy turns cos(asin(a)) into the root of 1 − a².
        check_size(
            int(_digits(argument)), MAX_ROOT_DIGITS // 2, f"the digit count in {name}", "rescale"
        )
        if name in _FAST_GROWING:
            _check_growth(argument, f"the argument of {name}")
        elif name in ("floor", "ceil"):
            _check_growth(argument, f"the argument of {name}", MAX_ROUNDED)
    if name == "exp" and len(arguments) == 1:
        return _power(sympy.E, arguments[0])
    try:
        if not arguments or name in ("sqrt", "cbrt"):
            raise TypeError
        return getattr(sympy, _FUNCTIONS[name])(*arguments)
    except (TypeError, ValueError, ArithmeticError, AttributeError):
        # SymPy raises all of these on extreme arguments, the last for acos(sin(1e300)).
        raise InputError(
            f"{name} cannot take these arguments; check their number and size"
        ) from None


def _power(base: Any, exponent: Any) -> Any:
    import sympy

    size = _check_growth(exponent, "an exponent")
    # SymPy turns exp(n*log(a)) into a**n, and a power of a power into one power.
    logs = sum(_digits(log) for log in exponent.atoms(sympy.log))
    if logs:
        _check_digits(logs * max(abs(number) for number in exponent.atoms(sympy.Rational)))
    _check_digits(size * _digits(base))
    if exponent.is_Rational and not exponent.is_Integer:
        check_size(int(_digits(base)), MAX_ROOT_DIGITS, "the digit count under a root", "rescale")
    value = base**exponent
    for factor in sympy.Mul.make_args(value):
        _check_growth(factor.as_base_exp()[1], "an exponent")
    return value


def _check_growth(value: Any, what: str, limit: int = MAX_POWER) -> float:
    """The size of the constant term of `value`, which must be within the limit."""
    from mpmath.libmp import NoConvergence

    constant = value if value.is_number else value.as_coeff_Add()[0]
    try:
        size = abs(constant.evalf(15))
    except (NoConvergence, ValueError, ArithmeticError):
        raise LimitError(f"the size of {what} cannot be worked out; simplify it") from None
    if not size.is_finite:
        return 0.0
    if size > limit:
        raise LimitError(f"{what} is past the limit of {limit:,}; use a smaller one")
    return float(size)


def _digits(value: Any) -> float:
    """The length of the longest integer in `value`."""
    import sympy

    return max((math.log10(max(abs(r.p), r.q)) for r in value.atoms(sympy.Rational)), default=0.0)


def _check_digits(digits: float) -> None:
    if digits > MAX_DIGITS:
        raise LimitError(f"the formula makes a number past the limit of {MAX_DIGITS:,} digits")


def _too_deep() -> LimitError:
    return LimitError(f"the formula is too long or nested past {MAX_NESTING} levels; simplify it")
