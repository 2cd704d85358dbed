"""The matting Laplacian (Levin, Lischinski & Weiss 2008), on the unknown pixels only.

Within each 3 x 3 window alpha should be an affine function of colour. A pixel shares windows
with its 5 x 5 neighbourhood, so its row of the matrix is a stencil of 25 weights.
"""

import dataclasses

import numpy as np

from deeplab_matting.kernels import kernel
from deeplab_matting.threads import in_chunks

EPSILON = 1e-7
MARGIN = 2  # the stencil's radius


@dataclasses.dataclass(frozen=True)
class Laplacian:
    """The rows of the n unknown pixels, in raster order."""

    index: np.ndarray  # int32 [H + 4, W + 4]: each pixel's row, or -1 if known or in the margin
    pixels: np.ndarray  # uint32 [n]: positions in the flattened `index`
    colours: np.ndarray  # float32 [n, 3]
    stencil: np.ndarray  # float32 [n, 25]; the centre is 0
    diagonal: np.ndarray  # float64 [n], so that every row sums to 0 despite the rounding


def matting_laplacian(image: np.ndarray, unknown: np.ndarray) -> Laplacian:
    """`image` is float32 [H, W, 3] and `unknown` is boolean [H, W]."""
    pixels = np.flatnonzero(with_margin(unknown)).astype(np.uint32)
    index = np.full(np.add(unknown.shape, 2 * MARGIN), -1, np.int32)
    index.ravel()[pixels] = np.arange(len(pixels), dtype=np.int32)
    stencil, diagonal = np.zeros((len(pixels), 25), np.float32), np.empty(len(pixels))
    colours = np.empty((len(pixels), 3), np.float32)
    scratch = np.empty((len(image), 9, 3))
    in_chunks(_fill_rows, len(image), image, index, colours, stencil, diagonal, scratch)
    return Laplacian(index, pixels, colours, stencil, diagonal)


def with_margin(values: np.ndarray) -> np.ndarray:
    """[H, W] framed by zeros, to the shape of `Laplacian.index`."""
    framed = np.zeros([side + 2 * MARGIN for side in values.shape], values.dtype)
    framed[MARGIN:-MARGIN, MARGIN:-MARGIN] = values
    return framed


@kernel
def _fill_rows(
    start: int,
    stop: int,
    image: np.ndarray,
    index: np.ndarray,
    colours: np.ndarray,
    stencil: np.ndarray,
    diagonal: np.ndarray,
    scratch: np.ndarray,
) -> None:
    height, width, _ = image.shape
    d = scratch[start]
    for y in range(start - 1, stop + 1):
        for x in range(1, width - 1 if 0 < y < height - 1 else 0):
            signs = -1  # stays negative only if all nine are
            for k in range(9):
                signs &= index[y + 1 + k // 3, x + 1 + k % 3]
            if signs < 0:
                continue
            for c in range(3):
                mean = 0.0
                for k in range(9):
                    d[k, c] = image[y - 1 + k // 3, x - 1 + k % 3, c]
                    mean += d[k, c] / 9
                for k in range(9):
                    d[k, c] -= mean
            # Whiten by the covariance's Cholesky factor: affinities become dot products.
            rr = gg = bb = EPSILON
            rg = rb = gb = 0.0
            for k in range(9):
                rr, rg, rb = rr + d[k, 0] ** 2, rg + d[k, 0] * d[k, 1], rb + d[k, 0] * d[k, 2]
                gg, gb, bb = gg + d[k, 1] ** 2, gb + d[k, 1] * d[k, 2], bb + d[k, 2] ** 2
            r_scale = 1 / np.sqrt(rr)
            rg, rb = rg * r_scale, rb * r_scale
            g_scale = 1 / np.sqrt(gg - rg * rg)
            gb = (gb - rg * rb) * g_scale
            b_scale = 1 / np.sqrt(bb - rb * rb - gb * gb)
            for k in range(9):
                d[k, 0] *= r_scale
                d[k, 1] = (d[k, 1] - rg * d[k, 0]) * g_scale
                d[k, 2] = (d[k, 2] - rb * d[k, 0] - gb * d[k, 1]) * b_scale
            for i in range(9):
                row = index[y + 1 + i // 3, x + 1 + i % 3]
                if row >= 0 and start <= y - 1 + i // 3 < stop:
                    corner = 12 - 5 * (i // 3) - i % 3
                    r, g, b = d[i, 0], d[i, 1], d[i, 2]
                    for j in range(9):
                        affinity = 1 / 9 + r * d[j, 0] + g * d[j, 1] + b * d[j, 2]
                        place = np.uint32(corner + 5 * (j // 3) + j % 3)
                        stencil[np.uint32(row), place] -= affinity
    for y in range(start, stop):
        for x in range(width):
            row = index[y + MARGIN, x + MARGIN]
            if row >= 0:
                stencil[row, 12] = total = 0.0
                for k in range(25):
                    total += stencil[row, k]
                diagonal[row] = -total
                for c in range(3):
                    colours[row, c] = image[y, x, c]
