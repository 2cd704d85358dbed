"""Running a LiteRT model, without TensorFlow."""

import queue
from typing import Any

import numpy as np
from ai_edge_litert.interpreter import Interpreter

from deeplab_matting.runtime.manifest import LITERT_MODEL, Manifest, damaged


class LiteRtModel:
    """Callable from any thread: each call borrows an interpreter of its own."""

    def __init__(self, manifest: Manifest, threads: int) -> None:
        self._folder, self._threads = manifest.folder, threads
        self._idle: queue.LifoQueue[Any] = queue.LifoQueue()
        self._idle.put(self._load())

    def __call__(self, **inputs: np.ndarray) -> dict[str, np.ndarray]:
        try:
            runner = self._idle.get_nowait()
        except queue.Empty:
            runner = self._load()
        outputs = runner(**inputs)
        self._idle.put(runner)
        return outputs

    def _load(self) -> Any:
        try:
            interpreter = Interpreter(str(self._folder / LITERT_MODEL), num_threads=self._threads)
        except ValueError:
            raise damaged(self._folder) from None
        return interpreter.get_signature_runner()
