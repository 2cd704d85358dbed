"""Taking a green screen's, or a saturated wall's, colour out of the subject's rim.

Such a background lights the subject's edges, so even a perfect matte has a coloured rim. Near the
outline, a pixel may lean towards the screen's hue only as far as the subject does just inside it:
so a green subject stays green.
"""

import math

import cv2
import numpy as np

from deeplab_matting.imaging.colours import spread_colours
from deeplab_matting.imaging.photo import to_float
from deeplab_matting.imaging.resizing import resize, scaled_shape
from deeplab_matting.imaging.trimap import depth_inside

_GLANCE_SIDE, _WORKING_SIDE = 96, 640
_LEAST_CHROMA, _LEAST_SATURATION = 0.25, 0.55  # of a screen
_LEAST_SHARE = 0.7  # of the background beside the subject that has the screen's hue
_MOST_TEXTURE = 0.03  # between neighbouring samples; grass and foliage have more
_RIM = 0.035  # how deep spill reaches, as a share of the geometric mean of the photo's sides
_MOST_AWAY = 0.15  # how far hair may be moved past neutral, towards its own colour
_MOST_SPILL = 0.6  # of the screen's own colour; an opaque pixel with more is that colour itself


def remove_spill(rgb: np.ndarray, alpha: np.ndarray, foreground: np.ndarray) -> None:
    """Correct the finished `foreground` in place, if the photo `rgb` was taken before a screen."""
    screen = _screen_colour(rgb, alpha)
    if screen is None:
        return
    shape = scaled_shape(alpha.shape, min(1, _WORKING_SIDE / max(alpha.shape)))
    rim = max(2, _RIM * math.sqrt(math.prod(shape)))
    depth, colours = depth_inside(resize(alpha, shape) > 0.95), resize(foreground, shape)
    own = (depth > rim) | ((depth > 2) & (_leaning(colours, screen) > _MOST_SPILL))
    if not own.any():
        own = depth > depth.max() / 2
    # Between hairs the screen itself shows, so there even a neutral pixel has too much of it.
    softness = resize(((alpha > 0.05) & (alpha < 0.95)).astype(np.float32), shape)
    hairy = np.clip(8 * cv2.GaussianBlur(softness, (0, 0), rim / 2) - 0.8, 0, 1)
    inside = cv2.dilate(_leaning(spread_colours(colours, own), screen), None, iterations=3)
    allowed = np.maximum(inside, -_MOST_AWAY * hairy)

    strength = np.clip(3 - 3 * depth / rim, 0, 1)
    ys, xs = near = np.nonzero((resize(strength, alpha.shape) > 0) & (alpha > 0))
    small = ys * shape[0] // alpha.shape[0], xs * shape[1] // alpha.shape[1]
    excess = (_leaning(foreground[near], screen) - allowed[small]).clip(0) * strength[small]
    foreground[near] = (foreground[near] - excess[:, None] * screen).clip(0, 1)


def _screen_colour(rgb: np.ndarray, alpha: np.ndarray) -> np.ndarray | None:
    """The background beside the subject, less its grey part, if it is plain and saturated."""
    step = 1 + max(alpha.shape) // _GLANCE_SIDE
    subject = (alpha[::step, ::step] > 0).view(np.uint8)
    beside = cv2.dilate(subject, None, iterations=5) > subject
    if not beside.any():
        return None
    samples = to_float(rgb[::step, ::step])
    typical = np.median(samples[beside], axis=0)
    screen = typical - typical.min()
    if screen.max() < max(_LEAST_CHROMA, _LEAST_SATURATION * typical.max()):
        return None
    texture = np.median(cv2.absdiff(samples, cv2.medianBlur(samples, 3))[beside].max(axis=1))
    share = np.mean(_leaning(samples[beside], screen) > 0.35)
    return screen if share >= _LEAST_SHARE and texture <= _MOST_TEXTURE else None


def _leaning(colours: np.ndarray, screen: np.ndarray) -> np.ndarray:
    """How much of `screen` there is in `colours` [..., 3]: 1 for itself, 0 for greys and for hues
    60 degrees away. For a green screen it is green less the greater of red and blue.
    """
    along = screen - screen.mean()
    across = np.cross(along, np.ones(3, np.float32)) / 3
    return (colours @ along - np.abs(colours @ across)) / (along @ along)
