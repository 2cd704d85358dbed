"""Running an export of the paper's network on a photo of any size, within a memory budget."""

import math
import threading
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from deeplab_matting.classical.foreground import estimate_layers
from deeplab_matting.errors import InputError
from deeplab_matting.guides.guide import Guide
from deeplab_matting.imaging.photo import describe_size, to_float, to_uint8
from deeplab_matting.imaging.tiles import Box, Tile, paste_tiles, plan_tiles
from deeplab_matting.imaging.trimap import FOREGROUND, UNKNOWN
from deeplab_matting.methods.method import Estimate, NetworkOptions
from deeplab_matting.runtime.litert import LiteRtModel
from deeplab_matting.runtime.manifest import Manifest
from deeplab_matting.threads import core_count

RunWindow = Callable[..., dict[str, np.ndarray]]  # an export's copy of `Window.compute`

_MARGIN = 96  # pixels that the matting encoder sees beyond those we keep
_CONTEXT_MARGIN = 256  # and the context encoder beyond those
_STEP = 64  # windows come in few sizes, so that the runtime's caches stop growing
_SAMPLE_SIDE, _SAMPLES_A_SIDE = 193, 4
_PHOTO_BYTES_PER_PIXEL = 48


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
    needs: tuple[int, ...] = ()
    removes_spill = False

    def __init__(self, manifest: Manifest, options: NetworkOptions) -> None:
        self._manifest, self._options = manifest, options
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
        with self._one_at_a_time:
            alpha, foreground = self._run(to_uint8(rgb), trimap)
        if not self._manifest.has_foreground:
            alpha = np.where(trimap == UNKNOWN, alpha, trimap == FOREGROUND)
            foreground = estimate_layers(to_float(rgb), alpha)[0]
        return Estimate(alpha, foreground, trimap)

    def _run(self, rgb: np.ndarray, trimap: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        whole, canvas = Box(0, 0, *trimap.shape), self._options.canvas
        if canvas and max(trimap.shape) > canvas:
            raise InputError(f"A photo of {describe_size(trimap.shape)} needs a larger canvas.")
        tiles = [] if canvas else self._plan(trimap)
        if not tiles:
            outputs = self._compute(rgb, trimap, whole, whole, None)
            return outputs["alpha"][0], outputs["foreground"][0]

        pooled = self._pool(rgb, trimap)

        def run(tile: Tile) -> tuple[Tile, tuple[np.ndarray, ...]]:
            surround = tile.window.grown(_CONTEXT_MARGIN, trimap.shape, _STEP)
            outputs = self._compute(rgb, trimap, tile.window, surround, pooled)
            return tile, (outputs["alpha"][0], outputs["foreground"][0])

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
        overhang = 2 * (_MARGIN + _STEP) + 32
        largest = int(math.sqrt(max(affordable, 0))) - overhang
        plans: list[list[Tile]] = [[]] if trimap.size <= affordable else []
        sizes = [largest // parts for parts in (1, 2, 3, 4) if largest // parts >= 128]
        plans += [plan_tiles(trimap == UNKNOWN, size, _MARGIN, _STEP) for size in sizes]
        if not plans:
            needed = (fixed + per_pixel * min(trimap.size, (128 + overhang + 1) ** 2)) / 1e9
            raise InputError(
                f"{budget:g} GB is too little for a photo of {describe_size(trimap.shape)}; "
                f"raise memory_gb to {math.ceil(10 * needed) / 10}."
            )

        def cost(tiles: list[Tile]) -> int:
            pooling = (_SAMPLE_SIDE * _SAMPLES_A_SIDE) ** 2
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
