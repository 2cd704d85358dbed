"""What an export is tried on, and how closely it must match its checkpoint."""

import contextlib
from collections.abc import Iterator

import numpy as np
import tensorflow as tf

from deeplab_matting.errors import InputError
from deeplab_matting.guides.trimaps import read_trimap
from deeplab_matting.imaging.photo import read_photo
from deeplab_matting.imaging.sample import DEMO_PHOTO, DEMO_TRIMAP

FLOAT32_TOLERANCE = 2e-3  # the largest difference from the checkpoint
REDUCED_TOLERANCE = 1 / 255  # the mean difference


def probe(shape: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
    """Hair against a wall, with all three regions."""
    photo, window = read_photo(DEMO_PHOTO), np.s_[: shape[0], 130 : 130 + shape[1]]
    return photo.rgb[window].copy(), read_trimap(DEMO_TRIMAP, photo)[window].copy()


@contextlib.contextmanager
def full_precision() -> Iterator[None]:
    """Recent GPUs round float32 products to TF32, whose errors would exceed FLOAT32_TOLERANCE."""
    was_enabled = tf.config.experimental.tensor_float_32_execution_enabled()
    tf.config.experimental.enable_tensor_float_32_execution(False)
    try:
        yield
    finally:
        tf.config.experimental.enable_tensor_float_32_execution(was_enabled)


def require_agreement(difference: float, tolerance: float) -> None:
    """Refuse a `difference` that is over `tolerance`, or is not a number."""
    if not difference <= tolerance:
        raise InputError(
            f"The export differs from its checkpoint by {difference:.2g}, so nothing was written; "
            "check that the checkpoint's weights are finite."
        )
