import numpy as np
import pytest

from deeplab_matting.modeling.vgg import STAGES


@pytest.fixture(scope="session")
def small_vgg():
    """Random weights with VGG16's names and depth, four channels wide."""
    rng, weights = np.random.default_rng(0), {}
    for number in (number for stage in STAGES for number in stage):
        weights[f"features.{number}.weight"] = np.float32(
            rng.normal(0.02, 0.2, (4, 4 if number else 3, 3, 3))
        )
        weights[f"features.{number}.bias"] = np.float32(rng.normal(0.1, 0.1, 4))
    return weights
