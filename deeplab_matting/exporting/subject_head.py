"""Writing a subject head as a LiteRT model."""

from pathlib import Path

import numpy as np
import tensorflow as tf

from deeplab_matting.exporting.checking import require_agreement
from deeplab_matting.exporting.litert import write_litert, write_weights
from deeplab_matting.guides.finder import HEAD_KIND
from deeplab_matting.imaging.view_layout import FEATURE_SHAPE, HEAD_SIDE
from deeplab_matting.modeling.subject_head import SubjectHead
from deeplab_matting.runtime.litert import LiteRtModel
from deeplab_matting.runtime.manifest import Manifest

_INT8_TOLERANCE = 0.05  # the logits' mean difference, over their mean size


def export_subject_head(head: SubjectHead, folder: Path) -> Manifest:
    """Weights are stored as int8, and once more as float16 tensors for fine-tuning."""

    def locate(features: tf.Tensor, thumbnail: tf.Tensor) -> dict[str, tf.Tensor]:
        batch = {"features": features, "image": tf.cast(thumbnail, tf.float32) * (1 / 255)}
        return {"logits": head(batch)["logits"]}

    module = tf.Module()
    module.weights = [variable.value for variable in head.weights]
    signature = [
        tf.TensorSpec([1, *FEATURE_SHAPE], tf.int8, "features"),
        tf.TensorSpec([1, HEAD_SIDE, HEAD_SIDE, 3], tf.uint8, "thumbnail"),
    ]
    module.locate = tf.function(locate, signature, autograph=False)
    write_litert(module.locate.get_concrete_function(), module, folder, "int8")
    write_weights(head, folder)

    manifest = Manifest(
        folder, HEAD_KIND, "tflite", has_foreground=False, parameters=head.count_params()
    )
    rng = np.random.default_rng(0)
    features = rng.integers(-16, 17, signature[0].shape, np.int8)
    thumbnail = rng.integers(0, 256, signature[1].shape, np.uint8)
    expected = locate(features, thumbnail)["logits"].numpy()
    logits = LiteRtModel(manifest, threads=1)(features=features, thumbnail=thumbnail)["logits"]
    require_agreement(np.abs(logits - expected).mean() / np.abs(expected).mean(), _INT8_TOLERANCE)
    return manifest
