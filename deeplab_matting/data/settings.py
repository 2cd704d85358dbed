"""What stands behind a composited subject, and what the subject does to it."""

import cv2
import numpy as np

from deeplab_matting.data.synthesis.textures import (
    PhotoSource,
    blur,
    log_uniform,
    noise,
    photo_crop,
    random_colour,
    surface,
)
from deeplab_matting.imaging.colours import composite


def random_setting(
    rng: np.random.Generator, photos: PhotoSource, colours: np.ndarray, alpha: np.ndarray
) -> np.ndarray:
    """A photo or a wall of the subject's size, perhaps with its shadow or its reflection."""
    size, solid = len(alpha), np.mean((alpha > 0.05) & (alpha < 0.95)) < 0.06
    if rng.random() < (0.35 if solid else 0.12):
        background = _wall(rng, size)
    else:
        background = photo_crop(rng, photos(rng), size, log_uniform(rng, 0.7, 3.5))
        if rng.random() < (0.45 if solid else 0.68):
            background = blur(background, log_uniform(rng, 0.7, 6))
    if rng.random() < (0.25 if solid else 0.15):
        likeness = cv2.mean(colours, (alpha > 0.5).view(np.uint8))[:3]
        gain = (np.float32(likeness) + 0.03) / (np.float32(cv2.mean(background)[:3]) + 0.03)
        background = np.clip(background * gain ** rng.uniform(0.4, 1), 0, 1)
    if is_see_through(alpha) and rng.random() < 0.5:
        background = _refracted(rng, background, alpha)
    if solid and rng.random() < 0.15:
        background = _with_reflection(rng, background, colours, alpha)
    if alpha.max() == 1 and rng.random() < (0.5 if solid else 0.06):
        background = background * _shadows(rng, alpha)[..., None]
    return background


def is_see_through(alpha: np.ndarray) -> bool:
    """As glass and smoke are: plainly there, with next to no opaque part."""
    return bool(np.mean(alpha > 0.02) > 0.1 and np.mean(alpha > 0.95) < 0.05)


def _refracted(rng: np.random.Generator, background: np.ndarray, alpha: np.ndarray) -> np.ndarray:
    """Glass bends what lies behind it, the more so towards its rim."""
    inside = np.clip(50 * alpha, 0, 1)
    sigma = log_uniform(rng, 5, 30)
    bends = np.gradient(blur(inside, sigma) * np.float32(sigma * rng.normal(0, 50)))
    rows, columns = np.indices(alpha.shape, np.float32) + bends
    bent = cv2.remap(background, columns, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT)
    return composite(bent, inside, background)


def _wall(rng: np.random.Generator, size: int) -> np.ndarray:
    kind = rng.choice(["neutral", "screen", "toy", "surface"], p=[0.45, 0.25, 0.1, 0.2])
    if kind == "surface":
        return surface(rng, size, None)
    light = np.exp(rng.uniform(0, 0.1) * noise(rng, size, 200))
    return np.clip(random_colour(rng, kind) * rng.uniform(1, 1.15) * light[..., None], 0, 1)


def _shadows(rng: np.random.Generator, alpha: np.ndarray) -> np.ndarray:
    """Gains: a tight, dark shadow where the subject touches, and broader ones to the same side."""
    gains, direction = np.ones_like(alpha), rng.normal(0, 1, 2)
    for _ in range(rng.integers(1, 4)):
        reach = log_uniform(rng, 1.5, 25)
        shift = np.column_stack([np.eye(2), reach * direction])
        cast = cv2.warpAffine(alpha, shift, alpha.shape, borderMode=cv2.BORDER_REPLICATE)
        depth = np.clip(rng.uniform(0.25, 1.1) + 0.25 * noise(rng, len(alpha), 150), 0, 0.95)
        gains *= 1 - depth * blur(cast, reach * rng.uniform(0.15, 1))
    return gains


def _with_reflection(
    rng: np.random.Generator, background: np.ndarray, colours: np.ndarray, alpha: np.ndarray
) -> np.ndarray:
    """A glossy floor: each column is mirrored about the subject's lowest point in it."""
    rows, columns = np.indices(alpha.shape, np.float32)
    base = np.where(alpha > 0.5, rows, -1).max(axis=0) + 0.5
    layers = np.dstack([colours * alpha[..., None], alpha])
    mirrored = cv2.remap(layers, columns, 2 * base - rows, cv2.INTER_LINEAR)
    fade = np.exp(-np.abs(rows - base) / log_uniform(rng, 15, 200)) * (rows > base - 2)
    mirrored = blur(mirrored, log_uniform(rng, 0.5, 4)) * (rng.uniform(0.15, 0.7) * fade)[..., None]
    hidden = composite(np.zeros(3, np.float32), mirrored[..., 3], background)
    return np.clip(hidden + mirrored[..., :3], 0, 1).astype(np.float32)
