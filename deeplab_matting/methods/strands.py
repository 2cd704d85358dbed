"""Following hairs and whiskers out of a mask's band, to their ends.

A band wide enough for the longest whisker would cost time and invite mistakes all round the
outline. Instead, a strand of which the network has kept something is traced onward:
through pixels that stand out from a plain background, towards that strand's colour.
"""

import cv2
import numpy as np

from deeplab_matting.guides.regions import touching
from deeplab_matting.imaging.boxes import Box
from deeplab_matting.imaging.colours import project_alpha, spread_colours, to_linear
from deeplab_matting.imaging.photo import to_float, to_uint8
from deeplab_matting.imaging.resizing import resize

_LEAST_SEED, _SURE_SEED = 0.03, 0.08  # the alpha of a strand worth following
_BOLD = 60  # levels of contrast
_CLEARANCE = 4  # pixels from the subject's body, within which a line must belong to one outside
_REACH = 0.3  # of the photo's longer side
_ROUGHEST = 5  # levels by which a plain background's typical pixel differs from its neighbours
_LEAST_CONTRAST = 4  # levels, on top of the background's own roughness
_LEAST_ALPHA, _MOST_OFF_COLOUR = 0.04, 0.6  # the latter is a share of the pixel's contrast


def follow_strands(
    rgb: np.ndarray,
    reachable: np.ndarray,
    alpha: np.ndarray,
    foreground: np.ndarray,
    linear_light: bool,
) -> None:
    """Extend `alpha` and `foreground`, in place, over the pixels that are `reachable`."""
    body = cv2.morphologyEx((alpha > 0.5).view(np.uint8), cv2.MORPH_OPEN, None, iterations=2)
    reachable = reachable & ~_grown(body, 1)
    seeds = reachable & (alpha > _LEAST_SEED)
    around = Box.around(seeds)
    if around is None:
        return
    box = around.grown(int(_REACH * max(alpha.shape)), alpha.shape).slices
    pixels = to_uint8(np.ascontiguousarray(rgb[box]))
    alpha, foreground, reachable, seeds = alpha[box], foreground[box], reachable[box], seeds[box]
    # A median ignores lines and keeps edges, so only thin things stand out from it.
    small = np.ascontiguousarray(pixels[::2, ::2])
    behind = resize(cv2.medianBlur(cv2.medianBlur(small, 5), 3), alpha.shape)
    contrast = np.maximum.reduce(cv2.split(cv2.absdiff(pixels, behind)))
    roughness = resize(cv2.medianBlur(np.ascontiguousarray(contrast[::6, ::6]), 5), alpha.shape)
    threshold = cv2.addWeighted(roughness, 2.5, roughness, 0, _LEAST_CONTRAST)
    lines = reachable & (contrast > threshold) & (roughness <= _ROUGHEST)
    # A trace at the body's edge may be mere blur, and counts only at the foot of a bold line. Away
    # from the body, a step in the background would pass for one.
    clear = ~_grown(body[box], _CLEARANCE)
    steps = np.maximum.reduce(cv2.split(cv2.morphologyEx(behind, cv2.MORPH_GRADIENT, None)))
    bold = lines & clear & (contrast > _BOLD) & (steps < _BOLD / 4)
    sure = (alpha > _SURE_SEED) & ~_grown(body[box], _CLEARANCE - 2)
    lines &= _grown(lines & clear, _CLEARANCE - 1)
    seeds = seeds & ((sure & _grown(lines, 2)) | (_grown(lines, 1) & _grown(bold, _CLEARANCE)))
    lines = _joined_to(seeds, lines)
    if not lines.any():
        return

    sureness = (reachable | seeds) * alpha**2
    weight = resize(sureness, small.shape[:2])
    premultiplied = resize(foreground * sureness[..., None], small.shape[:2])
    colours = spread_colours(premultiplied / np.maximum(weight, 1e-6)[..., None], weight)
    ys, xs = near = np.nonzero(_grown(lines, 1) & reachable)
    layers = to_float(pixels[near]), colours[ys // 2, xs // 2].clip(0, 1), to_float(behind[near])
    image, front, back = layers
    share = project_alpha(image, front, back, 0.0, prior=2e-3)
    off_colour = np.linalg.norm(image - back - share[:, None] * (front - back), axis=1)
    fits = off_colour < _MOST_OFF_COLOUR * np.linalg.norm(image - back, axis=1)
    lines[near] &= fits & (share > _LEAST_ALPHA)
    kept = _grown(_joined_to(seeds, lines), 1)[near]
    if linear_light:
        share = project_alpha(to_linear(image), to_linear(front), to_linear(back), share, 1e-5)
    gained = kept & (share > alpha[near])
    where = ys[gained], xs[gained]
    alpha[where], foreground[where] = share[gained].clip(0, 1), front[gained]


def _joined_to(seeds: np.ndarray, lines: np.ndarray) -> np.ndarray:
    """The lines that lead to a seed, over gaps of a few pixels."""
    return lines & touching(_grown(lines | seeds, 2), seeds)


def _grown(region: np.ndarray, pixels: int) -> np.ndarray:
    return cv2.dilate(np.ascontiguousarray(region).view(np.uint8), None, iterations=pixels) > 0
