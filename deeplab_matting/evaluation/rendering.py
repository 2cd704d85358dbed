"""Filling the HTML pages' templates, and sizing pictures for them."""

from typing import Any

import cv2
import jinja2
import numpy as np

from deeplab_matting.imaging.resizing import resize, scaled_shape

LONGEST_SIDE = 2048


def render_page(template: str, **data: Any) -> bytes:
    """`data` reaches the page as JSON, and its scripts insert it as text only."""
    loader = jinja2.PackageLoader("deeplab_matting.evaluation", "pages")
    environment = jinja2.Environment(loader=loader, autoescape=True)
    return environment.get_template(template).render(data=data).encode()


def fit_page(pixels: np.ndarray, longest_side: int = LONGEST_SIDE) -> np.ndarray:
    """Shrink uint8 [H, W], [H, W, 3] or straight RGBA `pixels`, if they are too large."""
    scale = longest_side / max(pixels.shape[:2])
    if scale >= 1:
        return pixels
    shape = scaled_shape(pixels.shape, scale)
    if pixels.shape[2:] != (4,):
        return resize(pixels, shape)
    # Premultiplied, or the colours of transparent pixels would show as a fringe.
    shrunk = resize(cv2.cvtColor(pixels, cv2.COLOR_RGBA2mRGBA), shape)
    return cv2.cvtColor(shrunk, cv2.COLOR_mRGBA2RGBA)
