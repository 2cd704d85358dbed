"""The result of matting, and the ways to save it."""

import dataclasses

import cv2
import numpy as np

from deeplab_matting.imaging.backdrop import Backdrop, paint_backdrop, read_backdrop
from deeplab_matting.imaging.colours import composite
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

    def composite(self, background: Backdrop) -> np.ndarray:
        """Float32 RGB, over a colour or over a photo that is scaled to cover the frame."""
        backdrop = paint_backdrop(
            read_backdrop(background), self.alpha.shape, self.encoding.icc_profile
        )
        return composite(self.foreground, self.alpha, backdrop)

    def cropped(self) -> "Matte":
        """The smallest rectangle that holds the subject; the whole frame if there is none."""
        box = Box.around(self.alpha > INVISIBLE)
        if box is None:
            return self
        return Matte(
            self.alpha[box.slices],
            self.foreground[box.slices],
            self.trimap[box.slices],
            self.encoding,
        )

    def save(self, path: PathLike, background: Backdrop | None = None) -> None:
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
