"""Run by test_distributed.py: logical devices can only be set up in a fresh process."""

import dataclasses
import sys

import keras
import numpy as np
import orbit
import pytest
import tensorflow as tf

from deeplab_matting import InputError
from deeplab_matting.modeling.aspp import Aspp
from deeplab_matting.training.config import OptimizerConfig, load_config
from deeplab_matting.training.experiment import Experiment
from deeplab_matting.training.optimizers import build_optimizer
from deeplab_matting.training.trainer import training_mode
from tests.training.jobs import shrunk, toy_weights


def check_an_uneven_batch_is_refused():
    with pytest.raises(InputError, match="2 replicas"):
        Experiment(shrunk("model2", records, data={"global_batch_size": 3}), folder, mirrored)


def check_the_optimizer_sees_the_sum(kind, dtype):
    """The shares differ in size, and in float16 the second replica's overflows once."""
    config = OptimizerConfig(type=kind, learning_rate=0.1, decoupled_weight_decay=0.1, clip_norm=9)
    ours = toy_weights()
    one = build_optimizer(config, 10, dtype, ours)
    with mirrored.scope():
        theirs = toy_weights()
        two = build_optimizer(config, 10, dtype, theirs)

    @tf.function
    def step(shares):
        def replica_step():
            replica = tf.distribute.get_replica_context().replica_id_in_sync_group
            two.apply([two.scale_loss(share[replica]) for share in shares])

        mirrored.run(replica_step)

    rng = np.random.default_rng(0)
    for second in [1, np.inf if dtype == "float16" else 3, 0.1]:
        shares = [
            np.float32([size * rng.normal(size=weight.shape) for size in (0.1, second)])
            for weight in ours
        ]
        one.apply([one.scale_loss(tf.constant(share.sum(axis=0))) for share in shares])
        step(shares)
    alone = [weight.value for weight in ours] + one.variables
    for expected, copies in zip(alone, [w.value for w in theirs] + two.variables, strict=True):
        for copy in mirrored.experimental_local_results(copies):
            np.testing.assert_allclose(copy.numpy(), expected.numpy(), 1e-4, 1e-5, equal_nan=False)


def check_image_pooling_learns_from_one_sample_a_replica(strategy, xla):
    replicas = strategy.num_replicas_in_sync
    config = load_config([], f"data.global_batch_size={replicas},runtime.enable_xla={xla}")
    mode = dataclasses.replace(training_mode(config, replicas), dropout=0)
    with strategy.scope():
        aspp = Aspp("aspp", 8, 8)
    # Small, since batch norm makes any two distant values -1 and 1, whatever the kernel.
    x, target = np.random.default_rng(0).standard_normal((2, replicas, 1, 5, 5, 8), np.float32)
    x *= 0.02

    def gradient(x, target):
        with tf.GradientTape() as tape:
            loss = tf.reduce_sum(target * aspp(x, tf.reduce_mean(x, (1, 2)), mode))
        return tape.gradient(loss, aspp.pooling.kernel.value)

    step = tf.function(gradient, jit_compile=True) if xla else gradient

    def replica_step():
        replica = tf.distribute.get_replica_context().replica_id_in_sync_group
        return step(tf.gather(x, replica), tf.gather(target, replica))

    total = strategy.reduce("SUM", tf.function(lambda: strategy.run(replica_step))(), None)
    assert np.abs(total).max() > 0.01, (replicas, xla, total)


def check_a_whole_step():
    settings = {
        "batch_norm": {"freeze": "none", "sync": True, "momentum": 0.5},
        "optimizer": {"learning_rate": 10, "clip_norm": 0.01},
    }
    config = shrunk("model2", records, model={"dropout": 0}, **settings)
    one, two = Experiment(config, f"{folder}/1"), Experiment(config, f"{folder}/2", mirrored)
    before = [weight.numpy() for weight in one.model.weights]
    for weight, value in zip(two.model.weights, before, strict=True):
        weight.assign(value)
    batch = tf.data.Dataset.from_tensors(next(iter(one.trainer.train_dataset)))
    one.trainer.train_step(iter(batch))
    # In a loop within the graph, as on a TPU.
    loop = tf.function(orbit.utils.create_tf_while_loop_fn(two.trainer.train_step))
    loop(iter(mirrored.experimental_distribute_dataset(batch)), tf.constant(1))

    def change(model, trainable):
        pairs = zip(model.weights, before, strict=True)
        return np.hstack(
            [(w.numpy() - old).ravel() for w, old in pairs if w.trainable == trainable]
        )

    assert np.linalg.norm(change(two.model, True)) == pytest.approx(10 * 0.01, rel=1e-3)
    for trainable in (True, False):
        a, b = change(one.model, trainable), change(two.model, trainable)
        assert np.linalg.norm(a - b) < 0.02 * np.linalg.norm(a), np.linalg.norm([a - b, a], axis=1)


cpu = tf.config.list_physical_devices("CPU")[0]
tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)
records, folder = sys.argv[1:]
mirrored = tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"])
keras.utils.set_random_seed(0)
check_an_uneven_batch_is_refused()
check_image_pooling_learns_from_one_sample_a_replica(mirrored, xla=False)
check_image_pooling_learns_from_one_sample_a_replica(mirrored, xla=True)
check_image_pooling_learns_from_one_sample_a_replica(tf.distribute.get_strategy(), xla=False)
check_the_optimizer_sees_the_sum("sgd", "float16")
check_the_optimizer_sees_the_sum("muon", "float16")
check_the_optimizer_sees_the_sum("adamw", "float32")
check_a_whole_step()
