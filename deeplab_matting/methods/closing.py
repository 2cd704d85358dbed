"""Small corrections after a network, each where something is known better than it knows."""

from collections.abc import Sequence

import cv2
import numpy as np

from deeplab_matting.classical.laplacian import matting_laplacian
from deeplab_matting.classical.solver import solve_alpha
from deeplab_matting.guides.regions import touching
from deeplab_matting.imaging.boxes import Box
from deeplab_matting.imaging.colours import project_alpha, to_linear, to_stored
from deeplab_matting.imaging.photo import to_float
from deeplab_matting.imaging.resizing import resize, scaled_shape
from deeplab_matting.imaging.trimap import BACKGROUND

_PLAIN = 0.025  # how far the two estimates of a plain background may differ
_LEAST_CONTRAST = 0.05  # squared; where the layers are more alike than this, alpha mostly stays
_MOST_INWARD, _MOST_OUTWARD = 0.2, 2.5  # pixels; segmenters shave a subject more often than not
_MOST_DISAGREEMENT, _WIDEST_EDGE = 3.5, 8  # pixels
_SWARM_GRID, _SWARM_REACH, _LEAST_CLOSED = 64, 0.06, 0.8  # cells; a share of the side; of holes
_STRETCH = 20  # pixels of outline over which a mask and a matte are compared


def follow_colours(
    image: np.ndarray, unknown: np.ndarray, alpha: np.ndarray, trust: float
) -> np.ndarray:
    """`alpha`, with its soft pixels drawn by the matting Laplacian towards the photo's detail.

    `trust` is the weight of a network's 0 or 1 against the Laplacian. Its mixtures get far less.
    """
    soft = unknown & (cv2.dilate(((alpha > 0.01) & (alpha < 0.99)).view(np.uint8), None) > 0)
    weights = trust * ((2 * alpha[soft] - 1) ** 4 + 0.02)
    return solve_alpha(matting_laplacian(image, soft), alpha, weights, tolerance=1e-3)


def explain_photo(
    pictures: Sequence[np.ndarray], alpha: np.ndarray, foreground: np.ndarray, linear_light: bool
) -> None:
    """Where the background is plain, make soft pixels blend back into the photo, in place.

    The network allows for noise and sharpening, so its strands can be several levels out. Against
    a known colour, what is left over can be put into alpha, and then into the foreground.
    `pictures` are the photo, its estimated background, and its known background continued.
    """
    soft = np.nonzero((alpha > 0.01) & (alpha < 0.99))
    if not len(soft[0]):
        return
    image, near, back = (to_float(picture[soft]) for picture in pictures)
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


def close_stray_holes(mask: np.ndarray, trimap: np.ndarray, alpha: np.ndarray) -> None:
    """Close, in place, a hole among many of the mask's that the network found to be false.

    In such a swarm, the one that falls on an eye or a spot looks like background only by chance.
    """

    def enclosed(region: np.ndarray) -> np.ndarray:
        return region & ~touching(region, trimap == BACKGROUND)

    holes = enclosed(mask < 128)
    if not holes.any():
        return
    coarse = scaled_shape(alpha.shape, _SWARM_GRID / max(alpha.shape))
    closed, all_holes = (
        cv2.GaussianBlur(resize(holes * share, coarse), (0, 0), _SWARM_REACH * _SWARM_GRID)
        for share in (alpha, np.ones_like(alpha))
    )
    doubted = resize(closed - _LEAST_CLOSED * all_holes, alpha.shape) > 0
    see_through = enclosed(alpha < 0.99)
    alpha[touching(see_through, see_through & holes & doubted)] = 1


def keep_outline(
    mask: np.ndarray, image: np.ndarray, alpha: np.ndarray, foreground: np.ndarray
) -> None:
    """Move crisp edges out to a hard mask's outline, in place, where the two all but agree.

    Within a pixel or two, where an edge lies is a matter of taste, and a mask without greys has
    made its choice. The matte keeps its own shape and colours, so moving outward adds no halo.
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
