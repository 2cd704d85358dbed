"""Everything that the classical methods can tell the refiner about a photo."""

import cv2
import numpy as np

from deeplab_matting.classical.expansion import expand_trimap
from deeplab_matting.classical.foreground import estimate_layers
from deeplab_matting.classical.laplacian import Laplacian, matting_laplacian
from deeplab_matting.classical.solver import solve_alpha
from deeplab_matting.classical.sparse import code_pixels, smooth
from deeplab_matting.imaging.colours import project_alpha, spread_colours
from deeplab_matting.imaging.hint_layout import BAND_REACH, HINTS, HINTS_VERSION
from deeplab_matting.imaging.photo import quantize, to_float
from deeplab_matting.imaging.resizing import resize, scaled_shape
from deeplab_matting.imaging.trimap import BACKGROUND, FOREGROUND, UNKNOWN, depth_inside
from deeplab_matting.threads import together

Maps = dict[str, np.ndarray]  # float32, by their names in `HINTS`

_ROUGH = 3e-4  # a converged closed-form matte costs four times as much and is no better a hint
_MASK_WEIGHT = 0.02  # of the mask against the Laplacian, far from the mask's outline
_MASK_REACH = 16  # pixels from the outline at which `mask_depth` is 0 or 1
_PRESUMED_SHARE = 0.03
_ROUGHER, _USUAL_CODE_ERROR = 1e-2, 0.2
_QUICK_WEIGHT = 0.006  # just enough for the solver to do without its coarse levels


def compute_hints(
    image: np.ndarray,
    trimap: np.ndarray,
    mask: np.ndarray | None = None,
    *,
    version: int = HINTS_VERSION,
    drawn: bool = False,
) -> np.ndarray:
    """Uint8 [H, W, channels of HINTS[version]], for float32 `image` and uint8 `mask` [H, W].

    The trimap must have some known background. `drawn` is for scenes whose truth is a drawn mask.
    """
    maps = _mask_maps(mask, trimap.shape)
    sampled = trimap if trimap.max() == FOREGROUND else _presume_foreground(image, trimap)
    maps |= _solved(image, sampled, None if mask is None else maps)
    return _stacked(image, trimap, maps, version, drawn)


def quick_hints(image: np.ndarray, trimap: np.ndarray, laplacian: Laplacian) -> np.ndarray:
    """The latest hints in a fraction of the time, and nearly as good where the band is narrow.

    The nearest known colours stand in for the sparse codes, so both regions must have some.
    `laplacian` is that of the unknown pixels.
    """
    unknown, maps = trimap == UNKNOWN, _known_colours(image, trimap)
    band = np.flatnonzero(unknown)
    mixed, front, back = (x.reshape(-1, 3).take(band, axis=0) for x in (image, *maps.values()))
    share, coded = project_alpha(mixed, front, back, 0.5, 1e-3).clip(0, 1), to_float(trimap)
    coded.ravel()[band] = share
    weights = _QUICK_WEIGHT * (1 + 2 * np.square(np.square(2 * share - 1)))
    alpha = solve_alpha(laplacian, coded, weights, tolerance=_ROUGHER)
    maps["foreground"], maps["background"] = estimate_layers(image, alpha, settled_side=10)
    maps |= {"sparse": alpha, "closed_form": alpha, "codes": coded, "probability": coded}
    maps |= {"code_error": unknown * np.float32(_USUAL_CODE_ERROR)}
    return _stacked(image, trimap, maps | _mask_maps(None, trimap.shape), HINTS_VERSION)


