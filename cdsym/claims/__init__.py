"""Mathematical claims as executable checks: stated, searched for counterexamples, and reported.

A claim is a function from an instance to comparisons. `check` runs it over a family of instances,
and shrinks any counterexample to a simple one:

>>> import cdsym as cd
>>> @claim(r"$p_n(x) \\le n + 1$ on $[-1, 1]$.", n=Integers(0, 8), x=Rationals(-1, 1))
... def below_the_mean(n, x):
...     return at_most(cd.CDKernel(cd.Interval(), n).diagonal(x), n + 1)
>>> outcome = check(below_the_mean)
>>> outcome.verdict, outcome.witness.instance, outcome.witness.comparison
('refuted', {'n': 1, 'x': '-1'}, '4 ≤ 2')
"""

from cdsym.claims.comparisons import at_least, at_most, equal, greater, holds, less
from cdsym.claims.families import Choice, Family, Integers, Lists, Rationals
from cdsym.claims.findings import Comparison, note, plot
from cdsym.claims.loading import load, select
from cdsym.claims.outcome import Outcome, Witness
from cdsym.claims.report import write_report
from cdsym.claims.search import check
from cdsym.claims.signs import Enclosure
from cdsym.claims.statement import Claim, assume, claim
from cdsym.claims.trends import converges, probability_at_most, rate
from cdsym.claims.workers import run

__all__ = [
    "Choice",
    "Claim",
    "Comparison",
    "Enclosure",
    "Family",
    "Integers",
    "Lists",
    "Outcome",
    "Rationals",
    "Witness",
    "assume",
    "at_least",
    "at_most",
    "check",
    "claim",
    "converges",
    "equal",
    "greater",
    "holds",
    "less",
    "load",
    "note",
    "plot",
    "probability_at_most",
    "rate",
    "run",
    "select",
    "write_report",
]
