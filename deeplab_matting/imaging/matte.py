"""The result of matting, and the ways to save it."""

import dataclasses

import cv2
import numpy as np
from PIL import Image

from deeplab_matting.imaging.background import Background, paint_background, read_background
from deeplab_matting.imaging.colours import composite, to_linear, to_stored
from deeplab_matting.imaging.framing import INVISIBLE as INVISIBLE
from deeplab_matting.imaging.framing import Size, place, resize_layers, subject_box
from deeplab_matting.imaging.photo import PLAIN, Encoding
from deeplab_matting.imaging.resizing import scaled_shape
from deeplab_matting.imaging.trimap import BACKGROUND, FOREGROUND, UNKNOWN
from deeplab_matting.imaging.writing import (
    Target,
    image_file,
    name_in_format,
    stored_pixels,
    write_image,
)

_NOTEBOOK_SIDE = 800  # pixels; a notebook stores every picture that it shows


@dataclasses.dataclass(frozen=True)
class Matte:
    """How much of each pixel is the subject, and its colour there. `cutout` returns one."""

    alpha: np.ndarray  # float32 [H, W], 0..1
    foreground: np.ndarray  # float32 [H, W, 3], RGB 0..1, not premultiplied; 0 where alpha is 0
    trimap: np.ndarray  # uint8 [H, W]: the one that was used
    encoding: Encoding = PLAIN
    linear_light: bool = False  # whether `composite` and `framed` mix light, not stored values

    def composite(self, background: Background) -> np.ndarray:
        """Float32 RGB, over a colour or over a photo that is scaled to cover the frame."""
        painted = paint_background(
            read_background(background), self.alpha.shape, self.encoding.icc_profile
        )
        if not self.linear_light:
            return composite(self.foreground, self.alpha, painted)
        mixed = to_stored(composite(to_linear(self.foreground), self.alpha, to_linear(painted)))
        return cv2.copyTo(self.foreground, (self.alpha == 1).view(np.uint8), mixed)

    def picture(self, background: Background | None = None) -> np.ndarray:
        """Float32 RGBA with straight alpha or, given a background, the composite."""
        if background is None:
            return cv2.merge([self.foreground, self.alpha])
        return self.composite(background)

    def cropped(self) -> "Matte":
        """The smallest rectangle that holds the subject, stray specks aside; or else everything."""
        box = subject_box(self.alpha)
        if box is None:
            return self
        return dataclasses.replace(
            self,
            alpha=self.alpha[box.slices],
            foreground=self.foreground[box.slices],
            trimap=self.trimap[box.slices],
        )

    def framed(self, size: Size | None = None, margin: float = 0) -> "Matte":
        """The subject, centred in `size` (width, height) and as large as fits inside the margins.

        `margin` is the share of the frame left free on each side, from 0 to under 0.5. Without
        `size`, the subject keeps its scale and the frame grows around it.
        """
        subject = self.cropped()
        frame, box = place(subject.alpha.shape, size, margin)
        subject = subject._resized(box.shape)
        sides = [(box.top, frame[0] - box.bottom), (box.left, frame[1] - box.right)]
        return dataclasses.replace(
            self,
            alpha=np.pad(subject.alpha, sides),
            foreground=np.pad(subject.foreground, [*sides, (0, 0)]),
            trimap=np.pad(subject.trimap, sides, constant_values=BACKGROUND),
        )

    def encode(
        self, format: str = "png", background: Background | None = None, quality: int | None = None
    ) -> bytes:
        """The file that `save` would write, as "png", "tif", "webp" or "jpg"."""
        return image_file(name_in_format(format), self.picture(background), self.encoding, quality)

    def to_pil(self) -> Image.Image:
        """8-bit RGBA, with the photo's colour profile and DPI in its `info`."""
        image = Image.fromarray(stored_pixels(self.picture()))
        tags = {"icc_profile": self.encoding.icc_profile, "dpi": self.encoding.dpi}
        image.info.update({name: value for name, value in tags.items() if value})
        return image

    def save(
        self,
        path: Target,
        background: Background | None = None,
        quality: int | None = None,
        *,
        format: str | None = None,
    ) -> None:
        """Save straight-alpha RGBA or, given a background, the composite, to a path or open file.

        `quality`, 1 to 100, is for JPEG and makes WebP lossy. `format` overrides the name's.
        """
        write_image(path, self.picture(background), self.encoding, quality, format)

    def save_alpha(self, path: Target, *, format: str | None = None) -> None:
        """Grey and lossless, with 16 bits if the photo and the format have them."""
        write_image(path, self.alpha, self.encoding, format=format)

    def save_foreground(
        self, path: Target, quality: int | None = None, *, format: str | None = None
    ) -> None:
        """As RGB without alpha, black wherever the cut-out is transparent."""
        write_image(path, self.foreground, self.encoding, quality, format)

    def save_trimap(self, path: Target, *, format: str | None = None) -> None:
        """In black, grey and white, to edit and to give again as the trimap."""
        write_image(path, self.trimap, self.encoding, format=format)

    def _repr_png_(self) -> bytes:
        """What a notebook shows."""
        scale = min(1, _NOTEBOOK_SIDE / max(self.alpha.shape))
        small = self._resized(scaled_shape(self.alpha.shape, scale))
        return image_file("preview.png", stored_pixels(small.picture()), self.encoding)

    def _resized(self, shape: tuple[int, int]) -> "Matte":
        if shape == self.alpha.shape:
            return self
        alpha, foreground = resize_layers(self.alpha, self.foreground, shape, self.linear_light)
        trimap = cv2.resize(self.trimap, shape[::-1], interpolation=cv2.INTER_NEAREST_EXACT)
        trimap[alpha != (trimap == FOREGROUND)] = UNKNOWN  # known pixels stay exactly 0 or 1
        return dataclasses.replace(self, alpha=alpha, foreground=foreground, trimap=trimap)
