"""What one instance of a claim gives back: findings, figures and curves."""

import dataclasses
from collections.abc import Iterable, Mapping
from typing import Any, Literal, NamedTuple, NoReturn, TypeAlias

import mpmath

from cdsym.claims.signs import Enclosure
from cdsym.errors import InputError
from cdsym.records import Evidence, plain

Status: TypeAlias = Literal["holds", "fails", "open"]

_LONGEST_TEXT = 160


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

    def __str__(self) -> str:
        text = f"{shown(self.left)} {self.relation} {shown(self.right)}".strip()
        return f"{self.label}: {text}" if self.label else text


def shown(value: Any) -> str:
    """A value as a line of text; a long exact number is rounded, and marked so."""
    if isinstance(value, str | Enclosure):
        return str(value)
    if hasattr(value, "_mpf_") and not hasattr(value, "is_number"):
        return str(mpmath.nstr(value, 25))
    if hasattr(value, "denominator") and max(abs(value.numerator), value.denominator) > 10**40:
        return f"≈{mpmath.nstr(mpmath.mpf(value.numerator) / value.denominator, 25)}"
    text = str(plain(value))
    if len(text) > _LONGEST_TEXT // 2 and getattr(value, "is_number", False):
        return f"≈{value.evalf(25)}"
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

    def worst(self) -> Finding | None:
        """The finding that counts most against the claim."""
        statuses, grades = ("fails", "open", "holds"), ("exact", "certified")

        def rank(finding: Finding) -> tuple[int, int]:
            weakness = grades.index(finding.evidence) if finding.is_rigorous else len(grades)
            return statuses.index(
                finding.status
            ), weakness if finding.status == "fails" else -weakness

        return min(self.findings, key=rank, default=None)

    def __bool__(self) -> NoReturn:
        raise InputError("a comparison is not true or false; return it, or yield several in turn")

    def __repr__(self) -> str:
        worst = self.worst()
        return f"Comparison({worst.status}, {worst.evidence})" if worst else "Comparison()"


def merged(returned: Any) -> Comparison:
    """All that a claim returned or yielded, as one comparison."""
    if isinstance(returned, Comparison):
        return returned
    if isinstance(returned, str) or not isinstance(returned, Iterable):
        raise InputError(
            "a claim must return or yield comparisons, such as equal(a, b), at_most(a, b) or "
            f"holds(condition); got {returned!r:.60}"
        )
    parts = [merged(part) for part in returned]
    return Comparison(
        tuple(finding for part in parts for finding in part.findings),
        {name: value for part in parts for name, value in part.figures.items()},
        tuple(picture for part in parts for picture in part.plots),
    )


def note(name: str, value: Any) -> Comparison:
    """A figure for the report; it decides nothing. Yield it beside the comparisons."""
    return Comparison(figures={str(name): plain(value, 12)})


def plot(x: Any, series: Mapping[str, Any], x_label: str = "n", log: str = "") -> Comparison:
    """Named curves for the report, in place of the default plot. `log` is "x", "y" or "xy"."""
    abscissae = [float(value) for value in x]
    curves = {str(name): [float(value) for value in values] for name, values in series.items()}
    if any(len(values) != len(abscissae) for values in curves.values()):
        raise InputError(f"each curve of a plot needs {len(abscissae)} values, one for each x")
    return Comparison(plots=(Plot(abscissae, curves, str(x_label), log),))
