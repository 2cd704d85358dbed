"""Generated inputs with known answers."""

import csv
import json
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

ROOT = Path(__file__).parents[1]
REFERENCE = ROOT / "tests" / "reference"
TINY = {
    "width": 0.01,
    "middle_units": 1,
    "aspp_channels": 8,
    "decoder_channels": 8,
    "skip_channels": 4,
}


class Scene(NamedTuple):
    image: np.ndarray  # uint8
    trimap: np.ndarray
    alpha: np.ndarray  # float
    foreground: np.ndarray


def scene(height=48, width=64, seed=0):
    """A soft, off-centre red disc on a blue background, so that no flip or turn leaves it alike."""
    rng = np.random.default_rng(seed)
    y, x = np.mgrid[:height, :width]
    unit = min(height, width) / 48
    depth = 15 - np.hypot(y - 0.45 * height, x - 0.4 * width) / unit
    alpha = np.clip(0.5 + depth / 4, 0, 1)
    foreground = np.dstack([0.85 - 0.1 * y / height, 0.25 + 0.1 * x / width, 0.15 + 0 * x])
    background = np.dstack([0.1 + 0.1 * x / width, 0.4 + 0 * x, 0.8 - 0.2 * y / height])
    image = alpha[..., None] * foreground + (1 - alpha[..., None]) * background
    image += rng.normal(0, 0.003, image.shape)
    trimap = np.select([depth > 5, depth < -5], [255, 0], 128).astype(np.uint8)
    return Scene(to_bytes(image), trimap, alpha, foreground)


def to_bytes(values):
    return np.round(255 * np.clip(values, 0, 1)).astype(np.uint8)


def save(path, pixels, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    (pixels if isinstance(pixels, Image.Image) else Image.fromarray(pixels)).save(path, **options)
    return path


def load(path):
    with Image.open(path) as image:
        return np.asarray(image)


def write_case(folder, name, case):
    save(folder / "image" / f"{name}.png", case.image)
    save(folder / "trimap" / f"{name}.png", case.trimap)
    save(folder / "alpha" / f"{name}.png", to_bytes(case.alpha))


def stored_as(upright, orientation):
    """The pixels that a camera would store with this EXIF orientation, and the tag."""
    turn = Image.Transpose
    undo = [None, turn.FLIP_LEFT_RIGHT, turn.ROTATE_180, turn.FLIP_TOP_BOTTOM, turn.TRANSPOSE]
    undo += [turn.ROTATE_90, turn.TRANSVERSE, turn.ROTATE_270]
    image, exif = Image.fromarray(upright), Image.Exif()
    exif[0x0112] = orientation
    return image if orientation == 1 else image.transpose(undo[orientation - 1]), exif


def variable_shapes(file):
    with (REFERENCE / file).open() as table:
        rows = csv.DictReader(table, delimiter="\t")
        return {row["name"]: tuple(json.loads(row["shape"])) for row in rows}


def write_tf1_checkpoint(prefix, tensors):
    import tensorflow as tf

    Path(prefix).parent.mkdir(parents=True, exist_ok=True)
    tf.raw_ops.SaveV2(
        prefix=str(prefix),
        tensor_names=list(tensors),
        shape_and_slices=[""] * len(tensors),
        tensors=list(tensors.values()),
    )
    return str(prefix)


def seeded_network(**options):
    from deeplab_matting.modeling.context_aware import ContextAwareNetwork, ContextAwareOptions
    from tests.reference.seeded_weights import seeded_value

    network = ContextAwareNetwork(ContextAwareOptions(**options))
    for name, variable in network.named_variables().items():
        variable.assign(seeded_value(name, tuple(variable.shape)))
    return network


def python(*arguments, **options):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=600, **options)
