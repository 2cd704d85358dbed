"""Sparse Codes as Alpha Matte (Johnson, Rajan & Cholakkal 2014).

A pixel's colour is coded as a sparse mix of nearby foreground and background samples, and its
alpha is the sum of the foreground's coefficients. The published abstract gives equations 2 to 4
but few constants: those here and in the sibling modules are our choice.
"""

import dataclasses

import numpy as np

from deeplab_matting.classical import dictionaries
from deeplab_matting.classical.coder import FEATURES, sparse_codes
from deeplab_matting.classical.expansion import expand_trimap
from deeplab_matting.classical.laplacian import Laplacian, matting_laplacian
from deeplab_matting.classical.solver import solve_alpha
from deeplab_matting.classical.superpixels import sample_region
from deeplab_matting.imaging.colours import to_linear
from deeplab_matting.imaging.trimap import BACKGROUND, FOREGROUND, UNKNOWN
from deeplab_matting.threads import together

_DATA_WEIGHT = 0.03
_TYPICAL_ERROR = 1e-3
_RGB_TO_WHITE_BALANCED_XYZ = np.array(
    [
        [0.433953, 0.376219, 0.189828],
        [0.212671, 0.715160, 0.072169],
        [0.017758, 0.109477, 0.872765],
    ],
    np.float32,
)


@dataclasses.dataclass(frozen=True)
class Codes:
    """Float32 maps [H, W]. Known pixels have their label as alpha, and no error."""

    alpha: np.ndarray
    error: np.ndarray  # the objective of equation 4
    probability: np.ndarray  # equation 2


def sparse_alpha(image: np.ndarray, trimap: np.ndarray) -> np.ndarray:
    """The whole method: float32 `image` [H, W, 3] and a trimap give alpha [H, W]."""
    trimap = expand_trimap(image, trimap)
    unknown = trimap == UNKNOWN
    return smooth(matting_laplacian(image, unknown), code_pixels(image, trimap), unknown)


def code_pixels(image: np.ndarray, trimap: np.ndarray) -> Codes:
    """Equations 2 to 4 for every unknown pixel."""
    alpha = (trimap == FOREGROUND).astype(np.float32)
    codes = Codes(alpha, np.zeros_like(alpha), alpha.copy())
    blocks = dictionaries.Blocks(trimap == UNKNOWN)
    if not len(blocks.ys):
        return codes
    sides = together(
        lambda: sample_region(image, trimap == FOREGROUND),
        lambda: sample_region(image, trimap == BACKGROUND),
    )
    nearest = [dictionaries.nearest_samples(blocks, side) for side in sides]
    colours = image[blocks.ys, blocks.xs]
    close = [
        side.colours[numbers[:, : dictionaries.CLOSE_SAMPLES]]
        for side, numbers in zip(sides, nearest, strict=True)
    ]
    probability = dictionaries.foreground_probability(colours, blocks, *close)
    doubtful = dictionaries.is_doubtful(probability, blocks)

    # Atom 0 is the origin. The two sides alternate, so that any prefix is the nearest of both.
    first_background = 1 + len(sides[0].colours)
    atoms = np.vstack([np.zeros(FEATURES, np.float32), *(features(side.colours) for side in sides)])
    table = np.zeros((len(blocks.centres), 1 + 2 * dictionaries.ATOMS_IF_DOUBTFUL), np.int32)
    table[:, 1::2][:, : nearest[0].shape[1]] = 1 + nearest[0]
    table[:, 2::2][:, : nearest[1].shape[1]] = first_background + nearest[1]
    sizes = 1 + 2 * np.where(
        doubtful, dictionaries.ATOMS_IF_DOUBTFUL, dictionaries.ATOMS_IF_CONFIDENT
    )
    active, weights, errors = sparse_codes(features(colours), atoms, table, blocks.starts, sizes)

    where = blocks.ys, blocks.xs
    codes.alpha[where] = np.einsum("nk,nk->n", weights, (active > 0) & (active < first_background))
    codes.error[where], codes.probability[where] = errors, probability
    return codes


def smooth(laplacian: Laplacian, codes: Codes, unknown: np.ndarray) -> np.ndarray:
    """The paper's last step: the matting Laplacian, with the codes as a weighted data term.

    A code is trusted if it explains its pixel, and mostly if it says nearly 0 or nearly 1. That
    second factor is ours: codes are good at finding holes and poor at judging mixtures.
    """
    certainty = np.abs(2 * codes.alpha[unknown] - 1) ** 8 + 0.01
    confidence = certainty * np.exp(-codes.error[unknown] / _TYPICAL_ERROR)
    return solve_alpha(laplacian, codes.alpha, _DATA_WEIGHT * confidence, tolerance=1e-4)


def features(colours: np.ndarray) -> np.ndarray:
    """(R, G, B, L, a, b) of [n, 3] colours, each on 0..1, then scaled to unit length."""
    # Not OpenCV's conversion, which spends 0.1 s on tables in every new process.
    xyz = np.einsum("nc,kc->kn", to_linear(colours), _RGB_TO_WHITE_BALANCED_XYZ)
    x, y, z = np.where(xyz > 0.008856, np.cbrt(xyz), 7.787 * xyz + 16 / 116)
    lab = 1.16 * y - 0.16, (500 * (x - y) + 128) / 255, (200 * (y - z) + 128) / 255
    vectors = np.column_stack([colours, *lab])
    return vectors / np.sqrt(np.einsum("nf,nf->n", vectors, vectors))[:, None]
