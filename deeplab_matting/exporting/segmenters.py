"""Writing the parts of the pretrained segmenters as LiteRT models."""

import functools
import shutil
from collections.abc import Callable
from pathlib import Path

import safetensors.numpy
import tensorflow as tf

from deeplab_matting.exporting.litert import write_litert
from deeplab_matting.imaging.drafts import clear_abandoned_drafts, draft_in
from deeplab_matting.imaging.view_layout import DINO_LAYERS, DINO_SIDE
from deeplab_matting.modeling.dinov2 import Dinov2
from deeplab_matting.modeling.pretrained import load_strictly
from deeplab_matting.modeling.sam import Sam
from deeplab_matting.runtime.manifest import Manifest
from deeplab_matting.runtime.segmenters import (
    DINO,
    PARTS,
    SAM_POINTS,
    SAM_SIDE,
    Pretrained,
    part_folder,
)

_FEATURE_STEPS = 4  # in one unit of DINOv2's normalised tokens


@functools.lru_cache(maxsize=1)
def load_pretrained(source: Pretrained, folder: Path) -> Dinov2 | Sam:
    """The Keras model, from its file in the weights `folder`. Cached for SAM's two parts."""
    model, path = Dinov2() if source == DINO else Sam(), source.file(folder)
    load_strictly(model, safetensors.numpy.load_file(path), model.UNUSED, path)
    return model


def convert_part(part: str, folder: Path) -> None:
    """The encoders get int8 weights, which makes them twice as fast."""
    model = load_pretrained(PARTS[part], folder)
    function: Callable[..., dict[str, tf.Tensor]]
    if isinstance(model, Dinov2):
        function, signature = lambda rgb: _features(model, rgb), _photo(DINO_SIDE)
    elif part == "sam_encoder":
        positions = model.trunk.position_grid(SAM_SIDE).numpy()
        function, signature = lambda rgb: model.encode(rgb, positions), _photo(SAM_SIDE)
    else:
        function, signature = model.decode, _prompt(SAM_SIDE)
    module = tf.Module()
    module.weights = [variable.value for variable in model.weights]
    module.run = tf.function(function, signature, autograph=False)
    target = part_folder(folder, part)
    clear_abandoned_drafts(target.parent)
    with draft_in(target.parent) as draft:
        draft.mkdir()
        weights = "float32" if part == "sam_decoder" else "int8"
        write_litert(module.run.get_concrete_function(), module, draft, weights)
        Manifest(draft, part, "tflite", has_foreground=False).write()
        shutil.rmtree(target, ignore_errors=True)  # a damaged one
        draft.rename(target)


def _features(model: Dinov2, rgb: tf.Tensor) -> dict[str, tf.Tensor]:
    """Int8 [1, *FEATURE_SHAPE]: the same for the records and for the head."""
    states = model(rgb)
    tokens = tf.concat([model.norm(states[layer - 1]) for layer in DINO_LAYERS], axis=-1)
    steps = tf.clip_by_value(tf.round(tokens * _FEATURE_STEPS), -127, 127)
    return {"features": tf.cast(tf.cast(steps, tf.int32), tf.int8)}


def _photo(side: int) -> list[tf.TensorSpec]:
    return [tf.TensorSpec([1, side, side, 3], tf.uint8, "rgb")]


def _prompt(side: int) -> list[tf.TensorSpec]:
    shapes = {
        "fine": [1, side // 4, side // 4, 32],
        "middle": [1, side // 8, side // 8, 64],
        "coarse": [1, side // 16, side // 16, 256],
        "points": [SAM_POINTS, 2],
        "kinds": [SAM_POINTS, 4],
        "mask": [side // 4, side // 4],
        "has_mask": [1],
    }
    return [tf.TensorSpec(shape, tf.float32, name) for name, shape in shapes.items()]
