import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from deeplab_matting import InputError, cutout, load_matter
from deeplab_matting.evaluation import entrants, scoring
from deeplab_matting.evaluation.datasets import open_dataset
from deeplab_matting.methods import spill
from deeplab_matting.methods.table import METHODS
from deeplab_matting.threads import map_ahead
from tests.support import load, save
from tests.support import scene as make_scene


@pytest.fixture(scope="module", params=METHODS)
def matter(request):
    return load_matter(request.param)


def test_a_known_alpha_and_foreground_are_recovered(matter):
    scene = make_scene(96, 128)
    matte, unknown = matter(scene.image, scene.trimap), scene.trimap == 128
    assert np.abs(matte.alpha - scene.alpha)[unknown].mean() < 0.025
    assert np.abs(matte.foreground - scene.foreground)[scene.alpha > 0.3].mean() < 0.02


@given(
    seed=st.integers(0, 999),
    height=st.integers(1, 40),
    width=st.integers(2, 40),
    levels=st.sampled_from([1, 2, 256]),
)
def test_the_promises_hold_on_any_input(matter, seed, height, width, levels):
    rng = np.random.default_rng(seed)
    image = (rng.integers(levels, size=(height, width, 3)) * (255 // max(levels - 1, 1))).astype(
        np.uint8
    )
    trimap = rng.choice(np.uint8([0, 128, 255]), (height, width), p=rng.dirichlet([1, 3, 1]))
    trimap[0, 0], trimap[-1, -1] = 0, 255
    matte, known = matter(image, trimap), trimap != 128

    assert matte.alpha.dtype == matte.foreground.dtype == np.float32
    assert matte.foreground.shape == image.shape
    assert all(0 <= x.min() <= x.max() <= 1 for x in (matte.alpha, matte.foreground))
    np.testing.assert_array_equal(matte.alpha[known], trimap[known] / 255)
    if spill._screen_colour(image, matte.alpha) is None:  # a few noisy pixels can pass for one
        opaque = matte.alpha == 1
        np.testing.assert_array_equal(matte.foreground[opaque], image[opaque] / np.float32(255))
    assert not matte.foreground[matte.alpha == 0].any()


def test_lossless_re_encoding_changes_nothing(matter, tmp_path, scene):
    expected = matter(scene.image, scene.trimap)
    files = [
        save(tmp_path / f"a.{suffix}", scene.image, lossless=True)
        for suffix in ("png", "tif", "webp")
    ]
    opaque = Image.fromarray(scene.image).convert("RGBA")
    for image in [*files, opaque, scene.image * np.uint16(257), np.asfortranarray(scene.image)]:
        matte = matter(image, save(tmp_path / "t.bmp", scene.trimap))
        np.testing.assert_array_equal(matte.alpha, expected.alpha)
        np.testing.assert_array_equal(matte.foreground, expected.foreground)


def test_inputs_are_left_alone_and_threads_agree(matter, scene):
    image = np.float32(scene.image / 255)
    before = image.copy()
    alphas = list(map_ahead(lambda _: matter(image, scene.trimap).alpha, range(6), workers=3))
    np.testing.assert_array_equal(image, before)
    assert all(np.array_equal(alpha, alphas[0]) for alpha in alphas)


def test_existing_transparency_is_kept(scene):
    opacity = np.full(scene.trimap.shape, 255, np.uint8)
    opacity[:20], opacity[20:24] = 0, 51
    matte = cutout(np.dstack([scene.image, opacity]), scene.trimap)
    np.testing.assert_allclose(
        matte.alpha, cutout(scene.image, scene.trimap).alpha * opacity / 255, atol=1e-6
    )
    assert not matte.foreground[:20].any()


@pytest.mark.parametrize("shape", [(1, 1), (6, 5)])
@pytest.mark.parametrize("level", [0, 255])
def test_a_trimap_without_unknowns_is_the_answer(shape, level):
    matte = cutout(np.full((*shape, 3), 9, np.uint8), np.full(shape, level, np.uint8))
    assert (matte.alpha == level / 255).all()


def test_missing_regions_are_named(scene):
    for trimap, method, words in [
        (scene.trimap.clip(0, 128), "sparse", "no foreground"),
        (scene.trimap.clip(128), "sparse", "no background"),
        (scene.trimap.clip(128), "refined", "no background"),
    ]:
        with pytest.raises(InputError, match=words):
            cutout(scene.image, trimap, method=method)


def test_contradictory_arguments_are_refused(scene):
    for arguments in [
        {"trimap": scene.trimap, "mask": scene.trimap},
        {"trimap": scene.trimap, "band": 3},
    ]:
        with pytest.raises(InputError):
            cutout(scene.image, **arguments)
    for arguments in [
        {"method": "knn"},
        {"method": "sparse", "model": "x"},
        {"model": "absent"},
        {"canvas": 99},
    ]:
        with pytest.raises(InputError):
            load_matter(**arguments)


@pytest.mark.parametrize(
    "method, trimap_set, ceiling",
    [
        ("closed_form", "Trimap1", 4.66),
        ("sparse", "Trimap1", 3.4),
        ("sparse", "Trimap2", 4.4),
        ("context_aware", "Trimap1", 2.9),
        ("refined", "Trimap1", 2.26),
        ("refined", "Trimap2", 2.5),
    ],
)
def test_benchmark_error_ceilings(third_party, method, trimap_set, ceiling):
    dataset = open_dataset(third_party / "data" / "alphamatting", trimap_set)
    results = scoring.score_cases(dataset, {method: entrants.from_matter(load_matter(method))})
    assert np.mean([result[method]["sad"] for result in results]) < ceiling


@pytest.mark.parametrize(
    "photo, guide, file",
    [
        ("lemur.png", "trimap", "lemur_trimap.png"),
        ("plant_image.jpg", "trimap", "plant_trimap.png"),
        ("apple_image.jpg", "trimap", "apple_trimap.jpg"),
        ("lion_image.jpg", "trimap", "lion_trimap.jpg"),
        ("retriever_rgb.png", "trimap", "retriever_trimap.png"),
        ("dandelion.bmp", "scribbles", "dandelion_m.bmp"),
    ],
)
def test_real_files_give_cutouts(third_party, command, tmp_path, photo, guide, file):
    folder = third_party / "data" / "realworld"
    assert (
        command(
            "cutout", image=folder / photo, output=tmp_path / "a.png", **{guide: folder / file}
        )[0]
        == 0
    )
    alpha = load(tmp_path / "a.png")[..., 3]
    assert np.mean(alpha == 0) > 0.1 and np.mean(alpha > 200) > 0.02 and len(np.unique(alpha)) > 100


def test_real_mistakes_are_explained(third_party):
    folder = third_party / "data" / "realworld"
    with pytest.raises(InputError, match=r"trimap.png is 448 x 448 but .*glass.jpg is 1293 x 1121"):
        cutout(folder / "two_glass.jpg", folder / "two_glass_trimap.png")
    with pytest.raises(InputError, match="looks like a photo"):
        cutout(folder / "dandelion.bmp", folder / "dandelion_m.bmp")
