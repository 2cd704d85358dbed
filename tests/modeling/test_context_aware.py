import numpy as np
import pytest
import tensorflow as tf
from keras import ops

from deeplab_matting.modeling.context_aware import ContextAwareNetwork, ContextAwareOptions
from deeplab_matting.modeling.layers import Conv, Mode, Statistics, resize_like
from tests.support import REFERENCE, TINY, seeded_network, variable_shapes


@pytest.fixture(scope="module")
def network():
    return seeded_network()


def batch_of(image, trimap):
    return {
        "image": image[None] / np.float32(255),
        "trimap": trimap[None, ..., None] / np.float32(255),
    }


@pytest.mark.parametrize("file", ["golden_97x129.npz", "golden_161x113.npz"])
@pytest.mark.parametrize("shortcuts", [True, False])
def test_it_matches_the_authors_graph(network, file, shortcuts):
    golden = np.load(REFERENCE / file)
    mode = Mode(folded=network.folded_weights()) if shortcuts else Mode(shortcuts=False)
    outputs = network(batch_of(golden["image"], golden["trimap"]), mode)
    np.testing.assert_allclose(outputs["alpha"][0, ..., 0], golden["alpha"], atol=1e-4)
    np.testing.assert_allclose(outputs["foreground"][0], golden["foreground"], atol=1e-3)


def test_its_variables_are_the_authors_without_the_unused_heads(network):
    theirs = variable_shapes("context_aware_variables.tsv")
    used = {name: shape for name, shape in theirs.items() if "logits_" not in name or "_4/" in name}
    assert {name: tuple(v.shape) for name, v in network.named_variables().items()} == used


@pytest.mark.parametrize(
    "options, with_all_heads, unused_heads",
    [
        ({}, 108_003_724, 460 + 1380),
        ({"foreground_decoder": False}, 107_426_469, 460),
        ({"foreground_decoder": False, "context_encoder": False}, 53_974_293, 452),
        (
            {"foreground_decoder": False, "context_encoder": False, "middle_units": 55},
            117_089_709,
            452,
        ),
    ],
)
def test_parameter_counts(options, with_all_heads, unused_heads):
    weights = ContextAwareNetwork(ContextAwareOptions(**options)).trainable_weights
    assert sum(np.prod(weight.shape) for weight in weights) == with_all_heads - unused_heads


def test_every_weight_gets_a_gradient(scene):
    network = seeded_network(**TINY)
    batch = {k: np.concatenate([v, 1 - v]) for k, v in batch_of(scene.image, scene.trimap).items()}
    with tf.GradientTape() as tape:
        loss = sum(
            ops.mean(output**2) for output in network(batch, Mode(Statistics.BATCH)).values()
        )
    for weight, gradient in zip(
        network.trainable_weights, tape.gradient(loss, network.trainable_weights), strict=True
    ):
        assert gradient is not None and np.isfinite(gradient).all(), weight.name
        assert "weights" not in weight.name or np.any(gradient), weight.name


def test_freezing_stops_the_backbones_statistics_only(scene):
    network = seeded_network(**TINY)
    before = {name: v.numpy() for name, v in network.named_variables().items()}
    network(batch_of(scene.image, scene.trimap), Mode(Statistics.BATCH, True, momentum=0.5))
    for name, variable in network.named_variables().items():
        moves = "moving_" in name and "xception_65" not in name
        assert np.array_equal(variable.numpy(), before[name]) != moves, name


def test_batch_norm_agrees_with_tensorflows():
    conv, x = Conv("c", 3, 5, relu=False), np.random.default_rng(0).random((2, 6, 7, 3), np.float32)
    expected, mean, _ = tf.compat.v1.nn.fused_batch_norm(
        x @ conv.kernel.numpy()[0, 0], [1.0] * 5, [0.0] * 5, epsilon=1e-5
    )
    np.testing.assert_allclose(conv(x, Mode(Statistics.BATCH, momentum=0.9)), expected, atol=1e-3)
    np.testing.assert_allclose(conv.mean.numpy(), 0.1 * mean, atol=1e-6)


@pytest.mark.parametrize("old, new", [(15, 57), (132, 526), (1, 3), (1, 1)])
@pytest.mark.parametrize("xla", [False, True])
def test_resizing_aligns_corners(old, new, xla):
    x = np.random.default_rng(0).random((2, old, 4, 3), np.float32)
    expected = tf.raw_ops.ResizeBilinear(images=x, size=[new, 7], align_corners=True)
    resized = tf.function(resize_like, jit_compile=xla)(x, tf.zeros((2, new, 7, 1)))
    np.testing.assert_allclose(resized, expected, atol=5e-5)
