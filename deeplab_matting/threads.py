"""Running work on every core. Our kernels, OpenCV and the codecs all release the GIL."""

import collections
import contextlib
import contextvars
import functools
import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

import numba

Item = TypeVar("Item")
Result = TypeVar("Result")

_SMALL_JOB = 200 * 200  # pixels
_alone = contextvars.ContextVar("alone", default=False)


def core_count() -> int:
    """The cores that this process may use; NUMBA_NUM_THREADS overrides it."""
    return numba.config.NUMBA_NUM_THREADS


@contextlib.contextmanager
def sized_for(pixels: int) -> Iterator[None]:
    """Keep a small job's `together` and `in_chunks` on this thread: a hand-over would cost more."""
    before = _alone.set(pixels <= _SMALL_JOB)
    try:
        yield
    finally:
        _alone.reset(before)


def map_ahead(
    function: Callable[[Item], Result], items: Iterable[Item], workers: int | None = None
) -> Iterator[Result]:
    """Like `map`, on threads, and never more than a few items ahead of the consumer."""
    workers = workers or core_count()
    pending: collections.deque[Future[Result]] = collections.deque()
    pool = ThreadPoolExecutor(workers)
    try:
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > 2 * workers:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def together(*tasks: Callable[[], Any]) -> list[Any]:
    """Run the tasks at once, and return their results in order.

    The caller takes back any task that no helper has started, so calls may nest.
    """
    if _alone.get():
        return [task() for task in tasks]
    offered = [(task, _helpers(os.getpid()).submit(task)) for task in tasks[1:]]
    return [tasks[0](), *(task() if offer.cancel() else offer.result() for task, offer in offered)]


def in_chunks(function: Callable[..., None], count: int, *arguments: Any) -> None:
    """Call `function(start, stop, *arguments)` on every core, covering `range(count)`."""
    chunks = 1 if _alone.get() else max(1, min(count, 4 * core_count()))
    waiting = iter(range(chunks))

    def work() -> None:
        for chunk in waiting:
            function(count * chunk // chunks, count * (chunk + 1) // chunks, *arguments)

    together(*[work] * min(chunks, core_count()))


@functools.cache
def _helpers(process_id: int) -> ThreadPoolExecutor:
    """Kept, because starting threads would slow a small photo. A forked child needs its own."""
    return ThreadPoolExecutor(core_count())
