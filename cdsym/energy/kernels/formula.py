"""Kernels given by one SymPy formula, which serves all three precisions."""

import contextlib
import math
import operator
import re
from functools import cached_property
from typing import Any

import flint
import numpy as np
import sympy

from cdsym.arithmetic import (
    RATIONALS,
    Arithmetic,
    Array,
    Balls,
    Floats,
    as_number,
    each,
    is_exact,
    to_sympy,
)
from cdsym.arithmetic.formulas import evaluate
from cdsym.arithmetic.roots import exact_root
from cdsym.energy.kernels import analysis
from cdsym.energy.kernels.analysis import Definiteness, T, coordinates
from cdsym.energy.kernels.base import Combined, Kernel
from cdsym.energy.numbers import FLOATS, LONG_FLOATS, expression
from cdsym.errors import InputError
from cdsym.limits import MAX_DIMENSION, whole_number

_SQUARE = sympy.Symbol("t²", nonnegative=True)
_COORDINATE = re.compile(r"([xy])([1-9]\d*)?")
_WAVES = (sympy.sin, sympy.cos)
_ALGEBRAIC_FUNCTIONS = (sympy.Abs, sympy.Max, sympy.Min, sympy.Piecewise)


class Formula(Kernel):
    """A kernel from a SymPy expression or text.

    It is written in the distance `t` (or `r`), in `x` and `y` on a line, or in `x1 … xd` and
    `y1 … yd`. Other symbols are parameters. Where cdsym cannot prove that the kernel is
    (conditionally) positive definite, it tests that numerically and certifies nothing on a
    continuum, unless you vouch for it with `definite=True`.

    >>> Formula("min(x, y) - x*y")("1/2", "1/3")
    1/6
    """

    def __init__(self, formula: Any, dim: int | None = None, definite: bool = False) -> None:
        if isinstance(formula, str):
            from cdsym.reading import parse_formula

            formula = parse_formula(formula)
        given = to_sympy(as_number(formula, "a kernel's formula"))
        self.formula, used = _in_own_symbols(expression(given))
        self.dim = whole_number(dim, "the dimension", max(used, 1), MAX_DIMENSION) if dim else None
        self.dim = self.dim or used or None
        self.is_exact = is_exact(given)
        self._vouched = Definiteness(bool(definite))
        self._origin: Kernel | None = None
        # Brownian motion, alone or as a factor, is a kernel only there.
        self.nonnegative_axes: set[int] = set()
        if used:
            self._require_symmetry()
        if self.dim == 1:
            self.formula = _radial_if_possible(self.formula)
        variables = {T, *coordinates("x", used), *coordinates("y", used)}
        self.symbols = self.formula.free_symbols - variables
        self.is_symbolic = bool(self.symbols)
        self.is_radial = not self.formula.has(*variables - {T})
        if self.is_radial and not self.is_symbolic:
            self.formula = _continued_to_zero(self.formula)
        self.is_algebraic = self.is_exact and _is_algebraic(self.formula)

    @staticmethod
    def constant(value: Any) -> "Formula":
        return Formula(as_number(value, "a number combined with a kernel"))

    def _require_symmetry(self) -> None:
        formula = self.in_coordinates(self.dim or 1)
        x, y = coordinates("x", self.dim or 1), coordinates("y", self.dim or 1)
        swapped = formula.xreplace(dict(zip(x + y, y + x, strict=True)))
        random = np.random.default_rng(0)
        samples = {s: random.uniform(0, 1, 64) for s in sympy.ordered(formula.free_symbols)}
        with np.errstate(all="ignore"):
            one, other = (evaluate(f, samples, FLOATS) for f in (formula, swapped))
        if not np.allclose(one, other, rtol=1e-9, atol=1e-13, equal_nan=True):
            raise InputError(f"a kernel must be symmetric in x and y, but {formula} is not")

    def in_coordinates(self, dim: int) -> Any:
        """The formula in x1 … xd and y1 … yd alone."""
        return self.between(coordinates("x", dim), coordinates("y", dim))

    def between(self, x: Any, y: Any) -> Any:
        """K(x, y) for two sequences of SymPy expressions."""
        names = coordinates("x", len(x)) + coordinates("y", len(x))
        steps = [a - b for a, b in zip(x, y, strict=True)]
        distance = abs(steps[0]) if len(x) == 1 else sympy.sqrt(sum(step**2 for step in steps))
        return self.formula.xreplace(dict(zip(names, [*x, *y], strict=True)) | {T: distance})

    @cached_property
    def is_stationary(self) -> bool:  # type: ignore[override]
        x, y = coordinates("x", self.dim or 1), coordinates("y", self.dim or 1)
        shifted = self.formula.xreplace({a: a + b for a, b in zip(x, y, strict=True)})
        return not shifted.has(*y)

    @cached_property
    def is_singular(self) -> bool:  # type: ignore[override]
        if self.is_radial:
            return analysis.blow_up(self.formula) is not None
        x = coordinates("x", self.dim or 1)
        return bool(self.between(x, x).has(sympy.zoo, sympy.oo, sympy.nan))

    def definiteness(self, dim: int) -> Definiteness:
        levels = [self._vouched, self._origin.definiteness(dim) if self._origin else self._vouched]
        return max(*levels, analysis.definiteness(self.formula, dim))

    def is_strictly_definite(self, dim: int) -> bool:
        # Without waves, the rules of `analysis` build only continuous spectra, and constants.
        decaying = self.is_radial and self.formula.has(T) and not self.formula.has(*_WAVES)
        return decaying and self.definiteness(dim) == Definiteness.POSITIVE

    def factors(self, dims: list[int]) -> list["Formula"] | None:
        """Kernels on consecutive blocks of coordinates whose tensor product this is, if any."""
        if self.gaussian is None:
            return None
        return [self, *[self.gaussian] * (len(dims) - 1)]

    @cached_property
    def gaussian(self) -> "Formula | None":
        """exp(−at²), if this is a multiple of it."""
        rest = self.formula.as_independent(T, as_Add=False)[1]
        fits = self.is_radial and isinstance(rest, sympy.exp) and not (rest.exp / T**2).has(T)
        return Formula(rest) if fits else None

    def along_axes(self, dim: int) -> list[Any]:
        """K(t·e, 0) for each unit vector e."""
        unit = np.eye(dim, dtype=int).astype(object)
        return [self.between(T * row, sympy.S.Zero * row) for row in unit]

    @cached_property
    def _in_squares(self) -> Any:
        """The formula in t² where that needs no root, which saves time and keeps balls narrow."""
        squared = self.formula.xreplace({T: sympy.sqrt(_SQUARE)})
        rooted = any(p.base == _SQUARE and not p.exp.is_Integer for p in squared.atoms(sympy.Pow))
        return self.formula if rooted else squared

    def values(self, x: Array, y: Array, arithmetic: Arithmetic) -> Array:
        if self.is_symbolic and isinstance(arithmetic, Floats | Balls):
            raise InputError(
                f"{self} is symbolic; give its symbols values, or use precision='exact'"
            )
        for axis in self.nonnegative_axes:
            least = x[:, axis].min(), y[:, axis].min()
            if any(getattr(a, "is_number", True) and a < 0 for a in least):
                raise InputError("Brownian motion starts at 0, so its points must not be negative")
        formula, dim = self._in_squares, x.shape[1]
        known: dict[Any, Array] = {}
        unit = _extreme_unit(x, y) if isinstance(arithmetic, Floats) else None
        if unit:
            lengths = {T, *coordinates("x", dim), *coordinates("y", dim)}
            formula = self.formula.xreplace({s: s * expression(unit) for s in lengths})
            x, y = x / unit, y / unit
        if not self.is_radial:
            known |= dict(zip(coordinates("x", dim), x.T[:, :, None], strict=True))
            known |= dict(zip(coordinates("y", dim), y.T[:, None, :], strict=True))
        for symbol in formula.free_symbols & {T, _SQUARE}:
            known[symbol] = _distances(x, y, arithmetic, squared=symbol == _SQUARE)
        values = self.at(formula, known, arithmetic)
        shape = len(x), len(y)
        return values if np.shape(values) == shape else np.broadcast_to(values, shape).copy()

    def at(self, formula: Any, known: dict[Any, Array], arithmetic: Arithmetic) -> Array:
        """`formula` at arrays of values for its symbols."""
        if isinstance(arithmetic, Floats | Balls):
            with np.errstate(all="ignore"):
                return np.asarray(evaluate(formula, known, arithmetic))
        if known and _is_rational(formula, known):
            with contextlib.suppress(ZeroDivisionError):
                rationals = {symbol: RATIONALS.array(values) for symbol, values in known.items()}
                return RATIONALS.to_sympy(evaluate(formula, rationals, RATIONALS))
        seen: dict[Any, Any] = {}

        def exactly(*entry: Any) -> Any:
            if entry not in seen:
                seen[entry] = formula.xreplace(dict(zip(known, entry, strict=True)))
            return seen[entry]

        apply = np.frompyfunc(exactly, len(known), 1)
        return np.asarray(apply(*known.values()) if known else formula, dtype=object)

    def __repr__(self) -> str:
        return repr(self._origin) if self._origin else f"Formula({str(self.formula)!r})"


