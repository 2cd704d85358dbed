"""Working on a large photo in windows, only near its unknown pixels, without seams."""

import dataclasses
import itertools
import math
from collections.abc import Iterable
from typing import NamedTuple

import cv2
import numpy as np

_ALIGNMENT = 16  # the networks' coarsest stride: every window sees the same grid
_FEATHER = 32  # pixels over which a tile fades into the ones before it


class Box(NamedTuple):
    top: int
    left: int
    bottom: int
    right: int

    @classmethod
    def around(cls, region: np.ndarray) -> "Box | None":
        left, top, width, height = cv2.boundingRect(np.ascontiguousarray(region).view(np.uint8))
        return cls(top, left, top + height, left + width) if width else None

    @property
    def slices(self) -> tuple[slice, slice]:
        return slice(self.top, self.bottom), slice(self.left, self.right)

    @property
    def shape(self) -> tuple[int, int]:
        return self.bottom - self.top, self.right - self.left

    def shifted(self, down: int, right: int) -> "Box":
        return Box(self.top + down, self.left + right, self.bottom + down, self.right + right)

    def within(self, outer: "Box") -> "Box":
        return self.shifted(-outer.top, -outer.left)

    def grown(self, margin: int, limits: tuple[int, ...], step: int = _ALIGNMENT) -> "Box":
        """At least `margin` larger all round, on a grid of `step`, inside an image of `limits`."""
        return Box(
            max(0, (self.top - margin) // step * step),
            max(0, (self.left - margin) // step * step),
            min(limits[0], math.ceil((self.bottom + margin) / step) * step),
            min(limits[1], math.ceil((self.right + margin) / step) * step),
        )


@dataclasses.dataclass(frozen=True)
class Tile:
    cell: Box  # its share of the image; cells do not overlap
    kept: Box  # the unknown pixels of the cell, and of a strip above it and to its left
    window: Box  # what is computed: `kept` and a margin


def plan_tiles(unknown: np.ndarray, size: int, margin: int, step: int = _ALIGNMENT) -> list[Tile]:
    """Tiles in raster order, of cells at most `size` a side, that cover every unknown pixel."""
    extent = Box.around(unknown)
    if extent is None:
        return []
    rows, columns = (
        np.linspace(start, stop, math.ceil((stop - start) / size) + 1).astype(int).tolist()
        for start, stop in ((extent.top, extent.bottom), (extent.left, extent.right))
    )
    tiles = []
    for top, bottom in itertools.pairwise(rows):
        for left, right in itertools.pairwise(columns):
            cell = Box(top, left, bottom, right)
            reach = Box(max(0, top - _FEATHER), max(0, left - _FEATHER), bottom, right)
            if unknown[cell.slices].any() and (inner := Box.around(unknown[reach.slices])):
                kept = inner.shifted(reach.top, reach.left)
                tiles.append(Tile(cell, kept, kept.grown(margin, unknown.shape, step)))
    return tiles


def paste_tiles(
    results: Iterable[tuple[Tile, tuple[np.ndarray, ...]]], targets: tuple[np.ndarray, ...]
) -> None:
    """Blend each window's arrays into `targets`, in plan order. Valid on unknown pixels only."""
    for tile, arrays in results:
        kept, cell = tile.kept, tile.cell
        down = np.arange(kept.top, kept.bottom, dtype=np.float32) - cell.top
        across = np.arange(kept.left, kept.right, dtype=np.float32) - cell.left
        weight = np.outer(
            *(np.minimum(1 + offset / (_FEATHER + 1), 1) for offset in (down, across))
        )
        for target, array in zip(targets, arrays, strict=True):
            new = array[kept.within(tile.window).slices]
            weights = cv2.merge([weight] * 3) if new.ndim == 3 else weight
            target[kept.slices] += weights * (new - target[kept.slices])
