import numpy as np
import tensorflow as tf

from deeplab_matting.data import unhinted
from deeplab_matting.data.augmentation import Dice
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


def test_loose_trimaps_and_dim_light_leave_the_truth_true():
    trimap = trimap_around(HAIRY, 4)[..., None] / np.float32(255)
    front = np.broadcast_to(BROWN, (*HAIRY.shape, 3))
    sample = {"trimap": tf.constant(trimap), "image": front / 2, "foreground": front}
    lost, gains = [], []
    for seed in range(12):
        dice = Dice(tf.constant([seed, 0]))
        changed = unhinted.relit(unhinted.loosened(sample, dice), dice)
        labels = changed["trimap"].numpy()
        assert np.isclose(labels, 128 / 255)[labels != trimap].all()
        np.testing.assert_allclose(2 * changed["image"], changed["foreground"], rtol=1e-6)
        lost.append(np.mean(labels != trimap))
        gains.append(float(changed["foreground"][0, 0, 0] / BROWN[0]))
    assert min(lost) == 0 and max(lost) > 0.3 and min(gains) < 0.7 and max(gains) == 1
