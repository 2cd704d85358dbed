import cv2
import numpy as np
import pytest

from deeplab_matting import InputError, cutout
from tests.support import scene as make_scene
from tests.support import to_bytes

SCENE = make_scene(144, 192)
MASK = to_bytes(SCENE.alpha > 0.5)


@pytest.mark.parametrize(
    "mask",
    [
        MASK,
        MASK > 0,
        (MASK > 0) * np.uint8(15),
        SCENE.alpha,
        MASK[::3, ::3],
        cv2.resize(MASK, (64, 64)),
        np.dstack([SCENE.image, MASK]),
    ],
    ids=["binary", "boolean", "class number", "soft", "small", "square", "cut-out"],
)
def test_masks_improve_on_their_hard_edge(mask):
    error = np.abs(cutout(SCENE.image, mask=mask, band=9).alpha - SCENE.alpha).sum()
    assert error < 0.6 * np.abs(MASK / 255 - SCENE.alpha).sum()


def test_a_mask_of_another_shape_is_refused():
    with pytest.raises(InputError, match="whole photo"):
        cutout(SCENE.image, mask=MASK[:60])
