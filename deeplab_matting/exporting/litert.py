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
    float16: bool = False,
) -> None:
    converter = tf.lite.TFLiteConverter.from_concrete_functions([function], module)
    if float16:
        converter.optimizations = [tf.lite.Optimize.DEFAULT]
        converter.target_spec.supported_types = [tf.float16]
    with contextlib.redirect_stdout(io.StringIO()):
        (folder / LITERT_MODEL).write_bytes(converter.convert())
