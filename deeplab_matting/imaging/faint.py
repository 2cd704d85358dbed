"""Hiding the removed background in the colours of nearly transparent pixels.

The photo says little about such a pixel's colour, so an estimate takes on the background's detail,
and dropping the alpha channel would show it. Each is given its cell's mean colour instead.
"""

from collections.abc import Callable
from types import ModuleType

import numpy as np

from deeplab_matting.imaging.photo import to_float

FAINT = 0.25  # the alpha below which colours move; below half of it they may move all the way
CELLS, SMALLEST_CELL = 24, 16  # along the photo's longer side; in pixels
_PIXELS_AT_ONCE = 200_000
_PLAIN = 20 / 255  # the spread of a plain background, as errors in alpha make it seem


def hide_background(rgb: np.ndarray, alpha: np.ndarray, foreground: np.ndarray) -> None:
    """Change `foreground` in place, a few rows of cells at a time."""
    side, width = max(SMALLEST_CELL, max(alpha.shape) // CELLS), alpha.shape[1]
    height = side * (1 + _PIXELS_AT_ONCE // (side * width))
    for top in range(0, len(alpha), height):
        strip = alpha[top : top + height]
        rows, columns = np.divmod(np.flatnonzero((strip > 0) & (strip < FAINT)), width)
        if rows.size:
            faint, cells = (
                (top + rows, columns),
                rows // side * (width // side + 1) + columns // side,
            )
            foreground[faint] = evened(
                to_float(rgb[faint]), alpha[faint][:, None], foreground[faint], _sums(cells)
            )


def evened(
    photo: np.ndarray,
    alpha: np.ndarray,
    colours: np.ndarray,
    cell_sums: Callable[[np.ndarray], np.ndarray],
    xp: ModuleType = np,
) -> np.ndarray:
    """New colours for N faint pixels. All are float32 [N, 3], but `alpha` is [N, 1].

    `cell_sums` gives each row the sum of its cell's rows. Where the background is plain, no
    composite changes by more than a level. `xp` is NumPy or a look-alike.
    """
    count = cell_sums(xp.ones_like(alpha))
    behind = (photo - alpha * colours) / (1 - alpha)
    deviation = xp.max(xp.abs(behind - cell_sums(behind) / count), axis=1, keepdims=True)
    spread = xp.sqrt(cell_sums(deviation * deviation) / count)
    reach = (1 / 255 + xp.maximum(spread, np.float32(_PLAIN)) - _PLAIN) / alpha
    change = cell_sums(alpha * colours) / cell_sums(alpha) - colours
    share = xp.minimum(2 - 2 / FAINT * alpha, np.float32(1))
    return colours + xp.minimum(xp.maximum(share * change, -reach), reach)


def _sums(cells: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    def cell_sums(values: np.ndarray) -> np.ndarray:
        sums = np.stack([np.bincount(cells, column) for column in values.T], axis=1)
        return sums.astype(np.float32).take(cells, axis=0)

    return cell_sums
