"""Converting a graph function to a LiteRT model."""

import contextlib
import io
from pathlib import Path

import tensorflow as tf

from deeplab_matting.runtime.manifest import (
    LITERT_MODEL,
)


def write_litert(
    function: tf.types.experimental.ConcreteFunction,
    module: tf.Module,
    folder: Path,
    weights: str = "float32",
) -> None:
    """`weights` is float32, float16, or int8, which also computes in int8 and is twice as fast."""
    converter = tf.lite.TFLiteConverter.from_concrete_functions([function], module)
    if weights != "float32":
        converter.optimizations = [tf.lite.Optimize.DEFAULT]
    if weights == "float16":
        converter.target_spec.supported_types = [tf.float16]
    with contextlib.redirect_stdout(io.StringIO()):
        (folder / LITERT_MODEL).write_bytes(converter.convert())
