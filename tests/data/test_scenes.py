import numpy as np

from deeplab_matting.data import camera, scenes
from deeplab_matting.data.rough_guides import random_trimap
from deeplab_matting.data.sources import Subject
from deeplab_matting.imaging.hint_layout import channel_numbers
from deeplab_matting.imaging.photo import to_float
from tests.methods.drawings import BROWN, HAIRY, WALL, drawn, photo_of, textured


def test_every_kind_of_trimap_is_true_where_it_is_known():
    rng = np.random.default_rng(0)
    for _ in range(20):
        trimap = random_trimap(rng, HAIRY, rng.uniform(1, 20))
        assert np.abs(HAIRY - trimap / 255)[trimap != 128].max() <= 0.04


def test_defocus_spreads_a_subject_without_darkening_its_rim():
    colours = np.where(drawn()[..., None] > 0, BROWN, np.float32(0))
    for seed in range(4):
        front, alpha, _ = camera.defocused(
            np.random.default_rng(seed), colours, drawn(), textured(WALL, 0)
        )
        assert abs(alpha.sum() / drawn().sum() - 1) < 0.01
        assert (alpha * (1 - alpha)).sum() > 3 * (drawn() * (1 - drawn())).sum()
        assert np.abs(front - BROWN)[alpha > 0.05].max() < 0.01


def test_only_a_photo_as_taken_with_a_drawn_mask_is_marked_as_drawn():
    photo, channels = to_float(photo_of(drawn())), channel_numbers(scenes.LAYOUTS[2])
    marks = {}
    for coarse in (False, True):
        subject = Subject(photo, drawn().round(), photo=photo, coarse=coarse)
        made = scenes.make_scenes(np.random.default_rng(0), subject, lambda _: photo, 96, 10)
        marks[coarse] = {scene[..., channels["drawn"]].mean() for scene in made}
    assert marks == {False: {0}, True: {0, 255}}
