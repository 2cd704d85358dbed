import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from deeplab_matting import InputError, Matte, cutout
from tests.support import load


def matte_of(alpha, colour=(0.9, 0.6, 0.2), **fields):
    alpha = np.float32(alpha)
    trimap = np.uint8(np.select([alpha == 1, alpha == 0], [255, 0], 128))
    return Matte(alpha, np.float32(colour) * (alpha > 0)[..., None], trimap, **fields)


def extent(alpha):
    rows, columns = np.nonzero(alpha)
    return rows.min(), columns.min(), rows.max() + 1, columns.max() + 1


sides = st.integers(20, 200)


@given(st.tuples(sides, sides), st.tuples(sides, sides), st.floats(0, 0.4))
def test_the_subject_is_centred_and_as_large_as_fits(shape, size, margin):
    framed = matte_of(np.pad(np.ones(shape), [(3, 40), (25, 0)])).framed(size, margin)
    top, left, bottom, right = extent(framed.alpha)
    assert framed.alpha.shape == framed.trimap.shape == size[::-1]
    assert abs(top + bottom - size[1]) <= 1 and abs(left + right - size[0]) <= 1
    scale = (1 - 2 * margin) * min(size[0] / shape[1], size[1] / shape[0])
    assert (bottom - top, right - left) == pytest.approx(scale * np.array(shape), abs=0.7)
    assert set(np.unique(framed.alpha)) <= {0, 1}


@pytest.mark.parametrize("linear_light", [False, True])
@pytest.mark.parametrize("side", [17, 300])
def test_scaling_leaves_no_rim_and_keeps_a_mattes_promises(scene, side, linear_light):
    framed = matte_of(scene.alpha, linear_light=linear_light).framed((side, side), 0.1)
    assert framed.alpha.dtype == framed.foreground.dtype == np.float32
    assert np.abs(framed.foreground[framed.alpha > 0] - (0.9, 0.6, 0.2)).max() < 1e-4
    assert not framed.foreground[framed.alpha == 0].any()
    known = framed.trimap != 128
    np.testing.assert_array_equal(framed.alpha[known], framed.trimap[known] / 255)


def test_lossy_webp_has_no_dark_rim_and_exact_alpha(scene):
    matte = matte_of(scene.alpha > 0.5, colour=(1, 1, 1))
    rgba = load(io.BytesIO(matte.encode("webp", quality=60)))
    np.testing.assert_array_equal(rgba[..., 3], 255 * matte.alpha)
    assert rgba[matte.alpha == 1, :3].min() > 245


@pytest.mark.parametrize(("linear_light", "grey"), [(False, 127.5), (True, 187.5)])
def test_shrinking_mixes_light_if_asked(linear_light, grey):
    stripes = np.float32(np.broadcast_to((np.arange(8) % 2)[:, None], (8, 8, 3)))
    matte = matte_of(np.ones((8, 8)), stripes, linear_light=linear_light)
    np.testing.assert_allclose(255 * matte.framed((4, 4)).foreground, grey, atol=0.1)


@pytest.mark.parametrize(
    ("top", "side", "alpha", "stays"),
    [
        (10, 3, 1, False),  # dust
        (10, 20, 0.2, False),  # a mask's stray blob, after matting
        (10, 8, 1, True),  # an earring
        (10, 60, 0.2, True),  # smoke
        (195, 2, 0.1, True),  # the loose end of a hair
    ],
)
def test_specks_do_not_move_the_frame_but_small_objects_do(top, side, alpha, stays):
    layer = np.zeros((450, 300))
    layer[200:400, 50:250] = 1
    plain = matte_of(layer).framed((100, 100), 0.1)
    layer[top : top + side, 100 : 100 + side] = alpha
    assert matte_of(layer).cropped().alpha.shape == (400 - top if stays else 200, 200)
    assert np.array_equal(matte_of(layer).framed((100, 100), 0.1).alpha, plain.alpha) != stays


def test_the_crop_fits_a_subject_and_its_pole(third_party):
    faults = third_party / "faults"
    cropped = cutout(faults / "pole.jpg", mask=faults / "pole_mask.png").cropped()
    assert cropped.alpha.shape == pytest.approx((657, 954), abs=12)


def test_a_margin_alone_pads_and_an_empty_matte_gives_an_empty_frame():
    padded = matte_of(np.pad(np.ones((40, 80)), 30)).framed(margin=0.1)
    assert padded.alpha.shape == (50, 100) and extent(padded.alpha) == (5, 10, 45, 90)
    empty = matte_of(np.zeros((9, 9))).framed((30, 20)).to_pil()
    assert empty == Image.new("RGBA", (30, 20))


@pytest.mark.parametrize(
    "options",
    [
        *({"size": size} for size in [(0, 5), (5.5, 5), 100, "10x10", (1, 2, 3), (10**5, 10**5)]),
        *({"margin": margin} for margin in [-0.1, 0.5, 10, np.nan, "0.1", 0.4999999]),
    ],
)
def test_impossible_frames_are_refused(options):
    with pytest.raises(InputError):
        matte_of(np.ones((9, 9))).framed(**options)
