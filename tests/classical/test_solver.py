import numpy as np
import pymatting
import pytest
import scipy.sparse
import scipy.sparse.linalg

from deeplab_matting import InputError
from deeplab_matting.classical import solver
from deeplab_matting.classical.foreground import estimate_layers
from deeplab_matting.classical.laplacian import matting_laplacian
from deeplab_matting.guides.trimaps import read_trimap
from deeplab_matting.imaging.photo import read_photo, to_float
from deeplab_matting.imaging.sample import DEMO_PHOTO, DEMO_TRIMAP


@pytest.fixture(scope="module")
def hair():
    photo, window = read_photo(DEMO_PHOTO), np.s_[:90, 140:240]
    return to_float(photo.rgb[window]), read_trimap(DEMO_TRIMAP, photo)[window]


def levins_matrix(image):
    """Not pymatting's, whose inverse by determinant is inexact on grey photos."""
    numbers = np.arange(image[..., 0].size).reshape(image.shape[:2])
    windows = np.lib.stride_tricks.sliding_window_view(numbers, (3, 3)).reshape(-1, 9)
    colours = image.reshape(-1, 3).astype(float)[windows]
    colours -= colours.mean(axis=1, keepdims=True)
    blocks = (
        np.eye(9)
        - 1 / 9
        - colours @ np.linalg.solve(colours.mT @ colours + 1e-7 * np.eye(3), colours.mT)
    )
    return scipy.sparse.csr_array(
        (blocks.ravel(), (windows.repeat(9), np.tile(windows, 9).ravel()))
    )


def direct_solution(image, trimap, target, weights):
    matrix, unknown = levins_matrix(image), (trimap == 128).ravel()
    alpha = target.astype(float).ravel()
    system = matrix[unknown][:, unknown] + scipy.sparse.diags(weights)
    right = weights * alpha[unknown] - matrix[unknown][:, ~unknown] @ alpha[~unknown]
    alpha[unknown] = scipy.sparse.linalg.spsolve(system.tocsc(), right)
    return alpha.reshape(trimap.shape).clip(0, 1)


@pytest.mark.parametrize("form", ["colour", "grey", "flat", "posterised"])
def test_closed_form_matches_a_direct_solve(hair, form):
    image, trimap = hair
    image = {
        "colour": image,
        "grey": image[..., [1, 1, 1]].copy(),
        "flat": np.zeros_like(image),
        "posterised": np.round(image * 24) / 24,
    }[form]
    expected = direct_solution(image, trimap, trimap / 255, np.zeros(np.sum(trimap == 128)))
    errors = np.abs(solver.closed_form_alpha(image, trimap) - expected)[trimap == 128]
    # Iteration stops on the energy, which a few barely constrained pixels hardly affect.
    assert errors.mean() < 0.05 / 255 and errors.max() < 2 / 255


def test_closed_form_matches_pymatting(hair):
    image, trimap = hair
    expected = pymatting.estimate_alpha_cf(image.astype(float), trimap / 255)
    assert np.abs(solver.closed_form_alpha(image, trimap) - expected).max() < 1 / 255


@pytest.mark.parametrize("least", [0, 0.01])  # with the coarse levels, and without
def test_the_data_term_matches_a_direct_solve(hair, least):
    image, trimap = hair
    rng, unknown = np.random.default_rng(0), trimap == 128
    target = np.where(unknown, rng.random(trimap.shape), trimap / 255).astype(np.float32)
    weights = least + 0.1 * rng.random(unknown.sum())
    alpha = solver.solve_alpha(matting_laplacian(image, unknown), target, weights)
    np.testing.assert_allclose(alpha, direct_solution(image, trimap, target, weights), atol=1e-3)


def test_an_unconverged_solve_says_so(hair, monkeypatch):
    monkeypatch.setattr(solver, "_MAX_ITERATIONS", 2)
    with pytest.raises(InputError, match="did not settle"):
        solver.closed_form_alpha(*hair)


def test_the_foreground_is_as_clean_as_pymattings(scene):
    image, soft = to_float(scene.image), (scene.alpha > 0) & (scene.alpha < 1)

    def error(colours):
        return np.abs(scene.alpha[..., None] * (colours - scene.foreground))[soft].mean()

    ours = error(estimate_layers(image, scene.alpha.astype(np.float32))[0])
    assert ours < 0.1 * error(image)
    assert ours < 1.2 * error(pymatting.estimate_foreground_ml(image.astype(float), scene.alpha))
