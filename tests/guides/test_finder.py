"""The finder, with the real segmenters and the bundled head."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from deeplab_matting.errors import InputError, NoSubjectError
from deeplab_matting.guides.corrections import correct_with_scribbles
from deeplab_matting.guides.finder import SubjectFinder
from deeplab_matting.guides.prompts import read_prompts
from deeplab_matting.guides.scribbles import KEEP, REMOVE, SOFT
from deeplab_matting.guides.segmenters import Segmenters
from deeplab_matting.imaging.photo import read_photo
from deeplab_matting.imaging.sample import DEMO_PHOTO, DEMO_TRIMAP
from deeplab_matting.methods.table import BUNDLED_REFINER
from tests.segmenters import inside, iou, shared_weights, still_life
from tests.support import load

RGB, REGIONS = still_life()
PHOTO = read_photo(RGB)
BALL, BLOCK, APART = REGIONS.values()
ON_BALL, ON_BLOCK, ON_APART = (120, 190), (270, 200), (400, 90)


@pytest.fixture(scope="module")
def finder(tmp_path_factory):
    return SubjectFinder(shared_weights(tmp_path_factory))


def as_mask(region):
    return region.view(np.uint8) * 255


def test_a_box_or_clicks_choose_their_objects(finder):
    assert iou(finder(PHOTO, read_prompts(box=(50, 100, 230, 280))), BALL) > 0.97
    assert iou(finder(PHOTO, read_prompts(keep=[ON_APART])), APART) > 0.92
    both = read_prompts(box=(50, 100, 230, 280), keep=[ON_BALL, ON_APART])
    assert iou(finder(PHOTO, both), BALL | APART) > 0.96


@pytest.mark.parametrize("prompts", [{}, {"keep": (170, 330)}], ids=["no guide", "her sleeve"])
def test_the_whole_astronaut_is_found(finder, prompts):
    trimap = load(DEMO_TRIMAP)
    found = inside(finder(read_photo(DEMO_PHOTO), read_prompts(**prompts)), trimap.shape)
    assert found[:, :270][trimap[:, :270] == 255].mean() > 0.95  # to the right is her helmet
    assert found[trimap == 0].mean() < 0.15


@pytest.mark.parametrize(
    "rgb", [np.full((90, 120, 3), 255), np.arange(200)[:, None] + np.zeros((1, 300), int)]
)
def test_a_photo_with_no_subject_suggests_a_box(finder, rgb):
    with pytest.raises(NoSubjectError, match=r"no clear subject.*--box"):
        finder(read_photo(rgb))


def test_clicks_correct_a_mask_and_leave_the_rest_alone(finder):
    mask = as_mask(BALL | BLOCK)
    mask[100:110, 130:150] = 77
    corrected = finder(PHOTO, read_prompts(keep=[ON_APART], drop=[ON_BLOCK]), mask)
    assert iou(corrected, BALL | APART) > 0.96
    assert not corrected[:, 236:330].any()
    np.testing.assert_array_equal(corrected[:, :200], mask[:, :200])
    assert mask[200, 270] == 255


def test_a_drop_click_corrects_the_automatic_result(finder):
    assert inside(finder(PHOTO), RGB.shape)[BLOCK].mean() > 0.9
    found = inside(finder(PHOTO, read_prompts(drop=[ON_BLOCK])), RGB.shape)
    assert found[BLOCK].mean() < 0.02 and found[BALL].mean() > 0.95


@settings(max_examples=10)
@given(
    st.lists(st.tuples(st.integers(0, 23), st.integers(0, 17)), min_size=2, max_size=4, unique=True)
)
def test_every_click_holds(finder, cells):
    keep, *drop = [(20 * x + 5, 20 * y + 5) for x, y in cells]
    mask = finder(PHOTO, read_prompts(keep=[keep], drop=drop), as_mask(BALL | BLOCK))
    assert mask[keep[::-1]] > 127 and all(mask[y, x] < 128 for x, y in drop)


def test_a_photo_is_encoded_once_whoever_sends_it(finder, monkeypatch):
    calls, run = [], Segmenters.run

    def counted(self, name, **inputs):
        calls.append(name)
        return run(self, name, **inputs)

    monkeypatch.setattr(Segmenters, "run", counted)
    copy = pickle.loads(pickle.dumps(finder))
    prompts = [read_prompts(keep=point) for point in (ON_APART, ON_BALL, ON_APART)]
    with ThreadPoolExecutor(3) as pool:
        masks = list(pool.map(lambda each: copy(read_photo(RGB.copy()), each), prompts))
    assert calls.count("sam_encoder") == 1
    np.testing.assert_array_equal(masks[0], masks[2])
    copy(read_photo(RGB[::-1]), prompts[0])
    assert calls.count("sam_encoder") == 2


@pytest.mark.parametrize("prompts", [{"box": (2110, 1310, 2291, 1491)}, {"keep": (2200, 1400)}])
def test_a_small_subject_in_a_large_photo_keeps_its_detail(finder, prompts):
    y, x = np.ogrid[-1400:600, -2200:800]
    cog = np.hypot(x, y) < 78 + 12 * np.cos(12 * np.arctan2(y, x))
    rgb = np.where(cog[..., None], np.uint8([150, 70, 30]), np.uint8(230))
    assert iou(finder(read_photo(rgb), read_prompts(**prompts)), cog) > 0.95


@pytest.mark.parametrize("shape", [(1, 1), (2, 900), (5000, 3)])
def test_odd_shapes_give_a_mask_or_a_refusal(finder, shape):
    photo = read_photo(cv2.resize(RGB, shape[::-1]).astype(np.uint16) * 257)
    assert finder(photo, read_prompts(keep=(0, 0))).max() > 127


def test_a_model_of_another_kind_is_no_head():
    with pytest.raises(InputError, match="give a subject head"):
        SubjectFinder(head=BUNDLED_REFINER)


@pytest.fixture(params=["by colour", "by SAM"])
def correct(request):
    if request.param == "by colour":
        return correct_with_scribbles
    return request.getfixturevalue("finder").correct_with_scribbles


def scribbles(*lines):
    canvas = np.zeros(RGB.shape[:2], np.uint8)
    for label, start, end in lines:
        cv2.line(canvas, start, end, label, 5)
    return canvas


def test_strokes_take_the_parts_that_they_lie_on(correct):
    drawn = scribbles((REMOVE, (265, 170), (270, 230)), (KEEP, (380, 80), (420, 100)))
    corrected = correct(PHOTO, as_mask(BALL | BLOCK), drawn)
    assert iou(corrected, BALL | APART) > 0.96
    np.testing.assert_array_equal(corrected[:, :200], as_mask(BALL)[:, :200])


def test_a_dab_holds_but_takes_neither_the_subject_nor_the_wall(correct):
    drawn = scribbles(
        (REMOVE, (100, 150), (108, 150)), (KEEP, (20, 330), (30, 330)), (SOFT, (50, 190), (60, 190))
    )
    corrected = correct(PHOTO, cv2.resize(as_mask(BALL), (240, 180)), drawn)
    assert (corrected[drawn == KEEP] == 255).all() and not corrected[drawn == REMOVE].any()
    assert iou(corrected, BALL) > 0.97
