import cv2
import numpy as np

from deeplab_matting.imaging.photo import quantize, to_float
from deeplab_matting.imaging.trimap import trimap_around
from deeplab_matting.methods.closing import close_stray_holes, follow_colours, keep_outline
from tests.methods.drawings import BROWN, HAIRY, drawn, photo_of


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


def test_an_edge_moves_out_to_a_hard_mask_but_not_in():
    radii = []
    for radius in (89, 91):
        alpha, colours = drawn(), np.tile(BROWN, (*HAIRY.shape, 1))
        keep_outline(
            quantize(drawn(radius=radius).round()), to_float(photo_of(alpha)), alpha, colours
        )
        radii.append(np.sqrt(alpha.sum() / drawn().sum()) * 90)
        assert np.abs(colours - BROWN)[alpha > 0.1].max() < 0.02
    assert radii[0] > 89.7 and abs(radii[1] - 91) < 0.2
