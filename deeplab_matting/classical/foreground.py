"""Foreground and background colours for a given alpha, coarse to fine (Germer et al. 2020).

Each pixel's pair should explain its colour and resemble its neighbours', the more so where
alpha changes quickly.
"""

import cv2
import numpy as np

from deeplab_matting.kernels import kernel

_SMOOTHNESS = 0.002
_EDGE_SMOOTHNESS = 1.0


def estimate_layers(
    image: np.ndarray, alpha: np.ndarray, settled_side: int = 64
) -> tuple[np.ndarray, np.ndarray]:
    """Float32 `image` [H, W, 3] and `alpha` [H, W] give the foreground and the background.

    Levels of up to `settled_side` get five times the sweeps.
    """
    return _layers(np.ascontiguousarray(image), np.ascontiguousarray(alpha), settled_side, True)


def _layers(
    image: np.ndarray, alpha: np.ndarray, settled_side: int, finest: bool
) -> tuple[np.ndarray, np.ndarray]:
    height, width = alpha.shape
    if max(height, width) <= 2:
        foreground, background = image.copy(), image.copy()
    else:
        half = ((width + 1) // 2, (height + 1) // 2)
        coarse = _layers(cv2.resize(image, half), cv2.resize(alpha, half), settled_side, False)
        foreground, background = (cv2.resize(layer, (width, height)) for layer in coarse)
    # On large levels a hidden layer keeps its coarse colour, so only soft pixels cost time.
    small = max(height, width) <= settled_side
    _relax(image, alpha, foreground, background, 10 if small else 2, finest or alpha.size > 2**16)
    return foreground, background


@kernel
def _relax(
    image: np.ndarray,
    alpha: np.ndarray,
    foreground: np.ndarray,
    background: np.ndarray,
    sweeps: int,
    soft_only: bool,
) -> None:
    height, width = alpha.shape
    for sweep in range(sweeps):
        for y in range(height):
            up, down = max(y - 1, 0), min(y + 1, height - 1)
            for x in range(width):
                a = alpha[y, x]
                if soft_only and (a <= 0 or a >= 1):
                    if sweep == 0:
                        visible = foreground if a >= 1 else background
                        for c in range(3):
                            visible[y, x, c] = image[y, x, c]
                    continue
                left, right = max(x - 1, 0), min(x + 1, width - 1)
                w0 = _SMOOTHNESS + _EDGE_SMOOTHNESS * abs(a - alpha[up, x])
                w1 = _SMOOTHNESS + _EDGE_SMOOTHNESS * abs(a - alpha[down, x])
                w2 = _SMOOTHNESS + _EDGE_SMOOTHNESS * abs(a - alpha[y, left])
                w3 = _SMOOTHNESS + _EDGE_SMOOTHNESS * abs(a - alpha[y, right])
                total = w0 + w1 + w2 + w3
                mean, gain = 1 / total, 1 / (total + a * a + (1 - a) * (1 - a))
                for c in range(3):
                    f = w0 * foreground[up, x, c] + w1 * foreground[down, x, c]
                    f = mean * (f + w2 * foreground[y, left, c] + w3 * foreground[y, right, c])
                    b = w0 * background[up, x, c] + w1 * background[down, x, c]
                    b = mean * (b + w2 * background[y, left, c] + w3 * background[y, right, c])
                    # The neighbours' means, moved just far enough to explain the pixel.
                    error = gain * (image[y, x, c] - a * f - (1 - a) * b)
                    foreground[y, x, c] = min(max(f + a * error, 0), 1)
                    background[y, x, c] = min(max(b + (1 - a) * error, 0), 1)
