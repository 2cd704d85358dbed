"""The result of matting, and the ways to save it."""

import dataclasses

import cv2
import numpy as np

from deeplab_matting.imaging.background import Background, paint_background, read_background
from deeplab_matting.imaging.colours import composite, to_linear, to_stored
from deeplab_matting.imaging.files import PathLike
from deeplab_matting.imaging.photo import PLAIN, Encoding
from deeplab_matting.imaging.tiles import Box
from deeplab_matting.imaging.writing import write_image

INVISIBLE = 0.5 / 255  # an alpha that an 8-bit file stores as 0


@dataclasses.dataclass(frozen=True)
class Matte:
    alpha: np.ndarray  # float32 [H, W], 0..1
    foreground: np.ndarray  # float32 [H, W, 3], RGB 0..1, not premultiplied; 0 where alpha is 0
    trimap: np.ndarray  # uint8 [H, W]: the one that was used
    encoding: Encoding = PLAIN
    linear_light: bool = False  # whether `composite` mixes light, not stored values

    def composite(self, background: Background) -> np.ndarray:
        """Float32 RGB, over a colour or over a photo that is scaled to cover the frame."""
        painted = paint_background(
            read_background(background), self.alpha.shape, self.encoding.icc_profile
        )
        if not self.linear_light:
            return composite(self.foreground, self.alpha, painted)
        mixed = to_stored(composite(to_linear(self.foreground), self.alpha, to_linear(painted)))
        return cv2.copyTo(self.foreground, (self.alpha == 1).view(np.uint8), mixed)

    def cropped(self) -> "Matte":
        """The smallest rectangle that holds the subject; the whole frame if there is none."""
        box = Box.around(self.alpha > INVISIBLE)
        if box is None:
            return self
        return dataclasses.replace(
            self,
            alpha=self.alpha[box.slices],
            foreground=self.foreground[box.slices],
            trimap=self.trimap[box.slices],
        )

    def save(self, path: PathLike, background: Background | None = None) -> None:
        """Save straight-alpha RGBA or, given a background, the composite."""
        if background is None:
            write_image(path, cv2.merge([self.foreground, self.alpha]), self.encoding)
        else:
            write_image(path, self.composite(background), self.encoding)

    def save_alpha(self, path: PathLike) -> None:
        write_image(path, self.alpha, self.encoding)

    def save_foreground(self, path: PathLike) -> None:
        write_image(path, self.foreground, self.encoding)

    def save_trimap(self, path: PathLike) -> None:
        write_image(path, self.trimap, self.encoding)
