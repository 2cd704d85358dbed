"""The universal sample set: mean colours of SLIC superpixels along the known regions' edges."""

import dataclasses

import numpy as np

from deeplab_matting.imaging.trimap import depth_inside
from deeplab_matting.kernels import kernel

BAND = 40  # how far into a known region samples are taken, in pixels
SPACING = 10  # a superpixel's side
COMPACTNESS = 0.1  # the RGB distance that counts as much as SPACING pixels
ROUNDS = 3
STEP = 2  # SLIC looks at every second pixel


@dataclasses.dataclass(frozen=True)
class Samples:
    """The mean RGB, in 0..1, and the centre of each of m superpixels."""

    colours: np.ndarray  # float32 [m, 3]
    positions: np.ndarray  # float32 [m, 2], y then x


def sample_region(image: np.ndarray, region: np.ndarray) -> Samples:
    """One sample for each superpixel in the band along the edge of a boolean `region`."""
    band = region & (depth_inside(region) <= BAND)
    step = STEP if np.count_nonzero(band[::STEP, ::STEP]) > 100 else 1
    ys, xs = (step * axis for axis in np.nonzero(band[::step, ::step]))
    points = np.empty((len(ys), 5), np.float32)
    points[:, :3] = image[ys, xs]
    points[:, 3], points[:, 4] = ys, xs

    # Each grid cell seeds a cluster; a pixel chooses among the 3 x 3 cells around its own.
    columns = region.shape[1] // SPACING + 3
    home = (ys // SPACING + 1) * columns + xs // SPACING + 1
    sums = np.zeros(((region.shape[0] // SPACING + 3) * columns, 6), np.float32)
    centres = np.full((len(sums), 5), np.inf, np.float32)
    for _ in range(ROUNDS + 1):
        sums[:] = 0
        _assign(points, home, columns, centres, np.float32((COMPACTNESS / SPACING) ** 2), sums)
        used = np.flatnonzero(sums[:, 5])
        centres[:] = np.inf
        centres[used] = sums[used, :5] / sums[used, 5:]
    return Samples(centres[used, :3], centres[used, 3:])


@kernel
def _assign(
    points: np.ndarray,
    home: np.ndarray,
    columns: int,
    centres: np.ndarray,
    spatial_weight: float,
    sums: np.ndarray,
) -> None:
    for i in range(len(points)):
        p, best, nearest = points[i], np.float32(np.inf), home[i]
        for k in range(9):
            cell = home[i] + (k // 3 - 1) * columns + k % 3 - 1
            c = centres[np.uint64(cell)]
            distance = (p[0] - c[0]) ** 2 + (p[1] - c[1]) ** 2 + (p[2] - c[2]) ** 2
            distance += spatial_weight * ((p[3] - c[3]) ** 2 + (p[4] - c[4]) ** 2)
            if distance < best:
                best, nearest = distance, cell
        for k in range(5):
            sums[nearest, k] += p[k]
        sums[nearest, 5] += 1
