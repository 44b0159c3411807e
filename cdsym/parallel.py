"""Chunks of NumPy work on several cores.

BLAS gains little from its own threads on a product that fits the cache, so the chunks take those
threads instead: as many as BLAS is allowed, which OPENBLAS_NUM_THREADS and the like control.
"""

import contextvars
import functools
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

# The limit on BLAS holds for the whole process, so only one map at a time may set it.
_IN_USE = threading.Lock()


@functools.cache
def _blas() -> Any:
    import threadpoolctl

    return threadpoolctl.ThreadpoolController().select(user_api="blas")


def threaded_map(work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """`map`, in order, with only a few results held at a time.

    >>> list(threaded_map(abs, [-1, 2, -3]))
    [1, 2, 3]
    """
    threads = min((library["num_threads"] for library in _blas().info()), default=1)
    if threads < 2 or not _IN_USE.acquire(blocking=False):
        yield from map(work, items)
        return
    try:
        with _blas().limit(limits=1), ThreadPoolExecutor(threads) as pool:
            pending: deque[Future[Result]] = deque()
            for item in items:
                # The context carries NumPy's handling of floating-point errors.
                pending.append(pool.submit(contextvars.copy_context().run, work, item))
                if len(pending) > 2 * threads:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
    finally:
        _IN_USE.release()
