import cv2
import numpy as np

from deeplab_matting import Matter
from deeplab_matting.methods.method import Estimate


def matte_of(photo, alpha, colours):
    def method(rgb, guide, linear_light):
        return Estimate(alpha.copy(), colours.copy(), guide.trimap)

    method.needs, method.removes_spill = (), False
    return Matter(method)(photo, np.full(alpha.shape, 128, np.uint8))


def test_text_cannot_be_read_under_nearly_transparent_pixels():
    page = cv2.putText(np.full((100, 900, 3), 255, np.uint8), "4711 " * 20, (0, 50), 0, 0.6, 0, 2)
    alpha = np.random.default_rng(0).uniform(0.005, 0.12, page.shape[:2]).astype(np.float32)
    colours = matte_of(page, alpha, np.float32(page / 255)).foreground
    near, ink = colours[37:54, :740, 0], page[37:54, :740, 0] < 128
    assert abs(near[~ink].mean() - near[ink].mean()) < 0.03


def test_faint_hairs_composite_as_they_did_on_a_plain_background():
    rng = np.random.default_rng(0)
    alpha, colours = rng.uniform(0.01, 0.5, (60, 80, 1)), rng.random((60, 80, 3), np.float32)
    photo = alpha * colours + (1 - alpha) * np.array([0, 1, 0])
    matte = matte_of(photo, np.float32(alpha[..., 0]), colours)
    assert 0 < np.abs(matte.composite((0, 255, 0)) - photo).max() < 1.01 / 255
