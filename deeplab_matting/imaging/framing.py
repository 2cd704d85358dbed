"""Finding where the subject is, and fitting it into a frame. Sizes are (width, height)."""

import math
import numbers

import cv2
import numpy as np

from deeplab_matting.errors import InputError
from deeplab_matting.imaging.boxes import Box
from deeplab_matting.imaging.colours import to_linear, to_stored
from deeplab_matting.imaging.decoding import MAX_PIXELS
from deeplab_matting.imaging.resizing import resize, scaled_shape

INVISIBLE = 0.5 / 255  # an alpha that an 8-bit file stores as 0

# Our choices. A piece's mass is the sum of its alpha, and shares are of the heaviest piece's.
_REACH = 0.02  # pieces join across twice this, in square roots of the whole mass
_FAINT_SHARE = 0.01
_SOLID_SHARE, _SOLID_PIXELS = 0.0003, 30

Size = tuple[int, int]


def subject_box(alpha: np.ndarray) -> Box | None:
    """The box around all that is visible in float32 [H, W] `alpha`, less stray specks.

    A piece that lies apart belongs if it is heavy, as a wisp of smoke is, or has a solid core, as
    an earring has. A guide's stray blob has neither, because matting finds no object under it.
    """
    outer = Box.around(alpha > INVISIBLE)
    if outer is None:
        return None
    alpha = alpha[outer.slices]
    visible = alpha > INVISIBLE
    side = 2 * math.ceil(_REACH * math.sqrt(alpha.sum())) + 1
    joined = cv2.dilate(visible.view(np.uint8), np.ones((side, side), np.uint8))
    count, labels = cv2.connectedComponents(joined)
    if count == 2:  # the background and one piece
        return outer
    pieces, values = labels[visible], alpha[visible]
    mass = np.bincount(pieces, values, count)
    solid = np.bincount(pieces[values > 0.5], minlength=count)
    belongs = mass >= _FAINT_SHARE * mass.max()
    belongs |= solid >= max(_SOLID_SHARE * mass.max(), _SOLID_PIXELS)
    inner = Box.around(belongs[labels] & visible)
    return inner and inner.shifted(outer.top, outer.left)


def check_size(size: Size) -> None:
    """Refuse all but two whole numbers from 1 up, within the limit on pixels."""
    is_pair = np.shape(size) == (2,)
    if not (is_pair and all(isinstance(side, numbers.Integral) and side > 0 for side in size)):
        raise InputError(f"{size} is not a size; give a width and a height of 1 pixel or more.")
    if int(size[0]) * int(size[1]) > MAX_PIXELS:
        raise InputError(
            f"A frame of {size[0]} x {size[1]} is over the limit of {MAX_PIXELS // 10**6} "
            "megapixels; make it smaller."
        )


def check_margin(margin: float) -> None:
    """Refuse a share of the frame that, on both sides, would leave the subject no room."""
    if not (isinstance(margin, numbers.Real) and 0 <= margin < 0.5):
        raise InputError(
            f"A margin of {margin} is not from 0 to under 0.5; give the share of the frame to "
            "leave free on each side, such as 0.1."
        )


def place(shape: tuple[int, ...], size: Size | None, margin: float) -> tuple[tuple[int, int], Box]:
    """A frame's (height, width), and where in it a subject of `shape` goes.

    Without `size`, the frame grows around the subject, which is not scaled.
    """
    check_margin(margin)
    inside = 1 - 2 * margin
    frame = (round(shape[1] / inside), round(shape[0] / inside)) if size is None else size
    check_size(frame)
    width, height = frame
    if size is not None:
        shape = scaled_shape(shape, inside * min(height / shape[0], width / shape[1]))
    top, left = (height - shape[0]) // 2, (width - shape[1]) // 2
    return (height, width), Box(top, left, top + shape[0], left + shape[1])


def resize_layers(
    alpha: np.ndarray, foreground: np.ndarray, shape: tuple[int, int], linear_light: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Colours are weighted by alpha, so what lies under transparent pixels leaves no rim."""
    colours = to_linear(foreground) if linear_light else foreground
    colours = resize(cv2.multiply(colours, cv2.merge([alpha] * 3)), shape)
    alpha = resize(alpha, shape)
    colours = (colours / np.maximum(alpha, INVISIBLE)[..., None]).clip(0, 1)
    colours = to_stored(colours) if linear_light else colours
    alpha[alpha >= 1 - INVISIBLE] = 1
    alpha[alpha <= INVISIBLE] = 0
    colours[alpha == 0] = 0
    return alpha, colours
