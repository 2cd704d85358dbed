from unittest import mock

import keras
import numpy as np
import pytest
import tensorflow as tf

from deeplab_matting.training.config import OptimizerConfig
from deeplab_matting.training.optimizers import LossScale, Poly, build_optimizer, orthogonalise
from tests.training.jobs import toy_weights


def test_the_poly_schedule():
    rates = [float(Poly(OptimizerConfig(), 1000)(step)) for step in (0, 500, 1000)]
    assert rates == pytest.approx([7e-4, 7e-4 * 0.5**0.9, 0])
    assert float(Poly(OptimizerConfig(warmup_steps=10), 1000)(0)) == pytest.approx(7e-5)


def newton_schulz(matrix):
    """As Jordan et al. give it, in float64."""
    x = np.float64(matrix) / np.linalg.norm(matrix)
    for _ in range(5):
        gram = x @ x.T
        x = 3.4445 * x + (-4.775 * gram + 2.0315 * gram @ gram) @ x
    return x


class PlainMuon(keras.optimizers.AdamW):
    def update_step(self, gradient, variable, learning_rate):
        if len(variable.shape) != 4 or variable.shape[-1] < 16:
            super().update_step(gradient, variable, learning_rate)
            return
        momentum = self._momentums[self._get_variable_index(variable)]
        momentum.assign(self.beta_1 * momentum + gradient)
        matrix = np.reshape(gradient + self.beta_1 * momentum, (-1, variable.shape[-1]))
        change = 0.2 * max(matrix.shape) ** 0.5 * newton_schulz(matrix).reshape(variable.shape)
        variable.assign_sub(learning_rate * np.float32(change))


@pytest.mark.parametrize(
    "kind, momentum, clip_norm, dtype",
    [
        ("sgd", 0.9, 0.0, "float32"),
        ("sgd", 0.0, 5.0, "float16"),
        ("adamw", 0.8, 0.0, "float16"),
        ("muon", 0.9, 5.0, "bfloat16"),
    ],
)
def test_updates_and_stored_state_are_those_of_keras(kind, momentum, clip_norm, dtype, monkeypatch):
    """Stored runs hold the state of Keras's optimizers, by position."""
    monkeypatch.setattr(LossScale, "_CALM_STEPS", 2)
    config = OptimizerConfig(
        type=kind, learning_rate=0.1, warmup_steps=2, momentum=momentum,
        decoupled_weight_decay=0.3, clip_norm=clip_norm,
    )  # fmt: skip
    our_weights, their_weights = toy_weights(), toy_weights()
    ours = build_optimizer(config, 10, dtype, our_weights)
    common = {"weight_decay": 0.3, "global_clipnorm": clip_norm or None}
    if kind == "sgd":
        theirs = keras.optimizers.SGD(Poly(config, 10), momentum, **common)
    else:
        adam = PlainMuon if kind == "muon" else keras.optimizers.AdamW
        theirs = adam(Poly(config, 10), beta_1=momentum, beta_2=0.99, **common)
    theirs.exclude_from_weight_decay(var_names=["BatchNorm", "biases"])
    if dtype == "float16":
        theirs = keras.optimizers.LossScaleOptimizer(theirs, dynamic_growth_steps=2)
    theirs.build(their_weights)

    rng = np.random.default_rng(0)
    for size in [1, 0.01, 1, np.inf if dtype == "float16" else 1, 1]:
        gradients = [tf.constant(size * rng.normal(size=w.shape), "float32") for w in our_weights]
        ours.apply([ours.scale_loss(gradient) for gradient in gradients])
        theirs.apply([theirs.scale_loss(gradient) for gradient in gradients])
    for a, b in zip(our_weights + ours.variables, their_weights + theirs.variables, strict=True):
        assert a.numpy().dtype == b.numpy().dtype
        np.testing.assert_allclose(a.numpy(), b.numpy(), rtol=1e-4, atol=2e-5)


@pytest.mark.parametrize("shape", [(90, 16), (16, 40)])
def test_orthogonalising_keeps_directions_and_levels_their_sizes(shape):
    matrix = np.random.default_rng(0).standard_normal(shape, np.float32)
    left, _, right = np.linalg.svd(matrix, full_matrices=False)
    levelled = orthogonalise(tf.constant(matrix)).numpy()
    np.testing.assert_allclose(left.T @ levelled @ right.T, np.eye(16), atol=0.35)


@pytest.mark.parametrize("mantissa_bits", [7, 10], ids=["bfloat16", "tf32"])
@pytest.mark.parametrize("shape", [(144, 16), (432, 48), (64, 96)])
def test_orthogonalising_survives_an_accelerators_products(shape, mantissa_bits):
    """They round their inputs. Real gradients have a few large singular values and many tiny."""
    rng, rank, dropped = np.random.default_rng(0), min(shape), 23 - mantissa_bits
    left, right = (np.linalg.qr(rng.normal(size=(6, side, rank)))[0] for side in shape)
    sizes = np.arange(1.0, rank + 1) ** -np.array([0, 0.5, 1, 2, 4, 20])[:, None, None]
    matrices = np.float32(left * sizes @ right.mT)

    def rounded(x):
        return ((x.numpy().view("u4") + (1 << dropped - 1)) >> dropped << dropped).view("f4")

    def product(a, b, exact=tf.matmul, **options):
        return exact(rounded(a), rounded(b), **options)

    with mock.patch.object(tf, "matmul", side_effect=product) as matmul:
        results = np.array([orthogonalise(tf.constant(matrix)) for matrix in matrices])
    assert matmul.call_count > 10
    assert np.linalg.norm(results, 2, axis=(1, 2)).max() < 1.3
    for matrix, result in zip(matrices, results, strict=True):
        assert np.vdot(matrix, result) == pytest.approx(
            np.vdot(matrix, newton_schulz(matrix)), 0.15
        )
