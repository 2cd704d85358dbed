"""Random fields, colours and surfaces."""

import colorsys
from collections.abc import Callable

import cv2
import numpy as np

from deeplab_matting.imaging.colours import composite
from deeplab_matting.imaging.resizing import resize

# Gives a random photo as float32 RGB.
PhotoSource = Callable[[np.random.Generator], np.ndarray]


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def noise(rng: np.random.Generator, size: int, scale: float, stretch: float = 1) -> np.ndarray:
    """[size, size] of about unit variance, with features `scale` pixels across."""
    cells = (int(size / scale / stretch) + 3, int(size / scale) + 3)
    grid = rng.standard_normal(cells, np.float32)
    return cv2.resize(grid, (size, size), interpolation=cv2.INTER_CUBIC)


def fractal_noise(
    rng: np.random.Generator, size: int, scale: float, roughness: float = 0.5
) -> np.ndarray:
    """`noise` plus finer octaves, each `roughness` times as strong as the one before."""
    field = noise(rng, size, scale)
    for octave in range(1, min(5, int(np.log(scale) / np.log(2.5)) + 1)):
        field += roughness**octave * noise(rng, size, scale / 2.5**octave)
    return field


def blur(pixels: np.ndarray, sigma: float) -> np.ndarray:
    """A Gaussian blur. A wide one is done at a smaller size, to be quick."""
    if sigma < 4:
        return cv2.GaussianBlur(pixels, (0, 0), max(sigma, 0.01))
    small = resize(pixels, tuple(1 + int(side * 2 / sigma) for side in pixels.shape[:2]))
    return resize(blur(small, 2), pixels.shape)


def random_colour(rng: np.random.Generator, kind: str | None = None) -> np.ndarray:
    """An RGB colour typical of "fur", "plant", "toy", a "neutral" product or a "screen"."""
    kind = kind or rng.choice(["fur", "plant", "toy"], p=[0.5, 0.1, 0.4])
    if kind == "fur":
        hsv = rng.normal(0.08, 0.025), rng.uniform(0, 0.75), rng.uniform(0.05, 1)
    elif kind == "plant":
        hsv = rng.normal(0.25, 0.06), rng.uniform(0.3, 0.95), rng.uniform(0.15, 0.8)
    elif kind == "neutral":
        value = rng.choice([rng.uniform(0.02, 0.2), rng.uniform(0.2, 0.8), rng.uniform(0.8, 1)])
        hsv = rng.random(), rng.uniform(0, 0.12), value
    elif kind == "screen":
        hue = rng.choice([0.35, 0.35, 0.62, 0.0, rng.random()]) + rng.normal(0, 0.025)
        hsv = hue, rng.uniform(0.6, 1), rng.uniform(0.5, 1)
    else:
        hsv = rng.random(), rng.random() ** 0.6, rng.uniform(0.2, 1)
    return np.array(colorsys.hsv_to_rgb(hsv[0] % 1, hsv[1], hsv[2]), np.float32)


def photo_crop(rng: np.random.Generator, photo: np.ndarray, size: int, zoom: float) -> np.ndarray:
    """A random square of the photo, enlarged at least `zoom` times to `size`."""
    side = max(1, min(*photo.shape[:2], int(size / zoom)))
    top, left = (rng.integers(length - side + 1) for length in photo.shape[:2])
    return resize(photo[top : top + side, left : left + side], (size, size))


def surface(
    rng: np.random.Generator, size: int, photos: PhotoSource | None, kind: str | None = None
) -> np.ndarray:
    """[size, size, 3] colours for a subject: part of a photo, or patches of shaded paint."""
    if photos is not None and rng.random() < (0.15 if kind == "plant" else 0.45):
        colours = photo_crop(rng, photos(rng), size, log_uniform(rng, 1, 6))
        if rng.random() < 0.4:
            grey = cv2.cvtColor(colours, cv2.COLOR_RGB2GRAY)[..., None]
            colours = random_colour(rng, kind) * (0.4 + 0.6 * grey / (grey.mean() + 0.05))
    else:
        colours = np.broadcast_to(random_colour(rng, kind), (size, size, 3))
        for _ in range(rng.choice(5, p=[0.3, 0.3, 0.2, 0.1, 0.1])):
            field = fractal_noise(rng, size, log_uniform(rng, 20, 300), rng.uniform(0.1, 0.5))
            patch = np.clip((field - rng.uniform(0, 1.2)) * log_uniform(rng, 0.5, 60), 0, 1)
            colours = composite(
                random_colour(rng, kind if rng.random() < 0.6 else None), patch, colours
            )
    light = rng.uniform(0.03, 0.3) * fractal_noise(rng, size, log_uniform(rng, 30, 250))
    grain = noise(rng, size, log_uniform(rng, 1, 5), rng.choice([1, 1, 5]))
    light += log_uniform(rng, 0.01, 0.18) * (grain.T if rng.random() < 0.5 else grain)
    return np.clip(colours * np.exp(light)[..., None], 0, 1)
