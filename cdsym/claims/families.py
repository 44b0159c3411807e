"""Families of instances: how to list, draw, move, simplify and write down their members."""

import copy
import itertools
import math
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from fractions import Fraction
from numbers import Real
from random import Random
from typing import Any, Self

from cdsym.arithmetic import as_number, exact_value, to_sympy
from cdsym.errors import InputError
from cdsym.limits import check_size, whole_number

_LARGEST = 10**18
_MOST_ENTRIES = 100_000
# How close to an open end a claim is tried, as a share of the range.
_NEAR_AN_END = Fraction(1, 10**6)


class Family(ABC):
    """The values of one argument of a claim.

    The search works on codes: integers, fractions, names and tuples of these. `value` turns a code
    into what the claim receives.
    """

    def members(self) -> Sequence[Any] | None:
        """Every code, simplest first; None if they cannot be listed."""
        return None

    @abstractmethod
    def edges(self) -> Sequence[Any]:
        """The extreme and the simplest codes, where claims fail most often."""

    def landmarks(self) -> Sequence[Any]:
        """The edges, and other codes that are special often enough to be tried every time."""
        return self.edges()

    @abstractmethod
    def draw(self, random: Random) -> Any:
        """A random code."""

    @abstractmethod
    def simpler(self, code: Any) -> Iterable[Any]:
        """Codes that are strictly simpler than `code`, boldest first."""

    def nearby(self, code: Any, step: Fraction) -> Iterable[Any]:
        """Codes at about `step` times the width of the family from `code`."""
        return ()

    @abstractmethod
    def read(self, written: Any) -> Any:
        """The code that a witness shows as `written`."""

    def value(self, code: Any) -> Any:
        """What the claim receives."""
        return code

    @abstractmethod
    def widened(self) -> "Family":
        """The family of a deep run, which contains this one."""

    def _with(self, **changes: Any) -> Self:
        changed = copy.copy(self)
        vars(changed).update(changes)
        return changed

    def _refuse(self, written: Any) -> InputError:
        return InputError(f"{written!r:.60} is not in the family: {self}")


def _towards(value: int, target: int) -> Iterator[int]:
    """`target` and its next few, then integers that halve their distance to `value`."""
    distance = value - target
    yield from (target + k * (1 if distance > 0 else -1) for k in range(min(abs(distance), 5)))
    while distance:
        yield value - distance
        distance = abs(distance) // 2 * (1 if distance > 0 else -1)


class Integers(Family):
    """The integers from `low` to `high`, both included; up to `deep` in a deep run.

    >>> Integers(0, 5, deep=20).widened()
    an integer from 0 to 20
    """

    def __init__(self, low: int, high: int, deep: int | None = None) -> None:
        self.low = whole_number(low, "the lower end", -_LARGEST, _LARGEST)
        self.high = whole_number(high, "the upper end", low, _LARGEST)
        self.deep = whole_number(high if deep is None else deep, "deep", high, _LARGEST)
        self.simplest = min(max(0, self.low), self.high)

    def members(self) -> Sequence[int]:
        return range(self.low, self.high + 1)

    def edges(self) -> Sequence[int]:
        return list(dict.fromkeys([self.simplest, self.low, self.high]))

    def landmarks(self) -> Sequence[int]:
        small = (self.simplest + step for step in (1, -1, 2))
        return list(dict.fromkeys([*self.edges(), *(n for n in small if n in self.members())]))

    def draw(self, random: Random) -> int:
        if self.high - self.low < 100 or random.random() < 0.5:
            return random.randint(self.low, self.high)
        # In a wide range, small numbers would otherwise never come up.
        reach = round((self.high - self.low) ** random.random())
        low, high = max(self.low, self.simplest - reach), min(self.high, self.simplest + reach)
        return random.randint(low, high)

    def simpler(self, code: int) -> Iterable[int]:
        return _towards(code, self.simplest)

    def nearby(self, code: int, step: Fraction) -> Iterable[int]:
        move = math.ceil(step * (self.high - self.low))
        return [max(code - move, self.low), min(code + move, self.high)]

    def read(self, written: Any) -> int:
        if type(written) is not int or not self.low <= written <= self.high:
            raise self._refuse(written)
        return written

    def widened(self) -> Self:
        return self._with(high=self.deep)

    def __repr__(self) -> str:
        return f"an integer from {self.low} to {self.high}"


def _fraction(value: Any, name: str) -> Fraction:
    number = exact_value(as_number(str(value) if isinstance(value, float) else value, name))
    if not isinstance(number, Fraction):
        raise InputError(f"{name} must be rational, not {value}")
    return number


