"""The search of a family for a counterexample, and the verdict."""

import itertools
import math
import time
import traceback
from collections.abc import Iterable, Iterator, Mapping
from fractions import Fraction
from pathlib import Path
from random import Random
from typing import Any, TypeAlias

from cdsym.claims.findings import Comparison, Finding
from cdsym.claims.ladder import decide
from cdsym.claims.outcome import Outcome, Witness, command_for, outcome_of
from cdsym.claims.statement import HOLDING, Claim, OutsideHypotheses
from cdsym.claims.tally import Tally
from cdsym.errors import InputError
from cdsym.limits import whole_number
from cdsym.records import plain

# One code for each family of the claim, in order.
Instance: TypeAlias = tuple[Any, ...]

_DEEP_FACTOR = 5
_DRAWS_PER_INSTANCE = 20
_SHRINKING_STEPS, _SHRINKING_STEPS_FOR_SUSPECT = 400, 20
_FINEST_STEP = Fraction(1, 2**24)


def check(
    claim: Claim, deep: bool = False, seed: int = 0, at: Mapping[str, Any] | None = None
) -> Outcome:
    """The verdict on `claim`, in this process. `at` replays one instance, as a witness shows it.

    `deep` widens the families, draws five times as many instances and doubles the digits.

    >>> from cdsym.claims import Rationals, at_least, claim
    >>> @claim("$x^2 - x + 0.2499 \\\\ge 0$", x=Rationals(-3, 4))
    ... def dips(x):
    ...     return at_least(10_000 * (x**2 - x) + 2499, 0)
    >>> check(dips).witness.instance, check(dips, at={"x": "1/3"}).verdict
    ({'x': '1/2'}, 'exact')
    """
    *_, last = successive_outcomes(claim, deep, seed, at)
    return last


def successive_outcomes(
    claim: Claim, deep: bool, seed: int, at: Mapping[str, Any] | None
) -> Iterator[Outcome]:
    """The outcome, preceded by the first refutation, in case shrinking it takes too long."""
    if not isinstance(claim, Claim):
        raise InputError(f"check needs a function decorated with @claim(…), not {claim!r:.60}")
    start = time.perf_counter()
    search = _Search(claim, deep, whole_number(seed, "the seed", 0, 2**63))
    instances = search.candidates() if at is None else [read_instance(claim, at)]

    def outcome(verdict: str | None, failing: Instance | None = None, **details: Any) -> Outcome:
        details |= search.tally.details(search.written, failing)
        seconds = round(time.perf_counter() - start, 3)
        return outcome_of(claim, verdict, deep, seed, at, seconds=seconds, **details)

    try:
        instance, finding = search.worst_of(instances)
        if finding is not None and finding.status == "fails" and at is None:
            if finding.refutes:
                yield outcome(**search.judged(instance, finding))
            instance, finding = search.shrunk(instance, finding)
        yield outcome(**search.judged(instance, finding))
    except (Exception, SystemExit) as error:
        yield outcome(None, error=_described(error, claim, search.written(search.current)))


def read_instance(claim: Claim, written: Any) -> Instance:
    """The instance that a witness shows as `written`."""
    if not isinstance(written, Mapping) or written.keys() != claim.families.keys():
        names = ", ".join(claim.families) or "nothing"
        raise InputError(f"an instance of {claim.id} is a JSON object that gives {names}")
    return tuple(family.widened().read(written[name]) for name, family in claim.families.items())


def _described(error: BaseException, claim: Claim, instance: dict[str, Any]) -> str:
    own_file = getattr(getattr(claim.function, "__code__", None), "co_filename", None)
    frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename == own_file]
    place = f" ({Path(frames[-1].filename).name}, line {frames[-1].lineno})" if frames else ""
    return f"{type(error).__name__}: {error}{place}" + (f" at {instance}" if instance else "")