def _is_rational(formula: Any, known: dict[Any, Array]) -> bool:
    """Whether + − × ÷ on rationals give the values, which FLINT does far faster than SymPy."""
    nodes = sympy.preorder_traversal(formula)
    plain = all(
        n.is_Add or n.is_Mul or n.is_Rational or n in known or (n.is_Pow and n.exp.is_Integer)
        for n in nodes
    )
    entries = (entry for values in known.values() for entry in np.ravel(values))
    return plain and not formula.is_number and all(isinstance(e, sympy.Rational) for e in entries)


def _extreme_unit(x: Array, y: Array) -> float | None:
    """A power of two to measure in, where squared distances would leave the range of float64."""
    if not (len(x) and len(y)) or 1e-100 < abs(x[-1, 0]) + abs(y[-1, 0]) < 1e100:
        return None
    size = float(max(np.abs(x).max(), np.abs(y).max()))
    return None if size == 0 or 1e-100 < size < 1e100 else 2.0 ** (math.frexp(size)[1] - 1)


def _distances(x: Array, y: Array, arithmetic: Arithmetic, squared: bool) -> Array:
    if arithmetic is LONG_FLOATS:
        total = sum(np.square(a[:, None] - b) for a, b in zip(x.T, y.T, strict=True))
        return np.asarray(total if squared else np.sqrt(total))
    if isinstance(arithmetic, Floats):
        from scipy.spatial.distance import cdist

        return np.asarray(cdist(x, y, "sqeuclidean" if squared else "euclidean"))
    # A ball minus itself is not zero, and a root would magnify the difference.
    zero = arithmetic.number(0)
    minus = np.frompyfunc(lambda a, b: zero if a is b else a - b, 2, 1)
    steps = [minus(a[:, None], b) for a, b in zip(x.T, y.T, strict=True)]
    if len(steps) == 1 and not squared:
        return np.asarray(abs(steps[0]))
    squares: Array = sum((step * step for step in steps[1:]), steps[0] * steps[0])
    if squared:
        return squares
    return each(_ball_root if isinstance(arithmetic, Balls) else exact_root, squares)


