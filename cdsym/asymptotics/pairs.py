"""Complex arrays as pairs of real ones, so that every real arithmetic serves the complex plane."""

import numbers
import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from cdsym.arithmetic import (
    Arithmetic,
    Array,
    Balls,
    Number,
    Precision,
    each,
    exact_arithmetic,
    refine,
    rounded,
)
from cdsym.arithmetic.numbers import is_sympy
from cdsym.errors import InputError
from cdsym.measures import Points, as_points


@dataclass(frozen=True)
class Pair:
    """real + i·imag. The other operand of a product or quotient may be real."""

    real: Any
    imag: Any

    def __add__(self, other: "Pair") -> "Pair":
        return Pair(self.real + other.real, self.imag + other.imag)

    def __sub__(self, other: "Pair") -> "Pair":
        return Pair(self.real - other.real, self.imag - other.imag)

    def __mul__(self, other: Any) -> "Pair":
        if not isinstance(other, Pair):
            return Pair(self.real * other, self.imag * other)
        return Pair(
            self.real * other.real - self.imag * other.imag,
            self.real * other.imag + self.imag * other.real,
        )

    def __truediv__(self, divisor: Any) -> "Pair":
        return Pair(self.real / divisor, self.imag / divisor)

    def __getitem__(self, index: Any) -> "Pair":
        return Pair(self.real[index], self.imag[index])

    def __len__(self) -> int:
        return len(self.real)

    def conjugate(self) -> "Pair":
        return Pair(self.real, -self.imag)

    def squared_modulus(self) -> Any:
        return self.real * self.real + self.imag * self.imag

    def map(self, function: Any) -> "Pair":
        """A real-linear `function` of the array."""
        return Pair(function(self.real), function(self.imag))

    def adjoint(self) -> "Pair":
        return Pair(self.real.T, -self.imag.T)

    def matmul(self, other: "Pair", arithmetic: Arithmetic) -> "Pair":
        left = np.hstack([self.real, self.imag])
        rights = np.vstack([other.real, -other.imag]), np.vstack([other.imag, other.real])
        return Pair(*(arithmetic.matmul(left, right) for right in rights))


def stacked(pairs: list[Pair], join: Any = np.array) -> Pair:
    """Several pairs as one."""
    return Pair(join([pair.real for pair in pairs]), join([pair.imag for pair in pairs]))


def powers(z: Pair, degree: int, arithmetic: Arithmetic) -> Pair:
    """z^0 … z^degree (rows). Doubling keeps the rectangles of complex balls from swelling."""
    table = Pair(arithmetic.ones(1, len(z)), arithmetic.zeros(1, len(z)))
    while len(table) <= degree:
        table = stacked([table, table[: degree + 1 - len(table)] * z], np.vstack)
        z = z * z
    return table


def _split(value: Any) -> tuple[Any, Any]:
    if isinstance(value, str):
        from cdsym.reading import parse_formula

        value = parse_formula(re.sub(r"(?<=\d)[ijI]\b", "*i", value))
    if is_sympy(value):
        import sympy

        # i, j and I are the imaginary unit, and any other symbol is real.
        names = value.free_symbols
        value = value.xreplace({s: sympy.I for s in names if s.name in ("i", "j", "I")})
        reals = {s: sympy.Dummy(real=True) for s in value.free_symbols}
        back = {dummy: s for s, dummy in reals.items()}
        real, imag = (part.xreplace(back) for part in value.xreplace(reals).as_real_imag())
        return real, imag
    if isinstance(value, numbers.Real) or not hasattr(value, "imag"):
        return value, 0
    return value.real, value.imag


def complex_points(z: Any, name: str = "points") -> tuple[Points, bool]:
    """Complex numbers, or an (N, 2) array, as points of the plane; and whether it was just one."""
    if isinstance(z, Points) or hasattr(z, "columns"):
        return as_points(z, 2, name)
    if isinstance(z, np.ndarray | np.generic) and z.dtype.kind in "iufc" and z.ndim < 2:
        return as_points(np.column_stack([z.real, z.imag]), 2, name)[0], z.ndim == 0
    given = np.asarray(z, dtype=object)
    if given.ndim > 1:
        return as_points(z, 2, name)[0], False
    if not given.size:
        raise InputError(f"no {name} were given: the input is empty")
    return as_points([_split(value) for value in given.flat], 2, name)[0], given.ndim == 0


def coordinates(points: Points, arithmetic: Arithmetic) -> Pair:
    """Points of the plane as complex numbers."""
    return Pair(*points.coordinates(arithmetic))


def deliver_complex(
    precision: Precision, compute: Any, constants: Any = tuple, spare_bits: int = 0
) -> Array:
    """Like `deliver`, for compute(arithmetic) = (a `Pair`, the squared scales of its errors)."""
    if precision == "exact":
        import sympy

        given: list[Number] = constants()
        field = exact_arithmetic(given)
        values = compute(field)[0].map(field.to_sympy)
        return np.asarray(values.real + values.imag * sympy.I)

    def with_scales(balls: Balls) -> tuple[Array, Array]:
        values, squares = compute(balls)
        return np.array([values.real, values.imag]), balls.normalizers(balls.array(squares))

    parts = rounded(refine(with_scales, precision, spare_bits), precision, normwise=True)
    if precision == "float":
        return np.asarray(parts[0] + 1j * parts[1])
    import mpmath

    join = np.frompyfunc(lambda real, imag: mpmath.mp.make_mpc((real, imag)), 2, 1)
    return np.asarray(join(*each(lambda part: part._mpf_, parts)))
