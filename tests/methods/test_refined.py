"""What the bundled network must do on everyday photos, each on a drawn example of the kind."""

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from deeplab_matting import InputError, cutout
from deeplab_matting.data.synthesis.subjects import generate_background, generate_subject
from deeplab_matting.imaging.colours import composite, to_linear, to_stored
from deeplab_matting.imaging.photo import quantize
from deeplab_matting.imaging.resizing import resize
from deeplab_matting.imaging.trimap import shrink, trimap_around
from deeplab_matting.methods import refined
from tests.methods.drawings import BROWN, HAIRY, SIDE, SOFT, WALL, drawn, photo_of, textured


@pytest.mark.parametrize("front, back", [(240, 12), (25, 250)])
@pytest.mark.parametrize("mixed_in_light", [False, True])
@pytest.mark.parametrize("linear_light", [False, True])
def test_a_cutout_pasted_back_is_the_photo(front, back, mixed_in_light, linear_light):
    layers = [np.full(3, level / 255, np.float32) for level in (front, back)]
    photo = photo_of(HAIRY, *layers)
    if mixed_in_light:
        photo = quantize(to_stored(composite(to_linear(layers[0]), HAIRY, to_linear(layers[1]))))
    matte = cutout(photo, trimap_around(HAIRY, 8), linear_light=linear_light)
    error = np.abs(255 * matte.composite((back,) * 3) - photo)[SOFT].mean()
    assert error < (15 if linear_light else 4)  # the other kind of alpha is 30 or more out


def test_it_beats_the_sparse_method_that_it_starts_from():
    """An untrained refiner would give a ratio of 1."""
    errors = np.zeros(2)
    for seed, kind in enumerate(["fur", "hair", "leaves", "product"]):
        rng = np.random.default_rng(seed)
        colours, alpha = generate_subject(rng, 256, kind=kind)
        photo, trimap = (
            photo_of(alpha, colours, generate_background(rng, 256)),
            trimap_around(alpha, 6, 0.01),
        )
        mattes = (cutout(photo, trimap, method=name) for name in ("refined", "sparse"))
        errors += [np.abs(matte.alpha - alpha).sum() for matte in mattes]
    assert errors[0] < 0.85 * errors[1]


def test_a_thumbnail_is_matted_about_as_well_without_the_sparse_codes(monkeypatch):
    errors = []
    for largest in (refined._THUMBNAIL, 0):
        monkeypatch.setattr(refined, "_THUMBNAIL", largest)
        errors.append(0)
        for seed, kind in enumerate(2 * ["fur", "hair", "leaves", "product"]):
            rng = np.random.default_rng(seed)
            colours, alpha = generate_subject(rng, 256, kind=kind)
            photo = resize(photo_of(alpha, colours, generate_background(rng, 256)), (128, 128))
            alpha = resize(alpha, (128, 128))
            errors[-1] += np.abs(cutout(photo, trimap_around(alpha, 2, 0.01)).alpha - alpha).sum()
    assert errors[0] != errors[1] and errors[0] < 1.1 * errors[1]


def test_whiskers_are_followed_to_their_ends_unless_a_band_is_set():
    photo, mask = photo_of(HAIRY), drawn() > 0.5
    tips = SOFT & (drawn(radius=130) == 0)
    assert np.abs(cutout(photo, mask=mask).alpha - HAIRY)[tips].mean() < 0.15  # 0.5 if they are cut
    assert not cutout(photo, mask=mask, band=8).alpha[tips].any()


def test_a_line_in_the_background_is_not_a_whisker():
    alpha, wall = drawn(), np.tile(WALL, (SIDE, SIDE, 1))
    wall[40:42] = BROWN
    assert not cutout(photo_of(alpha, back=wall), mask=alpha > 0.5).alpha[:60].any()


