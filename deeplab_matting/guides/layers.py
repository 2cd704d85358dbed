"""A guide's file as the numbers that it holds: coverage and labels are not colours."""

import dataclasses
import functools

import cv2
import numpy as np

from deeplab_matting.imaging.decoding import Samples, decode
from deeplab_matting.imaging.photo import ImageLike, Photo, as_stored, to_uint8

COLOURED = 32  # 8-bit levels between channels, beyond what tinted greys and JPEG noise reach


@dataclasses.dataclass(frozen=True)
class Layer:
    """A decoded guide, truth or prediction. Each way of reading it is worked out at most once."""

    samples: Samples

    @property
    def name(self) -> str:
        return self.samples.name

    @property
    def has_alpha_channel(self) -> bool:
        """True even if it is opaque everywhere, where `picture.opacity` is None."""
        return self.samples.pixels.shape[2] in (2, 4)

    @functools.cached_property
    def picture(self) -> Photo:
        """As RGB and opacity, with no colour profile applied."""
        return as_stored(self.samples)

    @functools.cached_property
    def is_coloured(self) -> bool:
        """Whether any pixel is clearly not grey."""
        if self.samples.pixels.shape[2] < 3:
            return False
        red, green, blue = cv2.split(to_uint8(self.picture.rgb))
        return max(cv2.norm(green, other, cv2.NORM_INF) for other in (red, blue)) > COLOURED

    @functools.cached_property
    def values(self) -> np.ndarray:
        """[H, W], as labels would name them: greys, a palette's indices, or colours as 0xRRGGBB."""
        pixels = self.samples.pixels
        if not self.is_coloured:
            grey = np.ascontiguousarray(pixels[..., 1 if pixels.shape[2] > 2 else 0])
            return grey.view(np.uint8) if grey.dtype == bool else grey
        if self.samples.indices is not None:
            return self.samples.indices
        return to_uint8(self.picture.rgb) @ np.array([1 << 16, 1 << 8, 1], np.int32)

    @functools.cached_property
    def levels(self) -> np.ndarray:
        """The distinct values, sorted."""
        if self.values.dtype == np.uint8:
            return np.flatnonzero(histogram(self.values))
        return np.unique(self.values)

    @functools.cached_property
    def grey(self) -> np.ndarray:
        """Uint8 [H, W]. Whole numbers that fit in 8 bits keep their values, whatever their type."""
        if self.values.dtype.kind == "f" and self.values.max() > 1 and self.is_whole:
            return self.values.astype(np.uint8)
        grey = cv2.cvtColor(self.picture.rgb, cv2.COLOR_RGB2GRAY)
        small = grey.dtype == np.uint16 and grey.max() < 256
        return grey.astype(np.uint8) if small else to_uint8(grey)

    @property
    def is_whole(self) -> bool:
        """Whether every value is one of 0, 1, ... 255."""
        return bool(np.isin(self.levels, np.arange(256)).all())

    def spell(self, value: float) -> str:
        """One of `values`, as `--labels` would name it."""
        packed = self.is_coloured and self.samples.indices is None
        return f"#{int(value):06x}" if packed else f"{value:g}"


def histogram(grey: np.ndarray) -> np.ndarray:
    """How many pixels of uint8 [H, W] have each of the 256 levels."""
    return cv2.calcHist([grey], [0], None, [256], [0, 256]).ravel()


def read_layer(source: ImageLike | Layer, role: str) -> Layer:
    """Decode `source`. Messages call one without a name by its `role`."""
    if isinstance(source, Layer):
        return source
    if isinstance(source, Photo):
        pixels = source.rgb if source.opacity is None else np.dstack([source.rgb, source.opacity])
        return Layer(Samples(pixels, source.name))
    return Layer(decode(source, role))
