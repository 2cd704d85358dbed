"""Running an export of the paper's network on a photo of any size, within a memory budget."""

import math
import threading
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from deeplab_matting.classical.foreground import estimate_layers
from deeplab_matting.classical.hints import continued_colours
from deeplab_matting.errors import InputError
from deeplab_matting.guides.guide import Guide
from deeplab_matting.imaging.boxes import Box
from deeplab_matting.imaging.photo import describe_size, to_float, to_uint8
from deeplab_matting.imaging.resizing import resize
from deeplab_matting.imaging.tiles import Tile, paste_tiles, plan_tiles
from deeplab_matting.imaging.trimap import BACKGROUND, FOREGROUND, UNKNOWN
from deeplab_matting.methods.closing import as_mixed, explain_photo, follow_colours, soft_pixels
from deeplab_matting.methods.method import Estimate, Layers, NetworkOptions
from deeplab_matting.methods.scales import halved_trimap, has_wide_band, narrowed, with_level_of
from deeplab_matting.runtime.litert import LiteRtModel
from deeplab_matting.runtime.manifest import Manifest
from deeplab_matting.threads import core_count

RunWindow = Callable[..., dict[str, np.ndarray]]  # an export's copy of `Window.compute`

_SAMPLE_SIDE, _SAMPLES_A_SIDE = 193, 4
_PHOTO_BYTES_PER_PIXEL = 48
_DECODER_SHARE = 0.5
_TRUST = 0.02  # in a network with two alphas, against the Laplacian


class _Reach(NamedTuple):
    """How a photo is cut into windows, in pixels."""

    margin: int  # what the matting encoder sees beyond the pixels that we keep
    context: int  # and the context encoder beyond those
    step: int  # windows come in few sizes, so that the runtime's caches stop growing
    most: int  # a tile's side


_PAPER_REACH = _Reach(96, 256, 64, 1 << 15)
_SCENE_REACH = _Reach(24, 0, 16, 448)  # it has learnt from scenes, and never saw farther


class _Bytes(NamedTuple):
    """Measured, and rounded up."""

    libraries: float
    per_parameter: float
    per_activation: float


_MEMORY = {
    ("saved_model", "bfloat16"): _Bytes(1e9, 3, 2),
    ("saved_model", "float32"): _Bytes(1e9, 6, 4),
    ("tflite", "float32"): _Bytes(0.3e9, 8.5, 7.6),  # it keeps every tensor of a computed size
}


