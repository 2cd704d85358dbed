"""What shops sell: things with clean outlines, trims and handles; glass; and smoke."""

import cv2
import numpy as np

from deeplab_matting.data.synthesis.canvas import Canvas
from deeplab_matting.data.synthesis.textures import (
    PhotoSource,
    blur,
    fractal_noise,
    log_uniform,
    noise,
    random_colour,
    surface,
)
from deeplab_matting.imaging.colours import composite
from deeplab_matting.imaging.resizing import resize

_FINENESS = 4  # shapes are drawn this many times larger, then shrunk


def product(rng: np.random.Generator, canvas: Canvas, photos: PhotoSource | None) -> None:
    """A few hard parts, each with its own finish, and perhaps rods, wires and holes."""
    size = canvas.size
    for part in range(rng.integers(1, 5)):
        thin = part > 0 and rng.random() < 0.5
        alpha = _rods(rng, size) if thin else _slab(rng, size, 0.5 if part else 1)
        paint = surface(rng, size, photos, "neutral" if rng.random() < 0.55 else None)
        canvas.fill(trimmed(rng, paint, alpha), alpha)


def trimmed(rng: np.random.Generator, colours: np.ndarray, alpha: np.ndarray) -> np.ndarray:
    """With borders, bevels and glints along the outline: inner edges that are not the outline."""
    size = len(alpha)
    for _ in range(rng.choice(4, p=[0.25, 0.35, 0.25, 0.15])):
        width = log_uniform(rng, 0.8, 16)
        moved = np.roll(alpha, np.round(rng.normal(0, width / 2, 2)).astype(int), (0, 1))
        rim = np.clip(0.5 + (0.84 - blur(moved, width)) * log_uniform(rng, 3, 6 * width + 3), 0, 1)
        if rng.random() < 0.5:
            rim *= np.clip(0.6 + noise(rng, size, log_uniform(rng, 40, 300)), 0, 1)
        trim = random_colour(rng, "neutral" if rng.random() < 0.75 else "toy")
        colours = composite(trim, rim * min(1, rng.uniform(0.3, 1.4)), colours)
    return colours


def glass(rng: np.random.Generator, canvas: Canvas, photos: PhotoSource | None) -> None:
    """Faint in the middle, with dark and bright bands where it curves away, and highlights."""
    size = canvas.size
    for part in range(rng.integers(1, 4)):
        shape = _slab(rng, size, 0.5 if part else 0.7)
        tint = random_colour(rng, "toy" if rng.random() < 0.15 else "neutral") ** 0.5
        haze = log_uniform(rng, 0.02, 0.25) * np.exp(0.4 * fractal_noise(rng, size, 150))
        canvas.fill(tint, shape * np.minimum(haze, 0.8))
        for level in (rng.uniform(0, 0.2), rng.uniform(0.85, 1), rng.random()):
            rim = np.clip(2 - 2 * blur(shape, log_uniform(rng, 1.5, 22)), 0, 1)
            bands = 0.6 + 0.4 * np.cos(rng.uniform(0, 14) * rim + 2 * noise(rng, size, 90))
            strength = rim ** rng.uniform(0.5, 2) * bands * rng.uniform(0.3, 1)
            canvas.fill(np.full(3, level, np.float32), shape * strength)
        for _ in range(rng.integers(1, 4)):
            field = noise(rng, size, log_uniform(rng, 6, 50), log_uniform(rng, 1, 12))
            field += 0.7 * noise(rng, size, 120) - rng.uniform(1.2, 2.2)
            glint = np.clip(field * log_uniform(rng, 0.7, 8), 0, rng.uniform(0.4, 1))
            canvas.fill(np.ones(3, np.float32), shape * glint)
    if rng.random() < 0.25:  # a label or a cap
        canvas.fill(surface(rng, size, photos), _slab(rng, size, 0.3))


def smoke(rng: np.random.Generator, canvas: Canvas, photos: PhotoSource | None) -> None:
    """Billows, or thin sheets that are dense where they fold."""
    size = canvas.size
    cloud = np.clip(2 * blur(_slab(rng, size, 0.7), rng.uniform(10, 30)) - 0.6, 0, 1)
    field = fractal_noise(rng, size, log_uniform(rng, 40, 160), rng.uniform(0.2, 0.55))
    if rng.random() < 0.5:
        density = 0.08 / (np.abs(np.sin(rng.uniform(1, 3) * field)) + 0.1)
    else:
        density = np.maximum(field + rng.uniform(0.2, 1.2), 0)
    colour = random_colour(rng, "neutral" if rng.random() < 0.8 else "toy") ** 0.6
    shaded = np.clip(colour * np.exp(0.08 * fractal_noise(rng, size, 60))[..., None], 0, 1)
    canvas.fill(shaded, 1 - np.exp(-log_uniform(rng, 0.5, 2) * cloud * density))


def _slab(rng: np.random.Generator, size: int, scale: float) -> np.ndarray:
    """An ellipse or a polygon with rounded corners, perhaps pierced."""
    large = np.zeros((_FINENESS * size,) * 2, np.uint8)
    centre = len(large) * (0.5 + rng.normal(0, 0.22 * (1.2 - scale), 2))
    radii = len(large) * scale * rng.uniform(0.12, 0.4, 2)

    def draw(middle: np.ndarray, sides: np.ndarray, value: int) -> None:
        corners = rng.choice([3, 4, 4, 4, 6, 8, 120, 120, 120])
        angles = 2 * np.pi * (np.arange(corners) + 0.5) / corners
        points = (sides[0] * np.cos(angles) + 1j * sides[1] * np.sin(angles)) * np.exp(
            1j * rng.uniform(0, np.pi)
        )
        outline = [(middle + np.stack([points.real, points.imag], 1)).astype(np.int32)]
        cv2.fillPoly(large, outline, value)
        cv2.polylines(large, outline, True, value, int(log_uniform(rng, 1, 2 + sides.min() / 2)))

    draw(centre, radii, 255)
    for _ in range(rng.choice([0, 0, 0, 1, 3, 12])):
        hole = _FINENESS * log_uniform(rng, 3, 25) * rng.uniform(0.6, 1.6, 2)
        draw(centre + radii * rng.uniform(-0.8, 0.8, 2), hole, 0)
    return resize(large, (size, size)) / np.float32(255)


def _rods(rng: np.random.Generator, size: int) -> np.ndarray:
    """Poles, legs, straps and cables that start near the middle."""
    large = np.zeros((_FINENESS * size,) * 2, np.uint8)
    width, bend = log_uniform(rng, 2, 26), rng.choice([0, 0, 0.03, 0.08])
    for _ in range(rng.integers(1, 7)):
        heading = rng.uniform(0, 2 * np.pi) + rng.normal(0, bend) * np.arange(40)
        steps = np.stack([np.cos(heading), np.sin(heading)], 1) * rng.uniform(0.005, 0.014)
        points = len(large) * (rng.normal(0.5, 0.08, 2) + np.cumsum(steps, axis=0))
        cv2.polylines(large, [points.astype(np.int32)], False, 255, int(_FINENESS * width))
    return resize(large, (size, size)) / np.float32(255)
