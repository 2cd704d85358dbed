import cv2
import numpy as np

from deeplab_matting import cutout
from deeplab_matting.imaging.photo import quantize, to_float
from deeplab_matting.imaging.trimap import shrink, trimap_around, trimap_from_regions
from deeplab_matting.methods.outline import keep_outline, middle_of_even_band, plainness
from tests.methods.drawings import BROWN, HAIRY, drawn, photo_of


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


def test_an_even_band_gives_back_the_mask_that_it_was_grown_from():
    mask = drawn() > 0.5
    found = middle_of_even_band(trimap_around(mask, 10), drawn()) > 127
    assert (found != mask).sum() < 0.2 * 2 * np.pi * 90  # a fifth of a pixel along the outline


def test_other_bands_have_no_outline_to_keep():
    disc = drawn() > 0.5
    for trimap in [
        trimap_from_regions(shrink(disc, 6), shrink(~disc, 12)),  # grown more one way
        trimap_around(np.roll(disc, 4, 0), 10),  # a brush that strayed
        trimap_from_regions(np.roll(shrink(disc, 12), 8, 0), np.roll(shrink(~disc, 12), -8, 0)),
        trimap_around(disc, 10).clip(0, 128),
    ]:
        assert middle_of_even_band(trimap, drawn()) is None


def test_a_lopsided_band_does_not_fatten_the_subject():
    disc = drawn() > 0.5
    alpha = cutout(photo_of(drawn()), trimap_from_regions(shrink(disc, 6), shrink(~disc, 10))).alpha
    assert abs(np.sqrt(alpha.sum() / drawn().sum()) - 1) * 90 < 0.15


def test_sharp_and_blurred_edges_are_plain_and_hair_is_not():
    rim = (drawn(radius=93) - drawn(radius=87)) > 0.5
    for alpha, expected in [(drawn(), 1), (cv2.GaussianBlur(drawn(), (0, 0), 4), 1), (HAIRY, 0)]:
        assert np.abs(plainness(quantize(alpha))[rim] - expected).max() < 0.05
