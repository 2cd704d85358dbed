import numpy as np
import pytest

from deeplab_matting import cutout
from deeplab_matting.imaging.resizing import resize
from tests.methods.drawings import BROWN, WALL, photo_of

SHAPE = (1000, 1100)


def mottled(rng, colour):
    fields = (resize(rng.standard_normal((n, n, 3), np.float32), SHAPE) for n in (12, 90))
    return np.clip(colour + 0.07 * sum(fields), 0, 1)


# In one pass the errors are 0.12, 0.12 and 0.36. Without the coarse level, the second is 0.08.
@pytest.mark.parametrize(
    "method, edge_width, ceiling",
    [("refined", 1, 0.005), ("refined", 200, 0.06), ("context_aware", 1, 0.15)],
)
def test_a_band_far_wider_than_a_network_sees_is_solved(method, edge_width, ceiling):
    rng, (y, x) = np.random.default_rng(0), np.indices(SHAPE, np.float32)
    depth = 330 - np.hypot(y - 500, x - 550)
    alpha = np.clip(0.5 + depth / edge_width, 0, 1)
    trimap = np.select([depth > 130, depth < -130], [255, 0], 128).astype(np.uint8)
    photo = photo_of(alpha, mottled(rng, BROWN), mottled(rng, 0.8 * WALL))
    error = np.abs(cutout(photo, trimap, method=method).alpha - alpha)
    assert error[trimap == 128].mean() < ceiling
