import cv2
import numpy as np
import pytest

from deeplab_matting import InputError, cutout
from deeplab_matting.guides.bands import guide_from_mask
from tests.support import save, to_bytes
from tests.support import scene as make_scene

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


def test_the_band_scales_with_the_photo_and_can_be_set():
    def unknown_share(factor, band=None):
        scene = make_scene(240 * factor, 320 * factor)
        return np.mean(
            guide_from_mask(to_bytes(scene.alpha > 0.5), scene.alpha.shape, band).trimap == 128
        )

    assert unknown_share(1) == pytest.approx(unknown_share(4), rel=0.25)
    assert unknown_share(1, band=20) == pytest.approx(2 * unknown_share(1, band=10), rel=0.1)


def test_a_subject_thinner_than_the_band_survives():
    mask = np.zeros((100, 100), bool)
    mask[10:90, 48:52] = True
    assert (guide_from_mask(to_bytes(mask), mask.shape, band=20).trimap == 255).any()


def test_a_mask_of_another_shape_is_refused():
    with pytest.raises(InputError, match="whole photo"):
        cutout(SCENE.image, mask=MASK[:60])


def paint(canvas):
    cv2.line(canvas, (60, 50), (95, 80), (255,) * 4, 5)
    cv2.line(canvas, (170, 10), (170, 130), (0, 0, 0, 255), 5)
    cv2.line(canvas, (8, 10), (8, 130), (0, 0, 0, 255), 5)
    return canvas


@pytest.mark.parametrize("form", ["copy.png", "copy.jpg", "layer.png"])
def test_scribbles(tmp_path, form):
    canvas = np.zeros((144, 192, 4), np.uint8) if form == "layer.png" else SCENE.image.copy()
    matte = cutout(SCENE.image, scribbles=save(tmp_path / form, paint(canvas), quality=90))
    assert np.abs(matte.alpha - SCENE.alpha).mean() < 0.02


def test_the_photos_own_white_is_no_stroke():
    image = SCENE.image.copy()
    image[125:, 140:160] = 255
    assert cutout(image, scribbles=paint(image.copy())).trimap[135, 150] != 255
    with pytest.raises(InputError, match="no strokes"):
        cutout(image, scribbles=image)
