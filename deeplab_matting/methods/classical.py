"""The two methods that need no weights."""

from collections.abc import Callable

import numpy as np

from deeplab_matting.classical.foreground import estimate_layers
from deeplab_matting.classical.solver import closed_form_alpha
from deeplab_matting.classical.sparse import sparse_alpha
from deeplab_matting.guides.guide import Guide
from deeplab_matting.imaging.photo import to_float
from deeplab_matting.imaging.trimap import BACKGROUND, FOREGROUND
from deeplab_matting.methods.method import Estimate


class _ClassicalMethod:
    needs: tuple[int, ...] = (FOREGROUND, BACKGROUND)
    removes_spill = False
    solve: Callable[[np.ndarray, np.ndarray], np.ndarray]

    def __call__(self, rgb: np.ndarray, guide: Guide, linear_light: bool = False) -> Estimate:
        image = to_float(rgb)
        alpha = self.solve(image, guide.trimap)
        return Estimate(alpha, estimate_layers(image, alpha)[0], guide.trimap)


class SparseMethod(_ClassicalMethod):
    """Johnson et al.'s sparse codes, smoothed by the matting Laplacian."""

    solve = staticmethod(sparse_alpha)


class ClosedFormMethod(_ClassicalMethod):
    """Levin et al.'s closed-form matting."""

    solve = staticmethod(closed_form_alpha)
