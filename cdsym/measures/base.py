"""What every measure can do."""

import copy
import itertools
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from cdsym.arithmetic import (
    Arithmetic,
    Array,
    Floats,
    Number,
    Precision,
    as_number,
    choose_precision,
    deliver,
    exact_value,
    is_algebraic,
    is_exact,
    is_symbolic,
    sign,
    significant_bits,
    to_sympy,
)
from cdsym.arithmetic.numbers import is_sympy
from cdsym.errors import InputError
from cdsym.limits import MAX_DEGREE, MAX_DIMENSION, MAX_SAMPLE_ENTRIES, whole_number
from cdsym.measures.points import Points, as_located
from cdsym.measures.uncertainty import shaken_number
from cdsym.polynomials import default_names, symbols

if TYPE_CHECKING:
    from cdsym.measures.constructions import Pushforward


class Measure(ABC):
    """A measure on R^dim: some numbers (`parameters`) and other measures (`components`)."""

    # The support has interior, so that no polynomial vanishes on it.
    full_dimensional: bool = False
    # Positive by construction, so that its moment matrices need no check.
    certainly_positive: bool = True

    def __init__(
        self,
        dim: int,
        parameters: Sequence[Number] = (),
        components: Sequence["Measure"] = (),
        names: Sequence[str] | None = None,
    ) -> None:
        self.dim = whole_number(dim, "the dimension", 1, MAX_DIMENSION)
        self.parameters = tuple(parameters)
        self.components = tuple(components)
        self.names = tuple(names or default_names(self.dim))
        if not all(component.certainly_positive for component in self.components):
            self.certainly_positive = False
        self.refuse_variables(self.parameters)

    def refuse_variables(self, parameters: Sequence[Number]) -> None:
        """Refuse a symbol that would merge with a variable in a polynomial."""
        for parameter in filter(is_symbolic, parameters):
            if clash := {symbol.name for symbol in parameter.free_symbols} & set(self.names):
                raise InputError(f"{min(clash)} is a variable; give the parameter another name")

    def locate(self, x: Any) -> tuple[Points, bool]:
        """`x` as points of this measure's space, and whether it was one; columns match by name."""
        return as_located(x, self.names)

    @abstractmethod
    def moments(self, exponents: Array, arithmetic: Arithmetic) -> Array:
        """∫ x^e dμ in `arithmetic`, for each row e of `exponents`."""

    @abstractmethod
    def draw(self, count: int, random: np.random.Generator) -> Array:
        """Independent draws, as a (count, dim) array."""

    def parts(self) -> Iterator["Measure"]:
        """This measure and all that it is built from."""
        yield self
        for component in self.components:
            yield from component.parts()

    def with_simplest_weight(self) -> "Measure":
        """A measure with the same support, whose moments are the easiest to find."""
        return self

    def constants(self, degree: int) -> list[Number]:
        """Numbers that generate a field which holds the moments up to `degree`."""
        inner = [value for part in self.components for value in part.constants(degree)]
        return [*filter(is_sympy, self.parameters), *inner]

    @property
    def inexact_bits(self) -> int:
        """The binary precision of the least precise input; 0 if all are exact."""
        inexact = [value for value in self.parameters if not is_exact(value)]
        bits = [part.inexact_bits for part in self.components]
        return min(filter(None, [*bits, significant_bits(inexact) if inexact else 0]), default=0)

    @property
    def is_symbolic(self) -> bool:
        """Whether a parameter is a symbol."""
        own = any(map(is_symbolic, self.parameters))
        return own or any(part.is_symbolic for part in self.components)

    @property
    def is_algebraic(self) -> bool:
        """Whether the moments are known to be algebraic in the input."""
        own = all(map(is_algebraic, self.parameters))
        return own and all(part.is_algebraic for part in self.components)

    @property
    def is_elementary(self) -> bool:
        """Whether every moment has a closed form that is quick to find."""
        return all(part.is_elementary for part in self.components)

    @property
    def in_floats(self) -> bool:
        """Whether it holds a NumPy array or a file."""
        return any(part.in_floats for part in self.components)

    @property
    def exact_by_default(self) -> bool:
        """Whether results are exact where `precision` is omitted."""
        plain = not self.inexact_bits and not self.in_floats and self.is_algebraic
        return plain or self.is_symbolic

    def shaken(self, random: np.random.Generator, noise: Array | None) -> Self:
        """A copy with each inexact input moved by a few times its uncertainty, or `noise`."""
        other = copy.copy(self)
        other.parameters = tuple(shaken_number(value, random) for value in self.parameters)
        other.components = tuple(part.shaken(random, noise) for part in self.components)
        return other

    @property
    def variables(self) -> tuple[Any, ...]:
        """The coordinates, as plain SymPy symbols."""
        return symbols(self.names)

    def moment(self, exponent: int | Sequence[int] | Array, precision: object = None) -> Any:
        """The moment ∫ x^exponent dμ.

        >>> import cdsym as cd
        >>> cd.Sphere().moment((2, 2, 0))
        1/15
        """
        given = np.atleast_1d(np.asarray(exponent, dtype=object))
        if given.shape != (self.dim,):
            raise InputError(
                f"wrong dimension: give a power for each of {self.dim} variables, not {exponent}"
            )
        exponents = np.array([[whole_number(power, "an exponent") for power in given]])
        degree = whole_number(exponents.sum(), "the degree of a moment", most=MAX_DEGREE)
        chosen = choose_precision(precision, self.exact_by_default)
        if chosen == "float" and (quick := self.float_moments(exponents)) is not None:
            return float(quick[0])
        if chosen != "exact" and not self.is_elementary:
            return self._moment_by_quadrature(exponents, chosen)
        # Only exact arithmetic can tell a moment that cancels to zero.
        value = deliver(
            "exact", lambda field: self.moments(exponents, field), lambda: self.constants(degree)
        )
        return (value if chosen == "exact" else deliver(chosen, lambda a: a.array(value))).item()

    def float_moments(self, exponents: Array) -> Array | None:
        """The moments straight in float64, where that is possible and accurate in norm."""
        return None

    def _moment_by_quadrature(self, exponents: Array, precision: Any) -> Any:
        # A moment that cancels is accurate relative to √(mass · ∫x^(2e) dμ), which bounds it.
        def with_bound(arithmetic: Arithmetic) -> Array:
            mass, value, square = self.moments(np.arange(3)[:, None] * exponents, arithmetic)
            return np.array([value, abs(mass * square).sqrt() * 2.0**-64], dtype=object)

        return deliver(precision, with_bound, normwise=True).tolist()[0]

    def sample(self, n: int, seed: Any = None) -> Array:
        """`n` independent draws, as an (n, dim) array of floats.

        >>> import cdsym as cd
        >>> cd.Torus().sample(5, seed=0).shape
        (5, 3)
        """
        count = whole_number(n, "the sample size", most=MAX_SAMPLE_ENTRIES // self.dim)
        try:
            random = np.random.default_rng(seed)
        except (TypeError, ValueError) as error:
            raise InputError(f"seed={seed!r} is not a seed: {error}") from None
        return self.draw(count, random).reshape(count, self.dim)

    def weighted(self, polynomial: Any, normalize: bool = True) -> "Measure":
        """The measure g·μ for a polynomial g ≥ 0 on the support, scaled to mass 1 by default.

        >>> import cdsym as cd
        >>> (x,) = cd.Interval().variables
        >>> cd.Interval().weighted(1 + x).moment(1)
        1/3
        """
        from cdsym.measures.constructions import Weighted

        return Weighted(self, polynomial, normalize)

    def pushforward(self, polynomials: Sequence[Any]) -> "Pushforward":
        """The image of μ under the polynomial map x ↦ (f_1(x), …, f_m(x)).

        >>> import cdsym as cd
        >>> (x,) = cd.Interval().variables
        >>> cd.Interval().pushforward([x, x**2]).moment((0, 1))
        1/3
        """
        from cdsym.measures.constructions import Pushforward

        return Pushforward(self, polynomials)

    def float_parameters(self) -> Array:
        """The parameters, rounded to float64."""
        return Floats().array(np.array(self.parameters, dtype=object))

    def _arguments(self) -> list[str]:
        return [str(value) for value in (*self.components, *self.parameters)]

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(self._arguments())})"


