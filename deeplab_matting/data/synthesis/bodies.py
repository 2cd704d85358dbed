"""The opaque core of a subject, and where on it strands can grow."""

import cv2
import numpy as np

from deeplab_matting.data.synthesis.textures import blur, fractal_noise, log_uniform, noise
from deeplab_matting.imaging.trimap import depth_inside


class Body:
    """A lumpy shape, made of a few ellipses and rounded boxes, that may have holes."""

    def __init__(self, rng: np.random.Generator, size: int, scale: float, holes: float) -> None:
        y, x = np.ogrid[:size, :size]
        field = np.full((size, size), -np.inf, np.float32)
        for part in range(rng.integers(1, 7)):
            centre = size * (0.5 + rng.normal(0, 0.22 * scale if part else 0.05, 2))
            radii = size * scale * rng.uniform(*((0.03, 0.22) if part else (0.15, 0.32)), 2)
            turn = rng.uniform(0, np.pi)
            dx, dy = x - centre[0], y - centre[1]
            u, v = (
                np.abs(
                    np.float32(dx * np.cos(angle) / radius)
                    + np.float32(dy * np.sin(angle) / radius)
                )
                for angle, radius in zip((turn, turn + np.pi / 2), radii, strict=True)
            )
            distance = np.maximum(u, v) if rng.random() < 0.2 else cv2.magnitude(u, v)
            field = np.maximum(field, (1 - distance) * float(radii.min()))
        lumps = log_uniform(rng, 25, 160)
        field += (
            lumps * rng.uniform(0, 0.15) * fractal_noise(rng, size, lumps, rng.uniform(0.1, 0.4))
        )
        if rng.random() < holes:
            spacing = log_uniform(rng, 8, 70)
            threshold = rng.uniform(0.3, 1.6) + 0.4 * noise(rng, size, 150)
            pores = noise(rng, size, spacing, rng.uniform(1, 3))
            field = np.minimum(field, spacing * (threshold - pores))
        slope = cv2.magnitude(*np.gradient(field))
        self.alpha = np.clip(0.5 + field / (slope + 1e-3), 0, 1)
        self.alpha[size // 2, size // 2] += not self.alpha.any()
        self.depth = depth_inside(self.alpha > 0)
        self._slope_y, self._slope_x = np.gradient(blur(field, rng.uniform(3, 20)))

    def shading(self, rng: np.random.Generator) -> np.ndarray:
        """[size, size, 1] gains: light from one side, and a rim that is darker or back-lit."""
        rim = np.exp(-self.depth / log_uniform(rng, 2, 50))
        light = rng.normal(0, 0.35, 2).astype(np.float32)
        facing = np.clip(light[0] * self._slope_x + light[1] * self._slope_y, -1, 1)
        return np.exp(rim * (facing + rng.normal(-0.1, 0.3)))[..., None]

    def roots(
        self, rng: np.random.Generator, count: int, depth: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """Points [count, 2] within `depth` of the outline, and the outward angle at each."""
        ys, xs = np.nonzero((self.depth > 0) & (self.depth <= max(depth, self.depth.min() + 1.5)))
        chosen = rng.integers(len(ys), size=count)
        ys, xs = ys[chosen], xs[chosen]
        outward = np.arctan2(-self._slope_y[ys, xs], -self._slope_x[ys, xs])
        return np.stack([xs, ys], axis=1) + rng.uniform(-0.5, 0.5, (count, 2)), outward
