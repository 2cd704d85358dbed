"""The guides that a true alpha might come with: drawn trimaps, and segmenters' flawed masks."""

from collections.abc import Sequence

import cv2
import numpy as np

from deeplab_matting.data.synthesis.textures import blur, fractal_noise, log_uniform, noise
from deeplab_matting.guides.bands import guide_from_mask
from deeplab_matting.imaging.photo import quantize
from deeplab_matting.imaging.resizing import resize, scaled_shape
from deeplab_matting.imaging.trimap import shrink, trimap_around, trimap_from_regions


def random_trimap(rng: np.random.Generator, alpha: np.ndarray, radius: float) -> np.ndarray:
    """Even about the true outline, as in benchmarks; even about a false one; or wobbly."""
    # People overlook the faintest strands, and the faintest see-through.
    faint = rng.choice([0.002, 0.01, 0.04])
    kind = rng.choice(["exact", "askew", "wobbly"], p=[0.45, 0.35, 0.2])
    if kind == "exact":
        return trimap_around(alpha, radius, faint)
    solids = alpha >= 1 - faint, alpha <= faint
    if kind == "askew":
        return _askew_trimap(rng, alpha, solids, radius)
    regions = []
    for region in solids:
        wobble = np.exp(0.4 * noise(rng, len(alpha), log_uniform(rng, 30, 150)))
        known = shrink(region, radius * log_uniform(rng, 0.5, 2) * wobble)
        brush = rng.uniform(0.2, 1) * min(radius, 10)
        regions.append(known & ~shrink(~shrink(known, brush), brush))
    return trimap_from_regions(*regions)


def _askew_trimap(
    rng: np.random.Generator, alpha: np.ndarray, solids: Sequence[np.ndarray], radius: float
) -> np.ndarray:
    """Grown from a segmenter's mask, or painted with one brush; often more on one side."""
    if rng.random() < 0.5:
        inside = _segmented(rng, alpha) > 0.5
    else:
        moved = _displaced(rng, alpha, radius * rng.uniform(0.1, 0.4))
        inside = blur(moved, 0.3 * radius) > 0.5
    lean = rng.choice([0, rng.uniform(-0.5, 0.5)])
    return trimap_from_regions(
        shrink(inside, radius * (1 + lean)) & shrink(solids[0], 1),
        shrink(~inside, radius * (1 - lean)) & shrink(solids[1], 1),
    )


