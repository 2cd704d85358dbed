"""The coarse levels of the solver's preconditioner.

The errors that smoothing cannot remove are the ones that the matting Laplacian hardly sees:
locally affine functions of colour. So a coarse cell has four unknowns, the coefficients of
(1, R, G, B), and each level sums 2 x 2 cells of the one before (aggregation multigrid).
"""

import numpy as np

from deeplab_matting.classical.laplacian import Laplacian
from deeplab_matting.threads import in_chunks, kernel

CELL = 6  # pixels a side, on the first coarse level
# Corrections that are constant over a cell come out too small; this is the usual remedy.
OVERCORRECTION = 1.5
_TWICE_VISITED = 3


class Level:
    """A 3 x 3 stencil of 4 x 4 blocks on the occupied cells of a grid."""

    def __init__(self, ys: np.ndarray, xs: np.ndarray) -> None:
        """`ys` and `xs` give the cell of each node of the finer level."""
        width = int(xs.max()) + 3
        keys = (ys + 1) * width + xs + 1
        grid = np.zeros((int(ys.max()) + 3) * width, np.uint32)
        grid[keys] = 1
        cells = np.flatnonzero(grid)
        count = len(cells)
        grid[:] = count  # a last node, always zero, stands in for absent neighbours
        grid[cells] = np.arange(count)
        self.parent_of = grid[keys]
        self.ys, self.xs = cells // width - 1, cells % width - 1
        offsets = (width * np.arange(-1, 2)[:, None] + np.arange(-1, 2)).ravel()
        self.neighbours = grid[cells[:, None] + offsets]
        self.blocks = np.zeros((count, 9, 16))
        self.inverses = np.empty((count, 4, 4))
        self.residual, self.correction = np.zeros((count + 1, 4)), np.zeros((count + 1, 4))
        self.coarser: Level | None = None

    def finish(self) -> None:
        """Once `blocks` is filled, invert its diagonal and build the levels above."""
        _invert_diagonal(self.blocks, self.inverses)
        if len(self.blocks) > 1:
            self.coarser = Level(self.ys // 2, self.xs // 2)
            _sum_blocks(self.blocks, self.ys, self.xs, self.coarser.parent_of, self.coarser.blocks)
            self.coarser.finish()

    def solve(self, depth: int = 0) -> None:
        """Approximate `correction` from `residual`, by a symmetric cycle."""
        self.correction[:] = 0
        system = self.blocks, self.inverses, self.neighbours, self.residual, self.correction
        for _ in range(2 if 0 < depth <= _TWICE_VISITED else 1):
            _relax(*system, 1)
            if coarser := self.coarser:
                coarser.residual[:] = 0
                _restrict(
                    self.blocks,
                    self.neighbours,
                    self.residual,
                    self.correction,
                    coarser.parent_of,
                    coarser.residual,
                )
                coarser.solve(depth + 1)
                inherited = coarser.correction.take(coarser.parent_of, axis=0)
                self.correction[:-1] += OVERCORRECTION * inherited
                _relax(*system, -1)


def first_level(laplacian: Laplacian, diagonal: np.ndarray) -> Level:
    """Project the system, whose diagonal may hold a data term, on the cells' affine functions."""
    ys, xs = np.divmod(laplacian.pixels, np.uint32(laplacian.index.shape[1]))
    level = Level(ys // CELL, xs // CELL)
    row_starts = np.searchsorted(ys, CELL * np.arange(ys[-1] // CELL + 2, dtype=np.uint32))
    in_chunks(
        _project, len(row_starts) - 1, row_starts, ys, xs, laplacian.index, laplacian.colours,
        laplacian.stencil, diagonal, level.parent_of, level.blocks,
    )  # fmt: skip
    level.finish()
    return level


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
def _relax(
    blocks: np.ndarray,
    inverses: np.ndarray,
    neighbours: np.ndarray,
    residual: np.ndarray,
    x: np.ndarray,
    direction: int,
) -> None:
    """One block Gauss-Seidel sweep."""
    for step in range(len(blocks)):
        i = np.uint64(step if direction > 0 else len(blocks) - 1 - step)
        r0, r1, r2, r3 = _remainder(i, blocks, neighbours, residual, x)
        for a in range(4):
            m = inverses[i, a]
            x[i, a] += m[0] * r0 + m[1] * r1 + m[2] * r2 + m[3] * r3


@kernel
def _restrict(
    blocks: np.ndarray,
    neighbours: np.ndarray,
    residual: np.ndarray,
    x: np.ndarray,
    parent_of: np.ndarray,
    sums: np.ndarray,
) -> None:
    for i in range(len(blocks)):
        remainder = _remainder(np.uint64(i), blocks, neighbours, residual, x)
        for a in range(4):
            sums[parent_of[i], a] += remainder[a]
