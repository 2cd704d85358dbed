"""Which samples each unknown pixel is coded with: the confidence of equations 2 and 3."""

import cv2
import numpy as np

from deeplab_matting.classical.superpixels import Samples
from deeplab_matting.kernels import kernel
from deeplab_matting.threads import in_chunks

BLOCK = 8  # pixels of one block share their list of nearest samples
ATOMS_IF_CONFIDENT, ATOMS_IF_DOUBTFUL = 40, 120  # of foreground, and of background

CLOSE_SAMPLES, _DELTA = 10, 0.1  # m and delta of equation 3
_AMBIGUOUS = 0.2  # a probability this near to a half says little
_WINDOW, _MOST_AMBIGUOUS = 7, 35


class Blocks:
    """The unknown pixels, grouped by block. Block b holds pixels `starts[b]:starts[b + 1]`."""

    def __init__(self, unknown: np.ndarray) -> None:
        self.shape = unknown.shape
        padded = np.pad(unknown, [(0, -side % BLOCK) for side in unknown.shape])
        tiles = padded.reshape(len(padded) // BLOCK, BLOCK, -1, BLOCK).swapaxes(1, 2)
        counts = cv2.integral(padded.view(np.uint8))[::BLOCK, ::BLOCK]
        counts = np.diff(np.diff(counts, axis=0), axis=1)
        rows, columns = np.nonzero(counts)
        self.owner, y, x = np.nonzero(tiles[rows, columns])
        self.ys, self.xs = BLOCK * rows[self.owner] + y, BLOCK * columns[self.owner] + x
        self.starts = np.append(0, np.cumsum(counts[rows, columns]))
        self.centres = (BLOCK * np.stack([rows, columns], axis=1) + BLOCK / 2).astype(np.float32)


def nearest_samples(blocks: Blocks, samples: Samples) -> np.ndarray:
    """[blocks, k] sample numbers, nearest first."""
    count = min(ATOMS_IF_DOUBTFUL, len(samples.positions))
    nearest = np.empty((len(blocks.centres), count), np.int32)
    distances = np.empty(nearest.shape, np.float32)
    by_row = np.argsort(samples.positions[:, 0]).astype(np.int32)
    positions = samples.positions[by_row]
    level = np.searchsorted(positions[:, 0], blocks.centres[:, 0])
    in_chunks(_find_nearest, len(nearest), blocks.centres, positions, level, nearest, distances)
    return by_row[nearest]


def foreground_probability(
    colours: np.ndarray, blocks: Blocks, close_foreground: np.ndarray, close_background: np.ndarray
) -> np.ndarray:
    """Equation 2 for pixel `colours` [n, 3], given each block's close samples [blocks, m, 3]."""
    # The difference of the two mean squared distances is affine in the pixel's colour.
    f, b = close_foreground, close_background
    slope = 2 * (f.mean(axis=1) - b.mean(axis=1))
    offset = (b * b).sum(axis=2).mean(axis=1) - (f * f).sum(axis=2).mean(axis=1)
    advantage = np.einsum("nc,nc->n", colours, slope[blocks.owner]) + offset[blocks.owner]
    return 1 / (1 + np.exp(-advantage / _DELTA))


def is_doubtful(probability: np.ndarray, blocks: Blocks) -> np.ndarray:
    """Whether most of each pixel's neighbourhood could be either foreground or background."""
    ambiguous = np.zeros(blocks.shape, np.uint8)
    ambiguous[blocks.ys, blocks.xs] = np.abs(probability - 0.5) <= _AMBIGUOUS
    votes = cv2.boxFilter(ambiguous, -1, (_WINDOW, _WINDOW), normalize=False)
    return votes[blocks.ys, blocks.xs] > _MOST_AMBIGUOUS


@kernel
def _find_nearest(
    start: int,
    stop: int,
    centres: np.ndarray,
    positions: np.ndarray,
    level: np.ndarray,
    nearest: np.ndarray,
    distances: np.ndarray,
) -> None:
    """Scan the samples, which are sorted by row, outward from each block until none can win."""
    count = nearest.shape[1]
    for block in range(start, stop):
        y, x, found = centres[block, 0], centres[block, 1], 0
        best, chosen = distances[block], nearest[block]
        # The block before is usually next door, and its farthest sample bounds ours.
        bound = np.inf
        if block > start:
            gap = np.hypot(y - centres[block - 1, 0], x - centres[block - 1, 1])
            bound = (np.sqrt(distances[block - 1, count - 1]) + gap + 0.5) ** 2
        for direction in (1, -1):
            j = level[block] if direction > 0 else level[block] - 1
            while 0 <= j < len(positions) and (positions[j, 0] - y) ** 2 <= bound:
                distance = (positions[j, 0] - y) ** 2 + (positions[j, 1] - x) ** 2
                if distance < bound:
                    found = min(found + 1, count)
                    slot = np.uint32(found - 1)
                    while slot and best[slot - 1] > distance:
                        best[slot], chosen[slot] = best[slot - 1], chosen[slot - 1]
                        slot -= np.uint32(1)
                    best[slot], chosen[slot] = distance, j
                    if found == count:
                        bound = best[count - 1]
                j += direction
