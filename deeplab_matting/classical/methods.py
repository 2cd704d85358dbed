"""The two methods that need no weights, with the signature that all methods share."""

from collections.abc import Callable

import numpy as np

from deeplab_matting.classical.foreground import estimate_layers
from deeplab_matting.classical.solver import closed_form_alpha
from deeplab_matting.classical.sparse import sparse_alpha
from deeplab_matting.imaging.photo import to_float

AlphaMethod = Callable[[np.ndarray, np.ndarray], np.ndarray]


def sparse(rgb: np.ndarray, trimap: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return _with_foreground(sparse_alpha, rgb, trimap)


def closed_form(rgb: np.ndarray, trimap: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return _with_foreground(closed_form_alpha, rgb, trimap)


def _with_foreground(
    method: AlphaMethod, rgb: np.ndarray, trimap: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    image = to_float(rgb)
    alpha = method(image, trimap)
    return alpha, estimate_layers(image, alpha)[0]
