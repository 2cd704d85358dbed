"""Each loss against a plain NumPy and SciPy version."""

import numpy as np
import pytest
import scipy.ndimage

from deeplab_matting.modeling.vgg import Vgg16
from deeplab_matting.training.losses import LossWeights, l2_regularisation, matting_losses
from tests.support import TINY, seeded_network

RNG = np.random.default_rng(0)
SHAPE = (2, 25, 20)
TRUTH = {
    "alpha": np.float32(RNG.uniform(-0.3, 1.3, (*SHAPE, 1)).clip(0, 1)),
    "foreground": RNG.random((*SHAPE, 3), np.float32),
    "background": RNG.random((*SHAPE, 3), np.float32),
    "trimap": np.float32(RNG.choice([0, 128, 255], (*SHAPE, 1)) / 255),
}
OUTPUTS = {
    "alpha": RNG.random((*SHAPE, 1), np.float32),
    "foreground": RNG.random((*SHAPE, 3), np.float32),
}
A, F, B, UNKNOWN = (
    TRUTH["alpha"],
    TRUTH["foreground"],
    TRUTH["background"],
    TRUTH["trimap"] == np.float32(128 / 255),
)


def loss(name, vgg=None, outputs=OUTPUTS, **options):
    weights = LossWeights(**{"laplacian": 0, name: 2, **options})
    return float(matting_losses(TRUTH, outputs, weights, vgg)[name]) / 2


def pyramid(image):
    def blur(x):
        taps = np.array([1, 4, 6, 4, 1]) / 16
        return scipy.ndimage.convolve(x, np.outer(taps, taps), mode="mirror")

    for _ in range(4):
        down, up = blur(image)[::2, ::2], np.zeros_like(image)
        up[::2, ::2] = down
        yield image - 4 * blur(up)
        image = down
    yield image


@pytest.mark.parametrize("level_means", [False, True])
def test_laplacian(level_means):
    expected = sum(
        2**level * np.abs(p - t).sum() / (p.size if level_means else 25 * 20) / 2
        for ours, true in zip(OUTPUTS["alpha"][..., 0], A[..., 0], strict=True)
        for level, (p, t) in enumerate(zip(pyramid(ours), pyramid(true), strict=True))
    )
    assert loss("laplacian", laplacian_level_means=level_means) == pytest.approx(expected, rel=1e-4)


def test_pixel_losses():
    colour_error = np.abs(OUTPUTS["foreground"] - F)
    assert loss("colour_l1") == pytest.approx(np.mean((A > 0) * colour_error), rel=1e-5)
    assert loss("visible_colour") == pytest.approx(np.mean(UNKNOWN * A * colour_error), rel=1e-5)
    assert loss("alpha_l1") == pytest.approx(
        np.mean(UNKNOWN * np.abs(OUTPUTS["alpha"] - A)), rel=1e-5
    )


def test_deep_matting():
    a = OUTPUTS["alpha"]
    compositing = np.sqrt((a * F + (1 - a) * B - (A * F + (1 - A) * B)) ** 2 + 1e-12).mean(
        -1, keepdims=True
    )
    per_pixel = 0.5 * np.sqrt((a - A) ** 2 + 1e-12) + 0.5 * compositing
    expected = np.mean(
        [pixels[region].mean() for pixels, region in zip(per_pixel, UNKNOWN, strict=True)]
    )
    assert loss("deep_matting") == pytest.approx(expected, rel=1e-4)


def test_errors_that_inference_removes_cost_nothing():
    overshoot = np.where(A == 0, -1, np.where(A == 1, 2, A))
    assert (
        loss("laplacian", outputs={"alpha": np.where(UNKNOWN, overshoot, 0.5)}, pin_known=True) == 0
    )


def test_tempering_weighs_the_easier_sample_more():
    def ratio(tempering):
        """Of the losses when one sample is out by 0.2, and by 0.02."""
        away = np.where(A > 0.5, -1, 1) * np.float32([1, 0])[:, None, None, None]
        outputs = ({"alpha": np.float32(A + error * away)} for error in (0.2, 0.02))
        return np.divide(*(loss("alpha_l1", outputs=x, tempering=tempering) for x in outputs))

    assert ratio(0) == pytest.approx(10, rel=1e-3)
    assert ratio(0.5) == pytest.approx(10 * ((0.02 + 0.0125) / (0.2 + 0.0125)) ** 0.5, rel=1e-2)


def numpy_vgg(weights, image):
    """Channels first, as in torchvision."""
    x = ((image - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]).transpose(2, 0, 1)
    for number in range(22):
        if number in (4, 9, 16):
            channels, height, width = x.shape
            x = (
                x[:, : height // 2 * 2, : width // 2 * 2]
                .reshape(channels, height // 2, 2, -1, 2)
                .max((2, 4))
            )
        elif f"features.{number}.weight" in weights:
            patches = np.lib.stride_tricks.sliding_window_view(
                np.pad(x, [(0, 0), (1, 1), (1, 1)]), (3, 3), (1, 2)
            )
            x = np.einsum(
                "ocij,cyxij->oyx", weights[f"features.{number}.weight"], patches, optimize=True
            )
            x = np.maximum(x + weights[f"features.{number}.bias"][:, None, None], 0)
            if number in (2, 7, 14, 21):
                yield x


def test_feature_losses(small_vgg):
    def expected(images):
        return sum(
            np.mean((ours - true) ** 2) / 2
            for image, target in zip(images, A * F, strict=True)
            for ours, true in zip(
                numpy_vgg(small_vgg, image), numpy_vgg(small_vgg, target), strict=True
            )
        )

    vgg = Vgg16(small_vgg)
    assert loss("alpha_feature", vgg) == pytest.approx(expected(OUTPUTS["alpha"] * F), rel=1e-3)
    assert loss("colour_feature", vgg) == pytest.approx(
        expected(A * OUTPUTS["foreground"]), rel=1e-3
    )


def test_weight_decay_spares_depthwise_kernels_and_the_context_projection():
    network = seeded_network(**TINY)
    variables = network.named_variables()
    decayed = [
        v
        for k, v in variables.items()
        if len(v.shape) == 4 and "depthwise_w" not in k and "comp_proj" not in k
    ]
    expected = 2e-5 * sum(np.sum(v.numpy() ** 2) for v in decayed)
    assert float(l2_regularisation(network, 4e-5)) == pytest.approx(expected, rel=1e-4)
