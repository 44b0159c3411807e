"""Cones of the form Σ_j g_j σ_j: each g_j is a product of generators, each σ_j a sum of squares."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from cdsym.arithmetic import (
    RATIONALS,
    Array,
    Number,
    exact_value,
    is_algebraic,
    is_exact,
    significant_bits,
    to_sympy,
)
from cdsym.arithmetic.numbers import is_sympy
from cdsym.cones.exact import rational_array
from cdsym.errors import InputError
from cdsym.limits import check_size, whole_number
from cdsym.measures.base import as_sequence
from cdsym.measures.constructions import as_polynomial
from cdsym.measures.uncertainty import shaken_number
from cdsym.polynomials import Terms, expand_products, symbols, to_expression

MAX_PRODUCTS = 50_000


@dataclass(frozen=True)
class Multipliers:
    """A cone in given variables: g_j = Π_i generators[i]^powers[j, i], deg σ_j ≤ 2·halves[j].

    `given` holds the generators with their floats, and `generators` with their exact values.
    """

    names: tuple[str, ...]
    degree: int
    generators: list[Terms]
    powers: Array
    halves: Array
    inexact_bits: int
    given: list[Terms]

    @property
    def is_exact(self) -> bool:
        return not self.inexact_bits

    def shaken(self, random: np.random.Generator, noise: None) -> "Multipliers":
        """A copy with each inexact coefficient moved by a few times its uncertainty."""
        moved = [
            {e: exact_value(shaken_number(c, random, self.inexact_bits)) for e, c in terms.items()}
            for terms in self.given
        ]
        return replace(self, generators=moved)

    @property
    def constants(self) -> list[Number]:
        return [c for terms in self.generators for c in terms.values() if is_sympy(c)]

    @property
    def exact_by_default(self) -> bool:
        return self.is_exact and all(map(is_algebraic, self.constants))

    def rational_products(self, bits: int) -> tuple[Array, list[tuple[Array, Array]]]:
        """Each g_j as `expand_products` gives it; irrational coefficients are rounded to `bits`."""
        generators = [
            dict(zip(terms, rational_array([*terms.values()], bits), strict=True))
            for terms in self.generators
        ]
        return expand_products(generators, self.powers, len(self.names), RATIONALS)

    def expression(self, index: int) -> Any:
        """g_j as a SymPy product."""
        import sympy

        factors = [
            to_expression(np.array([*terms]), terms.values(), symbols(self.names)) ** power
            for terms, power in zip(self.generators, self.powers[index].tolist(), strict=True)
            if power
        ]
        return sympy.Mul(*factors)


class Cone(ABC):
    """A cone of polynomials of degree at most `degree`, which are ≥ 0 where all generators are."""

    has_squares = True

    def __init__(self, generators: Any, degree: int) -> None:
        single = isinstance(generators, str) or is_sympy(generators)
        empty = isinstance(generators, list | tuple) and not generators
        given = [generators] if single and not hasattr(generators, "tolist") else generators
        self.generators = () if empty else tuple(as_sequence(given, "the generators"))
        self.degree = whole_number(degree, "the degree of a cone")

    @abstractmethod
    def _limits(self) -> tuple[int, int]:
        """The highest power of one generator in a product, and the most factors."""

    def _powers(self, degrees: list[int]) -> Array:
        highest, most = self._limits()
        rows: list[tuple[tuple[int, ...], int]] = [((), 0)]
        for step in degrees:
            longer = []
            for row, used in rows:
                room = min(highest, most - sum(row), (self.degree - used) // max(step, 1))
                longer += [((*row, k), used + k * step) for k in range(room + 1)]
                check_size(len(longer), MAX_PRODUCTS, "the number of products of generators")
            rows = longer
        rows.sort(key=lambda row: sum(row[0]))
        return np.array([row for row, _ in rows], dtype=int).reshape(len(rows), len(degrees))

    def multipliers(self, names: tuple[str, ...]) -> Multipliers:
        """The cone in the variables `names`."""
        given = [as_polynomial(generator, names) for generator in self.generators]
        generators = [{e: exact_value(c) for e, c in terms.items()} for terms in given]
        if not all(generators):
            raise InputError("a generator is the zero polynomial; leave it out")
        for value in (c for terms in generators for c in terms.values()):
            if unknown := to_sympy(value).free_symbols if is_sympy(value) else None:
                raise InputError(
                    f"a generator holds the symbol {min(map(str, unknown))}, but the variables "
                    f"are {', '.join(names)}; give it a value"
                )
        degrees = [max(map(sum, terms)) for terms in generators]
        powers = self._powers(degrees)
        halves = (self.degree - powers @ np.array(degrees, dtype=int)) // 2 * self.has_squares
        inexact = [c for terms in given for c in terms.values() if not is_exact(c)]
        bits = significant_bits(inexact) if inexact else 0
        return Multipliers(names, self.degree, generators, powers, halves, bits, given)

    def __repr__(self) -> str:
        return f"{type(self).__name__}([{', '.join(map(str, self.generators))}], {self.degree})"


class QuadraticModule(Cone):
    """σ_0 + Σ g_j σ_j with sums of squares σ_j, each term of degree at most `degree`.

    >>> QuadraticModule(["1 - x^2"], 6).multipliers(("x",)).halves
    array([3, 2])
    """

    def _limits(self) -> tuple[int, int]:
        return 1, 1


class SumsOfSquares(QuadraticModule):
    """The sums of squares of degree at most `degree`. At degree 2n their function is Λ_n.

    >>> SumsOfSquares(4)
    SumsOfSquares(4)
    """

    def __init__(self, degree: int) -> None:
        super().__init__([], degree)

    def __repr__(self) -> str:
        return f"SumsOfSquares({self.degree})"


class Preordering(Cone):
    """Σ_J σ_J Π_{j∈J} g_j over the subsets J of the generators, each term of degree ≤ `degree`.

    >>> Preordering(["x", "y"], 4).multipliers(("x", "y")).expression(3)
    x*y
    """

    def _limits(self) -> tuple[int, int]:
        return 1, len(self.generators)


class Handelman(Cone):
    """Nonnegative combinations of the products Π g_j^(k_j) of degree at most `degree`.

    >>> len(Handelman(["1 - x", "1 + x"], 4).multipliers(("x",)).powers)
    15
    """

    has_squares = False

    def _limits(self) -> tuple[int, int]:
        return self.degree, self.degree
