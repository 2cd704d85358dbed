"""Two small corrections after the network, each where something is known better than it knows."""

import cv2
import numpy as np

from deeplab_matting.imaging.colours import project_alpha, resize, scaled_shape
from deeplab_matting.imaging.hint_layout import HINTS, channel_numbers
from deeplab_matting.imaging.photo import to_float
from deeplab_matting.imaging.tiles import Box

_PLAIN = 0.025  # how far the two estimates of a plain background may differ
_LEAST_CONTRAST = 0.05  # squared; where the layers are more alike than this, alpha mostly stays
_MOST_SHIFT, _MOST_DISAGREEMENT = 1.5, 3  # pixels
_STRETCH = 8  # pixels of outline over which a mask and a matte are compared


def explain_photo(hints: np.ndarray, alpha: np.ndarray, foreground: np.ndarray) -> None:
    """Where the background is plain, make soft pixels blend back into the photo, in place.

    The network allows for noise and sharpening, so its strands can be several levels out. Against
    a known colour, what is left over can be put into alpha, and then into the foreground.
    """
    soft = np.nonzero((alpha > 0.01) & (alpha < 0.99))
    channels, pixels = channel_numbers(HINTS[2]), hints[soft]
    if not len(pixels):
        return
    image, near, back = (
        to_float(pixels[:, channels[name]]) for name in ("image", "background", "known_background")
    )
    share, front = alpha[soft], foreground[soft]
    trust = np.exp(-np.square(near - back).mean(axis=1) / _PLAIN**2)
    trust *= np.minimum(12 * share * (1 - share), 1)
    share += trust * (project_alpha(image, front, back, share, _LEAST_CONTRAST).clip(0, 1) - share)
    left_over = image - back - share[:, None] * (front - back)
    alpha[soft] = share
    foreground[soft] = front + left_over * (trust * share / (share**2 + 0.05))[:, None]


def keep_outline(
    mask: np.ndarray, image: np.ndarray, alpha: np.ndarray, foreground: np.ndarray
) -> None:
    """Move crisp edges onto a hard mask's outline, in place, where the two all but agree.

    Within a pixel or so, where an edge lies is a matter of taste, and a mask without greys has
    made its choice. The matte keeps its own shape and colours, so moving outward adds no halo.
    """
    around = Box.around((alpha > 0) & (alpha < 1))
    if around is None:
        return
    box = around.grown(_STRETCH, alpha.shape).slices
    ours, excess = alpha[box], to_float(mask[box]) - alpha[box]
    smooth = cv2.GaussianBlur(ours, (0, 0), 1.5)
    across, down = (cv2.Sobel(smooth, -1, dx, 1 - dx, scale=1 / 8) for dx in (1, 0))
    slope = cv2.magnitude(across, down) + 1e-3
    # An area of difference over a length of outline is a distance.
    length = _along_outline(slope)
    agreement = np.clip(2 * (_MOST_DISAGREEMENT - _along_outline(np.abs(excess)) / length), 0, 1)
    step = np.clip(_along_outline(excess) / length, -_MOST_SHIFT, _MOST_SHIFT) * agreement / slope
    rows, columns = np.indices(ours.shape, np.float32)
    colours = cv2.copyTo(image[box], (ours == 1).view(np.uint8), foreground[box].copy())
    layers = cv2.merge([cv2.multiply(colours, cv2.merge([ours] * 3)), ours])
    moved = cv2.remap(
        layers,
        columns + step * across,
        rows + step * down,
        cv2.INTER_LINEAR,
        None,
        cv2.BORDER_REPLICATE,
    )
    edge = np.nonzero(np.abs(moved[..., 3] - ours) > 0.002)
    moved = moved[edge]
    foreground[box][edge] = moved[:, :3] / np.maximum(moved[:, 3:], 1e-3)
    # A pixel that was mixed stays just short of opaque, or it would take the photo's colour.
    ours[edge] = np.minimum(moved[:, 3], 254 / 255)


def _along_outline(values: np.ndarray) -> np.ndarray:
    small = resize(values, scaled_shape(values.shape, 1 / 4))
    return resize(cv2.GaussianBlur(small, (0, 0), _STRETCH / 4), values.shape)