class Rationals(Family):
    """The rationals from `low` to `high`, as SymPy numbers; with `ends=False`, strictly between.

    Draws cut the range into at most 30 parts, or 1,000 in a deep run.

    >>> Rationals(0, "1/2", ends=False)
    a rational in (0, 1/2)
    """

    def __init__(self, low: Any, high: Any, ends: bool = True) -> None:
        self.low, self.high = _fraction(low, "the lower end"), _fraction(high, "the upper end")
        if self.low >= self.high:
            raise InputError(f"the lower end must be below the upper; got {low} and {high}")
        self.ends, self.parts = ends, 30

    def _inside(self, codes: Iterable[Fraction]) -> list[Fraction]:
        allowed = (self.low, self.high) if self.ends else ()
        return [c for c in dict.fromkeys(codes) if self.low < c < self.high or c in allowed]

    def edges(self) -> Sequence[Fraction]:
        margin = 0 if self.ends else _NEAR_AN_END * (self.high - self.low)
        middle = (self.low + self.high) / 2
        return self._inside([Fraction(0), middle, self.low + margin, self.high - margin])

    def landmarks(self) -> Sequence[Fraction]:
        return self._inside([*self.edges(), *map(Fraction, ("1", "-1", "2", "1/2"))])

    def draw(self, random: Random) -> Fraction:
        parts = random.randint(2, self.parts)
        return self.low + (self.high - self.low) * Fraction(random.randint(1, parts - 1), parts)

    def simpler(self, code: Fraction) -> Iterable[Fraction]:
        small = range(1, min(code.denominator, 13))
        near = [Fraction(cut(code * q), q) for q in small for cut in (math.floor, math.ceil)]
        best = [code.limit_denominator(2**j) for j in range(code.denominator.bit_length())]
        smaller = [Fraction(p, code.denominator) for p in _towards(code.numerator, 0)]
        # The same distance from an end, with a smaller denominator.
        for end in (self.low, self.high):
            offset = code - end
            smaller += [
                end + Fraction(offset.numerator, q) for q in _towards(offset.denominator, 1)
            ]

        def size(fraction: Fraction) -> tuple[int, int]:
            return fraction.denominator, abs(fraction.numerator)

        return sorted(
            (c for c in self._inside(near + best + smaller) if size(c) < size(code)), key=size
        )

    def nearby(self, code: Fraction, step: Fraction) -> Iterable[Fraction]:
        move = step * (self.high - self.low)
        # A strict inequality may fail at one simple fraction only, which steps alone would miss.
        snapped = code.limit_denominator(math.isqrt(math.ceil(1 / move)))
        return self._inside([snapped, max(code - move, self.low), min(code + move, self.high)])

    def read(self, written: Any) -> Fraction:
        if not (codes := self._inside([_fraction(written, "a rational of the instance")])):
            raise self._refuse(written)
        return codes[0]

    def value(self, code: Fraction) -> Any:
        return to_sympy(code)

    def widened(self) -> Self:
        return self._with(parts=1000)

    def __repr__(self) -> str:
        left, right = "[]" if self.ends else "()"
        return f"a rational in {left}{self.low}, {self.high}{right}"


def _named(options: Any) -> dict[str, Any]:
    if isinstance(options, str) or not isinstance(options, Iterable):
        raise InputError(f"give the options as a list or a dict, not {options!r:.60}")
    if isinstance(options, Mapping):
        return {str(name): option for name, option in options.items()}
    listed = list(itertools.islice(options, _MOST_ENTRIES + 1))
    check_size(len(listed), _MOST_ENTRIES, "the number of options", "use Integers or Rationals")
    names = [getattr(option, "__name__", None) or str(option) for option in listed]
    # A name must identify its option in another process too, which an address does not.
    if len(set(names)) < len(names) or any(" at 0x" in name or len(name) > 80 for name in names):
        names = [f"option {place}" for place in range(1, len(names) + 1)]
    return dict(zip(names, listed, strict=True))


