import dataclasses

import cv2
import numpy as np
import pytest
import scipy.ndimage
import tensorflow as tf

from deeplab_matting.data import pipeline, scenes
from deeplab_matting.data.augmentation import (
    Augmentation,
    dilated_trimap,
    gaussian_blur,
    make_sample,
)
from deeplab_matting.imaging.hint_layout import channel_numbers
from tests.support import to_bytes

SWITCHES = ["resize", "gamma", "flip", "rejpeg", "blur", "random_dilation"]
PLAIN = Augmentation(**dict.fromkeys(SWITCHES, False), min_dilation=1, max_dilation=5)


def samples(scene, options):
    patch = np.dstack([to_bytes(scene.foreground), to_bytes(scene.alpha)])
    return [
        make_sample(tf.constant(patch), tf.constant(scene.image), [0, k], 33, options)
        for k in range(6)
    ]


def test_a_plain_sample_obeys_the_matting_equation(scene):
    for s in samples(scene, PLAIN):
        np.testing.assert_allclose(
            s["image"], s["alpha"] * s["foreground"] + (1 - s["alpha"]) * s["background"], atol=1e-6
        )
        known = np.isin(s["trimap"], [0, 1])
        np.testing.assert_allclose(s["alpha"][known], s["trimap"][known], atol=1 / 255)


@pytest.mark.parametrize("switch", SWITCHES)
def test_each_switch_does_something(scene, switch):
    key = "trimap" if switch == "random_dilation" else "image"
    pairs = zip(
        samples(scene, PLAIN),
        samples(scene, dataclasses.replace(PLAIN, **{switch: True})),
        strict=True,
    )
    assert any(not np.allclose(plain[key], changed[key]) for plain, changed in pairs)


def test_blur_and_dilation_match_opencv_and_scipy(scene):
    image, alpha = np.float32(scene.image[:, :48] / 255), np.float32(scene.alpha[:, :48])
    np.testing.assert_allclose(
        gaussian_blur(image, 1.5, 1), cv2.GaussianBlur(image, (3, 3), 1.5), atol=1e-5
    )
    grown = [
        scipy.ndimage.maximum_filter(region, 9)
        for region in (alpha > 0.5 / 255, alpha < 254.5 / 255)
    ]
    np.testing.assert_array_equal(
        dilated_trimap(alpha[..., None], 4)[..., 0] == 128 / 255, grown[0] & grown[1]
    )


def test_streams_are_seeded_static_and_differ_by_worker(records):
    def first(**settings):
        dataset = pipeline.batches(
            pipeline.Stream(records, "patches", 33, 3, workers=2, **settings), Augmentation()
        )
        assert all(spec.shape.is_fully_defined() for spec in dataset.element_spec.values())
        return next(iter(dataset))["image"].numpy()

    batch = first()
    assert np.array_equal(batch, first())
    assert not np.allclose(batch, first(worker=1)) and not np.allclose(batch, first(seed=(0, 5)))


def test_a_scenes_parts_are_turned_and_recoloured_together():
    channels = channel_numbers(scenes.LAYOUTS[2])
    scene = np.random.default_rng(0).integers(
        256, size=(40, 40, sum(scenes.LAYOUTS[2].values())), dtype=np.uint8
    )
    scene[..., channels["true_foreground"]] = scene[..., channels["foreground"]]
    scene[..., channels["true_alpha"]] = scene[..., channels["sparse"]]
    for seed in range(8):
        sample = pipeline.scene_sample(tf.constant(scene), [seed, 0], 32, 2)
        np.testing.assert_array_equal(
            sample["hints"].numpy()[..., channels["foreground"]], sample["foreground"]
        )
        np.testing.assert_array_equal(
            sample["hints"].numpy()[..., channels["sparse"]], sample["alpha"]
        )
