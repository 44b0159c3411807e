"""One instance of a claim, run at rising precision until its comparisons are decided."""

import dataclasses
from typing import Any

import mpmath

from cdsym.claims.comparisons import as_tie
from cdsym.claims.findings import Comparison, Finding, collected
from cdsym.claims.signs import GUARD_DIGITS
from cdsym.claims.statement import Claim

_DOUBLINGS = 5


def decide(claim: Claim, arguments: dict[str, Any], digits: int) -> Comparison:
    """The comparisons of one instance. Where they rest on mpmath numbers, two runs must agree."""

    def run(working: int, precision: int | str) -> Comparison:
        chosen = {"precision": precision} if claim.takes_precision else {}
        # The claim's own mpmath arithmetic must keep up with the results that it asks for.
        with mpmath.workdps(working + GUARD_DIGITS):
            return collected(lambda: claim.function(**arguments, **claim.constants, **chosen))

    working = digits // 2
    raw = result = run(working, working)
    for _ in range(_DOUBLINGS):
        if all(finding.difference is None for finding in raw.findings) or _refutes(raw):
            result = raw
            break
        working *= 2
        earlier, raw = raw, run(working, working)
        result = _reconciled(earlier, raw, working)
        statuses = {finding.status for finding in result.findings}
        # Total cancellation gives the same wrong value twice, so a failure has to last longer.
        hasty = "fails" in statuses and working < 4 * digits and not claim.takes_precision
        if "open" not in statuses and not hasty:
            break
    doubtful = any(f.status != "holds" for f in result.findings) and not _refutes(result)
    if doubtful and claim.takes_precision:
        try:
            exact = run(digits, "exact")
        except Exception:
            # The problem has no exact form, or the claim needs digits, so the doubt stays.
            return result
        if all(f.is_rigorous or f.status == "holds" for f in exact.findings) or _refutes(exact):
            return exact
    return result


def _refutes(result: Comparison) -> bool:
    return any(finding.refutes for finding in result.findings)


def _reconciled(earlier: Comparison, later: Comparison, digits: int) -> Comparison:
    """`later`, with each finding judged by how its difference moved as the precision doubled."""
    same_shape = len(earlier.findings) == len(later.findings)
    before = [f.difference if same_shape else None for f in earlier.findings]
    before += [None] * len(later.findings)
    findings = tuple(
        _judged(f, old, digits) for f, old in zip(later.findings, before, strict=False)
    )
    return dataclasses.replace(later, findings=findings)


def _judged(finding: Finding, earlier: Any, digits: int) -> Finding:
    difference = finding.difference
    if difference is None or finding.digits is not None or finding.status == "open":
        return finding
    if earlier is not None:
        if abs(difference - earlier) <= abs(difference) / 1000:
            return finding
        # A difference that falls with the precision is rounding error.
        if abs(difference) <= abs(earlier) * mpmath.mpf(10) ** (4 - digits // 2):
            return as_tie(finding, digits // 2)
    return dataclasses.replace(finding, status="open")
