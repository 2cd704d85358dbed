import numpy as np
import pytest
import scipy.optimize
import skimage.color
from hypothesis import given
from hypothesis import strategies as st

from deeplab_matting.classical import dictionaries
from deeplab_matting.classical.coder import sparse_codes
from deeplab_matting.classical.expansion import expand_trimap
from deeplab_matting.classical.sparse import code_pixels, features
from deeplab_matting.classical.superpixels import Samples, sample_region
from deeplab_matting.imaging.photo import to_float


def scipy_objective(signal, atoms):
    """The nearest point of a convex hull, as a non-negative least-squares problem."""
    matrix = np.vstack([(atoms - signal).T, np.ones(len(atoms))]).astype(float)
    beta = scipy.optimize.nnls(matrix, [0] * 6 + [1], maxiter=10_000)[0]
    return np.sum((beta @ atoms / beta.sum() - signal) ** 2)


@given(
    seed=st.integers(0, 999),
    count=st.integers(1, 240),
    kind=st.sampled_from(["any", "colours", "greys", "twins"]),
)
def test_codes_reach_scipys_objective(seed, count, kind):
    rng = np.random.default_rng(seed)
    vectors = rng.random((count + 12, 6), np.float32)
    if kind != "any":
        colours = vectors[:, [0, 0, 0]] if kind == "greys" else vectors[:, :3]
        vectors = features(np.round(colours * 2) / 2 if kind == "twins" else colours)
    signals, atoms = vectors[:12], np.vstack([np.zeros(6, np.float32), vectors[12:]])
    table = np.tile(np.arange(count + 1, dtype=np.int32), (2, 1))
    sizes = rng.choice([count // 2 + 1, count + 1], 12)
    active, weights, errors = sparse_codes(signals, atoms, table, np.array([0, 5, 12]), sizes)

    assert (weights >= 0).all() and (active < sizes[:, None]).all()
    np.testing.assert_allclose(weights.sum(axis=1), 1, atol=1e-5)
    reached = np.sum((np.einsum("nk,nkf->nf", weights, atoms[active]) - signals) ** 2, axis=1)
    best = [
        scipy_objective(signal, atoms[:size]) for signal, size in zip(signals, sizes, strict=True)
    ]
    np.testing.assert_allclose(reached, best, atol=2e-6)
    np.testing.assert_allclose(errors, best, atol=2e-6)


def test_features_are_rgb_and_lab():
    colours = np.random.default_rng(0).random((200, 3), np.float32) ** 3
    lab = (skimage.color.rgb2lab(colours) + np.array([0, 128, 128])) / [100, 255, 255]
    expected = np.hstack([colours, lab])
    np.testing.assert_allclose(
        features(colours), expected / np.linalg.norm(expected, axis=1)[:, None], atol=1e-3
    )


@pytest.mark.parametrize("count", [3, 500])
def test_nearest_samples_match_sorting(count):
    rng = np.random.default_rng(0)
    blocks = dictionaries.Blocks(rng.random((90, 130)) < 0.02)
    samples = Samples(np.zeros((count, 3)), 150 * rng.random((count, 2), np.float32))
    distances = np.linalg.norm(blocks.centres[:, None] - samples.positions, axis=2)
    found = np.take_along_axis(distances, dictionaries.nearest_samples(blocks, samples), axis=1)
    np.testing.assert_allclose(found, np.sort(distances, axis=1)[:, :120], rtol=1e-5)


def test_probability_follows_equations_2_and_3():
    rng = np.random.default_rng(0)
    blocks = dictionaries.Blocks(np.ones((8, 16), bool))
    colours, close = rng.random((128, 3)), rng.random((2, 2, 10, 3))
    p_f, p_b = (
        np.exp(-np.sum((colours[:, None] - side[blocks.owner]) ** 2, axis=(1, 2)) / (10 * 0.1))
        for side in close
    )
    np.testing.assert_allclose(
        dictionaries.foreground_probability(colours, blocks, *close), p_f / (p_f + p_b)
    )


def test_only_widely_ambiguous_pixels_are_doubtful():
    blocks = dictionaries.Blocks(np.ones((20, 40), bool))
    probability = np.where((blocks.xs < 20) | (blocks.xs == 30), 0.5, 0.9)
    np.testing.assert_array_equal(dictionaries.is_doubtful(probability, blocks), blocks.xs <= 17)


def test_expansion_matches_its_definition():
    rng = np.random.default_rng(0)
    image = 0.05 * rng.random((24, 24, 3), np.float32)
    trimap = np.full((24, 24), 128, np.uint8)
    trimap[:2], trimap[-2:] = 0, 255
    expected, known = trimap.copy(), np.argwhere(trimap != 128)
    for y, x in np.argwhere(trimap == 128):
        distance = np.hypot(*(known - (y, x)).T)
        alike = 255 * np.linalg.norm(image[tuple(known.T)] - image[y, x], axis=1) <= 9 - distance
        if alike.any():
            expected[y, x] = trimap[tuple(known[alike][distance[alike].argmin()])]
    assert (expected != trimap).sum() > 20
    np.testing.assert_array_equal(expand_trimap(image, trimap), expected)


def test_superpixels_stay_in_the_band_and_follow_colour_edges():
    image = np.zeros((100, 200, 3), np.float32)
    image[45:] = 1
    region = np.arange(200) < np.full((100, 1), 120)
    samples = sample_region(image, region)
    assert 30 <= len(samples.colours) <= 60 and samples.positions[:, 1].min() >= 80
    assert np.minimum(samples.colours, 1 - samples.colours).max() < 0.01


def test_codes_alone_recover_a_mixture(scene):
    codes = code_pixels(to_float(scene.image), scene.trimap)
    assert np.abs(codes.alpha - scene.alpha)[scene.trimap == 128].mean() < 0.03
