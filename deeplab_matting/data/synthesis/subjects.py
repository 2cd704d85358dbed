"""Whole subjects: a body, and what grows on it or hangs from it."""

import numpy as np

from deeplab_matting.data.synthesis import strands, wares
from deeplab_matting.data.synthesis.bodies import Body
from deeplab_matting.data.synthesis.canvas import Canvas
from deeplab_matting.data.synthesis.textures import (
    PhotoSource,
    blur,
    fractal_noise,
    log_uniform,
    noise,
    surface,
)
from deeplab_matting.imaging.colours import composite

KINDS = {
    "fur": 0.30,
    "hair": 0.21,
    "leaves": 0.11,
    "solid": 0.02,
    "product": 0.11,
    "cords": 0.07,
    "fronds": 0.02,
    "net": 0.06,
    "veil": 0.02,
    "glass": 0.06,
    "smoke": 0.02,
}
_MADE_WHOLE = {"product": wares.product, "glass": wares.glass, "smoke": wares.smoke}


def generate_subject(
    rng: np.random.Generator, size: int, photos: PhotoSource | None = None, kind: str | None = None
) -> tuple[np.ndarray, np.ndarray]:
    """Return straight colours [size, size, 3] and alpha [size, size], both float32 in 0..1.

    `photos`, if given, paint some of the subjects.
    """
    kind = kind or str(rng.choice(list(KINDS), p=list(KINDS.values())))
    canvas = Canvas(size)
    if kind in _MADE_WHOLE:
        _MADE_WHOLE[kind](rng, canvas, photos)
    else:
        if rng.random() < 0.3:
            _add_part(rng, canvas, photos, str(rng.choice(["solid", "fur"])), scale=0.8)
        scale = 1 if kind in ("fur", "solid") else rng.uniform(0.5, 0.9)
        _add_part(rng, canvas, photos, kind, scale)
        if rng.random() < 0.5:
            canvas.premultiplied *= _grazing_light(rng, canvas.alpha)
    if kind not in ("glass", "smoke") and rng.random() < 0.4:
        canvas.premultiplied *= _shadow(rng, size)[..., None]
    premultiplied, alpha = _defocus(rng, canvas)
    colours = premultiplied / np.maximum(alpha, 1e-6)[..., None]
    return np.clip(colours, 0, 1), np.clip(alpha, 0, 1)


def generate_background(rng: np.random.Generator, size: int) -> np.ndarray:
    """A stand-in for a photo: a surface with a few things on it, more or less out of focus."""
    picture = surface(rng, size, None)
    for _ in range(rng.integers(1, 5)):
        thing = np.roll(Body(rng, size, 0.8, holes=0.5).alpha, rng.integers(size, size=2), (0, 1))
        picture = composite(surface(rng, size, None), thing, picture)
    return blur(picture, log_uniform(rng, 0.5, 6))


def _add_part(
    rng: np.random.Generator, canvas: Canvas, photos: PhotoSource | None, kind: str, scale: float
) -> None:
    palette = "plant" if kind in ("leaves", "fronds") and rng.random() < 0.65 else None
    paint = surface(rng, canvas.size, photos, palette)
    body = Body(rng, canvas.size, scale, holes={"solid": 0.4, "leaves": 0.6}.get(kind, 0.08))
    shaded = np.clip(paint * body.shading(rng), 0, 1)
    if kind in ("hair", "net", "veil") and rng.random() < 0.3:
        shaded = surface(rng, canvas.size, photos)
    if kind == "veil":
        canvas.fill(paint, _veil(rng, canvas.size))
    canvas.fill(shaded * rng.uniform(0.3, 1) if kind == "leaves" else shaded, body.alpha)

    if kind == "fur":
        canvas.draw(strands.fur(rng, body, shaded))
    elif kind == "hair":
        canvas.draw(strands.hair(rng, body, paint))
    elif kind == "cords":
        canvas.draw(strands.cords(rng, body, paint))
    elif kind in ("leaves", "fronds", "net"):
        grow = {"leaves": strands.leaves, "fronds": strands.fronds, "net": strands.net}[kind]
        for curves in grow(rng, body, paint):
            canvas.draw(curves)
    if rng.random() < {"fur": 0.5, "hair": 0.7, "solid": 0.3, "cords": 0.4}.get(kind, 0):
        canvas.draw(strands.stray_fibres(rng, body, paint))


def _grazing_light(rng: np.random.Generator, alpha: np.ndarray) -> np.ndarray:
    """[size, size, 3] gains: a coat turns from the light, or catches it, towards its silhouette.

    So the soft fringe has a colour of its own, which the known foreground does not show.
    """
    sigma = log_uniform(rng, 3, 25)
    depth = blur(alpha, sigma)
    down, across = np.gradient(depth)
    light = rng.normal(0, 0.6 * sigma, 2).astype(np.float32)
    gain = light[0] * across + light[1] * down + rng.normal(-0.15, 0.35) * (1 - depth)
    return np.exp(gain[..., None] * rng.normal(1, 0.15, 3).astype(np.float32))


def _shadow(rng: np.random.Generator, size: int) -> np.ndarray:
    """Gains that put parts of a subject in deep shade."""
    field = fractal_noise(rng, size, log_uniform(rng, 40, 250), 0.3) - rng.uniform(0, 0.8)
    return 1 - rng.uniform(0.4, 0.85) / (1 + np.exp(-rng.uniform(1.5, 5) * field))


def _veil(rng: np.random.Generator, size: int) -> np.ndarray:
    """Layers of thin cloth, which thicken along their folds."""
    thickness = np.zeros((size, size), np.float32)
    for _ in range(rng.integers(1, 4)):
        folds = noise(rng, size, log_uniform(rng, 12, 70), stretch=rng.uniform(1, 8))
        sheet = Body(rng, size, 1.2, holes=0).alpha
        thickness += sheet * log_uniform(rng, 0.1, 0.9) * np.exp(rng.uniform(0.1, 0.7) * folds)
    return 1 - np.exp(-thickness)


def _defocus(rng: np.random.Generator, canvas: Canvas) -> tuple[np.ndarray, np.ndarray]:
    """Lens softness everywhere, and for some subjects a shallow depth of field."""
    layers = blur(np.dstack([canvas.premultiplied, canvas.alpha]), rng.uniform(0.3, 0.8))
    if rng.random() < 0.35:
        for sigma in np.cumprod([log_uniform(rng, 0.7, 2.2), rng.uniform(1, 2.5)]):
            depth = np.clip(fractal_noise(rng, canvas.size, 250, 0.2) + 0.3, 0, 1)
            layers = composite(blur(layers, sigma), depth, layers)
    return layers[..., :3], layers[..., 3]
