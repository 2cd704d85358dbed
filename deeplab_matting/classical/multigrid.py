"""The coarse levels of the solver's preconditioner.

The errors that smoothing cannot remove are the ones that the matting Laplacian hardly sees:
locally affine functions of colour. So a coarse cell has four unknowns, the coefficients of
(1, R, G, B), and each level sums 2 x 2 cells of the one before (aggregation multigrid).
"""

import functools
import itertools

import numpy as np

from deeplab_matting.classical.laplacian import Laplacian
from deeplab_matting.kernels import kernel
from deeplab_matting.threads import in_chunks

CELL = 6  # pixels a side, on the first coarse level
# Corrections that are constant over a cell come out too small; this is the usual remedy.
OVERCORRECTION = 1.5
_TWICE_VISITED = 3
_CLEAR, _DOWN, _UP = range(3)  # the steps of a cycle


class _Grid:
    """The occupied cells of one level, numbered from `first`."""

    def __init__(self, ys: np.ndarray, xs: np.ndarray, first: int) -> None:
        """`ys` and `xs` give the cell of each node of the finer level."""
        width = int(xs.max()) + 3
        keys = (ys + 1) * width + xs + 1
        numbers = np.zeros((int(ys.max()) + 3) * width, np.uint32)  # 0 where there is no cell
        numbers[keys] = 1
        cells = np.flatnonzero(numbers)
        self.stop = first + len(cells)
        numbers[cells] = np.arange(first, self.stop)
        self.parent_of = numbers[keys]
        self.ys, self.xs = cells // width - 1, cells % width - 1
        offsets = (width * np.arange(-1, 2)[:, None] + np.arange(-1, 2)).ravel()
        self.neighbours = numbers[cells[:, None] + offsets]