class _Search:
    def __init__(self, claim: Claim, deep: bool, seed: int) -> None:
        self.claim, self.deep, self.seed = claim, deep, seed
        self.widest = [family.widened() for family in claim.families.values()]
        self.families = self.widest if deep else list(claim.families.values())
        self.budget = claim.instances * (_DEEP_FACTOR if deep else 1)
        self.tally = Tally()
        self.worst: dict[Instance, Finding | None] = {}
        self.slacks: dict[Instance, float] = {}
        self.current: Instance = ()

    def written(self, instance: Instance) -> dict[str, Any]:
        return dict(zip(self.claim.families, plain(instance), strict=False))

    def run(self, instance: Instance) -> Comparison:
        """The comparisons at `instance`; none if it lies outside the hypotheses."""
        self.current = instance
        values = (f.value(code) for f, code in zip(self.widest, instance, strict=True))
        arguments = dict(zip(self.claim.families, values, strict=True))
        try:
            return decide(self.claim, arguments, self.claim.digits * (1 + self.deep))
        except OutsideHypotheses:
            return Comparison()

    def attempt(self, instance: Instance) -> Finding | None:
        """The worst finding at `instance`, which is run and counted only once."""
        if instance not in self.worst:
            result = self.run(instance)
            self.worst[instance] = result.worst()
            self.tally.add(instance, result)
            if slacks := [f.slack for f in result.findings if f.slack is not None]:
                self.slacks[instance] = min(slacks)
        return self.worst[instance]

    def worst_of(self, instances: Iterable[Instance]) -> tuple[Instance, Finding | None]:
        """The instance that counts most against the claim. A refutation ends the search."""
        for instance in instances:
            if (finding := self.attempt(instance)) and finding.refutes:
                break
        tried = ((instance, f) for instance, f in self.worst.items() if f is not None)
        return max(tried, key=lambda entry: entry[1].weight, default=((), None))

    def judged(self, instance: Instance, finding: Finding | None) -> dict[str, Any]:
        """The verdict and its details, given the worst finding."""
        written = self.written(instance)
        if finding is None:
            reason = "no instance met the hypotheses and made a comparison"
            return {"verdict": "inconclusive", "reason": reason}
        if finding.status == "holds":
            return {"verdict": finding.evidence if finding.evidence in HOLDING else "evidence"}
        if finding.status == "open":
            reason = f"undecided: {finding}" + f" at {written}" * bool(written)
            return {"verdict": "inconclusive", "reason": reason}
        command = command_for(self.claim, self.deep, at=written)
        witness = Witness(written, str(finding), finding.evidence, command)
        details = {"failing": instance, "witness": witness}
        if not finding.is_rigorous:
            reason = f"the numbers speak against it, but {finding.caveat}"
            return {"verdict": "inconclusive", "reason": reason, **details}
        if str(self.run(instance).worst()) != witness.comparison:
            raise InputError(
                f"{finding} fails, but not again with the same arguments; a claim must depend on "
                "them alone, so make the seed of any random numbers an argument"
            )
        return {"verdict": "refuted", **details}

    def candidates(self) -> Iterator[Instance]:
        """All instances if they are few; else landmarks, corners, random draws, then a descent."""
        listed = [family.members() for family in self.families]
        count = math.prod(math.inf if codes is None else len(codes) for codes in listed)
        if count <= 2 * self.budget:
            yield from itertools.product(*filter(None, listed))
            return
        random = Random(self.seed)
        landmarks = [family.landmarks() for family in self.families]
        # Every landmark of every family comes up once, whatever the budget.
        for turn in range(max(map(len, landmarks))):
            yield tuple(
                codes[turn] if turn < len(codes) else family.draw(random)
                for family, codes in zip(self.families, landmarks, strict=True)
            )
        edges = [family.edges() for family in self.families]
        if math.prod(map(len, edges)) <= self.budget:
            yield from itertools.product(*edges)
        else:
            yield from (tuple(map(random.choice, edges)) for _ in range(self.budget // 2))
        enough = max(self.budget, self.tally.instances + self.budget // 2)
        for _ in range(_DRAWS_PER_INSTANCE * self.budget):
            if self.tally.instances >= enough:
                break
            yield tuple(family.draw(random) for family in self.families)
        unseen = (instance for instance in self.descent() if instance not in self.worst)
        yield from itertools.islice(unseen, self.budget)

    def changed(self, instance: Instance, step: Fraction | None = None) -> Iterator[Instance]:
        """`instance` with one argument moved by `step` or, without a step, simplified."""
        for place, (family, code) in enumerate(zip(self.families, instance, strict=True)):
            for new in family.simpler(code) if step is None else family.nearby(code, step):
                yield (*instance[:place], new, *instance[place + 1 :])

    def descent(self) -> Iterator[Instance]:
        """A compass search from the instances that came closest to failing an inequality."""
        for best in sorted(self.slacks, key=self.slacks.__getitem__)[:5]:
            step = Fraction(1, 8)
            while step >= _FINEST_STEP:
                for candidate in self.changed(best, step):
                    yield candidate
                    if self.slacks.get(candidate, math.inf) < self.slacks[best]:
                        best = candidate
                        break
                else:
                    step /= 2

    def shrunk(self, instance: Instance, finding: Finding) -> tuple[Instance, Finding]:
        """A simpler instance that fails at least as firmly."""
        steps = _SHRINKING_STEPS if finding.is_rigorous else _SHRINKING_STEPS_FOR_SUSPECT
        most = len(self.worst) + steps
        candidates = self.changed(instance)
        while len(self.worst) < most and (candidate := next(candidates, None)) is not None:
            try:
                found = self.attempt(candidate)
            except Exception:
                # The counterexample in hand stands, whatever happens at another instance.
                found = self.worst[candidate] = None
            if found and found.status == "fails" and found.is_rigorous >= finding.is_rigorous:
                instance, finding, candidates = candidate, found, self.changed(candidate)
        return instance, finding
