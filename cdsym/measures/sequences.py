"""A measure known by its moments alone."""

import copy
from collections.abc import Mapping
from fractions import Fraction
from typing import Any, Self

import numpy as np

from cdsym.arithmetic import Arithmetic, Array, as_number, exact_value, is_exact, sign
from cdsym.errors import InputError, NotPositiveError
from cdsym.limits import whole_number
from cdsym.measures.base import Measure
from cdsym.measures.uncertainty import kicks, relative_uncertainty
from cdsym.polynomials import graded_exponents


class Moments(Measure):
    """The measure with ∫ x^e dμ = moments[e]. The values are taken as given, whatever the mass.

    In one variable the exponents may be integers, or the moments a list m_0, m_1, …

    >>> import cdsym as cd
    >>> cd.CDKernel(Moments({(0,): 1, (1,): 0, (2,): "1/3"}), 1).polynomial()
    3*x**2 + 1
    """

    certainly_positive = False

    def __init__(self, moments: Any) -> None:
        if isinstance(moments, list | tuple | np.ndarray):
            moments = dict(enumerate(moments))
        if not isinstance(moments, Mapping) or not moments:
            raise InputError("moments must be a non-empty mapping from exponents to values")
        keys = [key if isinstance(key, tuple) else (key,) for key in moments]
        if len({len(key) for key in keys}) > 1:
            raise InputError("wrong dimension: the exponents of the moments differ in length")
        self.places = {
            tuple(whole_number(power, "an exponent") for power in key): place
            for place, key in enumerate(keys)
        }
        values = [as_number(value, f"the moment {key}") for key, value in moments.items()]
        super().__init__(len(keys[0]), values)
        mass = self.places.get((0,) * self.dim)
        if mass is not None and sign(values[mass]) in (-1, 0):
            raise NotPositiveError(
                f"the mass is {values[mass]}: the matrix is zero or not positive semidefinite"
            )

    @property
    def highest_degree(self) -> int:
        """The degree up to which every moment is given."""
        degree = 0
        while all(tuple(e) in self.places for e in graded_exponents(self.dim, degree).tolist()):
            degree += 1
        return degree - 1

    def moments(self, exponents: Array, arithmetic: Arithmetic) -> Array:
        try:
            values = [self.parameters[self.places[tuple(e)]] for e in exponents.tolist()]
        except KeyError as error:
            raise InputError(
                f"the moment with exponent {error} is missing; "
                "degree n needs every moment up to degree 2n"
            ) from None
        return arithmetic.array(values)

    def draw(self, count: int, random: np.random.Generator) -> Array:
        raise InputError("moments alone do not determine a measure to draw from")

    def shaken(self, random: np.random.Generator, noise: Array | None) -> Self:
        relative = relative_uncertainty(self.inexact_bits)
        values = [exact_value(value) for value in self.parameters]
        for exponent, place in self.places.items():
            if noise is not None:
                size = max(noise)
            else:
                size = 0 if is_exact(self.parameters[place]) else relative * self._scale(exponent)
            values[place] += size * Fraction(float(kicks(random, ())))
        other = copy.copy(self)
        other.parameters = tuple(values)
        return other

    def _scale(self, exponent: tuple[int, ...]) -> Any:
        """About ∫|x^e| dμ: an odd moment is small by cancellation, and no more accurate for it."""
        low = tuple(power - power % 2 for power in exponent)
        sizes = [self._size(exponent), self._size(low)]
        for axis in np.flatnonzero(np.array(exponent) % 2):
            square = self._size(tuple(2 * int(i == axis) for i in range(self.dim)))
            ratio = Fraction(square / self._size((0,) * self.dim))
            sizes[1] *= Fraction(2) ** (
                (ratio.numerator.bit_length() - ratio.denominator.bit_length()) // 2
            )
        return max(sizes)

    def _size(self, exponent: tuple[int, ...]) -> Any:
        place = self.places.get(exponent)
        return 0 if place is None else abs(exact_value(self.parameters[place]))

    def _arguments(self) -> list[str]:
        return [f"{len(self.places):,} moments in R^{self.dim}"]
