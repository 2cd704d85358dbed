"""Reading coverage: a segmenter's mask, or a data set's true alpha."""

import dataclasses

import cv2
import numpy as np

from deeplab_matting.errors import InputError
from deeplab_matting.guides.labels import (
    DARKEST_GREY,
    LIGHTEST_GREY,
    Labels,
    holds_class_numbers,
    is_stepped,
    unexplained,
)
from deeplab_matting.guides.layers import Layer, histogram, read_layer
from deeplab_matting.guides.placement import place_mask
from deeplab_matting.guides.trimaps import (
    LEAST_OPACITY,
    has_black_and_white,
    has_colour,
    is_grey,
    looks_like_photo,
    photo_mistaken,
    sample,
)
from deeplab_matting.imaging.photo import (
    ImageLike,
    Photo,
    fit_to_photo,
    quantize,
    to_float,
    to_uint8,
)
from deeplab_matting.imaging.resizing import resize
from deeplab_matting.imaging.trimap import UNKNOWN


def read_mask(source: ImageLike, photo: Photo, labels: Labels | None = None) -> np.ndarray:
    """Uint8 [h, w], upright and at its own resolution, with whatever soft values it has."""
    layer = read_layer(source, "mask")
    if labels:
        return place_mask(labels.trimap(layer), layer.name, photo)
    layer = _without_logits(layer)
    opacity = layer.picture.opacity
    if opacity is None:
        _refuse_photo(layer, photo, "mask")
        mask = _coverage(layer, white=LIGHTEST_GREY + 1)
    elif _is_painted(layer, photo):
        mask = cv2.multiply(layer.grey, _stretched(to_uint8(opacity)), scale=1 / 255)
    else:
        mask = _stretched(to_uint8(opacity))  # another tool's cut-out, or a painted selection
    if mask.max() < UNKNOWN and (mask.any() or (opacity is None and layer.values.any())):
        raise InputError(
            f"{layer.name} is nowhere over half white, so nothing would be kept; "
            "mark the subject in white, or give a trimap."
        )
    return place_mask(mask, layer.name, photo)


def read_alpha(source: ImageLike | Layer, photo: Photo, labels: Labels | None = None) -> np.ndarray:
    """Float32 [H, W] in 0..1, from a grey picture, a label image or a cut-out's alpha channel."""
    layer = read_layer(source, "alpha")
    if labels and labels.meant_for(layer):
        return fit_to_photo(to_float(labels.trimap(layer)), layer.name, photo)
    if layer.picture.opacity is None:
        _refuse_photo(layer, photo, "true alpha")
    return fit_to_photo(alpha_of(layer), layer.name, photo)


def alpha_of(layer: Layer) -> np.ndarray:
    """Float32 [H, W]. Unlike a mask's, its greys stay as they are unless all are nearly black."""
    picture = layer.picture
    if picture.opacity is not None:
        return to_float(picture.opacity)
    if (
        picture.rgb.dtype == np.uint16
        and layer.grey.max() >= DARKEST_GREY
        and layer.levels[-1] > 255
    ):
        return to_float(picture.rgb[..., 1])
    return to_float(_coverage(layer, white=DARKEST_GREY))


def _coverage(layer: Layer, white: int) -> np.ndarray:
    """Uint8 [H, W] from an opaque layer. One that nowhere reaches `white` may hold labels."""
    if layer.is_coloured and is_stepped(layer.values):
        return _every_object(layer)
    grey = layer.grey
    if grey.max() >= white:
        if white > LIGHTEST_GREY and not grey.min() and np.count_nonzero(histogram(grey)) == 2:
            return _binary(grey)
        if grey.max() == 255 and holds_class_numbers(grey):
            raise unexplained(layer)
        return grey
    probabilities = layer.values.dtype.kind == "f" and not layer.is_whole
    if probabilities or not layer.values.any():
        return grey
    if layer.levels[-1] == 1 or (len(layer.levels) == 2 and layer.levels[0] == 0):
        return _binary(layer.values)
    if is_stepped(layer.values):
        return _every_object(layer)
    stretched = _stretched(grey)
    if stretched.max() < DARKEST_GREY:
        raise unexplained(layer)
    return stretched


