"""The named kernels. Here t = |x − y| and ℓ is the `scale`."""

import re
from typing import Any

import sympy

from cdsym.arithmetic import to_sympy
from cdsym.energy.kernels.analysis import Definiteness, T, coordinates, definiteness
from cdsym.energy.kernels.formula import Formula
from cdsym.energy.numbers import expression
from cdsym.errors import InputError
from cdsym.limits import check_size
from cdsym.measures.base import require_above


class _Named(Formula):
    """A formula with positive parameters."""

    def __init__(self, **parameters: Any) -> None:
        given = {name: require_above(v, 0, f"the {name}") for name, v in parameters.items()}
        self.parameters = given
        for symbol in set().union(*(to_sympy(value).free_symbols for value in given.values())):
            if re.fullmatch(r"[tr]|[xy]\d*", symbol.name):
                raise InputError(f"{symbol} is a variable; give the parameter another name")
        super().__init__(self.profile(*map(expression, given.values())))
        inexact = any(to_sympy(value).has(sympy.Float) for value in given.values())
        self.is_algebraic &= not inexact

    @staticmethod
    def profile(*parameters: Any) -> Any:
        raise NotImplementedError

    def definiteness(self, dim: int) -> Definiteness:
        """A symbolic scale or period is positive, and its value does not matter."""
        if not self.is_symbolic or "exponent" in self.parameters:
            return super().definiteness(dim)
        return definiteness(self.profile(*[sympy.S.One] * len(self.parameters)), dim)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(map(str, self.parameters.values()))})"


class _Scaled(_Named):
    def __init__(self, scale: Any = 1) -> None:
        super().__init__(scale=scale)


class Exponential(_Scaled):
    """exp(−t/ℓ).

    >>> Exponential(2)(0, 1, precision="exact")
    exp(-1/2)
    """

    profile = staticmethod(lambda scale: sympy.exp(-T / scale))


class Triangular(_Scaled):
    """max(0, 1 − t/ℓ), which is positive definite on a line only.

    >>> Triangular(2)(0, 1)
    1/2
    """

    profile = staticmethod(lambda scale: sympy.Max(0, 1 - T / scale))


class Gaussian(_Scaled):
    """exp(−t²/ℓ²). Libraries that write exp(−t²/(2σ²)) have ℓ = σ√2.

    >>> Gaussian(2)(0, 1, precision="exact")
    exp(-1/4)
    """

    profile = staticmethod(lambda scale: sympy.exp(-((T / scale) ** 2)))


class Cauchy(_Scaled):
    """1/(1 + t²/ℓ²).

    >>> Cauchy(2)(0, 1)
    4/5
    """

    profile = staticmethod(lambda scale: 1 / (1 + (T / scale) ** 2))


def _matern(nu: Any, scale: Any) -> Any:
    z, degree = T / scale, nu - sympy.S.Half
    if not nu.is_number:
        raise InputError(f"the smoothness of a Matérn kernel must be a number, not {nu}")
    check_size(int(nu), 100, "the smoothness", "use a Gaussian kernel")
    if degree.is_Integer:
        terms = (sympy.binomial(degree, j) / sympy.ff(2 * degree, j) for j in range(degree + 1))
        return sum(c * (2 * z) ** j for j, c in enumerate(terms)) * sympy.exp(-z)
    bessel = 2 ** (1 - nu) / sympy.gamma(nu) * z**nu * sympy.besselk(nu, z)
    return sympy.Piecewise((bessel, T > 0), (1, True))


class Matern(_Named):
    """2^(1−ν) z^ν K_ν(z)/Γ(ν) with z = t/ℓ. Libraries that write z = √(2ν)·t/σ have ℓ = σ/√(2ν).

    >>> Matern("5/2").formula
    (t**2/3 + t + 1)*exp(-t)
    """

    profile = staticmethod(_matern)

    def __init__(self, nu: Any, scale: Any = 1) -> None:
        super().__init__(smoothness=nu, scale=scale)

    def definiteness(self, dim: int) -> Definiteness:
        return Definiteness.POSITIVE


class Matern32(Matern):
    """(1 + z) exp(−z) with z = t/ℓ.

    >>> Matern32(1)(0, 1, precision="exact")
    2*exp(-1)
    """

    def __init__(self, scale: Any = 1) -> None:
        super().__init__("3/2", scale)
        del self.parameters["smoothness"]


class Matern52(Matern):
    """(1 + z + z²/3) exp(−z) with z = t/ℓ.

    >>> Matern52(1)(0, 1, precision="exact")
    7*exp(-1)/3
    """

    def __init__(self, scale: Any = 1) -> None:
        super().__init__("5/2", scale)
        del self.parameters["smoothness"]


class Brownian(_Named):
    """min(x, y), for x, y ≥ 0.

    >>> Brownian()(2, 3)
    2
    """

    profile = staticmethod(lambda: sympy.Min(*coordinates("x", 1), *coordinates("y", 1)))

    def __init__(self) -> None:
        super().__init__()
        self.nonnegative_axes = {0}

    def definiteness(self, dim: int) -> Definiteness:
        return Definiteness.POSITIVE


class Power(_Named):
    """−t^s, which is conditionally positive definite for 0 < s ≤ 2.

    >>> Power(1)((0, 0), (3, 4))
    -5
    """

    profile = staticmethod(lambda s: -(T**s))

    def __init__(self, s: Any = 1) -> None:
        super().__init__(exponent=s)


class Riesz(_Named):
    """t^(−s). Atoms have infinite energy, as has every measure on a set of dimension ≤ s.

    >>> Riesz(1)((0, 0), (3, 4))
    1/5
    """

    profile = staticmethod(lambda s: T**-s)

    def __init__(self, s: Any = 1) -> None:
        super().__init__(exponent=s)


class Logarithmic(_Scaled):
    """−log(t/ℓ).

    >>> Logarithmic()(0, 2, precision="exact")
    -log(2)
    """

    profile = staticmethod(lambda scale: sympy.log(scale) - sympy.log(T))


class Periodic(_Named):
    """exp(−2 sin²(πt/p)/ℓ²) with the period p, which is positive definite on a line only.

    >>> Periodic()(0, "1/2", precision="exact")
    exp(-2)
    """

    profile = staticmethod(
        lambda scale, period: sympy.exp(-2 * (sympy.sin(sympy.pi * T / period) / scale) ** 2)
    )

    def __init__(self, scale: Any = 1, period: Any = 1) -> None:
        super().__init__(scale=scale, period=period)
