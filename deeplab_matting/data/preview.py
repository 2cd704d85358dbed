"""A contact sheet of training samples."""

import numpy as np

from deeplab_matting.imaging.photo import quantize


def contact_sheet(batch: dict[str, np.ndarray], predicted: np.ndarray | None = None) -> np.ndarray:
    """Uint8 RGB, a column a sample: image, trimap, alpha, cut-out, and any `predicted` alpha."""
    rows = [batch["image"], batch["trimap"], batch["alpha"], batch["alpha"] * batch["foreground"]]
    if predicted is not None:
        rows.append(predicted)
    shape = batch["image"].shape
    return quantize(np.vstack([np.hstack(list(np.broadcast_to(row, shape))) for row in rows]))
