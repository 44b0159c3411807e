"""A claim: a function, what it states, and the family on which it is tried."""

import dataclasses
import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from cdsym.claims.families import Family, as_family
from cdsym.errors import InputError
from cdsym.limits import whole_number

# From the firmest to the weakest.
HOLDING = ("exact", "certified", "evidence")
VERDICTS = (*HOLDING, "refuted", "inconclusive")
MAX_INSTANCES = 10**7
MAX_DIGITS = 5_000


class OutsideHypotheses(BaseException):
    """The instance is to be skipped. A claim's own `except Exception` must not swallow this."""


def assume(condition: Any) -> None:
    """Skip the instance unless it meets a hypothesis."""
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
            families={**self.families, **families},
            constants=constants,
            wrong=(),
            is_variant=True,
        )

    def accepts(self, verdict: str | None) -> bool:
        """Whether `verdict` is as it should be. A variant must lose what its claim expects."""
        if verdict is None:
            return False
        expects_to_hold = self.expected in (*HOLDING, "holds")
        if self.is_variant:
            return verdict not in (HOLDING if expects_to_hold else (self.expected,))
        return verdict in HOLDING if self.expected == "holds" else verdict == self.expected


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
    dollars. `expected` is a verdict, or "holds" for any of exact, certified and evidence. Each dict
    in `wrong` replaces arguments so as to spoil the claim. At most `instances` are drawn, and
    inexact sides count as equal once they agree at `digits` digits.

    >>> from cdsym.claims import Integers, check, equal
    >>> @claim("The first $n$ odd numbers sum to $n^2$.", n=Integers(0, 50), wrong={"power": 3})
    ... def odd_numbers(n, power=2):
    ...     return equal(sum(range(1, 2 * n, 2)), n**power)
    >>> check(odd_numbers).verdict, check(odd_numbers.variants()[0]).verdict
    ('exact', 'refuted')
    """
    if not all(isinstance(text, str) for text in (statement, hypotheses, source, id or "")):
        raise InputError('the statement, hypotheses, source and id are text: write @claim("…")')
    if expected not in (*VERDICTS, "holds"):
        raise InputError(f"expected must be holds, {', '.join(VERDICTS)}; not {expected!r:.60}")
    changes: list[Any] = list(wrong) if isinstance(wrong, list | tuple) else [wrong]
    if not all(isinstance(change, Mapping) and change for change in changes):
        raise InputError("wrong must be a dict of changed arguments, or a list of such dicts")

    def decorate(function: Callable[..., Any]) -> Claim:
        _check_arguments(function, families, changes)
        return Claim(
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
