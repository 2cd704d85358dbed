"""Compiling Numba kernels, with a cache on disk that can do no harm."""

import contextlib
import pickle
import zlib
from collections.abc import Callable
from typing import Any, TypeVar

import numba
from numba.core import caching, serialize

Result = TypeVar("Result")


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
