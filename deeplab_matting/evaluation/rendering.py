"""Filling the HTML pages' templates, and sizing pictures for them."""

from typing import Any

import jinja2
import numpy as np

from deeplab_matting.imaging.colours import resize, scaled_shape

LONGEST_SIDE = 2048


def render_page(template: str, **data: Any) -> bytes:
    """`data` reaches the page as JSON, and its scripts insert it as text only."""
    loader = jinja2.PackageLoader("deeplab_matting.evaluation", "pages")
    environment = jinja2.Environment(loader=loader, autoescape=True)
    return environment.get_template(template).render(data=data).encode()


def fit_page(pixels: np.ndarray, longest_side: int = LONGEST_SIDE) -> np.ndarray:
    scale = longest_side / max(pixels.shape[:2])
    return resize(pixels, scaled_shape(pixels.shape, scale)) if scale < 1 else pixels