def _every_object(layer: Layer) -> np.ndarray:
    """Numbers or colours on black. GrabCut's 2 is background, and VOC's 255 a border."""
    black = layer.picture.rgb.max(axis=2) == 0 if layer.is_coloured else layer.values == 0
    border = np.concatenate([black[0], black[-1], black[:, 0], black[:, -1]])
    grabcut = not layer.is_coloured and layer.levels[-2:].tolist() == [2, 3]
    if grabcut or (border.mean() < 0.25 and not (black.any() and len(layer.levels) == 2)):
        raise unexplained(layer)
    mask = _binary(~black)
    if layer.is_coloured and layer.samples.indices is not None and len(layer.levels) > 2:
        mask[(layer.values == 255) & ~black] = UNKNOWN
    return mask


def _binary(values: np.ndarray) -> np.ndarray:
    return (values != 0) * np.uint8(255)


def _stretched(grey: np.ndarray) -> np.ndarray:
    """White where most of what is marked lies at one level, as a faint or lossy selection does."""
    if not 0 < grey.max() <= LIGHTEST_GREY:
        return grey
    counts = histogram(grey)
    level = int((counts * np.arange(256)).argmax())
    plateau = counts[max(1, level - 1) : level + 2].sum()
    if plateau < counts[1:].sum() / 2 or not counts[0]:
        return grey
    return cv2.convertScaleAbs(grey, alpha=255 / level)


def _without_logits(layer: Layer) -> Layer:
    """Floats well below zero are a network's logits, or else on a scale of -1 to 1."""
    values = layer.samples.pixels
    if values.dtype.kind != "f" or values.shape[2] > 1:
        return layer
    low, high = float(values.min()), float(values.max())
    if not low < -0.25 * (255 if high >= 128 else 1):
        return layer
    signed = values.astype(np.float32)
    signed = signed if max(-low, high) <= 1.25 else np.tanh(signed / 2)
    if high <= 0:
        raise InputError(f"{layer.name} has no logit above 0, so nothing would be kept; check it.")
    return Layer(dataclasses.replace(layer.samples, pixels=quantize((signed + 1) / 2)))


def _is_painted(layer: Layer, photo: Photo) -> bool:
    """Whether a layer with transparency has its mask in black and white, not in its alpha."""
    rgb, grey = sample(layer.picture)
    assert layer.picture.opacity is not None
    opacity = to_uint8(layer.picture.opacity)
    if opacity.min() > opacity.max() // 2:  # nothing is removed by it
        _refuse_photo(layer, photo, "mask")
        return True
    shown = cv2.resize(opacity, grey.shape[::-1], interpolation=cv2.INTER_NEAREST) >= LEAST_OPACITY
    if has_colour(rgb) or not has_black_and_white(grey, shown):
        return False
    greys = np.mean(is_grey(grey[shown]))
    # A cut-out of something black and white still shows the photo.
    return bool(greys < 0.1 and _difference(grey, photo)[shown].mean() > 24)


def _refuse_photo(layer: Layer, photo: Photo, role: str) -> None:
    """Smoke has a photo's texture. But it is not the photo, and it is smooth or clear in places."""
    rgb, grey = sample(layer.picture)
    if not looks_like_photo(rgb, grey):
        return
    if has_colour(rgb):
        if is_stepped(layer.values):
            return
        raise photo_mistaken(layer, role)
    clear = float(np.mean(grey <= 8))
    if _difference(grey, photo).mean() < 4:  # the photo itself, unless that is smoke on black
        plausible = clear > 0.3
    else:
        smooth = bool(np.percentile(np.abs(cv2.Laplacian(grey, cv2.CV_32F)), 99) < 24)
        colours, greys = sample(photo)
        swapped = not looks_like_photo(colours, greys) and np.mean(greys <= 2) > 0.05
        plausible = (clear > 0.02 or smooth) and not swapped
    if not plausible:
        raise photo_mistaken(layer, role)


def _difference(grey: np.ndarray, photo: Photo) -> np.ndarray:
    return cv2.absdiff(grey, resize(sample(photo)[1], grey.shape))