class Levels:
    """Every coarse level, fine to coarse, each a 3 x 3 stencil of 4 x 4 blocks on its cells.

    They share their arrays, so that one kernel runs a whole cycle. Node 0 is always zero, and
    stands in for absent neighbours. `parent_of` gives each unknown pixel's node.
    """

    def __init__(self, laplacian: Laplacian, diagonal: np.ndarray) -> None:
        """Project the system, whose diagonal may hold a data term, on the cells' functions."""
        ys, xs = np.divmod(laplacian.pixels, np.uint32(laplacian.index.shape[1]))
        grids = [_Grid(ys // CELL, xs // CELL, 1)]
        while len(grids[-1].ys) > 1:
            grids.append(_Grid(grids[-1].ys // 2, grids[-1].xs // 2, grids[-1].stop))
        self.parent_of, count = grids[0].parent_of, grids[-1].stop
        self.residual, self.correction = np.zeros((2, count, 4))

        blocks, inverses = np.zeros((count, 9, 16)), np.empty((count, 4, 4))
        row_starts = np.searchsorted(ys, CELL * np.arange(ys[-1] // CELL + 2, dtype=np.uint32))
        in_chunks(
            _project, len(row_starts) - 1, row_starts, ys, xs, laplacian.index, laplacian.colours,
            laplacian.stencil, diagonal, self.parent_of, blocks,
        )  # fmt: skip
        for fine, coarse in itertools.pairwise(grids):
            own = blocks[fine.stop - len(fine.ys) : fine.stop]
            _sum_blocks(own, fine.ys, fine.xs, coarse.parent_of, blocks)
        _invert_diagonal(blocks, inverses)

        neighbours = np.vstack([np.zeros(9, np.uint32), *(grid.neighbours for grid in grids)])
        parents = np.hstack([np.uint32(0), *(grid.parent_of for grid in grids[1:])])
        starts = np.array([1, *(grid.stop for grid in grids)])
        steps = np.array(_steps(0, len(grids)))
        self._system = steps, starts, blocks, inverses, neighbours, parents

    def solve(self) -> None:
        """Approximate `correction` from the first level's `residual`, by a symmetric cycle."""
        _cycle(*self._system, self.residual, self.correction)


class NoLevels:
    """Stands in for `Levels` where a data term keeps every error local, so that sweeps suffice."""

    def __init__(self, pixels: int) -> None:
        self.parent_of = np.zeros(pixels, np.uint32)
        self.residual, self.correction = np.zeros((2, 1, 4))

    def solve(self) -> None:
        """The correction stays zero."""


@functools.cache
def _steps(level: int, levels: int) -> list[tuple[int, int]]:
    """A W-cycle near the top and a V-cycle below it, as (step, level) in order."""
    visit = [(_DOWN, level)]
    if level + 1 < levels:
        visit += [*_steps(level + 1, levels), (_UP, level)]
    return [(_CLEAR, level), *visit * (2 if 0 < level <= _TWICE_VISITED else 1)]


@kernel
def _project(
    start: int,
    stop: int,
    row_starts: np.ndarray,
    ys: np.ndarray,
    xs: np.ndarray,
    index: np.ndarray,
    colours: np.ndarray,
    stencil: np.ndarray,
    diagonal: np.ndarray,
    parent_of: np.ndarray,
    blocks: np.ndarray,
) -> None:
    for i in range(row_starts[start], row_starts[stop]):
        y, x = np.int64(ys[i]), np.int64(xs[i])
        # The stencil spans at most 2 x 2 cells; gather each one's part, then add it once.
        for cell_y in range((y - 2) // CELL, (y + 2) // CELL + 1):
            for cell_x in range((x - 2) // CELL, (x + 2) // CELL + 1):
                one = red = green = blue = 0.0
                for dy in range(5):
                    if (y + dy - 2) // CELL != cell_y:
                        continue
                    for dx in range(5):
                        j = index[np.uint64(y + dy - 2), np.uint64(x + dx - 2)]
                        if j >= 0 and (x + dx - 2) // CELL == cell_x:
                            weight = diagonal[i] if j == i else stencil[i, 5 * dy + dx]
                            one += weight
                            red += weight * colours[j, 0]
                            green += weight * colours[j, 1]
                            blue += weight * colours[j, 2]
                side = np.uint64(4 + 3 * (cell_y - y // CELL) + cell_x - x // CELL)
                for a in range(4):
                    basis = colours[i, a - 1] if a else 1.0
                    blocks[parent_of[i], side, 4 * a] += basis * one
                    blocks[parent_of[i], side, 4 * a + 1] += basis * red
                    blocks[parent_of[i], side, 4 * a + 2] += basis * green
                    blocks[parent_of[i], side, 4 * a + 3] += basis * blue


@kernel
def _sum_blocks(
    blocks: np.ndarray, ys: np.ndarray, xs: np.ndarray, parent_of: np.ndarray, sums: np.ndarray
) -> None:
    for i in range(len(blocks)):
        for k in range(9):
            side = 4 + 3 * ((ys[i] % 2 + k // 3 - 1) // 2) + (xs[i] % 2 + k % 3 - 1) // 2
            for entry in range(16):
                sums[parent_of[i], side, entry] += blocks[i, k, entry]


@kernel
def _invert_diagonal(blocks: np.ndarray, inverses: np.ndarray) -> None:
    """Gauss-Jordan in place. The ridge covers cells whose colours span fewer than 3 dimensions."""
    for i in range(len(blocks)):
        m = inverses[i]
        ridge = 1e-8 * abs(blocks[i, 4, 0]) + 1e-11
        for a in range(4):
            for b in range(4):
                m[a, b] = (blocks[i, 4, 4 * a + b] + blocks[i, 4, 4 * b + a]) / 2 + ridge * (a == b)
        for pivot in range(4):
            scale = 1 / m[pivot, pivot]
            m[pivot, pivot] = 1
            for b in range(4):
                m[pivot, b] *= scale
            for a in range(4):
                if a != pivot:
                    factor = m[a, pivot]
                    m[a, pivot] = 0
                    for b in range(4):
                        m[a, b] -= factor * m[pivot, b]


@kernel
def _remainder(
    i: int, blocks: np.ndarray, neighbours: np.ndarray, residual: np.ndarray, x: np.ndarray
) -> tuple[float, float, float, float]:
    r0, r1, r2, r3 = residual[i, 0], residual[i, 1], residual[i, 2], residual[i, 3]
    for k in range(9):
        m, v = blocks[i, k], x[neighbours[i, k]]
        r0 -= (m[0] * v[0] + m[1] * v[1]) + (m[2] * v[2] + m[3] * v[3])
        r1 -= (m[4] * v[0] + m[5] * v[1]) + (m[6] * v[2] + m[7] * v[3])
        r2 -= (m[8] * v[0] + m[9] * v[1]) + (m[10] * v[2] + m[11] * v[3])
        r3 -= (m[12] * v[0] + m[13] * v[1]) + (m[14] * v[2] + m[15] * v[3])
    return r0, r1, r2, r3


@kernel
def _cycle(
    steps: np.ndarray,
    starts: np.ndarray,
    blocks: np.ndarray,
    inverses: np.ndarray,
    neighbours: np.ndarray,
    parents: np.ndarray,
    residual: np.ndarray,
    x: np.ndarray,
) -> None:
    for k in range(len(steps)):
        step, level = steps[k, 0], steps[k, 1]
        start, stop = starts[level], starts[level + 1]
        if step != _DOWN:
            for i in range(start, stop):
                for a in range(4):
                    x[i, a] = x[i, a] + OVERCORRECTION * x[parents[i], a] if step == _UP else 0
        if step == _CLEAR:
            continue
        # A block Gauss-Seidel sweep: forward on the way down, and backward on the way up.
        for node in range(start, stop):
            row = np.uint64(node if step == _DOWN else start + stop - 1 - node)
            r0, r1, r2, r3 = _remainder(row, blocks, neighbours, residual, x)
            for a in range(4):
                m = inverses[row, a]
                x[row, a] += m[0] * r0 + m[1] * r1 + m[2] * r2 + m[3] * r3
        if step == _DOWN and level + 2 < len(starts):  # hand what is left to the next level
            for i in range(stop, starts[level + 2]):
                for a in range(4):
                    residual[i, a] = 0
            for i in range(start, stop):
                remainder = _remainder(np.uint64(i), blocks, neighbours, residual, x)
                for a in range(4):
                    residual[parents[i], a] += remainder[a]
