"""The record of a checked claim."""

import dataclasses
import json
import shlex
from typing import Any

from cdsym.claims.findings import Plot
from cdsym.claims.statement import Claim
from cdsym.records import Evidence, Record

_EVIDENCE: dict[str | None, Evidence] = {
    "exact": "exact",
    "certified": "certified",
    "evidence": "estimated",
}


@dataclasses.dataclass(frozen=True, repr=False, eq=False)
class Witness(Record):
    """An `instance` at which `comparison` fails; `check(claim, at=instance)` replays it.

    It refutes the claim if its `evidence` is "exact" or "certified". Otherwise it is a suspect.
    """

    instance: dict[str, Any]
    comparison: str
    evidence: Evidence
    command: str


@dataclasses.dataclass(frozen=True, repr=False, eq=False)
class Outcome(Record):
    """The `verdict` on the `instances` that were tried, which is no proof beyond them.

    After an exception, a crash or a time-out there is no verdict, and `error` says what happened.
    """

    id: str
    verdict: str | None
    expected: str
    as_expected: bool
    evidence: Evidence
    statement: str
    hypotheses: str
    source: str
    topic: str
    family: dict[str, str]
    command: str
    instances: int = 0
    skipped: int = 0
    figures: dict[str, Any] = dataclasses.field(default_factory=dict)
    witness: Witness | None = None
    reason: str | None = None
    error: str | None = None
    seconds: float = 0.0
    _plot: Plot | None = None

    @property
    def plot(self) -> Plot | None:
        """The numbers behind the picture in the report."""
        return self._plot


def command_for(claim: Claim, deep: bool = False, seed: int = 0, at: Any = None) -> str:
    """The shell command that repeats a check."""
    words = ["cdsym", "check", *filter(None, [claim.file]), "-k", claim.id]
    words += ["--wrong"] * claim.is_variant + ["--deep"] * deep
    words += ["--seed", str(seed)] * bool(seed)
    return shlex.join(words if at is None else [*words, "--at", json.dumps(at, ensure_ascii=False)])


def outcome_of(
    claim: Claim, verdict: str | None, deep: bool, seed: int, at: Any = None, **details: Any
) -> Outcome:
    """The record of `claim` with this verdict."""
    witness = details.get("witness")
    return Outcome(
        id=claim.id,
        verdict=verdict,
        expected=claim.expected,
        as_expected=claim.accepts(verdict, witness is not None),
        evidence=(
            witness.evidence
            if witness and verdict == "refuted"
            else _EVIDENCE.get(verdict, "undetermined")
        ),
        statement=claim.statement,
        hypotheses=claim.hypotheses,
        source=claim.source,
        topic=claim.topic,
        family={name: str(f.widened() if deep else f) for name, f in claim.families.items()},
        command=command_for(claim, deep, seed, at),
        **details,
    )