def _stacked(
    image: np.ndarray, trimap: np.ndarray, maps: Maps, version: int, drawn: bool = False
) -> np.ndarray:
    """`maps`, completed with the ones that follow from them."""
    band = np.flatnonzero(trimap == UNKNOWN)

    def project(front: str, back: str, gamma: int, prior: float) -> np.ndarray:
        mixed, first, second = (
            x.reshape(-1, 3).take(band, axis=0) ** gamma for x in (image, maps[front], maps[back])
        )
        projected = maps["sparse"].copy()
        projected.ravel()[band] = project_alpha(
            mixed, first, second, projected.ravel()[band], prior
        )
        return projected

    maps["between_known"] = project("known_foreground", "known_background", 1, prior=1e-3)
    maps["linear_light"] = project("foreground", "background", 2, prior=1e-5)
    maps |= {"image": image, "trimap": trimap} | _band_maps(trimap)
    maps["drawn"] = np.full(trimap.shape, 255 * drawn, np.uint8)
    planes = (maps[name] for name in HINTS[version])
    return cv2.merge([x if x.dtype == np.uint8 else quantize(x) for x in planes])


def _solved(image: np.ndarray, trimap: np.ndarray, mask: Maps | None) -> Maps:
    expanded = expand_trimap(image, trimap)
    unknown = expanded == UNKNOWN
    laplacian, codes = matting_laplacian(image, unknown), code_pixels(image, expanded)

    def from_codes() -> Maps:
        alpha = smooth(laplacian, codes, unknown)
        foreground, background = estimate_layers(image, alpha)
        return {"sparse": alpha, "foreground": foreground, "background": background}

    def from_guide() -> Maps:
        target = expanded / np.float32(255)
        weights: np.ndarray | float = 0.0
        if mask is not None:
            target[unknown] = mask["mask"][unknown]
            sure = np.abs(2 * target[unknown] - 1)
            weights = _MASK_WEIGHT * sure * np.abs(2 * mask["mask_depth"][unknown] - 1)
        alpha = solve_alpha(laplacian, target, weights, tolerance=_ROUGH)
        return {"closed_form": alpha} | _known_colours(image, expanded)

    first, second = together(from_codes, from_guide)
    coded = {"codes": codes.alpha, "probability": codes.probability}
    return first | second | coded | {"code_error": 2 * np.sqrt(np.sqrt(codes.error))}


def _mask_maps(mask: np.ndarray | None, shape: tuple[int, ...]) -> Maps:
    if mask is None:
        return dict.fromkeys(["has_mask", "mask", "mask_depth"], np.zeros(shape, np.uint8))
    inside, outside = (np.minimum(depth_inside(x), _MASK_REACH) for x in (mask > 127, mask <= 127))
    return {
        "has_mask": np.full(shape, 255, np.uint8),
        "mask": to_float(mask),
        "mask_depth": 0.5 + (inside - outside) / (2 * _MASK_REACH),
    }


def _band_maps(trimap: np.ndarray) -> Maps:
    return {
        name: cv2.convertScaleAbs(
            np.minimum(depth_inside(trimap != label), BAND_REACH), alpha=255 / BAND_REACH
        )
        for name, label in (("to_foreground", FOREGROUND), ("to_background", BACKGROUND))
    }


def _presume_foreground(image: np.ndarray, trimap: np.ndarray) -> np.ndarray:
    """For glass and smoke: what is least like the background stands in as their colour."""
    contrast = cv2.absdiff(image, continued_colours(image, trimap == BACKGROUND)).sum(axis=2)
    unknown = trimap == UNKNOWN
    least = np.quantile(contrast[unknown], 1 - _PRESUMED_SHARE)
    return np.where(unknown & (contrast >= least), np.uint8(FOREGROUND), trimap)


def _known_colours(image: np.ndarray, trimap: np.ndarray) -> Maps:
    return {
        "known_foreground": continued_colours(image, trimap == FOREGROUND),
        "known_background": continued_colours(image, trimap == BACKGROUND),
    }


def continued_colours(image: np.ndarray, region: np.ndarray) -> np.ndarray:
    """The region's colours continued outward. Half size is enough for something so smooth."""
    half = scaled_shape(region.shape, 0.5)
    share = resize(region.astype(np.float32), half)
    return resize(spread_colours(resize(image, half), share**4), region.shape)
