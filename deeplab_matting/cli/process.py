"""Settings of the whole process, which a command may change and a library may not."""

import atexit
import ctypes
import faulthandler
import gc
import importlib
import os
import platform
import sys

_M_TRIM_THRESHOLD, _M_TOP_PAD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -2, -3, -8


def mute_native_libraries() -> None:
    """LiteRT, TensorFlow and the codecs chatter on descriptor 2, and would bury our one line."""
    sys.stderr = os.fdopen(os.dup(2), "w", buffering=1, errors="backslashreplace")
    faulthandler.enable(sys.stderr)
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)


def reuse_freed_memory() -> None:
    """glibc hands image-sized buffers back to the system at once, and faulting them in again
    can take half of a virtual machine's time.
    """
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_THRESHOLD, 32 << 20)
        mallopt(_M_TRIM_THRESHOLD, 1 << 30)
        mallopt(_M_TOP_PAD, 64 << 20)
        mallopt(_M_ARENA_MAX, os.cpu_count() or 1)  # each arena keeps its own peak


def release_freed_memory() -> None:
    """Hand back what `reuse_freed_memory` keeps while there is work."""
    gc.collect()
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


def collect_garbage_rarely() -> None:
    """Imports make many objects and no garbage; scanning them is a tenth of a short command."""
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)


def collect_garbage_often() -> None:
    """Unlike a short command, a server must. It need not scan what it has imported so far."""
    gc.freeze()
    gc.set_threshold(2000)


def import_numba_alone() -> None:
    """It imports SciPy just to look for BLAS, which takes 0.15 s; no kernel of ours uses that."""
    _import_without("numba.np.arraymath", "scipy.linalg.cython_blas")


def import_tensorflow_alone() -> None:
    """It imports Keras in case that is wanted, which takes a second and 0.17 GB."""
    _import_without("tensorflow", "keras")


def _import_without(module: str, unused: str) -> None:
    if unused not in sys.modules:
        sys.modules[unused] = None  # type: ignore[assignment]
        importlib.import_module(module)
        del sys.modules[unused]