class ContextAwareMethod:
    """Runs the whole photo or tiles of its unknown region, whichever is cheaper and fits."""

    needs: tuple[int, ...] = ()

    def __init__(self, manifest: Manifest, options: NetworkOptions) -> None:
        self._manifest, self._options = manifest, options
        self.removes_spill = manifest.two_alphas  # older exports keep the matte that they gave
        self._pools = manifest.network.get("image_pooling", True)
        self._reach = _SCENE_REACH if manifest.two_alphas else _PAPER_REACH
        self._one_at_a_time = threading.Lock()  # or the budget would be spent twice
        if manifest.format == "tflite":
            if options.precision == "bfloat16":
                raise InputError("LiteRT models run in float32; leave the precision out.")
            self.precision = "float32"
            self._window: RunWindow = LiteRtModel(manifest, core_count())
        else:
            # Only here, so that other methods never pay for importing TensorFlow.
            from deeplab_matting.runtime.saved_model import SavedWindow

            self._window = saved = SavedWindow(manifest, options.precision)
            self.precision = saved.precision

    def __call__(self, rgb: np.ndarray, guide: Guide, linear_light: bool = False) -> Estimate:
        trimap = guide.trimap
        solve = self._coarse_to_fine if self._manifest.two_alphas else self.run_network
        with self._one_at_a_time:
            alpha, foreground = solve(to_uint8(rgb), trimap, linear_light)
        if not self._manifest.has_foreground:
            alpha = np.where(trimap == UNKNOWN, alpha, trimap == FOREGROUND)
            foreground = estimate_layers(to_float(rgb), alpha)[0]
        return Estimate(alpha, foreground, trimap)

    def _coarse_to_fine(self, rgb: np.ndarray, trimap: np.ndarray, linear_light: bool) -> Layers:
        """Layers that are valid everywhere. On a canvas, they are the network's alone."""
        coarse = None
        if has_wide_band(trimap) and not self._options.canvas:
            small = halved_trimap(trimap)
            coarse, _ = self._coarse_to_fine(resize(rgb, small.shape), small, linear_light)
            trimap = narrowed(trimap, trimap == UNKNOWN, coarse)
        if not (trimap == UNKNOWN).any():
            return to_float(trimap), to_float(rgb)
        alpha, foreground = self.run_network(rgb, trimap, linear_light)
        np.copyto(alpha, trimap == FOREGROUND, where=trimap != UNKNOWN)
        if not self._options.canvas:
            alpha, foreground = _closed(to_float(rgb), trimap, (alpha, foreground), linear_light)
        return alpha if coarse is None else with_level_of(coarse, alpha), foreground

    def run_network(
        self, rgb: np.ndarray, trimap: np.ndarray, linear_light: bool = False
    ) -> Layers:
        """The network's own alpha and foreground for uint8 `rgb`, valid on the unknown pixels."""
        name = "stored_alpha" if self._manifest.two_alphas and not linear_light else "alpha"
        whole, canvas = Box(0, 0, *trimap.shape), self._options.canvas
        if canvas and max(trimap.shape) > canvas:
            raise InputError(f"A photo of {describe_size(trimap.shape)} needs a larger canvas.")
        tiles = [] if canvas else self._plan(trimap)
        if not tiles:
            outputs = self._compute(rgb, trimap, whole, whole, None)
            return outputs[name][0], outputs["foreground"][0]

        pooled = self._pool(rgb, trimap) if self._pools else None

        def run(tile: Tile) -> tuple[Tile, tuple[np.ndarray, ...]]:
            surround = tile.window.grown(self._reach.context, trimap.shape, self._reach.step)
            outputs = self._compute(rgb, trimap, tile.window, surround, pooled)
            return tile, (outputs[name][0], outputs["foreground"][0])

        results = np.zeros(trimap.shape, np.float32), np.zeros(rgb.shape, np.float32)
        paste_tiles(map(run, self._options.progress(tiles)), results)
        return results

    def _plan(self, trimap: np.ndarray) -> list[Tile]:
        """The cheapest tiling that fits the budget; no tiles if the whole photo is cheaper."""
        manifest, budget = self._manifest, self._options.memory_gb
        memory = _MEMORY[manifest.format, self.precision]
        fixed = memory.libraries + memory.per_parameter * manifest.parameters
        fixed += _PHOTO_BYTES_PER_PIXEL * trimap.size
        per_pixel = memory.per_activation * manifest.floats_per_pixel
        affordable = (budget * 1e9 - fixed) / per_pixel
        margin, _, step, most = self._reach
        overhang = 2 * (margin + step) + 32
        largest = min(int(math.sqrt(max(affordable, 0))) - overhang, most)
        plans: list[list[Tile]] = [[]] if trimap.size <= min(affordable, most**2) else []
        sizes = [largest // parts for parts in (1, 2, 3, 4) if largest // parts >= 128]
        plans += [plan_tiles(trimap == UNKNOWN, size, margin, step) for size in sizes]
        if not plans:
            needed = (fixed + per_pixel * min(trimap.size, (128 + overhang + 1) ** 2)) / 1e9
            raise InputError(
                f"{budget:g} GB is too little for a photo of {describe_size(trimap.shape)}; "
                f"raise memory_gb to {math.ceil(10 * needed) / 10}."
            )

        def cost(tiles: list[Tile]) -> int:
            pooling = self._pools * (_SAMPLE_SIDE * _SAMPLES_A_SIDE) ** 2
            return pooling + sum(math.prod(t.window.shape) for t in tiles) if tiles else trimap.size

        return min(plans, key=cost)

    def _pool(self, rgb: np.ndarray, trimap: np.ndarray) -> np.ndarray:
        """Estimate the encoders' means over the photo from unscaled samples spread over it."""
        centres = (np.arange(_SAMPLES_A_SIDE) + 0.5) / _SAMPLES_A_SIDE
        height, width = (min(side, _SAMPLE_SIDE) for side in trimap.shape)
        means = []
        for y in centres:
            for x in centres:
                top = int(np.clip(y * trimap.shape[0] - height / 2, 0, trimap.shape[0] - height))
                left = int(np.clip(x * trimap.shape[1] - width / 2, 0, trimap.shape[1] - width))
                box = Box(top, left, top + height, left + width)
                means.append(self._compute(rgb, trimap, box, box, None)["means"])
        return np.mean(means, axis=0)

    def _compute(
        self,
        rgb: np.ndarray,
        trimap: np.ndarray,
        window: Box,
        surround: Box,
        pooled: np.ndarray | None,
    ) -> dict[str, np.ndarray]:
        # One pixel more makes 16k into 16k + 1 with real pixels, where the photo has them.
        seen = np.s_[surround.top : surround.bottom + 1, surround.left : surround.right + 1]
        own = np.full((1, self._manifest.pooled_channels), -1, np.float32)
        return self._window(
            image=np.ascontiguousarray(rgb[seen][None]),
            trimap=np.ascontiguousarray(trimap[seen][None]),
            box=np.array(window.within(surround), np.int32),
            canvas=np.array(self._options.canvas, np.int32),
            pooled=own if pooled is None else pooled,
        )


def _closed(image: np.ndarray, trimap: np.ndarray, layers: Layers, linear_light: bool) -> Layers:
    """The classical steps after a narrow network."""
    alpha, colours = layers
    soft = soft_pixels(trimap == UNKNOWN, alpha)
    alpha = follow_colours(as_mixed(image, linear_light), soft, alpha, _TRUST)
    foreground, background = estimate_layers(image, alpha)
    # The decoder keeps some background and the estimator blurs; their mean beats both.
    foreground[soft] += _DECODER_SHARE * (colours[soft] - foreground[soft])
    if trimap.min() == BACKGROUND:
        pictures = image, background, continued_colours(image, trimap == BACKGROUND)
        explain_photo(pictures, alpha, foreground, linear_light)
    return alpha, foreground
