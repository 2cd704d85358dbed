import io

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from deeplab_matting import InputError, cutout
from deeplab_matting.guides.labels import Labels, parse_labels
from deeplab_matting.guides.masks import read_mask
from deeplab_matting.guides.trimaps import read_trimap
from deeplab_matting.imaging.photo import read_photo
from tests.support import scene as make_scene
from tests.support import to_bytes

SCENE = make_scene(96, 128)
PHOTO = read_photo(SCENE.image)
INSIDE = np.uint8(SCENE.alpha > 0.5)
MASK, OBJECTS = 255 * INSIDE, INSIDE * np.uint8(1 + (np.arange(128) > 60))
REGIONS = SCENE.trimap // 127  # 0 background, 1 unknown, 2 subject
VIRIDIS = np.uint8([(68, 1, 84), (253, 231, 37)])[INSIDE]


def saved(pixels, format_name="PNG", palette=None):
    file = io.BytesIO()
    if format_name == "NPY":
        np.save(file, pixels)
        return file
    image = Image.fromarray(pixels)
    if palette:
        image.putpalette(palette)
    image.save(file, format_name)
    return file


def layer(grey, opacity):
    return np.uint8(np.dstack(np.broadcast_arrays(grey, grey, grey, opacity)))


MASKS = {
    "instances": OBJECTS,
    "high classes": np.uint8([0, 40, 90])[OBJECTS],
    "16-bit instances": saved(np.uint16([0, 26001, 300])[OBJECTS]),
    "float instances": np.float32(OBJECTS),
    "0/1 JPEG": saved(INSIDE, "JPEG"),
    "0/15 JPEG": saved(15 * INSIDE, "JPEG"),
    "palette": saved(OBJECTS, palette=[0, 0, 0, 128, 0, 0, 0, 128, 0]),
    "colours on black": np.uint8([(0, 0, 0), (0, 0, 128), (255, 0, 0)])[OBJECTS],
    "canvas": layer(MASK, 255 - (np.arange(MASK.size) == 5).reshape(MASK.shape)),
    "white and black on a layer": layer(MASK, 255 * (REGIONS > 0)),
    "black on a layer": layer(0, MASK),
    "half opaque": layer(MASK, 127 * INSIDE),
    "logits": np.float16(20 * SCENE.alpha - 10)[None],
    "logits in a file": saved(np.float16(20 * SCENE.alpha - 10)[None, None], "NPY"),
    "-1 and 1": 2.0 * INSIDE - 1,
}


@pytest.mark.parametrize("form", MASKS)
def test_plain_masks_of_any_form_give_the_subject(form):
    lost = 0.03 if form == "0/1 JPEG" else 0.004  # JPEG keeps a step of one level only by blocks
    assert np.mean((read_mask(MASKS[form], PHOTO) > 127) != INSIDE) < lost


def test_soft_values_are_kept():
    smoke = cv2.GaussianBlur(np.random.default_rng(0).normal(size=MASK.shape), (0, 0), 3)
    for soft in (SCENE.alpha, 0.8 * SCENE.alpha**4 * np.linspace(0.5, 1.5, 128), 0.4 + 3 * smoke):
        np.testing.assert_array_equal(read_mask(to_bytes(soft), PHOTO), to_bytes(soft))
    logits = np.float32(8 * SCENE.alpha - 4)
    np.testing.assert_allclose(read_mask(logits, PHOTO), 255 / (1 + np.exp(-logits)), atol=0.51)


def test_a_cutout_of_something_black_and_white_is_read_by_its_alpha():
    stripes = np.broadcast_to(np.arange(128) // 8 % 2 * 255, MASK.shape)
    photo = read_photo(layer(stripes, 255))
    np.testing.assert_array_equal(read_mask(layer(stripes, MASK), photo), MASK)


@pytest.mark.parametrize("read", [read_mask, read_trimap])
@pytest.mark.parametrize(
    "image, found, expected",
    [
        (np.uint8([2, 3, 1])[REGIONS], "labels 1, 2 and 3", SCENE.trimap),
        (np.uint8([0, 255, 15])[REGIONS], "labels 0, 15 and 255", SCENE.trimap),
        (np.uint8([0, 255, 57])[REGIONS], "labels 0, 57 and 255", SCENE.trimap),
        (np.uint8(np.where(REGIONS == 1, 2 + INSIDE, INSIDE)), "labels 0, 1, 2 and 3", MASK),
        (VIRIDIS, "two colours, #440154 and #fde725", MASK),
    ],
    ids=["Pet", "VOC", "COCO", "GrabCut", "viridis"],
)
def test_a_refusal_names_the_values_and_labels_that_work(read, image, found, expected):
    with pytest.raises(InputError, match=found) as refusal:
        read(saved(image), PHOTO)
    advice = str(refusal.value).split("--labels=")[1].split()[0].rstrip(".")
    np.testing.assert_array_equal(read(saved(image), PHOTO, parse_labels(advice)), expected)


@given(st.lists(st.integers(0, 2**16 - 1), min_size=3, max_size=3, unique=True))
def test_any_three_numbers_can_be_named(numbers):
    labels = parse_labels({"keep": numbers[2], "unknown": [numbers[1]]})
    image = saved(np.uint16(numbers)[REGIONS])
    np.testing.assert_array_equal(read_trimap(image, PHOTO, labels), SCENE.trimap)


def test_labels_as_people_write_them():
    for text in (
        "keep:1,2,3,unknown:-1",
        " Keep: 1-3, unknown:-1, remove:0",
        "keep:1,unknown:-1,keep:2-3",
    ):
        assert parse_labels(text) == Labels((1, 2, 3), (-1,))
    for wrong in (
        "",
        "1,3",
        "keep",
        "kept:1",
        "keep:x",
        "keep:1,unknown:1",
        {"keep": 0.5},
        {1: 2},
        3,
    ):
        with pytest.raises(InputError, match="keep:1,unknown:3"):
            parse_labels(wrong)


def test_labels_reach_the_matte():
    pet = np.uint8([2, 3, 1])[REGIONS]
    matte = cutout(SCENE.image, pet, labels="keep:1,unknown:3")
    np.testing.assert_array_equal(matte.alpha, cutout(SCENE.image, SCENE.trimap).alpha)
    with pytest.raises(InputError, match="1, 2 and 3, and none is named"):
        cutout(SCENE.image, mask=pet, labels="keep:7")


@pytest.mark.parametrize("guide", ["trimap", "mask"])
def test_only_a_black_guide_gives_an_empty_cutout(guide, caplog):
    assert not cutout(SCENE.image, **{guide: 0 * MASK}).alpha.any()
    assert "wholly black" in caplog.text
    noise = np.random.default_rng(0).integers(0, 9, MASK.shape, np.uint8)
    for faint in (noise, noise / 200, np.full_like(MASK, 7), np.full(MASK.shape, -5.0)):
        with pytest.raises(InputError):
            cutout(SCENE.image, **{guide: faint})
    with pytest.raises(InputError, match="empty cut-out"):
        cutout(np.dstack([SCENE.image, ~MASK]), MASK)
