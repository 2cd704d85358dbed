"""Working on a large photo in windows, only near its unknown pixels, without seams."""

import dataclasses
import itertools
import math
from collections.abc import Iterable
from typing import NamedTuple

import cv2
import numpy as np

_ALIGNMENT = 16  # the networks' coarsest stride: every window sees the same grid
_FEATHER = 32  # pixels over which a tile fades into the next


class Box(NamedTuple):
    """Whole pixels, rows first, unlike a prompt's box. `bottom` and `right` lie just outside."""

    top: int
    left: int
    bottom: int
    right: int

    @classmethod
    def around(cls, region: np.ndarray) -> "Box | None":
        """The smallest that holds a boolean `region` [H, W]; None if that is empty."""
        left, top, width, height = cv2.boundingRect(np.ascontiguousarray(region).view(np.uint8))
        return cls(top, left, top + height, left + width) if width else None

    @property
    def slices(self) -> tuple[slice, slice]:
        """For indexing an image: `image[box.slices]`."""
        return slice(self.top, self.bottom), slice(self.left, self.right)

    @property
    def shape(self) -> tuple[int, int]:
        return self.bottom - self.top, self.right - self.left

    @property
    def corners(self) -> tuple[int, int, int, int]:
        """X0, y0, x1, y1: the order in which users write a box."""
        return self.left, self.top, self.right, self.bottom

    def shifted(self, down: int, right: int) -> "Box":
        return Box(self.top + down, self.left + right, self.bottom + down, self.right + right)

    def within(self, outer: "Box") -> "Box":
        """The same pixels, counted from the top left of `outer`."""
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
    """One piece of work on a large photo. All three boxes are in the photo's pixels."""

    cell: Box  # its share of the image; cells do not overlap
    kept: Box  # the unknown pixels of the cell, and of a strip above it and to its left
    window: Box  # what is computed: `kept` and a margin


def plan_tiles(unknown: np.ndarray, size: int, margin: int, step: int = _ALIGNMENT) -> list[Tile]:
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
