import cv2
import numpy as np

from deeplab_matting.imaging.colours import composite, to_linear, to_stored
from deeplab_matting.imaging.photo import quantize, to_float
from deeplab_matting.imaging.trimap import trimap_around
from deeplab_matting.methods.closing import (
    close_stray_holes,
    explain_photo,
    follow_colours,
    thicken_fringe,
)
from tests.methods.drawings import BROWN, HAIRY, SOFT, WALL, drawn, photo_of, textured


def test_the_laplacian_restores_strands_that_a_network_blurred():
    blurred, unknown = cv2.GaussianBlur(HAIRY, (0, 0), 1), trimap_around(HAIRY, 8) == 128
    alpha = follow_colours(to_float(photo_of(HAIRY)), unknown, blurred, trust=0.1)
    assert np.abs(alpha - HAIRY).sum() < 0.5 * np.abs(blurred - HAIRY).sum()


def test_a_hole_is_closed_among_false_ones_but_not_alone():
    alpha = drawn(radius=180)
    mask, trimap = quantize(alpha), trimap_around(alpha, 8)
    for y, x in np.ndindex(5, 5):
        mask[200 + 20 * y :, 200 + 20 * x :][:8, :8] = 0
    alpha[238:250, 238:250] = alpha[100:108, 100:108] = mask[100:108, 100:108] = 0
    close_stray_holes(mask, trimap, alpha)
    assert alpha[238:250, 238:250].min() == 1 and alpha[100:108, 100:108].max() == 0


def test_flat_artwork_gets_its_exact_alpha_back():
    photo, back = photo_of(HAIRY), np.broadcast_to(quantize(WALL), (*HAIRY.shape, 3))
    # Too opaque, with a paler foreground to make up for it.
    alpha = HAIRY + 0.3 * HAIRY * (1 - HAIRY)
    colours = WALL + (HAIRY / np.maximum(alpha, 1e-6))[..., None] * (BROWN - WALL)
    before = np.abs(alpha - HAIRY)[SOFT].mean()
    explain_photo([photo, back, back], alpha, colours, linear_light=False)
    assert np.abs(alpha - HAIRY)[SOFT].mean() < 0.4 * before


def test_a_thickened_fringe_gives_the_same_photo_and_a_flat_subject_is_spared():
    for strength, gains in [(0, (0, 0)), (0.05, (0.02, 0.05))]:
        alpha, colours = HAIRY.copy(), textured(BROWN, 0, strength)
        light = composite(to_linear(colours), alpha, to_linear(WALL))
        thicken_fringe(quantize(to_stored(light)), alpha, colours)
        assert gains[0] <= (alpha - HAIRY)[SOFT].mean() <= gains[1]
        assert np.abs(composite(to_linear(colours), alpha, to_linear(WALL)) - light).max() < 0.003
