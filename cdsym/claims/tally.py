"""The figures and the plot that a search collects for the report."""

import math
from collections.abc import Callable
from typing import Any

from cdsym.claims.findings import Comparison, Finding, Plot
from cdsym.claims.signs import approximate

_MOST_POINTS, _MOST_POINTS_PER_INSTANCE, _MOST_FIGURES = 150, 12, 40


class Tally:
    """Counts over all instances, and the details of the first few and of failing ones."""

    def __init__(self) -> None:
        self.instances = self.skipped = self.comparisons = 0
        self.digits = self.slack = math.inf
        self.sides: list[Finding] = []
        self.kept: dict[Any, Comparison] = {}

    def add(self, instance: Any, result: Comparison) -> None:
        findings = result.findings
        if not findings:
            self.skipped += 1
            return
        self.instances += 1
        self.comparisons += len(findings)
        self.digits = min([self.digits, *(f.digits for f in findings if f.digits is not None)])
        self.slack = min([self.slack, *(f.slack for f in findings if f.slack is not None)])
        if len(self.sides) < _MOST_POINTS:
            self.sides += findings[:: math.ceil(len(findings) / _MOST_POINTS_PER_INSTANCE)]
        failures = tuple(f for f in findings if f.status == "fails")[:1]
        if len(self.kept) < _MOST_FIGURES or failures:
            self.kept[instance] = Comparison(failures, result.figures, result.plots[:1])

    def details(self, written: Callable[[Any], dict[str, Any]], failing: Any) -> dict[str, Any]:
        """The fields of an `Outcome`. A `failing` instance is shown in place of all others."""
        figures: dict[str, Any] = {"comparisons": self.comparisons}
        shown, sides = self.kept, self.sides
        if failing is None:
            if self.digits < math.inf:
                figures["digits that agree"] = self.digits
            if self.slack < math.inf:
                figures["least nonzero relative slack"] = float(f"{self.slack:.3g}")
        else:
            shown = {failing: shown[failing]}
            sides = list({id(f): f for f in (*sides, *shown[failing].findings)}.values())
        picture = None
        for instance, result in shown.items():
            where = ", ".join(f"{name} = {code}" for name, code in written(instance).items())
            for name, value in result.figures.items():
                if len(figures) < _MOST_FIGURES:
                    figures[f"{name} ({where})" if where else name] = value
            if result.plots and picture is None:
                picture = result.plots[0]._replace(title=where)
        counts = {"instances": self.instances, "skipped": self.skipped}
        return counts | {"figures": figures, "_plot": picture or _both_sides(sides)}


def _both_sides(findings: list[Finding]) -> Plot | None:
    """The default plot: the two sides of the numerical comparisons, in order of size."""
    points = sorted(
        (float(approximate(f.right)), float(approximate(f.left)), f.status == "fails")
        for f in findings
        if f.is_numeric
    )
    if not points:
        return None
    rights, lefts, failed = map(list, zip(*points, strict=True))
    series = {"right side": rights, "left side": lefts}
    if any(failed):
        series["fails"] = [v if bad else math.nan for v, bad in zip(lefts, failed, strict=True)]
    spread = min(lefts + rights) > 0 and max(lefts + rights) > 100 * min(lefts + rights)
    places = [float(place) for place in range(1, len(points) + 1)]
    return Plot(places, series, "comparisons, in order of size", "y" * spread, joined=False)
