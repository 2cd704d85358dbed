"""Running a LiteRT model, without TensorFlow."""

import contextlib
import os
import queue
import threading
from typing import Any

import numpy as np
from ai_edge_litert.interpreter import Interpreter

from deeplab_matting.runtime.manifest import LITERT_MODEL, Manifest, damaged

_first_load = threading.Lock()  # taken once, and never released


class LiteRtModel:
    """Callable from any thread: each call borrows an interpreter of its own."""

    def __init__(self, manifest: Manifest, threads: int) -> None:
        self._folder, self._threads = manifest.folder, threads
        self._idle: queue.LifoQueue[Any] = queue.LifoQueue()
        self._idle.put(self._load())
        if _first_load.acquire(blocking=False):
            self._swallow_greeting()

    def __call__(self, **inputs: np.ndarray) -> dict[str, np.ndarray]:
        try:
            runner = self._idle.get_nowait()
        except queue.Empty:
            runner = self._load()
        try:
            outputs = runner(**inputs)
        except RuntimeError as error:
            # XNNPACK gives no message when it gets no memory.
            if not str(error) or "allocat" in str(error).lower():
                raise MemoryError from error
            raise
        self._idle.put(runner)
        return outputs

    def _load(self) -> Any:
        return self._interpreter().get_signature_runner()

    def _interpreter(self) -> Interpreter:
        try:
            return Interpreter(str(self._folder / LITERT_MODEL), num_threads=self._threads)
        except ValueError:
            raise damaged(self._folder) from None

    def _swallow_greeting(self) -> None:
        """LiteRT announces XNNPACK on descriptor 2, once a process, and no setting stops it."""
        spare = self._interpreter()
        with contextlib.suppress(OSError), open(os.devnull, "wb") as nowhere:
            original = os.dup(2)
            try:
                os.dup2(nowhere.fileno(), 2)
                with contextlib.suppress(RuntimeError):  # its inputs have no real size yet
                    spare.allocate_tensors()
            finally:
                os.dup2(original, 2)
                os.close(original)
