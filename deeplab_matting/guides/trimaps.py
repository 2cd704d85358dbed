"""Reading a trimap as people paint and save it."""

from types import ModuleType

import cv2
import numpy as np

from deeplab_matting.errors import InputError
from deeplab_matting.guides.labels import (
    DARKEST_GREY,
    LIGHTEST_GREY,
    Labels,
    holds_class_numbers,
    is_flat,
    is_stepped,
    unexplained,
)
from deeplab_matting.guides.layers import COLOURED, Layer, read_layer
from deeplab_matting.guides.placement import place_trimap
from deeplab_matting.imaging.photo import ImageLike, Photo, to_uint8
from deeplab_matting.imaging.trimap import BACKGROUND, FOREGROUND, UNKNOWN

SAMPLED_SIDE = 256  # enough pixels to tell a photo from a trimap
LEAST_OPACITY = 192  # of a painted pixel on a layer


def read_trimap(
    source: ImageLike | Layer, photo: Photo, labels: Labels | None = None
) -> np.ndarray:
    """Read the trimap of `photo` and snap it to the three labels."""
    layer = read_layer(source, "trimap")
    if labels:
        trimap = labels.trimap(layer)
    else:
        trimap = layer.values.copy() if _is_exact(layer) else snap_greys(_painted_greys(layer))
    if not trimap.any() and layer.values.any():
        raise unexplained(layer)
    return place_trimap(trimap, layer.name, photo)


def _is_exact(layer: Layer) -> bool:
    """Whether it is plain 8-bit grey with all three labels and nothing else, as tools write it."""
    pixels = layer.samples.pixels
    is_plain = pixels.shape[2] == 1 and pixels.dtype == np.uint8
    return is_plain and layer.levels.tolist() == [BACKGROUND, UNKNOWN, FOREGROUND]


def _painted_greys(layer: Layer) -> np.ndarray:
    grey, opacity = layer.grey, layer.picture.opacity
    is_photo = looks_like_photo(*sample(layer.picture))
    if opacity is not None:
        # On a layer with black and white, what was left transparent is unknown.
        opaque = to_uint8(opacity) >= LEAST_OPACITY
        if is_photo or not has_black_and_white(grey, opaque):
            raise InputError(
                f"{layer.name} keeps its outline in its alpha channel (transparency); "
                "give it as --mask, or flatten it to black, grey and white."
            )
        return np.where(opaque, grey, np.uint8(UNKNOWN))
    if layer.is_coloured and is_stepped(layer.values):
        raise unexplained(layer)
    if is_photo:
        raise photo_mistaken(layer, "trimap")
    # Class numbers of more than 8 bits have rounded to 0 or 1.
    if holds_class_numbers(grey) or (grey.max() <= 1 and layer.levels[-1] != grey.max()):
        raise unexplained(layer)
    return grey


def snap_greys(grey: np.ndarray, xp: ModuleType = np) -> np.ndarray:
    """Give each pixel the label of the nearest painted level: black, a grey or white.

    A grey counts as painted if it is flat somewhere. If the top value is 1, that is white.
    `xp` is NumPy or a look-alike: exported graphs run this too.
    """
    grey = grey * xp.asarray(xp.where(xp.max(grey) == 1, 255, 1), dtype=np.uint8)
    painted = _is_flat_grey(grey, xp)
    middle = xp.asarray(UNKNOWN, dtype=np.uint8)
    darkest = xp.min(xp.where(painted, grey, middle))
    lightest = xp.max(xp.where(painted, grey, middle))
    # With just one level between black and white, it is grey however thin its strokes are.
    between = is_grey(grey)
    low = xp.min(xp.where(between, grey, xp.asarray(LIGHTEST_GREY, dtype=np.uint8)))
    high = xp.max(xp.where(between, grey, xp.asarray(DARKEST_GREY, dtype=np.uint8)))
    darkest = xp.where(low == high, xp.minimum(low, middle), darkest)
    lightest = xp.where(low == high, xp.maximum(high, middle), lightest)

    black, white = (xp.asarray(label, dtype=np.uint8) for label in (BACKGROUND, FOREGROUND))
    trimap = xp.where(grey < darkest // 2, black, middle)
    return xp.where(grey > white - (white - lightest) // 2, white, trimap)


def is_grey(grey: np.ndarray) -> np.ndarray:
    """Where uint8 values are neither off-black nor off-white."""
    return (grey >= DARKEST_GREY) & (grey <= LIGHTEST_GREY)


def _is_flat_grey(grey: np.ndarray, xp: ModuleType = np) -> np.ndarray:
    return is_flat(grey, xp) & is_grey(grey)


def looks_like_photo(rgb: np.ndarray, grey: np.ndarray, xp: ModuleType = np) -> np.ndarray:
    """A trimap or a mask has no colour and little texture. Give a sample of uint8 pixels."""
    greys = xp.mean(xp.where(is_grey(grey), 1.0, 0.0))
    flat = xp.mean(xp.where(_is_flat_grey(grey, xp), 1.0, 0.0))
    ordered = xp.sort(xp.asarray(xp.ravel(grey), dtype=np.int32))
    levels = 1 + xp.count_nonzero(ordered[1:] - ordered[:-1])
    return has_colour(rgb, xp) | ((greys > 0.4) & (flat < 0.1 * greys) & (levels > 32))


def has_colour(rgb: np.ndarray, xp: ModuleType = np) -> np.ndarray:
    """Whether over 2% of uint8 `rgb` [H, W, 3] is clearly not grey."""
    red, green, blue = (rgb[..., k] for k in range(3))  # NumPy is slow along so short an axis
    spread = xp.maximum(xp.maximum(red, green), blue) - xp.minimum(xp.minimum(red, green), blue)
    coloured = spread > COLOURED
    return xp.mean(xp.where(coloured, 1.0, 0.0)) > 0.02


def sample(picture: Photo) -> tuple[np.ndarray, np.ndarray]:
    """A few uint8 pixels, in RGB and in grey; black where they are transparent."""
    step = 1 + max(picture.shape) // SAMPLED_SIDE
    rgb = to_uint8(picture.rgb[::step, ::step])
    if picture.opacity is not None:
        rgb = rgb * (picture.opacity[::step, ::step, None] > 0)
    return rgb, cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)


def photo_mistaken(layer: Layer, role: str) -> InputError:
    """The refusal of a photo that was given as a `role`, such as "trimap"."""
    return InputError(
        f"{layer.name} looks like a photo, not a {role} in black, grey and white; check that "
        "the two are not swapped, or pass strokes painted on a photo as scribbles."
    )


def has_black_and_white(grey: np.ndarray, opaque: np.ndarray, xp: ModuleType = np) -> np.ndarray:
    """Whether uint8 `grey` [H, W] has some of both within the boolean region `opaque`."""
    return xp.any(opaque & (grey < DARKEST_GREY)) & xp.any(opaque & (grey > LIGHTEST_GREY))
