"""Reference measures on the real line."""

from fractions import Fraction
from typing import Any

import numpy as np

from cdsym.arithmetic import Arithmetic, Array, Number, as_number
from cdsym.measures.base import Measure, require_above


class Jacobi(Measure):
    """The density ∝ (b − x)^alpha (x − a)^beta on [a, b], for alpha, beta > −1.

    >>> Jacobi(2, "1/2").moment(1)
    -1/3
    """

    full_dimensional = True

    def __init__(self, alpha: Any, beta: Any, a: Any = -1, b: Any = 1) -> None:
        left = as_number(a, "the left end a")
        right = require_above(b, left, "the right end b")
        powers = require_above(alpha, -1, "alpha"), require_above(beta, -1, "beta")
        super().__init__(1, [*powers, left, right])

    @property
    def alpha(self) -> Number:
        return self.parameters[0]

    @property
    def beta(self) -> Number:
        return self.parameters[1]

    @property
    def a(self) -> Number:
        return self.parameters[2]

    @property
    def b(self) -> Number:
        return self.parameters[3]

    def moments(self, exponents: Array, arithmetic: Arithmetic) -> Array:
        alpha, beta, a, b = map(arithmetic.number, self.parameters)
        # From ∫ d[(b − x)^(α+1) (x − a)^(β+1) x^k] = 0.
        values = [arithmetic.number(0), arithmetic.number(1)]
        for k in range(exponents.max()):
            pull = (alpha + 1 + k) * a + (beta + 1 + k) * b
            values.append((pull * values[-1] - k * a * b * values[-2]) / (alpha + beta + 2 + k))
        return np.array(values[1:], dtype=object)[exponents[:, 0]]

    def draw(self, count: int, random: np.random.Generator) -> Array:
        alpha, beta, a, b = self.float_parameters()
        return np.asarray(a + (b - a) * random.beta(beta + 1, alpha + 1, (count, 1)))


class Interval(Jacobi):
    """The uniform measure dx/(b − a) on [a, b].

    >>> Interval(0, 1).moment(3)
    1/4
    """

    def __init__(self, a: Any = -1, b: Any = 1) -> None:
        super().__init__(0, 0, a, b)

    def _arguments(self) -> list[str]:
        return super()._arguments()[2:]


class Arcsine(Jacobi):
    """The equilibrium measure dx/(π √((b − x)(x − a))) of [a, b].

    >>> Arcsine().moment(4)
    3/8
    """

    def __init__(self, a: Any = -1, b: Any = 1) -> None:
        super().__init__(Fraction(-1, 2), Fraction(-1, 2), a, b)

    def _arguments(self) -> list[str]:
        return super()._arguments()[2:]


class Normal(Measure):
    """The density exp(−(x − mean)²/(2 std²)) / (std √(2π)).

    >>> Normal(1, 2).moment(2)
    5
    """

    full_dimensional = True

    def __init__(self, mean: Any = 0, std: Any = 1) -> None:
        super().__init__(1, [as_number(mean, "the mean"), require_above(std, 0, "std")])

    @property
    def mean(self) -> Number:
        return self.parameters[0]

    @property
    def std(self) -> Number:
        return self.parameters[1]

    def moments(self, exponents: Array, arithmetic: Arithmetic) -> Array:
        mean, std = map(arithmetic.number, self.parameters)
        values = [arithmetic.number(0), arithmetic.number(1)]
        for k in range(exponents.max()):
            values.append(mean * values[-1] + k * std * std * values[-2])
        return np.array(values[1:], dtype=object)[exponents[:, 0]]

    def draw(self, count: int, random: np.random.Generator) -> Array:
        mean, std = self.float_parameters()
        return np.asarray(random.normal(mean, std, (count, 1)))
