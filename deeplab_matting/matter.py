"""The Python API: choose a method, then photos and trimaps in, mattes out."""

import functools
import os
from collections.abc import Callable
from typing import Any

import cv2
import numpy as np

from deeplab_matting.classical import methods
from deeplab_matting.classical.strokes import trimap_from_strokes
from deeplab_matting.errors import InputError
from deeplab_matting.imaging.files import PathLike
from deeplab_matting.imaging.masks import read_mask
from deeplab_matting.imaging.matte import INVISIBLE, Matte
from deeplab_matting.imaging.photo import ImageLike, Photo, read_photo, to_float
from deeplab_matting.imaging.scribbles import read_scribbles
from deeplab_matting.imaging.trimap import BACKGROUND, FOREGROUND, UNKNOWN, read_trimap
from deeplab_matting.serving.manifest import BUNDLED_REFINER, read_manifest
from deeplab_matting.serving.network import NetworkMethod, NetworkOptions
from deeplab_matting.serving.refined import RefinedMethod

METHODS = ("refined", "sparse", "closed_form")

# RGB [H, W, 3] of any photo type and a trimap give new float32 arrays, alpha and foreground.
# Only their unknown pixels are used.
Method = Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]

_SMALLEST_SIDE = 3  # the matting Laplacian's window


class Matter:
    """A loaded method. It may be called from several threads at once."""

    def __init__(self, method: Method, needs_both_regions: bool = True) -> None:
        self._method, self._needs_both_regions = method, needs_both_regions

    def __call__(
        self,
        image: ImageLike,
        trimap: ImageLike | None = None,
        *,
        mask: ImageLike | None = None,
        scribbles: ImageLike | None = None,
        band: float | None = None,
    ) -> Matte:
        """Give one of `trimap`, `mask` and `scribbles`. `band` overrides a mask's unknown width."""
        guides = [guide for guide in (trimap, mask, scribbles) if guide is not None]
        if len(guides) != 1:
            raise InputError("Give exactly one of a trimap, a mask and scribbles.")
        if band is not None and mask is None:
            raise InputError("A band applies to a mask only; leave it out.")
        photo = read_photo(image)
        if mask is not None:
            labels = read_mask(mask, photo, band)
        elif scribbles is not None:
            labels = trimap_from_strokes(photo.rgb, read_scribbles(scribbles, photo))
        else:
            labels = read_trimap(guides[0], photo)
        name = os.fspath(guides[0]) if isinstance(guides[0], str | os.PathLike) else "The trimap"
        return _finish(photo, labels, *self._estimate(photo.rgb, labels, name))

    def _estimate(
        self, rgb: np.ndarray, trimap: np.ndarray, name: str
    ) -> tuple[np.ndarray, np.ndarray]:
        if not (trimap == UNKNOWN).any():
            return np.zeros(trimap.shape, np.float32), np.zeros(rgb.shape, np.float32)
        regions = {"foreground (white)": FOREGROUND, "background (black)": BACKGROUND}
        missing = [region for region, label in regions.items() if not (trimap == label).any()]
        if missing and self._needs_both_regions:
            raise InputError(
                f"{name} marks no {' and no '.join(missing)}; paint some, or use a trained model."
            )
        height, width = trimap.shape
        if min(height, width) >= _SMALLEST_SIDE:
            return self._method(rgb, trimap)
        padding = [(0, max(0, _SMALLEST_SIDE - side)) for side in trimap.shape]
        alpha, foreground = self._method(
            np.pad(rgb, [*padding, (0, 0)], "edge"), np.pad(trimap, padding, "edge")
        )
        return alpha[:height, :width].copy(), foreground[:height, :width].copy()


def load_matter(method: str | None = None, model: PathLike | None = None, **options: Any) -> Matter:
    """Load one of METHODS (`refined` by default) or an exported `model`.

    `options` are those of NetworkOptions, and apply to exports of the paper's network.
    """
    if method is not None and model is not None:
        raise InputError("Give a method or a model, not both.")
    if method not in (None, *METHODS):
        raise InputError(f"Unknown method {method}; choose from {', '.join(METHODS)}.")
    settings = NetworkOptions(**options)
    manifest = read_manifest(BUNDLED_REFINER if model is None else model)
    if manifest.kind == "context_aware":
        return Matter(NetworkMethod(manifest, settings), needs_both_regions=False)
    if settings != NetworkOptions():
        raise InputError("precision, memory_gb and canvas apply to the paper's network only.")
    if method in ("sparse", "closed_form"):
        return Matter(getattr(methods, method))
    return Matter(RefinedMethod(manifest))


def cutout(
    image: ImageLike,
    trimap: ImageLike | None = None,
    *,
    mask: ImageLike | None = None,
    scribbles: ImageLike | None = None,
    band: float | None = None,
    method: str | None = None,
    model: PathLike | None = None,
) -> Matte:
    """Matte one photo. Inputs are paths, PIL images or arrays. A `model` is loaded each time."""
    matter = _bundled_matter(method) if model is None else load_matter(method, model)
    return matter(image, trimap, mask=mask, scribbles=scribbles, band=band)


_bundled_matter = functools.cache(load_matter)


def _finish(photo: Photo, trimap: np.ndarray, alpha: np.ndarray, foreground: np.ndarray) -> Matte:
    """Hold every method to the same promises, in place."""
    known = trimap != UNKNOWN
    np.copyto(alpha, trimap == FOREGROUND, where=known)
    if not np.isfinite(alpha.sum()):
        raise InputError(f"The model gave no finite alpha for {photo.name}; export it again.")
    opaque = alpha >= 1 - INVISIBLE
    alpha[opaque] = 1
    alpha[alpha <= INVISIBLE] = 0
    np.clip(foreground, 0, 1, out=foreground)
    cv2.copyTo(to_float(photo.rgb), opaque.view(np.uint8), foreground)
    if photo.opacity is not None:
        alpha *= to_float(photo.opacity)
    # People share a cut-out in order to hide what was removed.
    cv2.subtract(foreground, foreground, foreground, mask=(alpha == 0).view(np.uint8))
    return Matte(alpha, foreground, trimap, photo.encoding)
