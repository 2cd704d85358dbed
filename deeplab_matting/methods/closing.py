"""Two small corrections after the network, each where something is known better than it knows."""

import cv2
import numpy as np

from deeplab_matting.imaging.boxes import Box
from deeplab_matting.imaging.colours import project_alpha, to_linear, to_stored
from deeplab_matting.imaging.hint_layout import HINTS, channel_numbers
from deeplab_matting.imaging.photo import to_float
from deeplab_matting.imaging.resizing import resize, scaled_shape

_PLAIN = 0.025  # how far the two estimates of a plain background may differ
_LEAST_CONTRAST = 0.05  # squared; where the layers are more alike than this, alpha mostly stays
_MOST_SHIFT, _MOST_DISAGREEMENT, _WIDEST_EDGE = 1.5, 3.2, 4  # pixels
_STRETCH = 8  # pixels of outline over which a mask and a matte are compared


def explain_photo(
    hints: np.ndarray, alpha: np.ndarray, foreground: np.ndarray, linear_light: bool
) -> None:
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
    share, front = alpha[soft], foreground[soft].clip(0, 1)
    trust = np.exp(-np.square(near - back).mean(axis=1) / _PLAIN**2)
    trust *= np.minimum(12 * share * (1 - share), 1)
    if linear_light:
        image, front, back = map(to_linear, (image, front, back))
    share += trust * (project_alpha(image, front, back, share, _LEAST_CONTRAST).clip(0, 1) - share)
    left_over = image - back - share[:, None] * (front - back)
    alpha[soft] = share
    front = (front + left_over * (trust * share / (share**2 + 0.05))[:, None]).clip(0, 1)
    foreground[soft] = to_stored(front) if linear_light else front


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
    ours, theirs = alpha[box], to_float(mask[box])
    smooth = cv2.GaussianBlur(theirs, (0, 0), 2)
    across, down = (cv2.Sobel(smooth, -1, dx, 1 - dx, scale=1 / 8) for dx in (1, 0))
    slope = cv2.magnitude(across, down) + 1e-3
    # An area over a length of outline is a distance. Hair adds to both of these, and so is spared.
    length = _along_outline(slope)
    apart, width = (
        _along_outline(x) / length for x in (np.abs(theirs - ours), 4 * ours * (1 - ours))
    )
    crisp = np.clip(_MOST_DISAGREEMENT - apart, 0, 1) * np.clip(_WIDEST_EDGE - width, 0, 1)
    shift = np.clip(_along_outline(theirs - ours) / length, -_MOST_SHIFT, _MOST_SHIFT)
    step = shift * crisp / np.maximum(slope, 0.05)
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
