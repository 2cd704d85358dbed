"""The default method: classical estimates, corrected by the refiner network.

    guide -> hints (classical/hints.py) -> network, in tiles (modeling/refiner.py)
          -> closing steps (closing.py) -> for a mask, strands that leave its band (strands.py)
          -> the guide's own outline, where the edge is crisp (outline.py)

A large photo, or one with a wide band, is solved at half size first (scales.py).
"""

import dataclasses
import math
from collections.abc import Callable

import cv2
import numpy as np

from deeplab_matting.classical.foreground import estimate_layers
from deeplab_matting.classical.hints import compute_hints, quick_hints
from deeplab_matting.classical.laplacian import matting_laplacian
from deeplab_matting.guides.guide import Guide
from deeplab_matting.imaging.boxes import Box
from deeplab_matting.imaging.hint_layout import HINTS, HINTS_VERSION, channel_numbers
from deeplab_matting.imaging.photo import quantize, to_float
from deeplab_matting.imaging.resizing import resize
from deeplab_matting.imaging.tiles import Tile, paste_tiles, plan_tiles
from deeplab_matting.imaging.trimap import (
    BACKGROUND,
    FOREGROUND,
    UNKNOWN,
    trimap_around,
)
from deeplab_matting.methods.closing import (
    as_mixed,
    close_stray_holes,
    explain_photo,
    follow_colours,
    soft_pixels,
    thicken_fringe,
)
from deeplab_matting.methods.method import Estimate, Layers
from deeplab_matting.methods.outline import keep_middle_of_band, keep_outline, plainness
from deeplab_matting.methods.scales import (
    SETTLED,
    halved_trimap,
    has_wide_band,
    mean_depth,
    narrowed,
    with_level_of,
)
from deeplab_matting.methods.strands import follow_strands
from deeplab_matting.runtime.litert import LiteRtModel
from deeplab_matting.runtime.manifest import Manifest
from deeplab_matting.threads import core_count, map_ahead

_THUMBNAIL, _MOST_AT_ONCE = 160 * 160, 1_000_000  # pixels
_THUMBNAIL_MARGIN, _NARROW_BAND = 4, 3.3  # pixels
_HINT_TILE, _HINT_MARGIN = 768, 48
_NETWORK_TILES = (416, 320, 256)  # whichever covers the band in the fewest pixels
_SURROUNDINGS = 32  # pixels, and a third of the subject's size
_TRUST, _LINEAR_TRUST = 1.0, 0.1  # in the network, against the Laplacian
# Along plain outlines, how far to lean towards drawn labels, which stay firm where contrast is low.
_FIRMNESS = 0.7
_CHANNELS = channel_numbers(HINTS[HINTS_VERSION])
_FINAL_RADIUS = 3  # of the trimap that a mask's matte is described by


@dataclasses.dataclass(frozen=True)
class _Problem:
    """A photo and its guide, at one size."""

    rgb: np.ndarray
    trimap: np.ndarray
    linear_light: bool
    mask: np.ndarray | None = None
    reachable: np.ndarray | None = None  # the known background that strands may cross, with a mask
    is_halved: bool = False


