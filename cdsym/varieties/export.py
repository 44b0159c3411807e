"""Generators as source text for Singular and Macaulay2."""

import re
from collections.abc import Sequence
from typing import Any

from cdsym.errors import InputError


def _safe_names(names: Sequence[str]) -> list[str]:
    """The names if each is a letter with optional digits, which no keyword is; else v1, v2, …"""
    plain = all(re.fullmatch(r"[A-Za-z][0-9]*", name) for name in names)
    return list(names) if plain else [f"v{i + 1}" for i in range(len(names))]


def _prepare(
    expressions: list[Any], variables: Sequence[Any]
) -> tuple[list[str], list[str], list[str], str | None]:
    """The polynomials, variables and parameters as text, and the minimal polynomial of `alpha`."""
    import sympy

    parameters = list(
        sympy.ordered(set().union(*(e.free_symbols for e in expressions)) - {*variables})
    )
    names = _safe_names([str(symbol) for symbol in [*variables, *parameters]])
    plain = {
        s: sympy.Symbol(name) for s, name in zip([*variables, *parameters], names, strict=True)
    }
    decimals = {f: sympy.Rational(str(f)) for e in expressions for f in e.atoms(sympy.Float)}
    polynomials = [sympy.Poly(e.xreplace(plain | decimals), *plain.values()) for e in expressions]
    irrational = list(
        sympy.ordered({c for p in polynomials for c in p.coeffs() if not c.is_Rational})
    )
    minimal, images = None, {}
    if irrational:
        if parameters or not all(c.is_algebraic for c in irrational):
            raise InputError(
                "these coefficients lie in no field that Singular or Macaulay2 declares"
            )
        alpha = sympy.Symbol("alpha")
        polynomial, _, rows = sympy.primitive_element(irrational, alpha, ex=True)
        minimal = _text(polynomial)
        images = {
            c: sympy.Poly(row, alpha).as_expr() for c, row in zip(irrational, rows, strict=True)
        }
    texts = [
        " + ".join(_term(images.get(c, c), exponent, names) for exponent, c in p.terms())
        for p in polynomials
    ]
    texts = [text.replace("+ -", "- ") for text in texts] or ["0"]
    return texts, names[: len(variables)], names[len(variables) :], minimal


def _text(expression: Any) -> str:
    """A polynomial in alpha, with no division of a power, which Singular would misread."""
    import sympy

    terms = sympy.Poly(expression, sympy.Symbol("alpha")).terms()
    return " + ".join(_term(c, exponent, ["alpha"]) for exponent, c in terms).replace("+ -", "- ")


def _term(coefficient: Any, exponent: Sequence[int], names: Sequence[str]) -> str:
    powers = [n + f"^{p}" * (p > 1) for n, p in zip(names, exponent, strict=True) if p]
    number = (
        str(coefficient)
        if coefficient.is_Integer
        else f"({coefficient if coefficient.is_Rational else _text(coefficient)})"
    )
    text = "*".join([number, *powers])
    return re.sub(r"^(-?)1\*", r"\1", text)


def to_singular(expressions: list[Any], variables: Sequence[Any]) -> str:
    """A ring and an ideal. Decimals become the fractions that they print as."""
    texts, names, parameters, minimal = _prepare(expressions, variables)
    field = "(0, alpha)" if minimal else f"(0, {', '.join(parameters)})" if parameters else "0"
    lines = [f"ring ambient = {field}, ({', '.join(names)}), dp;"]
    lines += [f"minpoly = {minimal};"] * bool(minimal)
    return "\n".join([*lines, "ideal equations =\n  " + ",\n  ".join(texts) + ";"])


def to_macaulay2(expressions: list[Any], variables: Sequence[Any]) -> str:
    """A ring and an ideal. Decimals become the fractions that they print as."""
    texts, names, parameters, minimal = _prepare(expressions, variables)
    field = f"frac(QQ[{', '.join(parameters)}])" if parameters else "QQ"
    field = f"toField(QQ[alpha]/({minimal}))" if minimal else field
    body = ",\n  ".join(texts) if expressions else "0_ambientRing"
    return f"ambientRing = ({field})[{', '.join(names)}];\nequations = ideal(\n  {body});"
