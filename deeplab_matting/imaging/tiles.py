"""Working on a large photo in windows, only near its unknown pixels, without seams."""

import dataclasses
import itertools
import math
from collections.abc import Iterable

import cv2
import numpy as np

from deeplab_matting.imaging.boxes import ALIGNMENT, Box

_FEATHER = 32  # pixels over which a tile fades into the next


@dataclasses.dataclass(frozen=True)
class Tile:
    """One piece of work on a large photo. All three boxes are in the photo's pixels."""

    cell: Box  # its share of the image; cells do not overlap
    kept: Box  # the unknown pixels of the cell, and of a strip above it and to its left
    window: Box  # what is computed: `kept` and a margin


def plan_tiles(unknown: np.ndarray, size: int, margin: int, step: int = ALIGNMENT) -> list[Tile]:
    """Tiles, of cells at most `size` a side, that cover every unknown pixel."""
    extent = Box.around(unknown)
    if extent is None:
        return []
    tiles = []
    for (top, bottom), (left, right) in itertools.product(
        _divide(extent.top, extent.bottom, size), _divide(extent.left, extent.right, size)
    ):
        reach = Box(max(0, top - _FEATHER), max(0, left - _FEATHER), bottom, right)
        if inner := Box.around(unknown[reach.slices]):
            kept = inner.shifted(reach.top, reach.left)
            cell = Box(top, left, bottom, right)
            tiles.append(Tile(cell, kept, kept.grown(margin, unknown.shape, step)))
    return tiles


def paste_tiles(
    results: Iterable[tuple[Tile, tuple[np.ndarray, ...]]], targets: tuple[np.ndarray, ...]
) -> None:
    """Blend each window's arrays into `targets`, which start at zero. Valid on unknown pixels."""
    for tile, arrays in results:
        kept, cell = tile.kept, tile.cell
        weight = np.outer(
            _fade(kept.top, kept.bottom, cell.top, cell.bottom),
            _fade(kept.left, kept.right, cell.left, cell.right),
        )
        for target, array in zip(targets, arrays, strict=True):
            part = array[kept.within(tile.window).slices]
            target[kept.slices] += part * (cv2.merge([weight] * 3) if part.ndim == 3 else weight)


def _divide(start: int, stop: int, size: int) -> Iterable[tuple[int, int]]:
    edges = np.linspace(start, stop, math.ceil((stop - start) / size) + 1).astype(int).tolist()
    # The last cell has no neighbour to fade into, so its fade is moved out of the way.
    return itertools.pairwise([*edges[:-1], stop + _FEATHER])


def _fade(start: int, stop: int, cell_start: int, cell_stop: int) -> np.ndarray:
    """Weights that rise just before the cell and fall just before its end; neighbours sum to 1."""
    positions = np.arange(start, stop, dtype=np.float32)
    rise, fall = (
        np.clip(1 + (positions - edge) / _FEATHER, 0, 1) for edge in (cell_start, cell_stop)
    )
    return rise - fall
