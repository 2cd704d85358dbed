"""The real segmenters for tests, and drawn photos whose subjects are known."""

import os

import cv2
import numpy as np

from deeplab_matting.runtime.segmenters import PARTS, load_parts, weights_folder


def shared_weights(tmp_path_factory):
    """DEEPLAB_MATTING_WEIGHTS, or a folder that all workers of one run fill once and share."""
    base = tmp_path_factory.getbasetemp()
    run = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base
    folder = weights_folder(os.environ.get("DEEPLAB_MATTING_WEIGHTS") or run / "weights")
    load_parts(folder, PARTS, threads=1)
    return folder


def still_life(height=360, width=480):
    """A red ball that touches a blue block, and a green ball apart: the photo and each region."""
    y, x = np.mgrid[:height, :width] * (360 / height)
    regions = {
        "ball": np.hypot(x - 140, y - 190) < 90,
        "block": (abs(x - 262) < 36) & (abs(y - 200) < 55),
        "apart": np.hypot(x - 400, y - 90) < 40,
    }
    regions["block"] &= ~regions["ball"]
    rgb = np.full((height, width, 3), 225.0) - (y / 12)[..., None]
    for region, colour in zip(
        regions.values(), [(200, 40, 30), (30, 60, 190), (40, 150, 50)], strict=True
    ):
        shading = 0.7 + 0.3 * np.sqrt(_depth(region) / _depth(region).max())
        rgb[region] = (shading[..., None] * colour)[region]
    rgb += np.random.default_rng(0).normal(0, 1.5, rgb.shape)
    return rgb.clip(0, 255).astype(np.uint8), regions


def _depth(region):
    return cv2.distanceTransform(region.view(np.uint8), cv2.DIST_L2, 5)


def inside(mask, shape):
    return cv2.resize(mask, shape[1::-1], interpolation=cv2.INTER_LINEAR) > 127


def iou(mask, truth):
    found = inside(mask, truth.shape)
    return (found & truth).sum() / (found | truth).sum()
