"""SAD, MSE, Grad and Conn (Rhemann et al. 2009), as Adobe's evaluation code computes them.

Mattes are 8-bit and errors count on unknown pixels only. Results are in the papers' units: SAD,
Grad and Conn in thousands, MSE in thousandths.
"""

import cv2
import numpy as np

from deeplab_matting.imaging.trimap import UNKNOWN

LABELS = {
    "mae": "MAE",
    "sad": "SAD",
    "iou": "IoU",
    "mse": "MSE",
    "grad": "Grad",
    "conn": "Conn",
    "foreground_sad": "Foreground SAD",
    "foreground_mse": "Foreground MSE",
}

_SIGMA, _HALF_WIDTH = 1.4, 4
_THRESHOLDS = (26, 51, 77, 102, 128, 153, 179, 204, 230, 255)  # 0.1, 0.2, ... 1 in 8 bits


def alpha_errors(alpha: np.ndarray, truth: np.ndarray, trimap: np.ndarray) -> dict[str, float]:
    """All three are uint8 [H, W]. The prediction takes the trimap's value where that is known."""
    unknown = trimap == UNKNOWN
    alpha = np.where(unknown, alpha, trimap)
    sad, mse = _sad_and_mse(alpha[unknown] / 255 - truth[unknown] / 255)
    slopes = _gradient_magnitude(alpha)[unknown] - _gradient_magnitude(truth)[unknown]
    grad = float(np.square(slopes, dtype=np.float64).sum() / 1000)
    return {"sad": sad, "mse": mse, "grad": grad, "conn": _connectivity(alpha, truth, unknown)}


def whole_image_errors(alpha: np.ndarray, truth: np.ndarray) -> dict[str, float]:
    """For guides without an unknown region. IoU is of the pixels that are over half opaque."""
    errors = cv2.absdiff(alpha, truth)
    ours, true = alpha > 127, truth > 127
    union = np.count_nonzero(ours | true)
    iou = np.count_nonzero(ours & true) / union if union else 1.0
    return {"mae": float(errors.mean() / 255), "sad": float(errors.sum() / 255e3), "iou": iou}


def foreground_errors(
    premultiplied: np.ndarray, true_premultiplied: np.ndarray, trimap: np.ndarray
) -> dict[str, float]:
    """Table 2's errors of alpha * F, in 0..1. That SAD sums the three channels is our reading."""
    unknown = trimap == UNKNOWN
    sad, mse = _sad_and_mse(premultiplied[unknown].astype(np.float64) - true_premultiplied[unknown])
    return {"foreground_sad": sad, "foreground_mse": mse}


def _sad_and_mse(errors: np.ndarray) -> tuple[float, float]:
    sad, mse = np.abs(errors).sum(), np.square(errors).sum() / max(errors.size, 1)
    return float(sad / 1000), float(1000 * mse)


def _gradient_magnitude(matte: np.ndarray) -> np.ndarray:
    stretched = (matte - matte.min()) / np.float32(max(int(np.ptp(matte)), 1))
    offsets = np.arange(-_HALF_WIDTH, _HALF_WIDTH + 1)
    bell = np.exp(-(offsets**2) / (2 * _SIGMA**2))
    bell, slope = (taps / np.linalg.norm(taps) for taps in (bell, offsets * bell))
    return cv2.magnitude(
        cv2.sepFilter2D(stretched, -1, slope, bell, borderType=cv2.BORDER_REPLICATE),
        cv2.sepFilter2D(stretched, -1, bell, slope, borderType=cv2.BORDER_REPLICATE),
    )


def _connectivity(alpha: np.ndarray, truth: np.ndarray, unknown: np.ndarray) -> float:
    # Transposed, because MATLAB numbers components column by column and ties go to the first.
    both, (xs, ys) = cv2.transpose(np.minimum(alpha, truth)), np.nonzero(unknown.T)
    level, connected = np.zeros(len(xs), np.float32), np.ones(len(xs), bool)
    for threshold in _THRESHOLDS:
        count, labels = cv2.connectedComponents((both >= threshold).view(np.uint8), connectivity=4)
        if count == 1:
            break
        connected &= labels[xs, ys] == 1 + np.bincount(labels.ravel())[1:].argmax()
        level += connected

    def detachment(matte: np.ndarray) -> np.ndarray:
        excess = matte[ys, xs] / np.float32(255) - level / 10
        return np.where(excess >= 0.15, excess, 0)

    return float(np.abs(detachment(alpha) - detachment(truth)).sum(dtype=np.float64) / 1000)
