"""What one instance of a claim gives back: findings, figures and curves."""

import dataclasses
from collections.abc import Callable, Iterable, Mapping
from contextvars import ContextVar
from fractions import Fraction
from typing import Any, Literal, NamedTuple, NoReturn, TypeAlias

import mpmath

from cdsym.arithmetic import is_symbolic, to_sympy
from cdsym.claims.signs import Enclosure, approximate, is_infinite, is_rounded
from cdsym.errors import InputError
from cdsym.records import Evidence, plain

Status: TypeAlias = Literal["holds", "fails", "open"]

_LONGEST_TEXT, _SHOWN_DIGITS = 160, 25
# Every finding of the instance that is running.
_MADE: ContextVar[list["Finding"]] = ContextVar("findings")


@dataclasses.dataclass(frozen=True)
class Finding:
    """One relation between two values. Its sides become text only if it is shown."""

    left: Any
    relation: str
    right: Any
    status: Status
    evidence: Evidence
    label: str = ""
    # How many digits agree, where equality is only estimated.
    digits: int | None = None
    # left − right, where a run at higher precision could change the status.
    difference: Any = None
    # How far an inequality is from failing; the search for a counterexample descends on it.
    slack: float | None = None
    # Why a failure that is not rigorous does not refute the claim.
    caveat: str = ""

    @property
    def is_rigorous(self) -> bool:
        return self.evidence in ("exact", "certified")

    @property
    def refutes(self) -> bool:
        return self.status == "fails" and self.is_rigorous

    @property
    def weight(self) -> tuple[int, int]:
        """How much it counts against its claim: a firm failure most, a firm success least."""
        firmness = {"exact": 2, "certified": 1}.get(self.evidence, 0)
        place = ("holds", "open", "fails").index(self.status)
        return place, firmness if self.status == "fails" else -firmness

    @property
    def is_numeric(self) -> bool:
        sides = (self.left, self.right)
        return not any(isinstance(s, str) or is_symbolic(s) or is_infinite(s) for s in sides)

    @mpmath.workdps(_SHOWN_DIGITS)  # type: ignore[untyped-decorator]
    def __str__(self) -> str:
        text = f"{_shown(self.left)} {self.relation} {_shown(self.right)}".strip()
        if self.status == "fails" and (gap := self._hidden_gap()):
            text += f" (left − right ≈ {mpmath.nstr(gap, 3)})"
        return f"{self.label}: {text}" if self.label else text

    def _hidden_gap(self) -> Any:
        """left − right, if it is too small to be seen from the sides."""
        sides = (self.left, self.right)
        if not self.is_numeric or any(isinstance(side, Enclosure) for side in sides):
            return None
        if any(map(is_rounded, sides)):
            gap = self.difference or 0
        else:
            gap = approximate(to_sympy(self.left) - to_sympy(self.right))
        return gap if abs(gap) < 1e-9 * abs(approximate(self.left)) else None


def _shown(value: Any) -> str:
    """A value as a line of text; a long exact number is rounded, and marked so."""
    if isinstance(value, str | Enclosure):
        return str(value)
    if isinstance(value, mpmath.mpf):
        return str(mpmath.nstr(value, _SHOWN_DIGITS))
    is_long = isinstance(value, Fraction) and max(map(abs, value.as_integer_ratio())) > 10**30
    text = "" if is_long else str(plain(value))
    if is_long or (len(text) > _LONGEST_TEXT // 2 and not is_symbolic(value)):
        return f"≈{mpmath.nstr(approximate(value), _SHOWN_DIGITS - 5)}"
    return text if len(text) <= _LONGEST_TEXT else text[:_LONGEST_TEXT] + "…"


class Plot(NamedTuple):
    """Named series over common abscissae. `log` names the logarithmic axes, such as "xy"."""

    x: list[float]
    series: dict[str, list[float]]
    x_label: str
    log: str = ""
    joined: bool = True
    title: str = ""


@dataclasses.dataclass(frozen=True)
class Comparison:
    """The result of `equal`, `at_most`, `converges` and their like. Return it or yield it."""

    findings: tuple[Finding, ...] = ()
    figures: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    plots: tuple[Plot, ...] = ()

    def __post_init__(self) -> None:
        _MADE.get([]).extend(self.findings)

    def worst(self) -> Finding | None:
        """The finding that counts most against the claim."""
        return max(self.findings, key=lambda finding: finding.weight, default=None)

    def __bool__(self) -> NoReturn:
        raise InputError("a comparison is not true or false; return it, or yield several in turn")

    def __repr__(self) -> str:
        worst = self.worst()
        return f"Comparison({worst.status}, {worst.evidence})" if worst else "Comparison()"


def collected(function: Callable[[], Any]) -> Comparison:
    """All that a claim returns or yields, as one comparison. None may be left behind."""
    made: list[Finding] = []
    token = _MADE.set(made)
    try:
        result = _merged(function())
    finally:
        _MADE.reset(token)
    given = set(map(id, result.findings))
    if lost := [finding for finding in made if id(finding) not in given]:
        raise InputError(f"the comparison {lost[0]} would be lost; yield each one of several")
    return result


def _merged(returned: Any) -> Comparison:
    if isinstance(returned, Comparison):
        return returned
    if isinstance(returned, str) or not isinstance(returned, Iterable):
        raise InputError(
            "a claim must return or yield comparisons, such as equal(a, b), at_most(a, b) or "
            f"holds(condition); got {returned!r:.60}"
        )
    parts = [_merged(part) for part in returned]
    return Comparison(
        tuple(finding for part in parts for finding in part.findings),
        {name: value for part in parts for name, value in part.figures.items()},
        tuple(picture for part in parts for picture in part.plots),
    )


def note(name: str, value: Any) -> Comparison:
    """A figure for the report; it decides nothing. Yield it beside the comparisons.

    >>> note("gap", 0.25).figures
    {'gap': 0.25}
    """
    return Comparison(figures={str(name): plain(value, 12)})


def plot(x: Any, series: Mapping[str, Any], x_label: str = "n", log: str = "") -> Comparison:
    """Named curves for the report, in place of the default plot. `log` is "x", "y" or "xy".

    >>> len(plot([1, 2, 4], {"error": [1, 0.25, 0.0625]}, log="xy").plots)
    1
    """
    if log not in ("", "x", "y", "xy"):
        raise InputError(f'log must be "x", "y" or "xy", not {log!r:.60}')
    abscissae = [float(value) for value in x]
    curves = {str(name): [float(value) for value in values] for name, values in series.items()}
    if any(len(values) != len(abscissae) for values in curves.values()):
        raise InputError(f"each curve of a plot needs {len(abscissae)} values, one for each x")
    return Comparison(plots=(Plot(abscissae, curves, str(x_label), log),))
