"""Rectangles of whole pixels."""

import math
from typing import NamedTuple

import cv2
import numpy as np

ALIGNMENT = 16  # the networks' coarsest stride: every window sees the same grid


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

    def grown(self, margin: int, limits: tuple[int, ...], step: int = ALIGNMENT) -> "Box":
        """At least `margin` larger all round, on a grid of `step`, inside an image of `limits`."""
        return Box(
            max(0, (self.top - margin) // step * step),
            max(0, (self.left - margin) // step * step),
            min(limits[0], math.ceil((self.bottom + margin) / step) * step),
            min(limits[1], math.ceil((self.right + margin) / step) * step),
        )