def test_a_right_mask_keeps_its_crisp_edge_and_its_thin_parts():
    alpha = drawn((0.5, 190, 7))
    photo = photo_of(alpha, textured(np.float32([0.5, 0.5, 0.5]), 0), textured(0.7 * WALL, 1))
    mask = resize(alpha, (130, 130)) > 0.5
    matte = cutout(photo, mask=mask)
    assert matte.alpha[shrink(alpha == 1, 2)].min() > 0.95
    enlarged = resize(mask.astype(np.float32), alpha.shape)
    assert np.abs(matte.alpha - alpha).sum() < 0.8 * np.abs(enlarged - alpha).sum()


def test_a_masks_false_holes_and_gaps_close_and_a_real_hole_stays():
    alpha = drawn(radius=230)
    alpha[100:112, 100:112] = 0
    mask = quantize(alpha)
    for x in (180, 220, 260):
        cv2.circle(mask, (x, 250), 5, 0, -1)
    mask[150:200, 250:300] = 110
    mask[-3:] = 0
    matte = cutout(photo_of(alpha, textured(BROWN, 0), textured(WALL, 1)), mask=mask)
    assert matte.alpha[shrink(alpha == 1, 3)].min() > 0.9
    assert matte.alpha[103:109, 103:109].max() < 0.1


def test_a_masks_trimap_gives_nearly_the_same_matte():
    photo = photo_of(HAIRY, textured(BROWN, 0))
    first = cutout(photo, mask=drawn() > 0.5)
    second = cutout(photo, first.trimap)
    assert np.abs(first.alpha - second.alpha)[first.trimap == 128].mean() < 0.05


def test_a_small_subject_in_a_large_photo_keeps_its_detail():
    margins = [(900, 700), (400, 1800)]
    photo = np.pad(photo_of(HAIRY), [*margins, (0, 0)], "edge")
    matte = cutout(photo, mask=np.pad(drawn() > 0.5, margins))
    assert np.abs(matte.alpha - np.pad(HAIRY, margins))[np.pad(SOFT, margins)].mean() < 0.1


def test_glass_needs_no_known_foreground_and_keeps_its_highlight():
    shape, glint = drawn(), cv2.GaussianBlur(np.roll(drawn(radius=10), 35, 0), (0, 0), 2)
    rim = shape * (1 - cv2.GaussianBlur(shape, (0, 0), 4))
    alpha = np.clip(0.08 * shape + rim + glint, 0, 1)
    photo = photo_of(alpha, np.ones(3, np.float32), textured(BROWN, 0, 0.02))
    matte = cutout(photo, np.where(drawn(radius=100) > 0, 128, 0).astype(np.uint8))
    assert np.median(matte.alpha[shape == 1]) < 0.3 and matte.alpha[glint > 0.95].min() > 0.55


def test_hair_before_a_green_screen_is_not_green():
    screen = np.float32([0.1, 0.7, 0.25])
    lit = composite(screen, 0.4 * (1 - cv2.GaussianBlur(HAIRY, (0, 0), 3)), BROWN)
    matte = cutout(photo_of(HAIRY, lit, screen), mask=HAIRY > 0.5)
    green = matte.foreground[..., 1] - matte.foreground[..., ::2].max(axis=2)
    assert (matte.alpha * green).max() < 12 / 255


@settings(max_examples=60)
@given(
    seed=st.integers(0, 999),
    shape=st.tuples(st.integers(1, 70), st.integers(2, 70)),
    cells=st.integers(2, 30),
    band=st.sampled_from([None, 0, 2, 50]),
    hard=st.booleans(),
)
def test_any_mask_gives_a_sound_matte_or_one_line(seed, shape, cells, band, hard):
    rng = np.random.default_rng(seed)
    photo = resize(rng.integers(256, size=(cells, cells, 3), dtype=np.uint8), shape)
    mask = resize(rng.random((cells, cells), np.float32), shape) ** rng.choice([0.2, 1, 4])
    mask[0, 0], mask[-1, -1] = 0, 1
    try:
        matte = cutout(photo, mask=mask > 0.5 if hard else mask, band=band)
    except InputError as error:
        assert not hard and "\n" not in str(error)
        return
    known = matte.trimap != 128
    np.testing.assert_array_equal(matte.alpha[known], matte.trimap[known] / 255)
    assert all(0 <= x.min() <= x.max() <= 1 for x in (matte.alpha, matte.foreground))
