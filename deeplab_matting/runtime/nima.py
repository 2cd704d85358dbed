"""Running the user's NIMA image-quality SavedModel (Talebi & Milanfar 2018)."""

import numpy as np
import tensorflow as tf

from deeplab_matting.errors import InputError
from deeplab_matting.imaging.resizing import resize

_USUAL_SIDE = 224
_GRADES = np.arange(1, 11)


class Nima:
    """`value_range` is what the model expects for black and for white, if it takes floats."""

    def __init__(self, path: str, value_range: tuple[float, float]) -> None:
        self._path, self._range = path, value_range
        try:
            self._model = tf.saved_model.load(path)
            self._signature = self._model.signatures["serving_default"]
            ((self._input, self._spec),) = self._signature.structured_input_signature[1].items()
            _, height, width, _ = self._spec.shape
        except (OSError, KeyError, ValueError, tf.errors.OpError):
            raise InputError(
                f"{path} is not a SavedModel that takes one [N, H, W, 3] input; check --nima_model."
            ) from None
        self._shape = height or _USUAL_SIDE, width or _USUAL_SIDE

    def __call__(self, image: np.ndarray) -> float:
        """The mean grade, 1 to 10, of float32 RGB in 0..1."""
        low, high = self._range if self._spec.dtype.is_floating else (0.5, 255.5)
        batch = tf.cast(low + (high - low) * resize(image, self._shape)[None], self._spec.dtype)
        outputs = [
            tensor.numpy().ravel() for tensor in self._signature(**{self._input: batch}).values()
        ]
        for shares in outputs:
            if len(shares) == len(_GRADES) and shares.min() >= 0 and abs(shares.sum() - 1) < 0.01:
                return float(shares @ _GRADES)
        raise InputError(
            f"{self._path} does not give ten probabilities, as NIMA does; check --nima_model."
        )
