"""The default method: classical estimates, corrected by the refiner network.

A large photo's unknown band is wider than the network can see across, so it is solved at half
size first. That settles the pixels which are plainly one side or the other, and the broad
opacity of soft regions. The full-size pass supplies the detail.
"""

from collections.abc import Callable

import cv2
import numpy as np

from deeplab_matting.classical.hints import compute_hints
from deeplab_matting.guides.guide import Guide
from deeplab_matting.imaging.colours import resize
from deeplab_matting.imaging.photo import to_float
from deeplab_matting.imaging.tiles import Box, Tile, paste_tiles, plan_tiles
from deeplab_matting.imaging.trimap import (
    BACKGROUND,
    FOREGROUND,
    UNKNOWN,
    depth_inside,
    trimap_around,
    trimap_from_regions,
)
from deeplab_matting.methods.method import Estimate
from deeplab_matting.runtime.litert import LiteRtModel
from deeplab_matting.runtime.manifest import Manifest
from deeplab_matting.threads import core_count, map_ahead

Layers = tuple[np.ndarray, np.ndarray]  # alpha and foreground

_MOST_AT_ONCE = 1_000_000  # pixels
_DEEPEST_BAND = 16  # mean distance to a known pixel; about the most seen in training
_HINT_TILE, _HINT_MARGIN = 768, 48
_NETWORK_TILE, _NETWORK_MARGIN, _NETWORK_STRIDE = 416, 16, 16
_SETTLED, _SETTLED_RADIUS = 0.015, 4  # in alpha, and in coarse pixels


class RefinedMethod:
    needs_both_regions = True

    def __init__(self, manifest: Manifest) -> None:
        self._network = LiteRtModel(manifest, threads=1)

    def __call__(self, rgb: np.ndarray, guide: Guide, linear_light: bool = False) -> Estimate:
        return Estimate(*self._solve(rgb, guide.trimap), guide.trimap)

    def _solve(self, rgb: np.ndarray, trimap: np.ndarray) -> Layers:
        if _fits_one_pass(trimap):
            alpha, foreground = self._refine(rgb, trimap)
        else:
            trimap, (alpha, foreground) = self._coarse_to_fine(rgb, trimap)
        np.copyto(alpha, trimap == FOREGROUND, where=trimap != UNKNOWN)
        return alpha, foreground

    def _refine(self, rgb: np.ndarray, trimap: np.ndarray) -> Layers:
        hints = compute_hints(to_float(rgb), trimap)

        def run(window: Box) -> Layers:
            padding = [(0, -side % _NETWORK_STRIDE) for side in window.shape]
            outputs = self._network(
                hints=np.pad(hints[window.slices], [*padding, (0, 0)], "edge")[None]
            )
            return outputs["alpha"][0, ..., 0].clip(0, 1), outputs["foreground"][0]

        return _in_tiles(
            run, plan_tiles(trimap == UNKNOWN, _NETWORK_TILE, _NETWORK_MARGIN), trimap.shape
        )

    def _coarse_to_fine(self, rgb: np.ndarray, trimap: np.ndarray) -> tuple[np.ndarray, Layers]:
        """The trimap, narrowed by the coarse result, and the layers for what is still unknown."""
        small_trimap = _halve(trimap)
        small_rgb = resize(rgb, small_trimap.shape)
        coarse, coarse_colours = self._solve(small_rgb, small_trimap)
        cv2.copyTo(to_float(small_rgb), (coarse == 1).view(np.uint8), coarse_colours)
        settled = trimap_around(coarse, _SETTLED_RADIUS, _SETTLED)
        settled = cv2.resize(settled, trimap.shape[::-1], interpolation=cv2.INTER_NEAREST)
        trimap = np.where(trimap == UNKNOWN, settled, trimap)

        def run(window: Box) -> Layers:
            labels = trimap[window.slices]
            half = Box(*((edge + 1) // 2 for edge in window)).slices
            if labels.min() > BACKGROUND or labels.max() < FOREGROUND:
                shape = labels.shape
                return resize(coarse[half], shape), resize(coarse_colours[half], shape)
            alpha, foreground = self._refine(rgb[window.slices], np.ascontiguousarray(labels))
            np.copyto(alpha, labels == FOREGROUND, where=labels != UNKNOWN)
            drift = cv2.GaussianBlur(coarse[half] - resize(alpha, coarse[half].shape), (0, 0), 3)
            softness = np.minimum(8 * alpha * (1 - alpha), 1)
            return np.clip(alpha + softness * resize(drift, alpha.shape), 0, 1), foreground

        return trimap, _in_tiles(
            run, plan_tiles(trimap == UNKNOWN, _HINT_TILE, _HINT_MARGIN), trimap.shape
        )


def _fits_one_pass(trimap: np.ndarray) -> bool:
    if trimap.size > _MOST_AT_ONCE:
        return min(trimap.shape) < _NETWORK_STRIDE
    unknown = trimap == UNKNOWN
    return min(trimap.shape) < 400 or depth_inside(unknown).sum() <= _DEEPEST_BAND * unknown.sum()


def _in_tiles(run: Callable[[Box], Layers], tiles: list[Tile], shape: tuple[int, ...]) -> Layers:
    layers = np.zeros(shape, np.float32), np.zeros((*shape, 3), np.float32)
    windows = [tile.window for tile in tiles]
    results = map_ahead(run, windows, min(core_count(), 4)) if windows[1:] else map(run, windows)
    paste_tiles(zip(tiles, results, strict=True), layers)
    return layers


def _halve(trimap: np.ndarray) -> np.ndarray:
    """Known where all four pixels are, unless that would lose a region altogether."""
    padded = np.pad(trimap, [(0, side % 2) for side in trimap.shape], "edge")
    corners = [padded[y::2, x::2] for y in (0, 1) for x in (0, 1)]
    darkest, lightest = np.minimum.reduce(corners), np.maximum.reduce(corners)
    foreground, background = darkest == FOREGROUND, lightest == BACKGROUND
    return trimap_from_regions(
        foreground if foreground.any() else lightest == FOREGROUND,
        background if background.any() else darkest == BACKGROUND,
    )
