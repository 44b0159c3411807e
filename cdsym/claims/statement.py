"""A claim: a function, what it states, and the family on which it is tried."""

import dataclasses
import inspect
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from cdsym.claims.families import Family, as_family
from cdsym.errors import InputError
from cdsym.limits import whole_number

# From the firmest to the weakest.
HOLDING = ("exact", "certified", "evidence")
VERDICTS = (*HOLDING, "refuted", "inconclusive")
EXPECTATIONS = ("holds", "fails", *VERDICTS)
MAX_INSTANCES = 10**7
MAX_DIGITS = 5_000

# What Python makes of \alpha, \beta, \frac, \varphi, \rho and \theta in a string without an r.
_SWALLOWED_BACKSLASH = re.compile(r"[\a\x08\f\v]|[^\n\t][\r\t][a-z]")


class OutsideHypotheses(BaseException):
    """The instance is to be skipped. A claim's own `except Exception` must not swallow this."""


def assume(condition: Any) -> None:
    """Skip the instance unless it meets a hypothesis.

    >>> from cdsym.claims import Integers, check, equal
    >>> @claim("Odd squares leave 1 modulo 8.", n=Integers(1, 20))
    ... def odd_squares(n):
    ...     assume(n % 2)
    ...     return equal(n * n % 8, 1)
    >>> check(odd_squares).skipped
    10
    """
    if not condition:
        raise OutsideHypotheses


@dataclasses.dataclass(frozen=True, eq=False)
class Claim:
    """What `claim` makes of a function. `cd.claims.check` gives its verdict."""

    id: str
    statement: str
    hypotheses: str
    source: str
    expected: str
    function: Callable[..., Any]
    families: Mapping[str, Family]
    wrong: Sequence[Mapping[str, Any]]
    instances: int
    digits: int
    constants: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    topic: str = ""
    file: str | None = None
    is_variant: bool = False

    @property
    def takes_precision(self) -> bool:
        """Whether the search chooses the function's `precision` argument."""
        given = {*self.families, *self.constants}
        return "precision" in inspect.signature(self.function).parameters.keys() - given

    def variants(self) -> list["Claim"]:
        """One claim for each entry of `wrong`, with those constants or families replaced."""
        return [self._variant(place, change) for place, change in enumerate(self.wrong, 1)]

    def _variant(self, place: int, change: Mapping[str, Any]) -> "Claim":
        families = {
            n: as_family(v)
            for n, v in change.items()
            if n in self.families or isinstance(v, Family)
        }
        constants = {name: value for name, value in change.items() if name not in families}
        shown = ", ".join(f"{name} = {value}" for name, value in (families | constants).items())
        return dataclasses.replace(
            self,
            id=f"{self.id}~{place}",
            hypotheses=f"{self.hypotheses} Changed on purpose: {shown}.".strip(),
            expected="holds" if self.expected in ("refuted", "fails") else "fails",
            families={**self.families, **families},
            constants=constants,
            wrong=(),
            is_variant=True,
        )

    def accepts(self, verdict: str | None, has_witness: bool) -> bool:
        """Whether a result is the expected one."""
        broad = {"holds": verdict in HOLDING, "fails": has_witness}
        return broad.get(self.expected, verdict == self.expected)


def claim(
    statement: str,
    /,
    *,
    hypotheses: str = "",
    source: str = "",
    expected: str = "holds",
    wrong: Mapping[str, Any] | Sequence[Mapping[str, Any]] = (),
    instances: int = 100,
    digits: int = 60,
    id: str | None = None,
    **families: Any,
) -> Callable[[Callable[..., Any]], Claim]:
    """Make a `Claim` of a function that returns or yields comparisons.

    Each further keyword gives the family of the argument of that name. Texts may hold LaTeX between
    dollars. `expected` is a verdict, "holds" for any of exact, certified and evidence, or "fails"
    for any witness, rigorous or not. Each dict in `wrong` replaces arguments so as to spoil the
    claim. About `instances` are drawn, and mpmath numbers are compared at `digits` digits.

    >>> from cdsym.claims import Integers, check, equal
    >>> @claim("The first $n$ odd numbers sum to $n^2$.", n=Integers(0, 50), wrong={"power": 3})
    ... def odd_numbers(n, power=2):
    ...     return equal(sum(range(1, 2 * n, 2)), n**power)
    >>> check(odd_numbers).verdict, check(odd_numbers.variants()[0]).verdict
    ('exact', 'refuted')
    """
    if not all(isinstance(text, str) for text in (statement, hypotheses, source, id or "")):
        raise InputError('the statement, hypotheses, source and id are text: write @claim("…")')
    if _SWALLOWED_BACKSLASH.search(f"{statement}\n{hypotheses}"):
        raise InputError('Python has read a backslash of the LaTeX as an escape; write r"…"')
    if expected not in EXPECTATIONS:
        raise InputError(f"expected must be one of {', '.join(EXPECTATIONS)}; not {expected!r:.60}")
    changes: list[Any] = list(wrong) if isinstance(wrong, list | tuple) else [wrong]
    if not all(isinstance(change, Mapping) and change for change in changes):
        raise InputError("wrong must be a dict of changed arguments, or a list of such dicts")

    def decorate(function: Callable[..., Any]) -> Claim:
        _check_arguments(function, families, changes)
        made = Claim(
            id or function.__name__,
            statement,
            hypotheses,
            source,
            expected,
            function,
            {name: as_family(family) for name, family in families.items()},
            changes,
            whole_number(instances, "instances", 1, MAX_INSTANCES),
            whole_number(digits, "digits", 20, MAX_DIGITS),
        )
        # The loader must also find a claim whose name a later one takes, as happens in a loop.
        getattr(function, "__globals__", {}).setdefault("__claims__", []).append(made)
        return made

    return decorate


def _check_arguments(
    function: Callable[..., Any], families: Mapping[str, Any], changes: list[Mapping[str, Any]]
) -> None:
    parameters = inspect.signature(function).parameters
    if unknown := set(families).union(*changes) - parameters.keys():
        raise InputError(f"{function.__name__} has no argument {', '.join(sorted(unknown))}")
    for name, parameter in parameters.items():
        if parameter.default is parameter.empty and name not in (*families, "precision"):
            raise InputError(
                f"the argument {name} of {function.__name__} needs a family, "
                f"such as {name}=Integers(0, 10), or a default"
            )
