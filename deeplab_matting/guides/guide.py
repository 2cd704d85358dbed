"""What every method is told about the subject."""

import dataclasses

import numpy as np


@dataclasses.dataclass(frozen=True)
class Evidence:
    """A mask, for a method that can weigh one."""

    mask: np.ndarray  # uint8 [H, W], soft
    trimap: np.ndarray  # unknown wherever the mask may be wrong, thin parts and small holes too
    is_hard: bool  # whether it came as black and white alone
    removed: np.ndarray | None = None  # bool [H, W]: where the user ruled out even a strand


@dataclasses.dataclass(frozen=True)
class Guide:
    """Which pixels are known, and the mask that said so, if any. All at the photo's size."""

    trimap: np.ndarray  # uint8 [H, W]: 0, 128 and 255. Enough on its own.
    evidence: Evidence | None = None
