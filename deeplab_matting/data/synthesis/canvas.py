"""A transparent canvas on which shapes and anti-aliased curves are laid over each other."""

import dataclasses

import numpy as np

from deeplab_matting.imaging.colours import composite
from deeplab_matting.kernels import kernel


@dataclasses.dataclass
class Curves:
    """N polylines of K points each, drawn in order."""

    points: np.ndarray  # [N, K, 2], x then y
    widths: np.ndarray  # [N, K] in pixels; below 1 a curve turns faint
    colours: np.ndarray  # [N, K, 3]
    opacity: float = 1.0
    roundness: float = 0.0  # how much darker than its middle a curve's sides are
    fold: float = 0.0  # how much lighter one half is than the other, as on a leaf


class Canvas:
    """Float32 `premultiplied` colours [size, size, 3] and `alpha` [size, size], in 0..1."""

    def __init__(self, size: int) -> None:
        self.size = size
        self.premultiplied = np.zeros((size, size, 3), np.float32)
        self.alpha = np.zeros((size, size), np.float32)

    def fill(self, colours: np.ndarray, alpha: np.ndarray) -> None:
        """Lay straight `colours`, a picture or one colour, over what is there."""
        self.premultiplied = composite(colours, alpha, self.premultiplied).astype(np.float32)
        self.alpha += alpha * (1 - self.alpha)

    def draw(self, curves: Curves) -> None:
        arrays = curves.points, curves.widths, curves.colours
        _draw(
            self.premultiplied,
            self.alpha,
            *(np.ascontiguousarray(array, np.float32) for array in arrays),
            float(curves.opacity),
            float(curves.roundness),
            float(curves.fold),
            np.zeros((3, self.size, self.size), np.float32),
            np.empty((self.size**2, 2), np.int32),
        )


@kernel
def _draw(
    premultiplied: np.ndarray,
    alpha: np.ndarray,
    points: np.ndarray,
    widths: np.ndarray,
    colours: np.ndarray,
    opacity: float,
    roundness: float,
    fold: float,
    scratch: np.ndarray,
    touched: np.ndarray,
) -> None:
    # A curve's segments overlap at the joints, so its coverage is gathered before blending.
    coverage, along, across = scratch[0], scratch[1], scratch[2]
    size = len(alpha)
    for curve in range(len(points)):
        count = 0
        for k in range(points.shape[1] - 1):
            x0, y0 = points[curve, k, 0], points[curve, k, 1]
            dx, dy = points[curve, k + 1, 0] - x0, points[curve, k + 1, 1] - y0
            start, end = widths[curve, k] / 2, widths[curve, k + 1] / 2
            reach = max(start, end) + 0.5
            inverse_length = 1 / np.sqrt(dx * dx + dy * dy + 1e-9)
            top, bottom = int(y0 + min(dy, 0) - reach + 1), int(y0 + max(dy, 0) + reach + 1)
            left, right = int(x0 + min(dx, 0) - reach + 1), int(x0 + max(dx, 0) + reach + 1)
            for y in range(max(top, 0), min(bottom, size)):
                for x in range(max(left, 0), min(right, size)):
                    t = min(max(((x - x0) * dx + (y - y0) * dy) * inverse_length**2, 0), 1)
                    distance = np.sqrt((x - x0 - t * dx) ** 2 + (y - y0 - t * dy) ** 2)
                    half = start + t * (end - start)
                    covered = min(distance + half, 0.5) - max(distance - half, -0.5)
                    if covered > coverage[y, x] + 1e-4:
                        if coverage[y, x] == 0:
                            touched[count, 0], touched[count, 1] = y, x
                            count += 1
                        coverage[y, x], along[y, x] = covered, k + min(t, 0.999)
                        side = ((x - x0) * dy - (y - y0) * dx) * inverse_length
                        across[y, x] = side / (half + 0.5)
        for index in range(count):
            y, x = touched[index, 0], touched[index, 1]
            weight, k, side = coverage[y, x] * opacity, int(along[y, x]), across[y, x]
            t = along[y, x] - k
            shade = 1 - roundness * side * side + fold * min(max(6 * side, -1), 1)
            for channel in range(3):
                colour = (1 - t) * colours[curve, k, channel] + t * colours[curve, k + 1, channel]
                colour = min(max(colour * shade, 0), 1)
                premultiplied[y, x, channel] += weight * (colour - premultiplied[y, x, channel])
            alpha[y, x] += weight * (1 - alpha[y, x])
            coverage[y, x] = 0
