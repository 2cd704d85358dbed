import numpy as np
import tensorflow as tf

from deeplab_matting.data import unhinted
from deeplab_matting.data.camera import LENS_GAMMA
from deeplab_matting.imaging.trimap import trimap_around
from tests.methods.drawings import BROWN, HAIRY, WALL, drawn
from tests.support import to_bytes


def test_both_alphas_still_explain_a_shrunk_photo():
    alpha, front = HAIRY[..., None], np.broadcast_to(BROWN, (*HAIRY.shape, 3))

    def through_a_lens(share):
        return (share * BROWN**LENS_GAMMA + (1 - share) * WALL**LENS_GAMMA) ** (1 / LENS_GAMMA)

    trimap = trimap_around(HAIRY, 4)[..., None] / np.float32(255)
    crop = {"image": through_a_lens(alpha), "trimap": trimap, "alpha": alpha, "foreground": front}
    crop = {name: tf.constant(part) for name, part in crop.items()}
    small = unhinted.shrunk(crop | {"certainty": tf.ones_like(alpha)}, 170)
    image, coverage, stored, labels = (
        small[name].numpy() for name in ("image", "alpha", "stored_alpha", "trimap")
    )
    assert np.abs(through_a_lens(coverage) - image).max() < 0.005
    assert np.abs(stored * BROWN + (1 - stored) * WALL - image).max() < 0.03
    assert np.abs(stored - coverage).max() > 0.1
    known = np.isin(labels, [0, 1])
    assert np.abs(coverage - labels)[known].max() < 0.01 and 0.5 < known.mean() < 0.9


def test_plain_outlines_are_passed_over_more_often():
    hairy, plain = (unhinted.chance_of_use(to_bytes(a[::4, ::4])) for a in (HAIRY, drawn()))
    assert 0 < plain < hairy
