"""Claims run in worker processes, so that one that hangs or crashes costs only itself."""

import contextlib
import dataclasses
import math
import multiprocessing
import os
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Generator, Iterator, Mapping, Sequence
from multiprocessing.connection import wait
from typing import Any

from cdsym.claims.loading import File, load, select
from cdsym.claims.outcome import Outcome, outcome_of
from cdsym.claims.search import read_instance, successive_outcomes
from cdsym.claims.statement import Claim
from cdsym.errors import InputError
from cdsym.limits import whole_number
from cdsym.progress import track

TIME_LIMIT, DEEP_TIME_LIMIT = 120, 1200
MAX_JOBS = 512


@dataclasses.dataclass(frozen=True)
class _Task:
    """What a worker needs. Functions do not always pickle, so it loads the claims itself."""

    files: tuple[File, ...]
    wrong: bool
    deep: bool
    seed: int
    at: Mapping[str, Any] | None

    def claims(self) -> list[Claim]:
        claims = load(*self.files)
        return [variant for c in claims for variant in c.variants()] if self.wrong else claims


def run(
    *files: File,
    patterns: Sequence[str] = (),
    deep: bool = False,
    seed: int = 0,
    jobs: int | None = None,
    time_limit: float | None = None,
    wrong: bool = False,
    at: Mapping[str, Any] | None = None,
) -> list[Outcome]:
    """Check the claims of `files`, or the catalogue, in `jobs` processes; by default one per core.

    A claim that takes more than `time_limit` seconds is stopped, and gets no verdict. `wrong` runs
    the wrong variants in place of the claims.

    >>> [outcome.verdict for outcome in run(patterns=["christoffel.basics.mean_of_p"])]
    ['exact']
    """
    task = _Task(files, wrong, deep, whole_number(seed, "the seed", 0, 2**63), at)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    jobs = whole_number(min(cores or 1, MAX_JOBS) if jobs is None else jobs, "jobs", 1, MAX_JOBS)
    limit = (DEEP_TIME_LIMIT if deep else TIME_LIMIT) if time_limit is None else time_limit
    if not limit > 0:
        raise InputError(f"the time limit must be a positive number of seconds; got {limit}")
    if not (claims := task.claims()):
        raise InputError("no claim has a wrong variant; give one wrong={…}")
    claims = select(claims, *([patterns] if isinstance(patterns, str) else patterns))
    if at is not None:
        if len(claims) > 1:
            raise InputError(f"an instance belongs to one claim, but {len(claims)} are selected")
        read_instance(claims[0], at)
    with contextlib.closing(_outcomes(claims, task, jobs, limit)) as finished:
        done = {outcome.id: outcome for outcome in track(finished, "claims", len(claims))}
    return [done[claim.id] for claim in claims]


def _serve(pipe: Any, other_end: Any, task: _Task) -> None:
    other_end.close()
    # The parent answers Ctrl-C, and its standard output holds results only.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    sys.set_int_max_str_digits(0)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    claims = {claim.id: claim for claim in task.claims()}
    with contextlib.suppress(EOFError, ConnectionError):
        while True:
            claim = claims[pipe.recv()]
            pipe.send("started")
            for outcome in successive_outcomes(claim, task.deep, task.seed, task.at):
                pipe.send(outcome)
            pipe.send("finished")


def _end_with_parent() -> None:
    """A claim that hangs must not outlive a command that was killed."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


class _Worker:
    def __init__(self, task: _Task, limit: float) -> None:
        self.task, self.limit = task, limit
        self.pipe, far_end = multiprocessing.Pipe()
        self.process = multiprocessing.Process(target=_serve, args=(far_end, self.pipe, task))
        self.process.start()
        far_end.close()

    def begin(self, claim: Claim) -> None:
        # Loading does not count against the limit: the clock starts with the claim.
        self.claim, self.deadline = claim, math.inf
        self.latest: Outcome | None = None
        with contextlib.suppress(ConnectionError):
            self.pipe.send(claim.id)

    def outcome(self) -> Outcome | None:
        """The outcome of the current claim, or None while it is running."""
        try:
            while self.pipe.poll():
                if isinstance(message := self.pipe.recv(), Outcome):
                    self.latest = message
                elif message == "started":
                    self.deadline = time.monotonic() + self.limit
                else:
                    return self.latest
        except (EOFError, ConnectionError):
            self.process.join(1)
            return self._given_up(f"its process ended with status {self.process.exitcode}")
        if time.monotonic() < self.deadline:
            return None
        error = f"stopped at the time limit of {self.limit:g} s; --time-limit raises it"
        return self._given_up(error, seconds=self.limit)

    def _given_up(self, error: str, seconds: float = 0) -> Outcome:
        """A refutation that was still being shrunk stands; anything else is an error."""
        self.stop()
        settings = (self.task.deep, self.task.seed, self.task.at)
        return self.latest or outcome_of(self.claim, None, *settings, error=error, seconds=seconds)

    def stop(self) -> None:
        self.process.kill()
        self.process.join()
        self.pipe.close()


def _outcomes(
    claims: list[Claim], task: _Task, jobs: int, limit: float
) -> Generator[Outcome, None, None]:
    """The outcomes as they arrive; closing this ends every worker."""
    waiting = deque(claims)
    busy: list[_Worker] = []
    try:
        while waiting or busy:
            while waiting and len(busy) < jobs:
                busy.append(_Worker(task, limit))
                busy[-1].begin(waiting.popleft())
            soonest = min(worker.deadline for worker in busy) - time.monotonic()
            wait([worker.pipe for worker in busy], min(max(soonest, 0), 60))
            yield from _collected(busy, waiting)
    finally:
        for worker in busy:
            worker.stop()


def _collected(busy: list[_Worker], waiting: deque[Claim]) -> Iterator[Outcome]:
    for worker in list(busy):
        if (outcome := worker.outcome()) is None:
            continue
        if waiting and not worker.pipe.closed:
            worker.begin(waiting.popleft())
        else:
            worker.stop()
            busy.remove(worker)
        yield outcome