def require_one_space(measures: Sequence[Measure]) -> None:
    """Refuse measures of different dimensions, or with one variable in different places."""
    if len({part.dim for part in measures}) > 1:
        dims = [part.dim for part in measures]
        raise InputError(f"wrong dimension: the measures live in dimensions {dims}, not in one")
    for a, b in itertools.combinations(dict.fromkeys(part.names for part in measures), 2):
        if any(u != v and u in b for u, v in zip(a, b, strict=True)):
            raise InputError(
                f"the measures order their variables differently ({', '.join(a)} and "
                f"{', '.join(b)}); give their columns one order"
            )


def precision_for(precision: object, *given: Measure | Points) -> Precision:
    """`precision` or, where it is omitted, "exact" if the inputs are exact or symbolic."""
    exact = all(part.exact_by_default for part in given) or any(p.is_symbolic for p in given)
    return choose_precision(precision, exact)


def require_a_variable(weight: Any, names: Sequence[str]) -> None:
    """Refuse a weight in other letters alone: as a constant, it would cancel without a trace."""
    letters = sorted(symbol.name for symbol in weight.free_symbols)
    if letters and not set(letters) & set(names):
        raise InputError(
            f"the weight {weight!s:.80} holds no variable, so it would count as a constant; "
            f"write it in {', '.join(names)}, not in {', '.join(letters)}"
        )


def require_above(value: Any, bound: Any, name: str, or_equal: bool = False) -> Number:
    """`value` as a `Number`, refused if it is known not to exceed `bound`."""
    number = as_number(value, name)
    high, low = exact_value(number), exact_value(as_number(bound))
    gap = to_sympy(high) - to_sympy(low) if is_sympy(high) or is_sympy(low) else high - low
    if sign(gap) in ((-1,) if or_equal else (-1, 0)):
        relation = "at least" if or_equal else "greater than"
        raise InputError(f"{name} must be {relation} {bound}; got {value}")
    return number


def as_sequence(values: Any, name: str, length: int | None = None) -> list[Any]:
    """`values` as a non-empty list, of the given `length` if there is one."""
    values = list(values) if getattr(values, "is_Matrix", False) else values
    if isinstance(values, str) or not hasattr(values, "__iter__"):
        raise InputError(f"{name} must be a sequence, not {values!r:.60}")
    items = list(values)
    if not items or len(items) != (length or len(items)):
        raise InputError(f"{name} must have {length or 'one or more'} entries; got {len(items)}")
    return items


def rising_factorials(start: Any, count: int, arithmetic: Arithmetic) -> Array:
    """(start)_k = start (start + 1) ⋯ (start + k − 1), for k = 0 … count."""
    return np.cumprod(np.concatenate([arithmetic.ones(1), arithmetic.array(range(count)) + start]))
