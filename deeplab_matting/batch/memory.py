"""Keeping the photos in progress within a budget, and recognising when memory has run out."""

import contextlib
import re
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from deeplab_matting.imaging.photo import Photo

OUT_OF_MEMORY = "Out of memory; use a smaller photo or a larger machine."

_BYTES_PER_CORE = 1.5e9  # one large photo keeps several cores busy, so more would gain little
_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")
# How OpenCV, TensorFlow, C++, the loader and Python's threads say it.
_NO_MEMORY = re.compile(
    "Insufficient memory|OOM when allocating|bad_alloc|Cannot allocate memory"
    "|failed to map segment|can't start new thread"
)


def is_out_of_memory(error: BaseException) -> bool:
    """Native libraries raise errors of their own for it, known only by their words."""
    return isinstance(error, MemoryError) or bool(_NO_MEMORY.search(str(error)))


def bytes_needed(pixels: int) -> int:
    """Fitted to the default method's peaks at 2, 8 and 24 MP in docs/benchmarks.md."""
    return 65 * pixels + 150 * min(pixels, 4_000_000)


def default_budget(cores: int) -> float:
    """Bytes: at most half of the machine's memory, or of its container's."""
    import psutil

    limits = [psutil.virtual_memory().total]
    for file in _CONTAINER_LIMITS:
        with contextlib.suppress(OSError, ValueError):  # absent, or "max"
            limits.append(int(Path(file).read_text()))
    return min(_BYTES_PER_CORE * cores, min(limits) / 2)


def default_workers(cores: int) -> int:
    """Photos at once: one more than the cores, so that none idles while a file is read."""
    return min(cores + 1, 8)


class MemoryBudget:
    """Admits photos one by one while they fit. One that is over the whole budget runs alone."""

    def __init__(self, total_bytes: float) -> None:
        self._total, self._used = total_bytes, 0
        self._door, self._freed = threading.Lock(), threading.Condition()

    @contextlib.contextmanager
    def admit(self, read: Callable[[], "Photo"], frame_pixels: int = 0) -> Iterator["Photo"]:
        """Yield `read()` once there is room for it, or for its frame if that is larger.

        It is read at the door, so only one decoded photo waits, and small ones cannot starve it.
        """
        with self._door:
            photo = read()
            needed = bytes_needed(max(photo.shape[0] * photo.shape[1], frame_pixels))
            with self._freed:
                self._freed.wait_for(lambda: not self._used or self._used + needed <= self._total)
                self._used += needed
        try:
            yield photo
        finally:
            with self._freed:
                self._used -= needed
                self._freed.notify()
