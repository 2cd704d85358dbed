"""The default method: classical estimates, corrected by the refiner network."""

import numpy as np

from deeplab_matting.classical.hints import compute_hints
from deeplab_matting.imaging.photo import to_float
from deeplab_matting.imaging.tiles import Tile, paste_tiles, plan_tiles
from deeplab_matting.imaging.trimap import UNKNOWN
from deeplab_matting.serving.litert import LiteRtModel
from deeplab_matting.serving.manifest import Manifest
from deeplab_matting.threads import map_ahead

STRIDE = 16
TILE, MARGIN = 320, 24


class RefinedMethod:
    def __init__(self, manifest: Manifest) -> None:
        self._network = LiteRtModel(manifest, threads=1)

    def __call__(self, rgb: np.ndarray, trimap: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self.refine(compute_hints(to_float(rgb), trimap), trimap == UNKNOWN)

    def refine(self, hints: np.ndarray, unknown: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        def run(tile: Tile) -> tuple[Tile, tuple[np.ndarray, ...]]:
            padding = [(0, -side % STRIDE) for side in tile.window.shape]
            window = np.pad(hints[tile.window.slices], [*padding, (0, 0)], "edge")
            outputs = self._network(hints=window[None])
            return tile, (outputs["alpha"][0, ..., 0], outputs["foreground"][0])

        results = np.zeros(unknown.shape, np.float32), np.zeros((*unknown.shape, 3), np.float32)
        paste_tiles(map_ahead(run, plan_tiles(unknown, TILE, MARGIN)), results)
        return results
