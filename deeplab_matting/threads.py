"""Running work on every core. Our kernels, OpenCV and the codecs all release the GIL."""

import collections
import contextlib
import functools
import os
import pickle
import zlib
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

import numba
from numba.core import caching, serialize

Item = TypeVar("Item")
Result = TypeVar("Result")


def core_count() -> int:
    """The cores that this process may use; NUMBA_NUM_THREADS overrides it."""
    return numba.config.NUMBA_NUM_THREADS


def kernel(function: Callable[..., Result]) -> Callable[..., Result]:
    """Compile on first use, and cache on disk where that is possible.

    Kernels are serial and run on plain threads: Numba's own parallel loops take several times
    as long to compile, and cannot be entered from two threads at once.
    """
    options = {"nogil": True, "error_model": "numpy", "fastmath": {"contract", "nsz"}}
    # Kernels never allocate, so they need no reference counting, which would slow every call.
    compiled = numba.njit(no_cfunc_wrapper=True, _nrt=False, forceinline=True, **options)(function)
    compiled._cache = _KernelCache(function)
    return compiled


class _CacheFolder(caching.UserWideCacheLocator):
    """NUMBA_CACHE_DIR or the user's cache folder, which may be read-only.

    Never beside the source, as Numba prefers: pip leaves those files when it uninstalls, and
    Python then takes their folder for the package, ahead of an editable install.
    """

    @classmethod
    def from_function(cls, function: Callable[..., Any], file: str) -> Any:
        locator = caching.UserProvidedCacheLocator if numba.config.CACHE_DIR else cls
        return locator(function, file)


class _CheckedCode(caching.CompileResultCacheImpl):
    """With a checksum, because damaged machine code would crash the process or give wrong sums."""

    _locator_classes = (_CacheFolder,)

    def reduce(self, compiled: Any) -> tuple[int, bytes]:
        code = serialize.dumps(super().reduce(compiled))
        return zlib.crc32(code), code

    def rebuild(self, context: Any, stored: tuple[int, bytes]) -> Any:
        checksum, code = stored
        return (
            super().rebuild(context, pickle.loads(code)) if zlib.crc32(code) == checksum else None
        )


class _KernelCache(caching.FunctionCache):
    """A cache only saves time, so whatever is wrong with it costs only a compilation."""

    _impl_class = _CheckedCode

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            return super().load_overload(signature, context)
        except Exception:  # unpickling damaged bytes can raise anything
            with contextlib.suppress(OSError):
                self.flush()
            return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with contextlib.suppress(Exception):
            super().save_overload(signature, compiled)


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
    offered = [(task, _helpers(os.getpid()).submit(task)) for task in tasks[1:]]
    return [tasks[0](), *(task() if offer.cancel() else offer.result() for task, offer in offered)]


def in_chunks(function: Callable[..., None], count: int, *arguments: Any) -> None:
    """Call `function(start, stop, *arguments)` on every core, covering `range(count)`."""
    chunks = max(1, min(count, 4 * core_count()))
    waiting = iter(range(chunks))

    def work() -> None:
        for chunk in waiting:
            function(count * chunk // chunks, count * (chunk + 1) // chunks, *arguments)

    together(*[work] * min(chunks, core_count()))


@functools.cache
def _helpers(process_id: int) -> ThreadPoolExecutor:
    """Kept, because starting threads would slow a small photo. A forked child needs its own."""
    return ThreadPoolExecutor(core_count())
