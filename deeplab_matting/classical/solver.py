"""Solving for alpha: conjugate gradients on the unknown pixels, with a multigrid preconditioner."""

import numpy as np

from deeplab_matting.classical import multigrid
from deeplab_matting.classical.laplacian import MARGIN, Laplacian, matting_laplacian, with_margin
from deeplab_matting.errors import InputError
from deeplab_matting.imaging.trimap import UNKNOWN
from deeplab_matting.kernels import kernel

EXACT = 2e-6
_MAX_ITERATIONS = 3000
_LOCAL_WEIGHT = 0.005


def closed_form_alpha(image: np.ndarray, trimap: np.ndarray) -> np.ndarray:
    """Levin, Lischinski & Weiss's closed-form matting."""
    return solve_alpha(matting_laplacian(image, trimap == UNKNOWN), trimap / np.float32(255))


def solve_alpha(
    laplacian: Laplacian,
    alpha: np.ndarray,
    weights: np.ndarray | float = 0.0,
    tolerance: float = EXACT,
) -> np.ndarray:
    """Minimise a'La + sum(weights * (a - alpha)^2), with known pixels fixed at `alpha`.

    `alpha` is float32 [H, W] and is also the first guess; `weights` has a value for each unknown
    pixel. `tolerance` bounds the estimated error, in the energy norm per pixel.
    """
    stencil, pixels, colours = laplacian.stencil, laplacian.pixels, laplacian.colours
    count, stride = len(pixels), laplacian.index.shape[1]
    if not count:
        return alpha.copy()
    diagonal = laplacian.diagonal + weights + 1e-12
    is_local = np.min(weights) >= _LOCAL_WEIGHT
    levels = multigrid.NoLevels(count) if is_local else multigrid.Levels(laplacian, diagonal)
    result = with_margin(alpha)
    solution = result.ravel()[pixels].astype(np.float64)
    residual = -laplacian.diagonal * solution
    _subtract_neighbours(stencil, pixels, stride, result.ravel(), residual)

    # `z`, the preconditioned residual, is laid out as an image so that stencils can read it.
    z = np.zeros(laplacian.index.size)
    system = stencil, 1 / diagonal, pixels, stride, colours, levels.parent_of
    product, direction, direction_product = np.zeros((3, count))
    previous = np.inf
    for _ in range(_MAX_ITERATIONS):
        levels.residual[:] = 0
        _sweep_down(*system, residual, z, levels.residual)
        levels.solve()
        energy = _sweep_up(
            *system, residual, z, multigrid.OVERCORRECTION * levels.correction, product
        )
        if abs(energy) <= count * tolerance**2:
            result.ravel()[pixels] = np.clip(solution, 0, 1)
            return result[MARGIN:-MARGIN, MARGIN:-MARGIN].copy()
        _advance(
            pixels, z, product, energy, previous, direction, direction_product, solution, residual
        )
        previous = energy
    raise InputError(
        f"Alpha did not settle in {_MAX_ITERATIONS} iterations: the known regions say too little "
        "about the unknown ones; mark more of the trimap."
    )


@kernel
def _before(stencil: np.ndarray, i: int, z: np.ndarray, pixel: int, stride: int) -> float:
    """The stencil applied to the twelve neighbours that come earlier in raster order."""
    total = 0.0
    for k in range(12):
        total += stencil[i, k] * z[np.uint64(pixel + (k // 5 - 2) * stride + k % 5 - 2)]
    return total


@kernel
def _after(stencil: np.ndarray, i: int, z: np.ndarray, pixel: int, stride: int) -> float:
    total = 0.0
    for k in range(12):
        total += stencil[i, 24 - k] * z[np.uint64(pixel - (k // 5 - 2) * stride - k % 5 + 2)]
    return total


@kernel
def _subtract_neighbours(
    stencil: np.ndarray, pixels: np.ndarray, stride: int, values: np.ndarray, residual: np.ndarray
) -> None:
    for i in range(len(pixels)):
        for k in range(25):
            neighbour = values[pixels[i] + (k // 5 - 2) * stride + k % 5 - 2]
            residual[i] -= np.float64(stencil[i, k]) * neighbour


@kernel
def _sweep_down(
    stencil: np.ndarray,
    inverse_diagonal: np.ndarray,
    pixels: np.ndarray,
    stride: int,
    colours: np.ndarray,
    parent_of: np.ndarray,
    residual: np.ndarray,
    z: np.ndarray,
    coarse: np.ndarray,
) -> None:
    """A forward Gauss-Seidel sweep from zero; what it leaves goes to the coarse levels."""
    for i in range(len(pixels)):
        unexplained = residual[i] - _before(stencil, i, z, pixels[i], stride)
        z[pixels[i]] = unexplained * inverse_diagonal[i]
    for i in range(len(pixels)):
        left = -_after(stencil, i, z, pixels[i], stride)
        coarse[parent_of[i], 0] += left
        for c in range(3):
            coarse[parent_of[i], c + 1] += left * colours[i, c]


@kernel
def _sweep_up(
    stencil: np.ndarray,
    inverse_diagonal: np.ndarray,
    pixels: np.ndarray,
    stride: int,
    colours: np.ndarray,
    parent_of: np.ndarray,
    residual: np.ndarray,
    z: np.ndarray,
    coarse: np.ndarray,
    product: np.ndarray,
) -> float:
    """Add the coarse correction and sweep backward. Fill `product` with Az; return r'z."""
    for i in range(len(pixels)):
        cell = parent_of[i]
        change = coarse[cell, 0]
        for c in range(3):
            change += coarse[cell, c + 1] * colours[i, c]
        z[pixels[i]] += change
        product[i] = residual[i] - _before(stencil, i, z, pixels[i], stride)
    for step in range(len(pixels)):
        i = max(len(pixels) - 1 - step, 0)  # provably not negative, so Numba skips its check
        z[pixels[i]] = (product[i] - _after(stencil, i, z, pixels[i], stride)) * inverse_diagonal[i]
    energy = 0.0
    for i in range(len(pixels)):
        product[i] += _before(stencil, i, z, pixels[i], stride)
        energy += residual[i] * z[pixels[i]]
    return energy


@kernel
def _advance(
    pixels: np.ndarray,
    z: np.ndarray,
    product: np.ndarray,
    energy: float,
    previous: float,
    direction: np.ndarray,
    direction_product: np.ndarray,
    solution: np.ndarray,
    residual: np.ndarray,
) -> None:
    """One conjugate-gradient step."""
    beta, curvature = energy / previous, 0.0
    for i in range(len(pixels)):
        direction[i] = z[pixels[i]] + beta * direction[i]
        direction_product[i] = product[i] + beta * direction_product[i]
        curvature += direction[i] * direction_product[i]
    step = energy / curvature
    for i in range(len(pixels)):
        solution[i] += step * direction[i]
        residual[i] -= step * direction_product[i]
