"""What light and a camera do to a subject in front of a background."""

import cv2
import numpy as np

from deeplab_matting.data.synthesis.textures import blur, log_uniform
from deeplab_matting.imaging.colours import composite
from deeplab_matting.imaging.photo import quantize


def photograph(
    rng: np.random.Generator, colours: np.ndarray, alpha: np.ndarray, background: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the uint8 photo, and the subject's true colours under the same light."""
    balance = np.exp(rng.normal(0, 0.08, 3)).astype(np.float32)
    colours, background = (_relight(rng, layer, balance) for layer in (colours, background))
    if rng.random() < 0.3:  # the surroundings tint the subject's rim
        rim = 1 - blur(alpha, log_uniform(rng, 1, 8))
        colours = composite(blur(background, 20), rng.uniform(0, 0.35) * rim, colours)

    # A lens mixes light, and the mixture is gamma-encoded afterwards. An editor mixes the
    # encoded values, which gives visibly different soft edges.
    gamma = float(rng.choice([rng.normal(2.15, 0.1), rng.uniform(1.2, 2), 1], p=[0.58, 0.14, 0.28]))
    image = composite(colours**gamma, alpha, background**gamma) ** (1 / gamma)

    if rng.random() < 0.25:
        image += rng.uniform(0.1, 0.9) * (image - blur(image, rng.uniform(0.6, 1.5)))
    grain = rng.standard_normal(image.shape, np.float32)
    if rng.random() < 0.5:
        grain = 2 * blur(grain + grain.mean(axis=2, keepdims=True), 0.6)
    level = log_uniform(rng, 0.1, 1) if rng.random() < 0.7 else log_uniform(rng, 1, 5)
    photo = quantize(image + grain * (level / 255))
    if rng.random() < 0.35:
        photo = _through_jpeg(photo, int(rng.integers(60, 98)))
    return photo, colours


def _relight(rng: np.random.Generator, layer: np.ndarray, balance: np.ndarray) -> np.ndarray:
    grey = cv2.cvtColor(layer, cv2.COLOR_RGB2GRAY)[..., None]
    layer = np.clip(grey + log_uniform(rng, 0.7, 1.5) * (layer - grey), 0, 1)
    lit = layer ** log_uniform(rng, 0.75, 1.3) * (balance * log_uniform(rng, 0.55, 1.2))
    return np.clip(lit + rng.uniform(0, 0.03), 0, 1)


def _through_jpeg(rgb: np.ndarray, quality: int) -> np.ndarray:
    _, data = cv2.imencode(".jpg", rgb[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, quality])
    return cv2.cvtColor(cv2.imdecode(data, cv2.IMREAD_COLOR), cv2.COLOR_BGR2RGB)
