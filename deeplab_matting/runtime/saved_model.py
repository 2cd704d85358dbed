"""Running a SavedModel's window graph, at the precision that suits this machine.

`tf.saved_model.load` would build the signatures too, and hold each weight twice in float32. The
window graph takes its weights as inputs, so they are read one by one and kept at one precision.
"""

import os
from pathlib import Path

import llvmlite.binding
import numpy as np
import tensorflow as tf
from google.protobuf.message import DecodeError

from deeplab_matting.runtime.manifest import WINDOW_GRAPH, Manifest, damaged

_INPUTS = ("image", "trimap", "box", "canvas", "pooled")
_OUTPUTS = ("alpha", "foreground", "means")
_USUAL_PIXELS = 320_000


class SavedWindow:
    """Called as `Window.compute` is, with NumPy arrays by name."""

    def __init__(self, manifest: Manifest, precision: str) -> None:
        on_cpu = not tf.config.get_visible_devices("GPU")
        if precision == "auto":
            reduce = manifest.bfloat16 and on_cpu and _cpu_has_bfloat16()
            precision = "bfloat16" if reduce else "float32"
        self.precision = precision
        self._manifest, self._reserved = manifest, 0
        # One operation at a time, on every core: parallel branches would only hold more memory.
        self._executor = "SINGLE_THREADED_EXECUTOR" if on_cpu else None
        self._reserve(manifest.parameters + manifest.floats_per_pixel * _USUAL_PIXELS)
        try:
            self._load(manifest.folder)
        except (OSError, ValueError, KeyError, DecodeError, IndexError, tf.errors.OpError):
            raise damaged(manifest.folder) from None

    def __call__(self, **inputs: np.ndarray) -> dict[str, np.ndarray]:
        height, width = np.maximum(inputs["box"][2:] - inputs["box"][:2], inputs["canvas"])
        try:
            # The manifest's figure includes room for the pool's gaps, which are never touched.
            self._reserve(self._manifest.floats_per_pixel * int(height) * int(width) * 2 // 3)
            with tf.experimental.function_executor_type(self._executor):
                outputs = self._function(*(tf.constant(inputs[k]) for k in _INPUTS), *self._weights)
        except tf.errors.ResourceExhaustedError:
            raise MemoryError from None
        return {name: tensor.numpy() for name, tensor in outputs.items()}

    def _reserve(self, floats: int) -> None:
        """Have TensorFlow's CPU allocator take one pool of this size, of which it touches only
        what it needs. Left alone it takes ever larger pools, and fills each of them.
        """
        if floats > self._reserved:
            self._reserved = floats
            with tf.device("CPU"):
                size = floats * tf.as_dtype(self.precision).size
                tf.raw_ops.Empty(shape=[size // 4096, 1024], dtype=tf.float32)

    def _load(self, folder: Path) -> None:
        file = folder / WINDOW_GRAPH.format(precision=self.precision)
        graph = tf.compat.v1.GraphDef.FromString(file.read_bytes())
        weights = [node.name for node in graph.node if node.name.startswith("weight_")]
        imported = tf.compat.v1.wrap_function(lambda: tf.import_graph_def(graph, name=""), [])
        outputs = [*_OUTPUTS, "stored_alpha"] if self._manifest.two_alphas else _OUTPUTS
        self._function = imported.prune(
            [f"{name}:0" for name in (*_INPUTS, *weights)], {name: f"{name}:0" for name in outputs}
        )
        stored = tf.train.load_checkpoint(str(folder / "variables" / "variables"))
        keys = (f"weights/{number}/.ATTRIBUTES/VARIABLE_VALUE" for number in range(len(weights)))
        self._weights = [tf.cast(stored.get_tensor(key), self.precision) for key in keys]


def _cpu_has_bfloat16() -> bool:
    """Without both the instructions and oneDNN, bfloat16 is emulated and slower."""
    one_dnn = os.environ.get("TF_ENABLE_ONEDNN_OPTS", "1").lower() not in ("0", "false")
    return one_dnn and bool(llvmlite.binding.get_host_cpu_features().get("avx512bf16"))
