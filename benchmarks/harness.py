"""Time cdsym beside its peers, set-up included on both sides, and print the ratio."""

import time
from collections.abc import Callable, Mapping
from typing import Any


def timed(work: Callable[[], Any], repeats: int = 3) -> tuple[float, Any]:
    """The best time of a few runs, and the result. Work that takes seconds runs once."""
    best = float("inf")
    for _ in range(repeats):
        start = time.perf_counter()
        result = work()
        best = min(best, time.perf_counter() - start)
        if best > 5:
            break
    return best, result


def compare(
    title: str,
    ours: Callable[[], Any],
    peers: Mapping[str, Callable[[], Any]],
    target: float,
    agree: Callable[[Any, Any], bool] | None = None,
) -> None:
    """Print cdsym against the fastest of `peers`; `agree(ours, theirs)` checks its answer."""
    our_time, our_result = timed(ours)
    runs = {name: timed(peer) for name, peer in peers.items()}
    name = min(runs, key=lambda name: runs[name][0])
    peer_time, peer_result = runs[name]
    if agree is not None and not agree(our_result, peer_result):
        raise SystemExit(f"{title}: cdsym and {name} disagree")
    ratio = peer_time / our_time
    verdict = "met" if ratio >= target else "MISSED"
    times = f"{our_time:.3g} s | {name}: {peer_time:.3g} s"
    print(f"| {title} | {times} | {ratio:,.1f}× | {target:,g}× {verdict} |", flush=True)


def within(title: str, ours: Callable[[], Any], seconds: float) -> Any:
    """Print the time of work that has no peer against its budget, and return its result."""
    our_time, result = timed(ours)
    verdict = "met" if our_time <= seconds else "MISSED"
    print(f"| {title} | {our_time:.3g} s | | | {seconds:g} s {verdict} |", flush=True)
    return result
