"""Colour arithmetic shared by matting, training data and outputs. Values are float32, 0..1."""

import cv2
import numpy as np


def composite(foreground: np.ndarray, alpha: np.ndarray, background: np.ndarray) -> np.ndarray:
    """The matting equation, I = alpha F + (1 - alpha) B."""
    # NumPy broadcasts slowly along so short an axis.
    weight = cv2.merge([alpha] * max(foreground.shape[-1], background.shape[-1]))
    return weight * foreground + (1 - weight) * background


def project_alpha(
    image: np.ndarray,
    foreground: np.ndarray,
    background: np.ndarray,
    alpha: np.ndarray | float,
    prior: float,
) -> np.ndarray:
    """The alpha that best explains `image` [..., 3] as a mix of two colours, not clipped.

    Equation 1 of Johnson et al. Where the colours are within about sqrt(`prior`) of each other it
    falls back on `alpha`.
    """
    span = foreground - background
    along = np.einsum("...c,...c->...", image - background, span)
    return (along + prior * alpha) / (np.einsum("...c,...c->...", span, span) + prior)


def to_linear(stored: np.ndarray) -> np.ndarray:
    """The light that stored values stand for, by sRGB's curve."""
    return np.where(stored > 0.04045, ((stored + 0.055) / 1.055) ** 2.4, stored / 12.92)


def to_stored(light: np.ndarray) -> np.ndarray:
    """The inverse of `to_linear`."""
    return np.where(light > 0.0031308, 1.055 * light ** (1 / 2.4) - 0.055, light * 12.92)


def spread_colours(image: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """Keep `image` where `weight` is 1, and fill in smoothly from there where it is less."""
    weight = weight.astype(np.float32, copy=False)
    return _fill(cv2.multiply(image, cv2.merge([weight] * 3)), weight)


def _fill(premultiplied: np.ndarray, weight: np.ndarray) -> np.ndarray:
    height, width = weight.shape
    if max(height, width) == 1:
        return premultiplied / np.maximum(weight, 1e-12)[..., None]
    half = ((width + 1) // 2, (height + 1) // 2)
    colours = cv2.resize(premultiplied, half, interpolation=cv2.INTER_LINEAR)
    weights = cv2.resize(weight, half, interpolation=cv2.INTER_LINEAR)
    # A coarse pixel that is half covered counts as known, so that near colours prevail.
    gain = 2 / np.maximum(2 * weights, 1)
    coarse = _fill(cv2.multiply(colours, cv2.merge([gain] * 3)), weights * gain)
    filling = cv2.resize(coarse, (width, height), interpolation=cv2.INTER_LINEAR)
    return premultiplied + cv2.multiply(filling, cv2.merge([1 - weight] * 3))
