"""What public matting data sets call their folders, and how they store a true alpha."""

from pathlib import Path

import numpy as np

from deeplab_matting.imaging.files import PathLike
from deeplab_matting.imaging.photo import Photo, fit_to_photo, read_photo, to_float

PHOTO_FOLDERS = (
    "image",
    "images",
    "photo",
    "photos",
    "merged",
    "original",
    "original_image",
    "blurred_image",
    "input_training_lowres",
    "input_training_highres",
    "input_lowres",
)
ALPHA_FOLDERS = (
    "alpha_copy",
    "alpha",
    "alphas",
    "gt",
    "mask",
    "gt_training_lowres",
    "gt_training_highres",
)
TRIMAP_FOLDERS = (
    "trimap",
    "trimaps",
    "trimap_training_lowres",
    "trimap_training_highres",
    "trimap_lowres",
)
FOREGROUND_FOLDERS = ("fg_copy", "fg", "foreground", "foregrounds")
TEST_FOLDERS = ("test_set", "test", "validation", "p3m-500-p", "p3m-500-np")


def subfolder(folder: Path, names: tuple[str, ...]) -> Path | None:
    """The first of `names` that is a folder in `folder`, in any letter case."""
    present = {child.name.lower(): child for child in folder.iterdir() if child.is_dir()}
    return next((present[name] for name in names if name in present), None)


def read_alpha(path: PathLike, photo: Photo) -> np.ndarray:
    layer = read_photo(path, "alpha")
    return fit_to_photo(alpha_of(layer), layer.name, photo)


def alpha_of(layer: Photo) -> np.ndarray:
    """Float32 [H, W] in 0..1, from a grey picture or from a cut-out's alpha channel."""
    return to_float(layer.rgb[..., 0] if layer.opacity is None else layer.opacity)