class RefinedMethod:
    """Runs a refiner's export, of either version of the hints."""

    def __init__(self, manifest: Manifest) -> None:
        self._manifest = manifest
        self._network = LiteRtModel(manifest, threads=1)
        # A refiner of the first hints knows no masks, no glass, and one kind of alpha.
        self._first = manifest.hints == 1
        self.needs = (FOREGROUND, BACKGROUND) if self._first else (BACKGROUND,)
        self.removes_spill = not self._first

    def __call__(self, rgb: np.ndarray, guide: Guide, linear_light: bool = False) -> Estimate:
        evidence = guide.evidence
        if evidence is None or self._first:
            layers = self._from_trimap(_Problem(rgb, guide.trimap, linear_light))
            return Estimate(*layers, guide.trimap)
        loose = evidence.trimap
        reachable = loose == BACKGROUND
        if evidence.removed is not None:
            reachable &= ~evidence.removed
        # Only the subject's surroundings, so that a small one keeps its detail in a large photo.
        subject = Box.around(loose != BACKGROUND) or Box(0, 0, *loose.shape)
        box = subject.grown(_SURROUNDINGS + max(subject.shape) // 3, loose.shape).slices
        rgb, part, mask = (np.ascontiguousarray(x[box]) for x in (rgb, loose, evidence.mask))
        layers = self._solve(_Problem(rgb, part, linear_light, mask, reachable[box]))
        if evidence.is_hard and part.size <= _MOST_AT_ONCE:  # in a larger photo, a pixel is nothing
            keep_outline(mask, to_float(rgb), *layers)
        alpha, foreground = (
            np.zeros(loose.shape, np.float32),
            np.zeros((*loose.shape, 3), np.float32),
        )
        alpha[box], foreground[box] = layers
        # The band alone would lose what the mask knew, so the matte's own trimap is given back.
        tight, trimap = trimap_around(layers[0], _FINAL_RADIUS, SETTLED), loose.copy()
        np.copyto(trimap[box], tight, where=(part == UNKNOWN) | reachable[box])
        return Estimate(alpha, foreground, trimap)

    def _from_trimap(self, problem: _Problem) -> Layers:
        trimap = problem.trimap
        if self._first:
            return self._solve(problem)
        if _is_plain_thumbnail(trimap):
            return self._refine_thumbnail(problem)
        layers = self._solve(problem)
        if problem.linear_light:  # coverage is measured, and where it ends is no matter of taste
            if trimap.max() == FOREGROUND:
                thicken_fringe(problem.rgb, *layers)
        elif trimap.size <= _MOST_AT_ONCE:
            keep_middle_of_band(trimap, problem.rgb, *layers)
        return layers

    def _solve(self, problem: _Problem) -> Layers:
        """Layers that are valid wherever alpha is soft; alpha is valid everywhere."""
        if not _fits_one_pass(problem.trimap, self._manifest.stride):
            return self._coarse_to_fine(problem)
        alpha, foreground = self._refine(problem)
        if problem.mask is not None and problem.reachable is not None:
            reachable = problem.reachable | (problem.trimap == UNKNOWN)
            close_stray_holes(problem.mask, problem.trimap, alpha)
            follow_strands(problem.rgb, reachable, alpha, foreground, problem.linear_light)
        return alpha, foreground

    def _refine(self, problem: _Problem) -> Layers:
        trimap, manifest = problem.trimap, self._manifest
        image, unknown = to_float(problem.rgb), trimap == UNKNOWN
        hints = compute_hints(image, trimap, problem.mask, version=manifest.hints)
        # Shrunk, fine hair looks plain; then only a mask's word is reason to be firm.
        may_be_firm = problem.mask is not None or not problem.is_halved
        if may_be_firm and not (problem.linear_light or self._first):
            firmness = _FIRMNESS * plainness(cv2.extractChannel(hints, _CHANNELS["closed_form"][0]))
            hints[..., _CHANNELS["drawn"][0]] = quantize(firmness)
        sizes = _NETWORK_TILES[:1] if self._first else _NETWORK_TILES
        plans = (plan_tiles(unknown, size, manifest.margin) for size in sizes)
        tiles = min(plans, key=lambda plan: sum(math.prod(tile.window.shape) for tile in plan))
        alpha, foreground = self._run_network(hints, tiles, problem)
        if self._first:
            return alpha, foreground
        if problem.mask is None:  # the Laplacian would forget what a mask knew
            mixed = as_mixed(image, problem.linear_light)
            trust = _LINEAR_TRUST if problem.linear_light else _TRUST
            alpha = follow_colours(mixed, soft_pixels(unknown, alpha), alpha, trust)
        return _closed(hints, alpha, foreground, problem)

    def _refine_thumbnail(self, problem: _Problem) -> Layers:
        """As `_refine`, for a photo so small that the steps' fixed costs are most of the time."""
        image, unknown = to_float(problem.rgb), problem.trimap == UNKNOWN
        laplacian = matting_laplacian(image, unknown)
        hints = quick_hints(image, problem.trimap, laplacian)
        tiles = plan_tiles(unknown, _NETWORK_TILES[0], _THUMBNAIL_MARGIN, step=1)
        alpha, foreground = self._run_network(hints, tiles, problem)
        alpha = follow_colours(image, unknown, alpha, _TRUST, laplacian, tolerance=2e-3)
        return _closed(hints, alpha, foreground, problem)

    def _run_network(self, hints: np.ndarray, tiles: list[Tile], problem: _Problem) -> Layers:
        alpha_name = "alpha" if problem.linear_light or self._first else "stored_alpha"

        def run(window: Box) -> Layers:
            below, right = (-side % self._manifest.stride for side in window.shape)
            part = cv2.copyMakeBorder(
                hints[window.slices], 0, below, 0, right, cv2.BORDER_REPLICATE
            )
            outputs = self._network(hints=part[None])
            return outputs[alpha_name][0, ..., 0].clip(0, 1), outputs["foreground"][0]

        return _in_tiles(run, tiles, problem.trimap)

    def _coarse_to_fine(self, problem: _Problem) -> Layers:
        rgb, trimap, reachable = problem.rgb, problem.trimap, problem.reachable
        small = _halved(problem)
        coarse, coarse_colours = self._solve(small)
        cv2.copyTo(to_float(small.rgb), (coarse == 1).view(np.uint8), coarse_colours)
        undecided = trimap == UNKNOWN if reachable is None else (trimap == UNKNOWN) | reachable
        trimap = narrowed(trimap, undecided, coarse)

        def run(window: Box) -> Layers:
            labels = np.ascontiguousarray(trimap[window.slices])
            half = Box(*((edge + 1) // 2 for edge in window)).slices
            alpha, lacks_foreground = resize(coarse[half], labels.shape), labels.max() < FOREGROUND
            if self._first and (lacks_foreground or labels.min() > BACKGROUND):
                return alpha, resize(coarse_colours[half], labels.shape)
            if labels.min() > BACKGROUND:
                return alpha, estimate_layers(to_float(rgb[window.slices]), alpha)[0]
            # The coarse matte knows all that a mask did, and what is glass.
            part = quantize(alpha) if problem.mask is not None or lacks_foreground else None
            alpha, foreground = self._refine(
                _Problem(rgb[window.slices], labels, problem.linear_light, part)
            )
            return with_level_of(coarse[half], alpha), foreground

        return _in_tiles(run, plan_tiles(trimap == UNKNOWN, _HINT_TILE, _HINT_MARGIN), trimap)


def _closed(
    hints: np.ndarray, alpha: np.ndarray, foreground: np.ndarray, problem: _Problem
) -> Layers:
    pictures = [
        hints[..., _CHANNELS[name][0] :][..., :3]
        for name in ("image", "background", "known_background")
    ]
    explain_photo(pictures, alpha, foreground, problem.linear_light)
    return alpha, foreground


def _is_plain_thumbnail(trimap: np.ndarray) -> bool:
    """Small, and with both known regions so near that the sparse codes would add little."""
    if trimap.size > _THUMBNAIL or trimap.max() < FOREGROUND:
        return False
    return mean_depth(trimap) <= _NARROW_BAND


def _fits_one_pass(trimap: np.ndarray, stride: int) -> bool:
    if trimap.size > _MOST_AT_ONCE:
        return min(trimap.shape) < stride
    return not has_wide_band(trimap)


def _in_tiles(run: Callable[[Box], Layers], tiles: list[Tile], trimap: np.ndarray) -> Layers:
    alpha, foreground = np.zeros(trimap.shape, np.float32), np.zeros((*trimap.shape, 3), np.float32)
    windows = [tile.window for tile in tiles]
    results = map_ahead(run, windows, min(core_count(), 4)) if windows[1:] else map(run, windows)
    paste_tiles(zip(tiles, results, strict=True), (alpha, foreground))
    np.copyto(alpha, trimap == FOREGROUND, where=trimap != UNKNOWN)
    return alpha, foreground


def _halved(problem: _Problem) -> _Problem:
    trimap = halved_trimap(problem.trimap)
    mask, reachable = problem.mask, problem.reachable
    return _Problem(
        resize(problem.rgb, trimap.shape),
        trimap,
        problem.linear_light,
        None if mask is None else resize(mask, trimap.shape),
        None if reachable is None else reachable[::2, ::2] & (trimap == BACKGROUND),
        is_halved=True,
    )
