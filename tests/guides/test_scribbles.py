import cv2
import numpy as np
import pytest

from deeplab_matting import InputError, cutout
from deeplab_matting.guides.scribbles import KEEP, read_scribbles
from deeplab_matting.imaging.photo import read_photo
from tests.support import save, to_bytes
from tests.support import scene as make_scene

SCENE = make_scene(144, 192)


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


def test_a_layer_and_a_painted_copy_give_the_same_scribbles(scene):
    cutout = np.dstack([scene.image * (scene.alpha > 0)[..., None], to_bytes(scene.alpha)])
    for painted in (np.zeros_like(cutout), cutout.copy()):
        painted[20:22, 20:24] = 255
        scribbles = read_scribbles(painted, read_photo(cutout))
        assert np.count_nonzero(scribbles) == np.count_nonzero(scribbles == KEEP) == 8
