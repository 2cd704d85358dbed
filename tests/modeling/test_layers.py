import dataclasses

import keras
import numpy as np
import pytest
import tensorflow as tf

from deeplab_matting.modeling.layers import Block, Conv, Statistics
from deeplab_matting.training.config import ExperimentConfig
from deeplab_matting.training.trainer import training_mode


def test_variables_that_share_a_name_cannot_drop_out_of_a_checkpoint():
    block = Block()
    block.stock = [keras.layers.Dense(2), keras.layers.Dense(2)]
    for layer in block.stock:
        layer.build((1, 2))
    with pytest.raises(ValueError, match="Several variables are named kernel"):
        block.named_variables()


@pytest.mark.parametrize("shape", [(3, 5, 4, 2), (2, 1, 1, 2)])
def test_the_trainers_fused_batch_norm_is_the_plain_one(shape):
    fused = training_mode(ExperimentConfig())
    x, results = tf.random.stateless_normal(shape, [0, 0], mean=1), []
    for mode in (fused, dataclasses.replace(fused, fused_norm=None)):
        conv = Conv("conv", 2, 3, 3, relu=False)
        conv.kernel.assign(tf.random.stateless_normal(conv.kernel.shape, [0, 1]))
        with tf.GradientTape() as tape:
            y = conv(x, dataclasses.replace(mode, momentum=0.5))
            loss = tf.reduce_sum(tf.sin(y + 1))
        gradients = tape.gradient(loss, [weight.value for weight in conv.trainable_weights])
        results.append([y, conv.mean, conv.variance, *gradients])
    assert fused.fused_norm and fused.statistics is Statistics.BATCH
    for ours, plain in zip(*results, strict=True):
        np.testing.assert_allclose(ours, plain, atol=1e-4)
