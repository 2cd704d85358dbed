"""Everything that the classical methods can tell the refiner about a photo."""

import cv2
import numpy as np

from deeplab_matting.classical.expansion import expand_trimap
from deeplab_matting.classical.foreground import estimate_layers
from deeplab_matting.classical.laplacian import matting_laplacian
from deeplab_matting.classical.solver import solve_alpha
from deeplab_matting.classical.sparse import code_pixels, smooth
from deeplab_matting.imaging.colours import resize, scaled_shape, spread_colours
from deeplab_matting.imaging.hint_layout import HINTS
from deeplab_matting.imaging.photo import quantize
from deeplab_matting.imaging.trimap import BACKGROUND, FOREGROUND, UNKNOWN
from deeplab_matting.threads import together

_ROUGH = 3e-4  # a converged closed-form matte costs four times as much and is no better a hint


def compute_hints(image: np.ndarray, trimap: np.ndarray) -> np.ndarray:
    """Uint8 [H, W, HINT_CHANNELS]. The trimap must have both known regions."""
    expanded = expand_trimap(image, trimap)
    unknown = expanded == UNKNOWN
    laplacian, codes = matting_laplacian(image, unknown), code_pixels(image, expanded)

    def from_codes() -> tuple[np.ndarray, ...]:
        alpha = smooth(laplacian, codes, unknown)
        return alpha, *estimate_layers(image, alpha)

    def from_trimap() -> tuple[np.ndarray, ...]:
        alpha = solve_alpha(laplacian, expanded / np.float32(255), tolerance=_ROUGH)
        return alpha, *(_spread(image, expanded == label) for label in (FOREGROUND, BACKGROUND))

    (alpha, foreground, background), (closed_form, near_foreground, near_background) = together(
        from_codes, from_trimap
    )

    band = np.flatnonzero(trimap == UNKNOWN)

    def project(front: np.ndarray, back: np.ndarray, gamma: int, prior: float) -> np.ndarray:
        """Equation 1 of Johnson et al., falling back on `alpha` where the two colours are alike."""
        i, f, b = (x.reshape(-1, 3).take(band, axis=0) ** gamma for x in (image, front, back))
        along, length = np.einsum("nc,nc->n", i - b, f - b), np.einsum("nc,nc->n", f - b, f - b)
        projected = alpha.copy()
        projected.ravel()[band] = (along + prior * alpha.ravel()[band]) / (length + prior)
        return projected

    maps = {
        "image": image,
        "sparse": alpha,
        "codes": codes.alpha,
        "closed_form": closed_form,
        "linear_light": project(foreground, background, gamma=2, prior=1e-5),
        "between_known": project(near_foreground, near_background, gamma=1, prior=1e-3),
        "code_error": 2 * np.sqrt(np.sqrt(codes.error)),
        "probability": codes.probability,
        "foreground": foreground,
        "background": background,
        "known_foreground": near_foreground,
        "known_background": near_background,
    }
    return cv2.merge([trimap if name == "trimap" else quantize(maps[name]) for name in HINTS])


def _spread(image: np.ndarray, region: np.ndarray) -> np.ndarray:
    """The region's colours continued outward. Half size is enough for something so smooth."""
    half = scaled_shape(region.shape, 0.5)
    share = resize(region.astype(np.float32), half)
    return resize(spread_colours(resize(image, half), share**4), region.shape)