def random_mask(rng: np.random.Generator, alpha: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A trimap, and the uint8 mask that it was made from, both of the size of `alpha`."""
    kind = rng.choice(["segmenter", "exact", "matte"], p=[0.5, 0.35, 0.15])
    if kind == "matte":  # another tool's, or our own at half size
        mask = _coarse(_displaced(rng, alpha, log_uniform(rng, 0.1, 1)), rng.uniform(1.5, 3))
        mask += rng.uniform(0, 0.5) * mask * (1 - mask) * noise(rng, len(mask), 12)
        mask = resize(mask, alpha.shape)
        return trimap_around(mask, rng.uniform(6, 14), 0.015), quantize(mask)
    if kind == "exact":
        cell = rng.choice([1, 2, 3, 3, 4]) * rng.uniform(1, 1.3)
        mask = (_coarse(alpha, cell) > 0.5).astype(np.float32)
        if rng.random() < 0.15:
            mask = cv2.resize(mask, alpha.shape, interpolation=cv2.INTER_NEAREST_EXACT)
        mask = resize(mask, alpha.shape)
    else:
        mask = _segmented(rng, alpha)
    for flaw, chance in ((_with_spots, 0.2), (_with_doubt, 0.12), (_with_gap_along_frame, 0.12)):
        if rng.random() < chance * (1 if kind == "segmenter" else 0.5):
            mask = flaw(rng, mask)
    evidence = guide_from_mask(quantize(mask), alpha.shape, rng.uniform(8, 22)).evidence
    assert evidence is not None
    return evidence.trimap, evidence.mask


def _segmented(rng: np.random.Generator, alpha: np.ndarray) -> np.ndarray:
    """Smooth, a little off the true outline, fat or lean, with a bite or a bulge here and there."""
    size, smoothing = len(alpha), log_uniform(rng, 1, 4.5)
    moved = _displaced(rng, alpha, log_uniform(rng, 0.3, 2.5))
    if rng.random() < 0.3:
        lumps = fractal_noise(rng, size, log_uniform(rng, 20, 70), 0.3)
        lumps = np.sign(lumps) * np.maximum(np.abs(lumps) - rng.uniform(0.7, 1.5), 0)
        near = blur(moved, rng.uniform(4, 9))
        moved = np.clip(moved + 16 * near * (1 - near) * lumps, 0, 1)
    level = np.clip(rng.normal(0.48, 0.11), 0.2, 0.75)
    logits = _coarse(blur(moved, smoothing), rng.uniform(1.5, 5)) - level
    logits += rng.choice([0, 0.02, 0.06]) * rng.standard_normal(logits.shape, np.float32)
    logits = resize(logits.astype(np.float32), alpha.shape)
    if rng.random() < 0.45:
        return (logits > 0).astype(np.float32)
    return np.clip(0.5 + 0.52 * np.tanh(logits * log_uniform(rng, 5, 25)), 0, 1)


def _coarse(alpha: np.ndarray, cell: float) -> np.ndarray:
    return resize(alpha, scaled_shape(alpha.shape, 1 / cell))


def _displaced(rng: np.random.Generator, alpha: np.ndarray, pixels: float) -> np.ndarray:
    scale = log_uniform(rng, 15, 150)
    rows, columns = (
        axis + np.float32(pixels) * noise(rng, len(alpha), scale)
        for axis in np.indices(alpha.shape, np.float32)
    )
    return cv2.remap(alpha, columns, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)


def _with_spots(rng: np.random.Generator, mask: np.ndarray) -> np.ndarray:
    """Pinholes and specks, alone or in swarms."""
    size, spots = len(mask), np.zeros(mask.shape, np.uint8)
    radius = log_uniform(rng, 1.5, 12)
    if rng.random() < 0.5:
        swarm = noise(rng, size, 100) - rng.uniform(1, 2)
        spots[noise(rng, size, 2 * radius) + np.minimum(swarm, -0.4) > 0.3] = 1
    else:
        for x, y in rng.integers(size, size=(int(log_uniform(rng, 3, 10 + 300 / radius)), 2)):
            cv2.circle(spots, (int(x), int(y)), round(radius * rng.uniform(0.6, 1.2)), 1, -1)
    value = float(rng.random() < 0.3)
    weight = blur(spots.astype(np.float32), rng.choice([0, 1]))
    return mask + weight * (value - mask)


def _with_doubt(rng: np.random.Generator, mask: np.ndarray) -> np.ndarray:
    """Grey, mottled patches, most often within the subject."""
    size = len(mask)
    patch = np.clip(3 * (noise(rng, size, log_uniform(rng, 30, 90)) - rng.uniform(0.4, 1.2)), 0, 1)
    mottle = log_uniform(rng, 0.03, 0.4) * noise(rng, size, log_uniform(rng, 2, 12))
    side, level = (mask, 0.58) if rng.random() < 0.7 else (1 - mask, 0.3)
    return mask + patch * side * (np.clip(rng.normal(level, 0.12) + mottle, 0, 1) - mask)


def _with_gap_along_frame(rng: np.random.Generator, mask: np.ndarray) -> np.ndarray:
    size = len(mask)
    inward = np.minimum(np.arange(size), np.arange(size)[::-1]).astype(np.float32)
    gap = log_uniform(rng, 1, 6) * (1 + rng.uniform(0, 0.6) * noise(rng, size, 40))
    return mask * np.clip(np.minimum.outer(inward, inward) - gap + 1, 0, 1)
