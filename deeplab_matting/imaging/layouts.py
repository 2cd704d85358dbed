"""What public matting data sets call their folders, and how they store a true alpha."""

from pathlib import Path

import cv2
import numpy as np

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
    "duts-tr-image",
    "duts-te-image",
)
_DUTS_MASKS = ("duts-tr-mask", "duts-te-mask")
MASK_FOLDERS = ("mask", "masks", *_DUTS_MASKS)  # AIM-500 and its kin keep true alphas in mask/
ALPHA_FOLDERS = (
    "alpha_copy",
    "alpha",
    "alphas",
    "gt",
    *MASK_FOLDERS,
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
TEST_FOLDERS = ("test_set", "test", "validation", "p3m-500-p", "p3m-500-np", "duts-te")

_HARD_WIDTH = 1.2  # soft pixels for each pixel of outline


def subfolder(folder: Path, names: tuple[str, ...]) -> Path | None:
    """The first of `names` that is a folder in `folder`, in any letter case."""
    present = {child.name.lower(): child for child in folder.iterdir() if child.is_dir()}
    return next((present[name] for name in names if name in present), None)


def is_coarse(alpha: np.ndarray, folder: Path) -> bool:
    """Whether `alpha`, in 0..1, is a segmentation mask: DUTS's, or a hard outline in mask/."""
    if folder.name.lower() in _DUTS_MASKS:
        return True
    if folder.name.lower() not in MASK_FOLDERS:
        return False
    inside = (alpha > 0.5).view(np.uint8)
    outline = np.count_nonzero(inside > cv2.erode(inside, None))
    return bool(np.count_nonzero((alpha > 0.1) & (alpha < 0.9)) <= _HARD_WIDTH * outline)
