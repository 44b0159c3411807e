"""The figures and the plot that a search collects for the report."""

import math
from collections.abc import Callable
from typing import Any

from cdsym.arithmetic import is_symbolic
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
        self.failing: Any = None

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

    def highlight(self, instance: Any) -> None:
        """Show this failing instance, in place of all others."""
        self.failing = instance
        self.kept = {instance: self.kept[instance]}
        self.sides += self.kept[instance].findings

    def details(self, written: Callable[[Any], dict[str, Any]]) -> dict[str, Any]:
        """The fields of an `Outcome`."""
        figures: dict[str, Any] = {"comparisons": self.comparisons}
        if self.failing is None:
            extremes = {"digits that agree": self.digits, "least relative slack": self.slack}
            figures |= {
                name: float(f"{v:.3g}") if v % 1 else v
                for name, v in extremes.items()
                if v < math.inf
            }
        picture = None
        for instance, result in self.kept.items():
            where = ", ".join(f"{name} = {code}" for name, code in written(instance).items())
            for name, value in result.figures.items():
                if len(figures) < _MOST_FIGURES:
                    figures[f"{name} ({where})" if where else name] = value
            if result.plots and picture is None:
                picture = result.plots[0]._replace(title=where)
        picture = picture or self._both_sides()
        counts = {"instances": self.instances, "skipped": self.skipped}
        return counts | {"figures": figures, "_plot": picture}

    def _both_sides(self) -> Plot | None:
        """The default plot: the two sides of the numerical comparisons, in order of size."""
        pairs = []
        for finding in self.sides:
            sides = (finding.left, finding.right)
            if not any(isinstance(side, str) or is_symbolic(side) for side in sides):
                left, right = (float(approximate(side)) for side in sides)
                if math.isfinite(left - right):
                    pairs.append((right, left, finding.status == "fails"))
        if not pairs:
            return None
        rights, lefts, failed = map(list, zip(*sorted(pairs), strict=True))
        series = {"right side": rights, "left side": lefts}
        if any(failed):
            series["fails"] = [v if bad else math.nan for v, bad in zip(lefts, failed, strict=True)]
        spread = min(lefts + rights) > 0 and max(lefts + rights) > 100 * min(lefts + rights)
        places = [float(place) for place in range(1, len(pairs) + 1)]
        return Plot(places, series, "comparisons, in order of size", "y" * spread, joined=False)
