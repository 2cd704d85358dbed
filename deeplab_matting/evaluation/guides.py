"""Guides other than a trimap, made from the true alpha. Their errors count on every pixel."""

import dataclasses
from typing import Any

import cv2
import numpy as np

from deeplab_matting.errors import InputError
from deeplab_matting.evaluation.datasets import Case, Dataset
from deeplab_matting.guides.regions import bounds, deepest_point
from deeplab_matting.imaging.resizing import resize, scaled_shape
from deeplab_matting.imaging.trimap import UNKNOWN

_MASK_SIDE = 320
DESCRIPTIONS = {
    "mask": f"none; the guide is the true alpha, shrunk to {_MASK_SIDE} px and thresholded",
    "box": "none; the guide is the true alpha's box",
    "click": "none; the guide is a click at the true alpha's deepest pixel",
    "none": "none, and no other guide",
}


def with_guides(dataset: Dataset, kind: str) -> Dataset:
    """The same cases, with one of DESCRIPTIONS in place of their trimaps."""

    def guided(case: Case) -> Case:
        if case.alpha is None and kind != "none":
            raise InputError(f"{dataset.folder} has no true alpha to make a {kind} of; add alpha/.")
        guide = {} if case.alpha is None else guide_from_truth(case.alpha, kind)
        return dataclasses.replace(case, trimap=np.full_like(case.trimap, UNKNOWN), guide=guide)

    return dataclasses.replace(dataset.mapped(guided), trimaps=DESCRIPTIONS[kind], guide=kind)


def guide_from_truth(alpha: np.ndarray, kind: str) -> dict[str, Any]:
    """Keywords for a matter, from a uint8 true alpha. An empty one has no box and no click."""
    if kind == "mask":
        small = resize(alpha, scaled_shape(alpha.shape, min(1, _MASK_SIDE / max(alpha.shape))))
        return {"mask": (small > 127) * np.uint8(255)}
    inside = alpha > 127
    if kind == "none" or not inside.any():
        return {}
    if kind == "box":
        return {"box": bounds(inside)}
    x, y = deepest_point(inside)
    return {"keep": [(int(x), int(y))]}  # a click names a pixel, not its centre


def guide_picture(case: Case) -> np.ndarray:
    """Uint8 [H, W]: what the methods were given."""
    guide, picture = case.guide or {}, case.trimap.copy()
    if "mask" in guide:
        return resize(guide["mask"], picture.shape)
    if "box" in guide:
        left, top, right, bottom = map(int, guide["box"])
        picture[:] = 0
        picture[top:bottom, left:right] = UNKNOWN
    for x, y in guide.get("keep", []):
        cv2.circle(picture, (int(x), int(y)), 2 + max(picture.shape) // 100, 255, -1)
    return picture
