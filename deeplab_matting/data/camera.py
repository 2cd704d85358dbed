"""What light and a camera do to a subject in front of a background.

A lens mixes light, and the mixture is gamma-encoded afterwards. An editor or a viewer mixes the
encoded values. So one photo has two true alphas: the one that explains it each way.
"""

from typing import NamedTuple

import cv2
import numpy as np

from deeplab_matting.classical.foreground import estimate_layers
from deeplab_matting.data.synthesis.textures import blur, log_uniform, noise, random_colour
from deeplab_matting.imaging.colours import composite, project_alpha
from deeplab_matting.imaging.photo import quantize

LENS_GAMMA = 2.15


class Shot(NamedTuple):
    """A photo [H, W, 3] and its truth, which is float32 in 0..1."""

    photo: np.ndarray  # uint8
    colours: np.ndarray  # the subject's, under the photo's light
    coverage: np.ndarray  # the alpha for blending in linear light
    stored_alpha: np.ndarray  # the alpha for blending stored values


def photograph(
    rng: np.random.Generator, colours: np.ndarray, alpha: np.ndarray, background: np.ndarray
) -> Shot:
    """Light both layers alike, mix them as a lens or an editor would, and record the result."""
    balance = np.exp(rng.normal(0, 0.08, 3)).astype(np.float32)
    if rng.random() < 0.15:  # indoors: dim and warm
        balance *= np.exp(-rng.uniform(0, 0.4) - rng.uniform(0, 0.5) * np.array([0, 0.4, 1]))
    colours, background = (_relight(rng, layer, balance) for layer in (colours, background))
    if rng.random() < 0.3:  # the surroundings tint the subject's rim
        rim = 1 - blur(alpha, log_uniform(rng, 1, 8))
        colours = composite(blur(background, 20), rng.uniform(0, 0.45) * rim, colours)
    gamma = float(rng.choice([LENS_GAMMA, rng.uniform(1.2, 2), 1], p=[0.72, 0.12, 0.16]))
    image, *alphas = _mix(colours, alpha, background, gamma)
    if rng.random() < 0.25:
        image += rng.uniform(0.1, 0.9) * (image - blur(image, rng.uniform(0.6, 1.5)))
    return Shot(_record(rng, image, jpeg=0.4), colours, *alphas)


def defocused(
    rng: np.random.Generator, colours: np.ndarray, alpha: np.ndarray, background: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The three layers, where a subject's outline lies behind the plane of focus.

    Its nearer parts, well inside the outline, may stay sharp. The background is blurrier still.
    """
    sigma = log_uniform(rng, 1, 5)
    soft = blur(alpha, sigma)
    light = blur(colours**LENS_GAMMA * alpha[..., None], sigma) / (soft[..., None] + 1e-6)
    nearer = np.clip(20 * blur(alpha, sigma * rng.uniform(2, 8)) - 19, 0, 1) * rng.random()
    colours = composite(colours, nearer, light.clip(0, 1) ** (1 / LENS_GAMMA))
    background = blur(background, sigma * log_uniform(rng, 1, 3))
    return colours, np.clip(1.008 * soft - 0.004, 0, 1), background


def as_taken(
    rng: np.random.Generator, photo: np.ndarray, colours: np.ndarray, alpha: np.ndarray
) -> Shot:
    """A real photo, whose `alpha` was made in an editor."""
    _, *alphas = _mix(colours, alpha, estimate_layers(photo, alpha)[1], gamma=1)
    return Shot(_record(rng, photo, jpeg=0.3), colours, *alphas)


def artwork(rng: np.random.Generator, alpha: np.ndarray) -> Shot:
    """Flat colours or gradients, with little or no noise, perhaps with feathered edges."""
    size = len(alpha)
    if rng.random() < 0.25:
        alpha = blur((alpha > 0.5).astype(np.float32), log_uniform(rng, 0.5, 8))
        alpha = np.clip(0.5 + (alpha - 0.5) * rng.uniform(1.02, 1.8), 0, 1)

    def fill() -> np.ndarray:
        colour = random_colour(rng, str(rng.choice(["neutral", "neutral", "toy", "fur", "screen"])))
        slope = float(rng.choice([0, 0, 0.02, 0.08]))
        return np.clip(colour + slope * np.dstack([noise(rng, size, 120) for _ in range(3)]), 0, 1)

    front = fill()
    image, *alphas = _mix(front, alpha, fill(), float(rng.choice([1, 1, LENS_GAMMA])))
    image += rng.choice([0, 0, 0.004, 0.012]) * rng.standard_normal(image.shape, np.float32)
    return Shot(quantize(image), front, *alphas)


def _mix(
    colours: np.ndarray, alpha: np.ndarray, background: np.ndarray, gamma: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The layers mixed at `gamma`; the result's coverage; and its alpha for stored values."""
    image = composite(colours**gamma, alpha, background**gamma) ** (1 / gamma)

    def explaining(power: float) -> np.ndarray:
        if power == gamma:
            return alpha
        layers = image**power, colours**power, background**power
        return project_alpha(*layers, alpha, prior=1e-6).clip(0, 1)

    return image, explaining(LENS_GAMMA), explaining(1)


def _record(rng: np.random.Generator, image: np.ndarray, jpeg: float) -> np.ndarray:
    """Uint8, with a sensor's grain, and with the chance `jpeg` of being compressed."""
    grain = rng.standard_normal(image.shape, np.float32)
    if rng.random() < 0.5:
        grain = 2 * blur(grain + grain.mean(axis=2, keepdims=True), 0.6)
    level = log_uniform(rng, 0.1, 1) if rng.random() < 0.7 else log_uniform(rng, 1, 5)
    photo = quantize(image + grain * (level / 255))
    return _through_jpeg(photo, int(rng.integers(60, 98))) if rng.random() < jpeg else photo


def _relight(rng: np.random.Generator, layer: np.ndarray, balance: np.ndarray) -> np.ndarray:
    grey = cv2.cvtColor(layer, cv2.COLOR_RGB2GRAY)[..., None]
    layer = np.clip(grey + log_uniform(rng, 0.7, 1.5) * (layer - grey), 0, 1)
    lit = layer ** log_uniform(rng, 0.75, 1.3) * (balance * log_uniform(rng, 0.65, 1.3))
    return np.clip(lit + rng.uniform(0, 0.03), 0, 1)


def _through_jpeg(rgb: np.ndarray, quality: int) -> np.ndarray:
    _, data = cv2.imencode(".jpg", rgb[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, quality])
    return cv2.cvtColor(cv2.imdecode(data, cv2.IMREAD_COLOR), cv2.COLOR_BGR2RGB)
