"""Reading a trimap as people paint and save it."""

from types import ModuleType

import cv2
import numpy as np

from deeplab_matting.errors import InputError
from deeplab_matting.imaging.photo import (
    ImageLike,
    Photo,
    fit_to_photo,
    read_photo,
    to_uint8,
)
from deeplab_matting.imaging.trimap import BACKGROUND, FOREGROUND, UNKNOWN

# Flat areas outside this range are off-black and off-white; inside it they are painted grey.
_DARKEST_GREY, _LIGHTEST_GREY = 26, 229
SAMPLED_SIDE = 256  # enough pixels to tell a photo from a trimap
LEAST_OPACITY = 192  # of a painted pixel on a layer


def read_trimap(source: ImageLike, photo: Photo) -> np.ndarray:
    """Read the trimap of `photo` and snap it to the three labels."""
    layer = read_photo(source, "trimap")
    grey = to_grey(layer)
    refuse_photo(layer, grey, "trimap")
    if grey.max() == 2:
        raise InputError(
            f"{layer.name} holds the labels 0, 1 and 2; "
            "save it with black for background, grey for unknown and white for foreground."
        )
    if layer.opacity is not None:
        grey = _fill_transparent_with_grey(layer.name, grey, to_uint8(layer.opacity))
    return fit_to_photo(snap_greys(grey), layer.name, photo)


def to_grey(layer: Photo) -> np.ndarray:
    """uint8 [H, W]. Integers that only hold 0 and 1, or 8-bit values in 16, are stretched."""
    grey = cv2.cvtColor(layer.rgb, cv2.COLOR_RGB2GRAY)
    if grey.dtype == np.uint16 and grey.max() < 256:
        grey = grey.astype(np.uint8)
    if grey.dtype == np.uint8 and grey.max() == 1:
        return grey * np.uint8(255)
    return to_uint8(grey)


def snap_greys(grey: np.ndarray, xp: ModuleType = np) -> np.ndarray:
    """Give each pixel the label of the nearest painted level: black, a grey or white.

    A grey counts as painted if it fills a 3 x 3 square somewhere, which JPEG noise and
    anti-aliased edges do not. `xp` is NumPy or a look-alike: exported graphs run this too.
    """
    painted = _is_flat_grey(grey, xp)
    middle = xp.asarray(UNKNOWN, dtype=np.uint8)
    darkest = xp.min(xp.where(painted, grey, middle))
    lightest = xp.max(xp.where(painted, grey, middle))
    # With just one level between black and white, it is grey however thin its strokes are.
    is_grey = _is_grey(grey)
    low = xp.min(xp.where(is_grey, grey, xp.asarray(_LIGHTEST_GREY, dtype=np.uint8)))
    high = xp.max(xp.where(is_grey, grey, xp.asarray(_DARKEST_GREY, dtype=np.uint8)))
    darkest = xp.where(low == high, xp.minimum(low, middle), darkest)
    lightest = xp.where(low == high, xp.maximum(high, middle), lightest)

    black, white = (xp.asarray(label, dtype=np.uint8) for label in (BACKGROUND, FOREGROUND))
    trimap = xp.where(grey < darkest // 2, black, middle)
    return xp.where(grey > white - (white - lightest) // 2, white, trimap)


def _is_grey(grey: np.ndarray) -> np.ndarray:
    return (grey >= _DARKEST_GREY) & (grey <= _LIGHTEST_GREY)


def _is_flat_grey(grey: np.ndarray, xp: ModuleType = np) -> np.ndarray:
    padded = xp.pad(grey, [(1, 1), (1, 1)], mode="constant")
    level = (padded[:, :-2] == padded[:, 1:-1]) & (padded[:, 2:] == padded[:, 1:-1])
    plumb = (padded[:-2, 1:-1] == grey) & (padded[2:, 1:-1] == grey)
    return level[:-2] & level[1:-1] & level[2:] & plumb & _is_grey(grey)


def looks_like_photo(rgb: np.ndarray, grey: np.ndarray, xp: ModuleType = np) -> np.ndarray:
    """A trimap or a mask has no colour and little texture. Give a sample of uint8 pixels."""
    coloured = xp.max(rgb, axis=2) - xp.min(rgb, axis=2) > 32
    greys = xp.mean(xp.where(_is_grey(grey), 1.0, 0.0))
    flat = xp.mean(xp.where(_is_flat_grey(grey, xp), 1.0, 0.0))
    ordered = xp.sort(xp.asarray(xp.ravel(grey), dtype=np.int32))
    levels = 1 + xp.count_nonzero(ordered[1:] - ordered[:-1])
    textured = (greys > 0.4) & (flat < 0.1 * greys) & (levels > 32)
    return (xp.mean(xp.where(coloured, 1.0, 0.0)) > 0.02) | textured


def refuse_photo(layer: Photo, grey: np.ndarray, role: str) -> None:
    """Catch swapped arguments."""
    step = 1 + max(grey.shape) // SAMPLED_SIDE
    sample = to_uint8(layer.rgb[::step, ::step])
    if layer.opacity is not None:
        sample = sample * (layer.opacity[::step, ::step, None] > 0)
    if looks_like_photo(sample, grey[::step, ::step]):
        raise InputError(
            f"{layer.name} looks like a photo, not a {role} in black, grey and white; check the "
            "order of the arguments, or pass strokes painted on a photo as scribbles."
        )


def has_black_and_white(grey: np.ndarray, opaque: np.ndarray, xp: ModuleType = np) -> np.ndarray:
    return xp.any(opaque & (grey < _DARKEST_GREY)) & xp.any(opaque & (grey > _LIGHTEST_GREY))


def _fill_transparent_with_grey(name: str, grey: np.ndarray, opacity: np.ndarray) -> np.ndarray:
    """Black and white painted on a layer: what was left transparent is unknown."""
    opaque = opacity >= LEAST_OPACITY
    if not has_black_and_white(grey, opaque):
        raise InputError(
            f"{name} keeps labels in its alpha channel (transparency); "
            "flatten it to black, grey and white."
        )
    return np.where(opaque, grey, np.uint8(UNKNOWN))