class Choice(Family):
    """One of `options`, simplest first: a list, or a dict that names them. `deep` holds more.

    A plain list or dict stands for its `Choice`.

    >>> Choice({"small": 1, "large": 100}, deep={"huge": 10**6}).widened()
    one of: small; large; huge
    """

    def __init__(self, options: Any, deep: Any = ()) -> None:
        self.options = _named(options)
        if not self.options:
            raise InputError("a Choice needs at least one option")
        more = {f"{n} (deep)" if n in self.options else n: v for n, v in _named(deep).items()}
        self.deep = self.options | more

    def members(self) -> Sequence[str]:
        return list(self.options)

    edges = members

    def draw(self, random: Random) -> str:
        return random.choice(self.members())

    def simpler(self, code: str) -> Iterable[str]:
        return self.members()[: self.members().index(code)]

    def read(self, written: Any) -> str:
        if str(written) not in self.options:
            raise self._refuse(written)
        return str(written)

    def value(self, code: str) -> Any:
        # A claim that changes a list or an array must not change it for the next instance.
        option = self.options[code]
        return copy.deepcopy(option) if hasattr(option, "__setitem__") else option

    def widened(self) -> Self:
        return self._with(options=self.deep)

    def __repr__(self) -> str:
        return "one of: " + "; ".join(self.options)


class Lists(Family):
    """Lists of `shortest` to `longest` members of a family; up to `deep` in a deep run.

    With `distinct`, no member repeats. Lists of lists give points and matrices.

    >>> Lists(Lists(Integers(0, 9), 2), 3, 5, distinct=True)
    3 to 5 distinct × (2 × (an integer from 0 to 9))
    """

    def __init__(
        self,
        of: Any,
        shortest: int,
        longest: int | None = None,
        distinct: bool = False,
        deep: int | None = None,
    ) -> None:
        self.of, self.distinct = as_family(of), distinct
        self.shortest = whole_number(shortest, "the shortest length", 0, _MOST_ENTRIES)
        longest = shortest if longest is None else longest
        self.longest = whole_number(longest, "the longest length", shortest, _MOST_ENTRIES)
        self.deep = whole_number(deep or longest, "deep", longest, _MOST_ENTRIES)

    def _allowed(self, code: tuple[Any, ...]) -> bool:
        repeats = self.distinct and len(set(code)) < len(code)
        return self.shortest <= len(code) <= self.longest and not repeats

    def edges(self) -> Sequence[tuple[Any, ...]]:
        ends = tuple(self.of.edges())
        codes = [ends[: self.shortest], ends, *((end,) * self.shortest for end in ends[:3])]
        return list(filter(self._allowed, dict.fromkeys(codes))) or [self.draw(Random(0))]

    def draw(self, random: Random) -> tuple[Any, ...]:
        length = random.randint(self.shortest, self.longest)
        if not self.distinct:
            return tuple(self.of.draw(random) for _ in range(length))
        found: dict[Any, None] = {}
        for _ in range(100 * length):
            if len(found) < length:
                found[self.of.draw(random)] = None
        if len(found) < self.shortest:
            raise InputError(f"cannot draw {self}: there are too few different members")
        return tuple(found)

    def _changed(self, code: tuple[Any, ...], change: Any) -> Iterator[tuple[Any, ...]]:
        for place, entry in enumerate(code):
            changed = ((*code[:place], new, *code[place + 1 :]) for new in change(entry))
            yield from filter(self._allowed, changed)

    def simpler(self, code: tuple[Any, ...]) -> Iterator[tuple[Any, ...]]:
        if len(code) > self.shortest:
            yield from (code[:length] for length in _towards(len(code), self.shortest))
            yield from (code[:place] + code[place + 1 :] for place in range(len(code)))
        yield from self._changed(code, self.of.simpler)

    def nearby(self, code: tuple[Any, ...], step: Fraction) -> Iterable[tuple[Any, ...]]:
        return self._changed(code, lambda entry: self.of.nearby(entry, step))

    def read(self, written: Any) -> tuple[Any, ...]:
        if not isinstance(written, list | tuple):
            raise self._refuse(written)
        if not self._allowed(code := tuple(map(self.of.read, written))):
            raise self._refuse(written)
        return code

    def value(self, code: tuple[Any, ...]) -> list[Any]:
        return [self.of.value(entry) for entry in code]

    def widened(self) -> Self:
        return self._with(of=self.of.widened(), longest=self.deep)

    def __repr__(self) -> str:
        lengths = " to ".join(map(str, sorted({self.shortest, self.longest})))
        return f"{lengths}{' distinct' * self.distinct} × ({self.of})"


def as_family(family: Any) -> Family:
    """`family` if it is one; a range gives `Integers`, and a list or a dict a `Choice`."""
    if isinstance(family, Family):
        return family
    if isinstance(family, range) and family.step == 1 and family:
        return Integers(family[0], family[-1])
    if isinstance(family, tuple) and len(family) == 2 and all(isinstance(e, Real) for e in family):
        raise InputError(f"{family} is ambiguous; write Integers(…), Rationals(…) or a list")
    return Choice(family)