def _ball_root(square: Any) -> Any:
    return flint.arb.sqrt(square.nonnegative_part())


def _in_own_symbols(formula: Any) -> tuple[Any, int]:
    """`formula` with its variables matched by name, and the dimension that they need."""
    own, used = {}, 0
    for symbol in formula.free_symbols:
        if symbol.name in ("t", "r"):
            own[symbol] = T
        elif match := _COORDINATE.fullmatch(symbol.name):
            index = whole_number(int(match[2] or 1), "the dimension", 1, MAX_DIMENSION)
            own[symbol], used = coordinates(match[1], index)[-1], max(used, index)
    return formula.xreplace(own), used


def _radial_if_possible(formula: Any) -> Any:
    (x,), (y,) = coordinates("x", 1), coordinates("y", 1)
    shifted = formula.xreplace({x: y + T})
    return formula if shifted.has(y) else shifted


def _continued_to_zero(profile: Any) -> Any:
    """ψ with its limit at 0, where the formula gives 0/0, as sin(t)/t does."""
    if (
        profile.xreplace({T: sympy.S.Zero}) is not sympy.nan
        or analysis.blow_up(profile) is not None
    ):
        return profile
    limit = sympy.limit(profile, T, 0, "+")
    return sympy.Piecewise((profile, T > 0), (limit, True)) if limit.is_real else profile


