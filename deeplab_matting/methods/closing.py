"""Small corrections after a network, each where something is known better than it knows."""

from collections.abc import Sequence

import cv2
import numpy as np

from deeplab_matting.classical.laplacian import Laplacian, matting_laplacian
from deeplab_matting.classical.solver import solve_alpha
from deeplab_matting.guides.regions import touching
from deeplab_matting.imaging.colours import project_alpha, to_linear, to_stored
from deeplab_matting.imaging.photo import to_float
from deeplab_matting.imaging.resizing import resize, scaled_shape
from deeplab_matting.imaging.trimap import BACKGROUND

_PLAIN = 0.025  # how far the two estimates of a plain background may differ
_LEAST_CONTRAST = 0.05  # squared; where the layers are more alike than this, alpha mostly stays
_THICKENING = 0.22  # which adds at most 0.045 to alpha
_FLAT, _ALIKE = 0.01, 0.2  # differences of colour
_GLANCE_SIDE, _FEWEST_SAMPLES = 48, 20
_SWARM_GRID, _SWARM_REACH, _LEAST_CLOSED = 64, 0.06, 0.8  # cells; a share of the side; of holes


def soft_pixels(unknown: np.ndarray, alpha: np.ndarray) -> np.ndarray:
    """The unknown pixels that are mixtures, or lie beside one."""
    return unknown & (cv2.dilate(((alpha > 0.01) & (alpha < 0.99)).view(np.uint8), None) > 0)


def as_mixed(image: np.ndarray, linear_light: bool) -> np.ndarray:
    """The values that the wanted alpha mixes. True light would hide all detail in the shade."""
    return cv2.pow(image, 1.5) if linear_light else image


def follow_colours(
    image: np.ndarray,
    region: np.ndarray,
    alpha: np.ndarray,
    trust: float,
    laplacian: Laplacian | None = None,
    tolerance: float = 5e-4,
) -> np.ndarray:
    """`alpha`, drawn towards the photo's detail in `region` by that region's matting Laplacian.

    `trust` is the weight of a network's 0 or 1 against the Laplacian. Its mixtures get far less.
    """
    weights = trust * (np.square(np.square(2 * alpha[region] - 1)) + 0.02)
    return solve_alpha(laplacian or matting_laplacian(image, region), alpha, weights, tolerance)


def explain_photo(
    pictures: Sequence[np.ndarray], alpha: np.ndarray, foreground: np.ndarray, linear_light: bool
) -> None:
    """Where the background is plain, make soft pixels blend back into the photo, in place.

    The network allows for noise and sharpening, so its strands can be several levels out. Against
    a known colour, what is left over can be put into alpha, and then into the foreground.
    In flat artwork, a foreground that is nearly the subject's one colour is that colour.
    `pictures` are the photo, its estimated background, and its known background continued.
    """
    soft = np.nonzero((alpha > 0.01) & (alpha < 0.99))
    if not len(soft[0]):
        return
    image, near, back = (to_float(picture[soft]) for picture in pictures)
    share, front = alpha[soft], foreground[soft].clip(0, 1)
    trust = np.exp(-np.square(near - back).mean(axis=1) / _PLAIN**2)
    trust *= np.minimum(12 * share * (1 - share), 1)
    body, flatness = _body_colour(pictures[0], alpha)
    if flatness:
        likeness = np.exp(-np.square(front - body).mean(axis=1) / _ALIKE**2)
        front += (flatness * trust * likeness)[:, None] * (body - front)
    if linear_light:
        image, front, back = map(to_linear, (image, front, back))
    share += trust * (project_alpha(image, front, back, share, _LEAST_CONTRAST).clip(0, 1) - share)
    left_over = image - back - share[:, None] * (front - back)
    alpha[soft] = share
    front = (front + left_over * (trust * share / (share**2 + 0.05))[:, None]).clip(0, 1)
    foreground[soft] = to_stored(front) if linear_light else front


def thicken_fringe(rgb: np.ndarray, alpha: np.ndarray, foreground: np.ndarray) -> None:
    """Raise soft coverage a little, in place, and keep the composite as it was.

    Against coverage that was measured in real photos, a network that learnt from rendered fringes
    reads low. A subject of one flat colour leaves no doubt about its fringe, and is spared.
    """
    _, flatness = _body_colour(rgb, alpha)
    soft = np.nonzero((alpha > 0) & (alpha < 1))
    share = alpha[soft]
    gain = _THICKENING * (1 - flatness) * (1 - share) ** 0.3
    growth = 1 + gain * (1 - share)
    alpha[soft] = share * growth
    front, photo = to_linear(foreground[soft].clip(0, 1)), to_linear(to_float(rgb[soft]))
    foreground[soft] = to_stored(front + (gain / growth)[:, None] * (photo - front))


def _body_colour(rgb: np.ndarray, alpha: np.ndarray) -> tuple[np.ndarray, float]:
    """The opaque pixels' mean colour, and from 0 to 1 how nearly they all have it."""
    step = 1 + max(alpha.shape) // _GLANCE_SIDE
    opaque = to_float(rgb[::step, ::step][alpha[::step, ::step] == 1])
    if len(opaque) < _FEWEST_SAMPLES:
        return np.zeros(3, np.float32), 0.0
    return opaque.mean(axis=0), min(max(2 - float(opaque.std(axis=0).max()) / _FLAT, 0), 1)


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
