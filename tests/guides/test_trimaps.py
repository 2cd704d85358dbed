import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from deeplab_matting import InputError
from deeplab_matting.guides.trimaps import read_trimap, snap_greys
from deeplab_matting.imaging.photo import read_photo
from deeplab_matting.imaging.trimap import trimap_around
from tests.support import save, stored_as
from tests.support import scene as make_scene


def read(source, scene):
    return read_trimap(source, read_photo(scene.image))


@given(grey=st.integers(26, 229), black=st.integers(0, 12), white=st.integers(243, 255))
def test_any_grey_is_unknown(grey, black, white):
    trimap = make_scene().trimap
    painted = np.select([trimap == 0, trimap == 255], [black, white], grey).astype(np.uint8)
    np.testing.assert_array_equal(snap_greys(painted), trimap)


def test_several_greys_and_thin_strokes_are_unknown(scene):
    painted = scene.trimap.copy()
    painted[:20][painted[:20] == 128] = 50
    painted[28:][painted[28:] == 128] = 210
    np.testing.assert_array_equal(snap_greys(painted), scene.trimap)
    assert snap_greys(np.uint8([[0, 40, 255]])).tolist() == [[0, 128, 255]]


def test_array_types_agree(scene):
    trimap = scene.trimap
    for array in (
        trimap / 255,
        trimap * 1.0,
        trimap.astype(int),
        trimap.astype(np.uint16),
        trimap[..., None],
    ):
        np.testing.assert_array_equal(read(array, scene), trimap)
    for binary in (trimap > 128, (trimap > 128).astype(np.uint8)):
        np.testing.assert_array_equal(read(binary, scene), np.where(trimap > 128, 255, 0))


def test_file_modes_agree(tmp_path, scene):
    image = Image.fromarray(scene.trimap)
    layer = np.dstack([scene.trimap] * 3 + [np.where(scene.trimap == 128, 0, 255).astype(np.uint8)])
    layer[scene.trimap == 128] = 0
    forms = [image.convert(mode) for mode in ("P", "LA", "RGB", "RGBA")]
    for form in [*forms, scene.trimap * np.uint16(257), layer]:
        np.testing.assert_array_equal(read(save(tmp_path / "t.png", form), scene), scene.trimap)


@pytest.mark.parametrize("quality", [60, 75, 90])
def test_jpeg_noise_is_removed(tmp_path, scene, quality):
    trimap = read(save(tmp_path / "t.jpg", scene.trimap, quality=quality), scene)
    assert np.mean(trimap != scene.trimap) < 0.002


def test_anti_aliasing_moves_no_edge(scene):
    np.testing.assert_array_equal(
        read(cv2.GaussianBlur(scene.trimap, (3, 3), 0.5), scene), scene.trimap
    )


def test_mistakes_are_explained(scene):
    trimap, zeros = scene.trimap, np.zeros_like(scene.trimap)
    noise = np.random.default_rng(0).integers(60, 200, trimap.shape, np.uint8)
    for wrong, words in [
        (trimap // 127, "labels 0, 1 and 2"),
        (np.dstack([zeros, zeros, zeros, trimap]), "alpha channel"),
        (np.dstack([scene.image, trimap]), "--mask"),
        (scene.image, "looks like a photo"),
        (noise, "looks like a photo"),
        (np.dstack([trimap, zeros, ~trimap]), "black, grey and white"),
        (trimap[:-1], "64 x 47 but The photo is 64 x 48"),
        (trimap.T, "rotate"),
    ]:
        with pytest.raises(InputError, match=words):
            read(wrong, scene)


def test_a_trimap_drawn_on_the_stored_pixels_is_turned_with_the_photo(tmp_path, scene):
    stored, exif = stored_as(scene.image, 6)
    photo = read_photo(save(tmp_path / "a.jpg", stored, exif=exif))
    np.testing.assert_array_equal(read_trimap(stored_as(scene.trimap, 6)[0], photo), scene.trimap)


def test_trimap_around_a_hard_edge():
    alpha = np.repeat([[0.0] * 6 + [1.0] * 6], 3, axis=0)
    assert trimap_around(alpha, 2)[1].tolist() == [0] * 4 + [128] * 4 + [255] * 4