def _is_algebraic(formula: Any) -> bool:
    functions = formula.atoms(sympy.Function, sympy.NumberSymbol)
    rational_powers = all(power.exp.is_Rational for power in formula.atoms(sympy.Pow))
    return rational_powers and all(isinstance(f, _ALGEBRAIC_FUNCTIONS) for f in functions)


def combined_formula(combined: Combined) -> Formula:
    """A sum or product of two formulas as one formula, which remembers what was proved of them."""
    left, right = combined.left, combined.right
    assert isinstance(left, Formula) and isinstance(right, Formula)
    result = Formula(combined.operation(left.formula, right.formula), combined.dim)
    result._origin = combined
    result.nonnegative_axes = left.nonnegative_axes | right.nonnegative_axes
    result.is_algebraic &= combined.is_algebraic
    return result


class Tensor(Formula):
    """K₁(x₁, y₁)·K₂(x₂, y₂)⋯, each factor on its own coordinates: one, unless `dims` says more.

    >>> import cdsym as cd
    >>> Tensor(cd.kernels.Brownian(), cd.kernels.Cauchy(1))((2, 0), (3, 1))
    1
    """

    def __init__(self, *factors: Formula, dims: Any = None) -> None:
        if not factors or not all(isinstance(factor, Formula) for factor in factors):
            raise InputError("a tensor product takes kernels that have formulas, one per argument")
        given = [factor.dim or 1 for factor in factors] if dims is None else dims
        self.dims = [whole_number(dim, "a factor's dimension", 1, MAX_DIMENSION) for dim in given]
        if len(self.dims) != len(factors) or any(
            factor.dim not in (None, dim) for factor, dim in zip(factors, self.dims, strict=True)
        ):
            raise InputError(f"wrong dimension: dims={dims} does not fit the factors")
        self._factors = list(factors)
        x, y = coordinates("x", sum(self.dims)), coordinates("y", sum(self.dims))
        ends = np.cumsum([0, *self.dims])
        blocks = map(slice, ends[:-1], ends[1:])
        parts = [f.between(x[block], y[block]) for f, block in zip(factors, blocks, strict=True)]
        super().__init__(sympy.Mul(*parts), sum(self.dims))
        placed = zip(factors, ends.tolist(), strict=False)
        self.nonnegative_axes = {start + axis for f, start in placed for axis in f.nonnegative_axes}
        self.is_algebraic &= all(factor.is_algebraic for factor in factors)

    def factors(self, dims: list[int]) -> list[Formula] | None:
        return self._factors if dims == self.dims else None

    def definiteness(self, dim: int) -> Definiteness:
        levels = map(operator.call, (f.definiteness for f in self._factors), self.dims)
        positive = min(levels) == Definiteness.POSITIVE
        return Definiteness.POSITIVE if positive else Definiteness.UNKNOWN

    def __repr__(self) -> str:
        return f"Tensor({', '.join(map(repr, self._factors))})"
