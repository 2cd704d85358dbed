"""Converting a graph function to a LiteRT model."""

import contextlib
import io
from pathlib import Path

import safetensors.numpy
import tensorflow as tf

from deeplab_matting.modeling.layers import Block
from deeplab_matting.runtime.manifest import LITERT_MODEL, WEIGHTS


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


def write_weights(model: Block, folder: Path, dtype: str = "float16") -> None:
    """The variables once more, by name, since training cannot start from a LiteRT model."""
    weights = {name: v.numpy().astype(dtype) for name, v in model.named_variables().items()}
    (folder / WEIGHTS).write_bytes(safetensors.numpy.save(weights))
