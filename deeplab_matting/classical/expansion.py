"""Trimap expansion (Shahrian et al. 2013): known regions grow over their own colours."""

import functools

import numpy as np

from deeplab_matting.imaging.trimap import UNKNOWN, depth_inside
from deeplab_matting.kernels import kernel
from deeplab_matting.threads import in_chunks

REACH = 9  # pixels
COLOUR_LIMIT = 9  # 8-bit levels, less the distance in pixels


def expand_trimap(image: np.ndarray, trimap: np.ndarray) -> np.ndarray:
    """An unknown pixel takes the label of the nearest known pixel of nearly its colour."""
    depth, expanded = depth_inside(trimap == UNKNOWN), trimap.copy()
    in_chunks(_expand, len(trimap), image, trimap, depth, *_search_order(), expanded)
    return expanded


@functools.cache
def _search_order() -> tuple[np.ndarray, ...]:
    """Where a pixel of each depth starts looking; the offsets, nearest first; and their limits."""
    dy, dx = np.mgrid[-REACH : REACH + 1, -REACH : REACH + 1].reshape(2, -1)
    distances = np.hypot(dy, dx)
    order = np.argsort(distances, kind="stable")[1 : np.count_nonzero(distances < REACH)]
    limits = (((COLOUR_LIMIT - distances[order]) / 255) ** 2).astype(np.float32)
    # Offsets nearer than a pixel's depth in the unknown region need no look.
    first = np.searchsorted(distances[order], np.arange(REACH) - 0.5)
    return first, dy[order], dx[order], limits


@kernel
def _expand(
    start: int,
    stop: int,
    image: np.ndarray,
    trimap: np.ndarray,
    depth: np.ndarray,
    first: np.ndarray,
    dy: np.ndarray,
    dx: np.ndarray,
    limits: np.ndarray,
    expanded: np.ndarray,
) -> None:
    height, width = trimap.shape
    for y in range(start, stop):
        for x in range(width):
            if not 0 < depth[y, x] < len(first):
                continue
            for k in range(first[int(depth[y, x])], len(limits)):
                v, u = y + dy[k], x + dx[k]
                if 0 <= v < height and 0 <= u < width and trimap[v, u] != UNKNOWN:
                    difference = np.float32(0)
                    for c in range(3):
                        difference += (image[y, x, c] - image[v, u, c]) ** 2
                    if difference <= limits[k]:
                        expanded[y, x] = trimap[v, u]
                        break
