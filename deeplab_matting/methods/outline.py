"""Keeping to a guide's own outline, where the matte's edge is crisp and all but agrees with it.

Within a pixel or two, where an edge lies is a matter of taste. A mask without greys has made its
choice, and so has the mask that an even band was grown from.
"""

import cv2
import numpy as np

from deeplab_matting.imaging.boxes import Box
from deeplab_matting.imaging.photo import quantize, to_float
from deeplab_matting.imaging.resizing import resize, scaled_shape
from deeplab_matting.imaging.trimap import BACKGROUND, FOREGROUND, UNKNOWN, depth_inside

_CLEAN, _HAIRY = 1.3, 1.6  # how many times a blur shrinks the variation of alpha
# The rest are in pixels.
_MOST_INWARD, _MOST_OUTWARD = 0.2, 2.5  # segmenters shave a subject more often than not
_MOST_DISAGREEMENT, _WIDEST_EDGE = 3.5, 8
_STRETCH = 20  # of outline, over which a mask and a matte are compared
_BAND_SLACK = 0.2
_MOST_UNEVEN = 1  # of a band's width, along half of its length
_MOST_ASKEW = 1.25  # of a band's middle from the matte's edge, along half of its length


def plainness(alpha: np.ndarray) -> np.ndarray:
    """For uint8 `alpha`: 1 near a single clean edge, sharp or blurred, and 0 near hair.

    Across a clean edge alpha rises once. Across strands it rises and falls, which blurring undoes.
    """

    def variation(values: np.ndarray) -> np.ndarray:
        across, down = (cv2.Sobel(values, cv2.CV_32F, dx, 1 - dx) for dx in (1, 0))
        return _along_outline(np.abs(across) + np.abs(down)) + 1e-2

    ratio = variation(alpha) / variation(cv2.GaussianBlur(alpha, (0, 0), 3))
    return np.clip((_HAIRY - ratio) / (_HAIRY - _CLEAN), 0, 1)


def keep_middle_of_band(
    trimap: np.ndarray, rgb: np.ndarray, alpha: np.ndarray, foreground: np.ndarray
) -> None:
    """`keep_outline`, for the mask that `trimap` was grown from, if it has one."""
    if (mask := middle_of_even_band(trimap, alpha)) is not None:
        keep_outline(mask, to_float(rgb), alpha, foreground, _BAND_SLACK)


def middle_of_even_band(trimap: np.ndarray, alpha: np.ndarray) -> np.ndarray | None:
    """The uint8 mask that `trimap` was grown from, or None if it does not seem to have one.

    A brush paints an even band too, but no hand keeps its middle so near the edge of `alpha`.
    """
    if trimap.max() < FOREGROUND:
        return None
    inner, outer = (depth_inside(trimap != label) for label in (FOREGROUND, BACKGROUND))
    past_middle = outer - inner
    middle = (np.abs(past_middle) <= 1) & (trimap == UNKNOWN)
    widths = inner[middle] + outer[middle]
    if not widths.size or np.ptp(np.quantile(widths, [0.1, 0.6])) > _MOST_UNEVEN:
        return None
    edge = cv2.morphologyEx((alpha > 0.5).view(np.uint8), cv2.MORPH_GRADIENT, None).view(bool)
    if not edge.any() or np.median(np.abs(past_middle[edge])) / 2 > _MOST_ASKEW:
        return None
    return quantize(0.5 + past_middle / 4)


def keep_outline(
    mask: np.ndarray, image: np.ndarray, alpha: np.ndarray, foreground: np.ndarray, slack: float = 0
) -> None:
    """Move crisp edges out to the outline of uint8 `mask`, in place.

    The matte keeps its own shape and colours, so moving outward adds no halo. An edge within
    `slack` pixels stays, and so still blends back into the photo.
    """
    around = Box.around((alpha > 0) & (alpha < 1))
    if around is None:
        return
    box = around.grown(_STRETCH, alpha.shape).slices
    ours, theirs = alpha[box], to_float(mask[box])
    smooth = cv2.GaussianBlur(theirs, (0, 0), 2)
    across, down = (cv2.Sobel(smooth, -1, dx, 1 - dx, scale=1 / 8) for dx in (1, 0))
    slope = np.sqrt(across**2 + down**2) + 1e-3  # cv2.magnitude's last bit varies between calls
    # An area over a length of outline is a distance. Hair adds to both of these, and so is spared.
    length = _along_outline(slope)
    apart, width = (
        _along_outline(x) / length for x in (np.abs(theirs - ours), 4 * ours * (1 - ours))
    )
    crisp = np.clip(_MOST_DISAGREEMENT - apart, 0, 1) * np.clip(_WIDEST_EDGE - width, 0, 1)
    shift = np.clip(_along_outline(theirs - ours) / length, -_MOST_INWARD, _MOST_OUTWARD)
    if slack:
        shift *= np.clip(np.abs(shift) / slack - 1, 0, 1)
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
