"""Exact integrals of products of functions over a box."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, TypeAlias

import sympy

from cdsym.errors import UndecidedError

Range: TypeAlias = tuple[Any, Any, Any]
# Σ c · t^k · exp(λt), as {(k, λ): c}.
_ExponentialSum: TypeAlias = dict[tuple[int, Any], Any]


@lru_cache(maxsize=256)
def _as_exponential_sum(function: Any, t: Any) -> _ExponentialSum | None:
    if any(power.base.has(t) and not power.exp.is_Integer for power in function.atoms(sympy.Pow)):
        return None
    terms: _ExponentialSum = {}
    for term in sympy.Add.make_args(sympy.expand(function.rewrite(sympy.exp))):
        coefficient, rest = term.as_independent(t, as_Add=False)
        power, rate = 0, sympy.S.Zero
        for factor in sympy.Mul.make_args(rest):
            base, exponent = factor.as_base_exp()
            if base == t and exponent.is_Integer and exponent > 0:
                power += int(exponent)
            elif base is sympy.E and not (exponent / t).has(t):
                rate += exponent / t
            elif factor != 1:
                return None
        terms[power, rate] = terms.get((power, rate), 0) + coefficient
    return terms


def is_elementary(function: Any, ranges: Sequence[Range]) -> bool:
    """Whether `function` is of one parameter, and a sum of terms t^k exp(λt), λ complex."""
    used = [t for t, _, _ in ranges if function.has(t)]
    return len(used) == 1 and _as_exponential_sum(function, used[0]) is not None


@lru_cache(maxsize=1 << 14)
def _power_product(functions: tuple[Any, ...], powers: tuple[int, ...], t: Any) -> _ExponentialSum:
    if not any(powers):
        return {(0, sympy.S.Zero): sympy.S.One}
    # Halving keeps the recursion shallow for a high power.
    half = tuple(power // 2 for power in powers)
    if not any(half):
        first = powers.index(1)
        half = tuple(int(i == first) for i in range(len(powers)))
        if half == powers:
            return _as_exponential_sum(functions[first], t) or {}
    rest = tuple(power - part for power, part in zip(powers, half, strict=True))
    product: dict[tuple[int, Any], list[Any]] = {}
    for (k, rate), c in _power_product(functions, half, t).items():
        for (j, other), d in _power_product(functions, rest, t).items():
            product.setdefault((k + j, rate + other), []).append(c * d)
    return {key: sympy.expand_mul(sympy.Add(*parts)) for key, parts in product.items()}


@lru_cache(maxsize=1 << 14)
def _term_integral(k: int, rate: Any, a: Any, b: Any) -> Any:
    """∫_a^b t^k exp(rate·t) dt."""
    if rate == 0:
        return (b ** (k + 1) - a ** (k + 1)) / (k + 1)
    real, imaginary = rate.as_independent(sympy.I, as_Add=True)
    frequency = sympy.expand(imaginary / sympy.I)
    inverse = (real - imaginary) / (real**2 + frequency**2)

    def antiderivative(t: Any) -> Any:
        wave = sympy.cos(frequency * t) + sympy.I * sympy.sin(frequency * t)
        series = sum(sympy.ff(k, j) * t ** (k - j) * (-inverse) ** j for j in range(k + 1))
        return sympy.exp(real * t) * wave * inverse * series

    return sympy.expand(antiderivative(b) - antiderivative(a))


@lru_cache(maxsize=1 << 14)
def _elementary_integral(functions: tuple[Any, ...], powers: tuple[int, ...], span: Range) -> Any:
    t, a, b = span
    terms = _power_product(functions, powers, t).items()
    value = sympy.expand(sympy.Add(*(c * _term_integral(*key, a, b) for key, c in terms)))
    return value.replace(
        lambda node: node.func is sympy.exp and node.has(sympy.I), _as_wave
    ).expand()


def _as_wave(exponential: Any) -> Any:
    real, imaginary = exponential.args[0].as_independent(sympy.I, as_Add=True)
    angle = sympy.expand(imaginary / sympy.I)
    return sympy.exp(real) * (sympy.cos(angle) + sympy.I * sympy.sin(angle))


@lru_cache(maxsize=1 << 14)
def general_integral(integrand: Any, ranges: tuple[Range, ...]) -> Any:
    """The integral over the box `ranges`, by SymPy."""
    value = sympy.integrate(integrand, *ranges)
    if value.has(sympy.Integral, sympy.nan, sympy.oo, -sympy.oo, sympy.zoo):
        symbolic = value.free_symbols - {t for t, _, _ in ranges}
        advice = (
            "give its symbols numbers or assumptions, or give a simpler weight="
            if symbolic
            else "ask for digits, such as precision=30"
        )
        raise UndecidedError(
            f"SymPy found no finite closed form for the integral of {integrand!s:.200}; {advice}"
        )
    return sympy.expand(value)


def product_integral(
    functions: tuple[Any, ...], powers: Sequence[int], ranges: tuple[Range, ...]
) -> Any:
    """∫ Π functions[i]^powers[i] over the box `ranges`, exactly."""
    if not all(is_elementary(function, ranges) for function in functions):
        integrand = sympy.Mul(*(f**p for f, p in zip(functions, powers, strict=True)))
        return general_integral(integrand, ranges)
    value = sympy.S.One
    for span in ranges:
        own = [i for i, function in enumerate(functions) if function.has(span[0])]
        chosen = tuple(functions[i] for i in own), tuple(powers[i] for i in own)
        value *= _elementary_integral(*chosen, span)
    return value
