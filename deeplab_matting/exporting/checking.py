"""What an export is tried on, and how closely it must match its checkpoint."""

import numpy as np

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


def require_agreement(difference: float, tolerance: float) -> None:
    if not difference <= tolerance:
        raise InputError(
            f"The export differs from its checkpoint by {difference:.2g}, so nothing was written; "
            "check that the checkpoint's weights are finite."
        )
