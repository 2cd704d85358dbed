"""Reading an image, however it was saved, into upright RGB pixels."""

import dataclasses
import logging

import cv2
import numpy as np
from PIL import Image

from deeplab_matting.errors import InputError
from deeplab_matting.imaging import profiles
from deeplab_matting.imaging.decoding import TRANSPOSED, Samples, decode, turn_upright
from deeplab_matting.imaging.sources import FileLike, is_file_like


@dataclasses.dataclass(frozen=True)
class Encoding:
    """What an output inherits from its photo. All other tags, GPS included, are dropped."""

    bits: int = 8
    icc_profile: bytes | None = None
    dpi: tuple[float, float] | None = None
    note: str = ""  # ours, never the photo's: what a batch made the file from


PLAIN = Encoding()
TURNED_NOTICE = "%s ignores the EXIF rotation of %s, so it was turned to match."


@dataclasses.dataclass(frozen=True)
class Photo:
    """Upright pixels, and what the file said about them."""

    rgb: np.ndarray  # [H, W, 3]; uint8, uint16, or float32 in 0..1
    opacity: np.ndarray | None  # [H, W] of the same type; None if all is opaque
    name: str  # what messages call it
    encoding: Encoding = PLAIN
    orientation: int = 1  # the EXIF orientation, already applied

    @property
    def shape(self) -> tuple[int, int]:
        """Height and width."""
        return self.rgb.shape[0], self.rgb.shape[1]


ImageLike = FileLike | np.ndarray | Image.Image | Photo


def read_photo(source: ImageLike, role: str = "photo") -> Photo:
    """Read a file, a PIL image or an array. Messages call a source without a name by its `role`."""
    if isinstance(source, Photo):
        return source
    samples = decode(source, role)
    photo, space = as_stored(samples), profiles.colour_space(samples.profile)
    rgb = _grey_to_srgb(photo.rgb, samples.profile) if space == b"GRAY" else photo.rgb
    across, down = samples.dpi[::-1] if samples.orientation in TRANSPOSED else samples.dpi
    deep = rgb.dtype == np.uint16 or (rgb.dtype.kind == "f" and is_file_like(source))
    encoding = Encoding(
        bits=16 if deep else 8,
        icc_profile=samples.profile if space == b"RGB " else None,
        dpi=(across, down) if 1 < across < 2**16 and 1 < down < 2**16 else None,
    )
    return dataclasses.replace(photo, rgb=rgb, encoding=encoding)


def as_stored(samples: Samples) -> Photo:
    """The samples as RGB and opacity of a standard type, with no regard to their profile."""
    array = _to_standard_type(samples.pixels, samples.name)
    channels = array.shape[2]
    rgb = array[..., :3] if channels >= 3 else cv2.cvtColor(array[..., 0], cv2.COLOR_GRAY2RGB)
    has_opacity = channels in (2, 4) and to_float(array[..., -1].min()) < 1
    opacity = np.ascontiguousarray(array[..., -1]) if has_opacity else None
    return Photo(np.ascontiguousarray(rgb), opacity, samples.name, PLAIN, samples.orientation)


def to_float(pixels: np.ndarray) -> np.ndarray:
    """A new float32 array in 0..1."""
    full = 1 if pixels.dtype.kind == "f" else np.iinfo(pixels.dtype).max
    return np.divide(pixels, np.float32(full), dtype=np.float32)


def quantize(values: np.ndarray, bits: int = 8) -> np.ndarray:
    """Round values in 0..1 to uint8 or uint16; values outside are clipped."""
    rows = values.reshape(len(values), -1)
    depth = cv2.CV_8U if bits == 8 else cv2.CV_16U
    return cv2.addWeighted(rows, 2**bits - 1, rows, 0, 0, dtype=depth).reshape(values.shape)


def to_uint8(pixels: np.ndarray) -> np.ndarray:
    """From any of a photo's types. Uint8 is returned as it is, not copied."""
    return pixels if pixels.dtype == np.uint8 else quantize(to_float(pixels))


def fit_to_photo(pixels: np.ndarray, name: str, photo: Photo) -> np.ndarray:
    """Check the size of something drawn for `photo`, and turn it if it was drawn sideways."""
    if pixels.shape[:2] == photo.shape:
        return pixels
    transposed = pixels.shape[:2] == photo.shape[::-1]
    if transposed and photo.orientation in TRANSPOSED:
        logging.getLogger(__name__).warning(TURNED_NOTICE, name, photo.name)
        return turn_upright(pixels, photo.orientation)
    raise InputError(
        f"{name} is {describe_size(pixels.shape)} but {photo.name} is "
        f"{describe_size(photo.shape)}; {'rotate' if transposed else 'resize'} one to match."
    )


def describe_size(shape: tuple[int, ...]) -> str:
    """For messages: "width x height", from a shape that has the height first."""
    return f"{shape[1]} x {shape[0]}"


def _grey_to_srgb(rgb: np.ndarray, profile: bytes | None) -> np.ndarray:
    """An RGB output cannot carry a grey profile, so its tone curve goes into the pixels."""
    curve = profiles.convert(Image.linear_gradient("L"), profile)[:, 0, 1] / 255
    if rgb.dtype.kind == "f":
        return rgb
    levels = np.linspace(0, 255, np.iinfo(rgb.dtype).max + 1)
    return quantize(np.interp(levels, np.arange(256), curve), 8 * rgb.itemsize)[rgb]


def _to_standard_type(array: np.ndarray, name: str) -> np.ndarray:
    """uint8 and uint16 state their range; for other types the values have to show it."""
    if array.dtype == bool:
        return array * np.uint8(255)
    if array.dtype.kind == "u" and array.itemsize <= 2:
        return array.astype(f"u{array.itemsize}", copy=False)
    low, high = array.min(), array.max()
    if array.dtype.kind == "f":
        if full := _full_scale(array, float(low), float(high)):
            return np.clip(np.divide(array, full, dtype=np.float32), 0, 1)
    elif low >= 0 and high < 2**16:
        return array.astype(np.uint8 if high < 256 else np.uint16)
    raise InputError(f"{name} has values from {low} to {high}; scale them to 0..1 or 0..255.")


def _full_scale(array: np.ndarray, low: float, high: float) -> int | None:
    """Whether floats are on a scale of 1 or 255, if the bulk of them shows it.

    Resampling overshoots a little, and a highlight may be many times brighter than white.
    """
    if not np.isfinite([low, high]).all():
        return None
    colours = array[..., : 3 if array.shape[2] > 2 else 1]
    bright = 0 if high < 2 else np.sum(colours >= 2) / (np.sum(colours > 0) or 1)
    if bright < 0.1:
        return 1 if low >= -0.25 else None
    plain = (bright > 0.5 and high >= 32) or np.array_equal(array, np.round(array))
    return 255 if plain and low >= -0.25 * 255 and high <= 1.25 * 255 else None
