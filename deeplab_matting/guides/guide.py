"""What every method is told about the subject."""

import dataclasses

import numpy as np


@dataclasses.dataclass(frozen=True)
class Guide:
    trimap: np.ndarray  # uint8 [H, W]: 0, 128 and 255
