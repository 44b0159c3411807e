"""Rigorous integrals of a kernel's profile, by Arb's quadrature in the complex plane."""

import operator
from collections.abc import Callable
from functools import reduce
from typing import Any

import flint
import sympy

from cdsym.arithmetic import Balls
from cdsym.energy.kernels.analysis import T


def is_meromorphic(profile: Any) -> bool:
    """Whether ψ has no branch cut, so that a finite value on a ball proves it analytic there."""
    if profile == T or profile.is_number:
        return True
    if profile.is_Pow:
        return bool(profile.exp.is_Integer) and is_meromorphic(profile.base)
    kinds = sympy.Add | sympy.Mul | sympy.exp | sympy.sin | sympy.cos
    return isinstance(profile, kinds) and all(map(is_meromorphic, profile.args))


def complex_function(profile: Any, balls: Balls) -> Callable[[Any], Any]:
    """A meromorphic ψ as a function of a complex ball."""
    if profile == T:
        return lambda t: t
    if profile.is_number:
        constant = flint.acb(balls.number(profile))
        return lambda _: constant
    parts = [complex_function(argument, balls) for argument in profile.args]
    if profile.is_Add or profile.is_Mul:
        combine = operator.add if profile.is_Add else operator.mul
        return lambda t: reduce(combine, [part(t) for part in parts])
    if profile.is_Pow:
        power = int(profile.exp)
        return lambda t: parts[0](t) ** power
    function = getattr(flint.acb, type(profile).__name__)
    return lambda t: function(parts[0](t))


def integral(integrand: Callable[[Any, bool], Any], end: Any, bits: int, size: Any) -> Any:
    """A ball that holds ∫ from 0 to `end`, to about `bits` bits unless it is far below `size`.

    The integrand's second argument says that it must be infinite where it is not analytic.
    """
    unit = flint.arb(2) ** -bits
    return flint.acb.integral(integrand, 0, end, rel_tol=unit, abs_tol=size * unit**2).real
