"""Training scenes for the refiner: a life-like photo, a trimap, the truth and the classical hints.

Hints cost far more than a training step, so scenes are made once, by `prepare`.
"""

import cv2
import numpy as np

from deeplab_matting.classical.hints import compute_hints
from deeplab_matting.data import camera
from deeplab_matting.data.sources import Subject
from deeplab_matting.data.synthesis.textures import (
    PhotoSource,
    blur,
    log_uniform,
    noise,
    photo_crop,
    random_colour,
)
from deeplab_matting.imaging.colours import composite, resize, scaled_shape
from deeplab_matting.imaging.hint_layout import HINTS
from deeplab_matting.imaging.photo import quantize, to_float
from deeplab_matting.imaging.trimap import UNKNOWN, shrink, trimap_from_regions

LAYOUT = HINTS | {"true_alpha": 1, "true_foreground": 3}

_ATTEMPTS = 6
_LEAST_KNOWN = 0.004  # share of the scene, for each of foreground and background


def make_scene(
    rng: np.random.Generator, subject: Subject, photos: PhotoSource, size: int
) -> np.ndarray | None:
    """Uint8 [size, size, channels of LAYOUT], or None if no view has both known regions."""
    for _ in range(_ATTEMPTS):
        colours, alpha, photo = _random_view(rng, subject, size)
        trimap = _random_trimap(rng, alpha)
        if min(np.mean(trimap < UNKNOWN), np.mean(trimap > UNKNOWN)) >= _LEAST_KNOWN:
            break
    else:
        return None
    if photo is not None and rng.random() < 0.5:
        image = quantize(photo)
    elif rng.random() < 0.05:
        image, colours, alpha = _graphic(rng, alpha)
        trimap = _random_trimap(rng, alpha)
        if trimap.min() >= UNKNOWN or trimap.max() <= UNKNOWN:
            return None
    else:
        image, colours = camera.photograph(
            rng, colours, alpha, _background(rng, photos, colours, alpha)
        )
    hints = compute_hints(to_float(image), trimap)
    return cv2.merge([hints, quantize(alpha), quantize(colours)])


def _random_view(
    rng: np.random.Generator, subject: Subject, size: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
    """Colours, alpha and real photo of a turned and scaled square around a point of the outline."""
    side = max(subject.alpha.shape)
    scale = max(log_uniform(rng, min(0.5, 2 * size / side), 1.3), min(0.8 * size / side, 1.3))
    coarse = subject.alpha[::4, ::4]
    edges = np.argwhere(cv2.morphologyEx(coarse, cv2.MORPH_GRADIENT, None) > 0.2)
    centre = (
        4 * edges[rng.integers(len(edges))] if len(edges) else np.divide(subject.alpha.shape, 2)
    )
    reach = int(0.75 * size / scale) + 24
    top, left = np.maximum(centre - reach, 0).astype(int)
    window = np.s_[top : top + 2 * reach, left : left + 2 * reach]
    y, x = (centre - (top, left)) * min(scale, 1) + rng.normal(0, 12, 2)
    warp = cv2.getRotationMatrix2D((float(x), float(y)), rng.uniform(0, 360), max(scale, 1))
    warp[:, 2] += size / 2 - x, size / 2 - y
    # A real photo has no transparent surround to run into.
    border = cv2.BORDER_CONSTANT if subject.photo is None else cv2.BORDER_REFLECT

    def view(pixels: np.ndarray) -> np.ndarray:
        pixels = resize(pixels, scaled_shape(pixels.shape, min(scale, 1)))
        return cv2.warpAffine(pixels, warp, (size, size), flags=cv2.INTER_CUBIC, borderMode=border)

    alpha = subject.alpha[window]
    premultiplied, alpha = view(subject.colours[window] * alpha[..., None]), view(alpha)
    colours = np.clip(premultiplied / np.maximum(alpha, 1e-3)[..., None], 0, 1)
    photo = None if subject.photo is None else view(subject.photo[window])
    return colours, np.clip(1.008 * alpha - 0.004, 0, 1), photo


def _background(
    rng: np.random.Generator, photos: PhotoSource, colours: np.ndarray, alpha: np.ndarray
) -> np.ndarray:
    """A photo, sharp or defocused, sometimes of the subject's own colour; or a studio wall."""
    size = len(alpha)
    if rng.random() < 0.08:
        if rng.random() < 0.5:
            wall = random_colour(rng, "toy")
        else:
            wall = np.full(3, rng.choice([0.03, 0.5, 1.0]), np.float32)
        return np.clip(wall * np.exp(rng.uniform(0, 0.1) * noise(rng, size, 200))[..., None], 0, 1)
    background = photo_crop(rng, photos(rng), size, log_uniform(rng, 0.7, 3.5))
    if rng.random() < 0.68:
        background = blur(background, log_uniform(rng, 0.7, 6))
    if rng.random() < 0.15:
        likeness = cv2.mean(colours, (alpha > 0.5).view(np.uint8))[:3]
        gain = (np.float32(likeness) + 0.03) / (np.float32(cv2.mean(background)[:3]) + 0.03)
        background = np.clip(background * gain ** rng.uniform(0.4, 1), 0, 1)
    return background


def _graphic(rng: np.random.Generator, alpha: np.ndarray) -> tuple[np.ndarray, ...]:
    """Digital artwork: flat colours or gradients, mixed as stored, perhaps with feathered edges."""
    size = len(alpha)
    if rng.random() < 0.7:
        alpha = blur((alpha > 0.5).astype(np.float32), log_uniform(rng, 0.5, 8))
        alpha = np.clip(0.5 + (alpha - 0.5) * rng.uniform(1.02, 1.8), 0, 1)

    def fill() -> np.ndarray:
        colour, slope = rng.random(3, np.float32), float(rng.choice([0, 0.02, 0.08]))
        return np.clip(colour + slope * np.dstack([noise(rng, size, 120) for _ in range(3)]), 0, 1)

    front, back = fill(), fill()
    image = composite(front, alpha, back)
    image += rng.choice([0, 0, 0.004, 0.012]) * rng.standard_normal(image.shape, np.float32)
    return quantize(image), front, alpha


def _random_trimap(rng: np.random.Generator, alpha: np.ndarray) -> np.ndarray:
    """From tight and even, as in benchmarks, to loose and wobbly, as drawn by hand."""
    size, radius = len(alpha), log_uniform(rng, 3, 28)
    by_hand = rng.random() < 0.4
    # People overlook the faintest strands, and the faintest see-through.
    faint = rng.choice([0.002, 0.01, 0.03])
    regions = []
    for region in (alpha >= 1 - faint, alpha <= faint):
        own: float | np.ndarray = radius
        if by_hand:
            own = radius * log_uniform(rng, 0.5, 2)
            own *= np.exp(0.4 * noise(rng, size, log_uniform(rng, 30, 150)))
        known = shrink(region, own)
        if by_hand:
            brush = rng.uniform(2, 10)
            known &= ~shrink(~shrink(known, brush), brush)
        regions.append(known)
    return trimap_from_regions(*regions)
