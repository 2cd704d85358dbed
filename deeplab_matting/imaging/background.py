"""A new background for a cut-out: a colour or a photo."""

import os

import numpy as np
from PIL import Image, ImageColor

from deeplab_matting.errors import InputError
from deeplab_matting.imaging import profiles
from deeplab_matting.imaging.colours import composite
from deeplab_matting.imaging.photo import ImageLike, Photo, quantize, read_photo, to_float
from deeplab_matting.imaging.resizing import cover

Background = ImageLike | tuple[int, int, int]


def parse_colour(text: str) -> tuple[int, int, int] | None:
    """8-bit (R, G, B) of a CSS colour such as `white` or `#00ff00`; None if it is not one."""
    try:
        red, green, blue = ImageColor.getrgb(text)[:3]
    except ValueError:
        return None
    return red, green, blue


def read_background(source: Background) -> Photo:
    """From a photo, a CSS colour or 8-bit (R, G, B). A colour becomes a photo of one pixel."""
    if isinstance(source, str) and not os.path.isfile(source):
        if (colour := parse_colour(source)) is None:
            raise InputError(
                f"The background {source} is neither a file nor a colour; "
                "give a photo, a name such as white, or #rrggbb."
            )
        source = colour
    return read_photo(np.array([[source]]) if isinstance(source, tuple) else source, "background")


def paint_background(
    background: Photo, shape: tuple[int, ...], profile: bytes | None
) -> np.ndarray:
    """Float32 RGB that fills `shape`, in the colour space of `profile` (None is sRGB)."""
    pixels = to_float(cover(background.rgb, shape))
    if background.opacity is not None:
        pixels = composite(
            pixels, to_float(cover(background.opacity, shape)), np.ones(3, np.float32)
        )
    if background.encoding.icc_profile == profile:
        return pixels
    image = Image.fromarray(quantize(pixels))
    return to_float(profiles.convert(image, background.encoding.icc_profile, profile))
