"""Writing a refiner as a LiteRT model."""

from pathlib import Path

import numpy as np
import tensorflow as tf

from deeplab_matting.classical.hints import compute_hints
from deeplab_matting.exporting.checking import REDUCED_TOLERANCE, probe, require_agreement
from deeplab_matting.exporting.litert import write_litert, write_weights
from deeplab_matting.imaging.hint_layout import HINTS, channel_count
from deeplab_matting.imaging.photo import to_float
from deeplab_matting.imaging.trimap import UNKNOWN
from deeplab_matting.modeling.refiner import Refiner
from deeplab_matting.runtime.litert import LiteRtModel
from deeplab_matting.runtime.manifest import Manifest


def export_refiner(refiner: Refiner, folder: Path) -> Manifest:
    """The LiteRT model, and its weights once more as float16 tensors for fine-tuning."""
    version = refiner.options.hints

    def refine(hints: tf.Tensor) -> dict[str, tf.Tensor]:
        return refiner({"hints": tf.cast(hints, tf.float32) * (1 / 255)})

    module = tf.Module()
    module.weights = [variable.value for variable in refiner.weights]
    signature = [tf.TensorSpec([1, None, None, channel_count(HINTS[version])], tf.uint8, "hints")]
    module.refine = tf.function(refine, signature, autograph=False)
    # A refiner of the first hints is exported as it always was, so that its mattes stay the same.
    stored = "float16" if version == 1 else "int8"
    write_litert(module.refine.get_concrete_function(), module, folder, stored)
    write_weights(refiner, folder)

    manifest = Manifest(
        folder, "refiner", "tflite", parameters=refiner.count_params(), hints=version
    )
    rgb, trimap = probe((96, 112))
    hints = compute_hints(to_float(rgb), trimap, version=version)[None]
    results = LiteRtModel(manifest, threads=1)(hints=hints)
    for name, tensor in refine(hints).items():
        difference = np.abs(tensor.numpy() - results[name])[0, trimap == UNKNOWN]
        require_agreement(difference.mean(), REDUCED_TOLERANCE)
    return manifest
