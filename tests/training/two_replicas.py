"""Run by test_distributed.py: logical devices can only be set up in a fresh process."""

import sys

import numpy as np
import pytest
import tensorflow as tf

from deeplab_matting import InputError
from deeplab_matting.training.experiment import Experiment
from tests.training.jobs import shrunk

cpu = tf.config.list_physical_devices("CPU")[0]
tf.config.set_logical_device_configuration(cpu, [tf.config.LogicalDeviceConfiguration()] * 2)
records, folder = sys.argv[1:]
mirrored = tf.distribute.MirroredStrategy(["CPU:0", "CPU:1"])
with pytest.raises(InputError, match="2 replicas"):
    Experiment(shrunk("model2", records, data={"global_batch_size": 3}), folder, mirrored)

settings = {
    "batch_norm": {"freeze": "none", "sync": True, "momentum": 0.5},
    "optimizer": {"learning_rate": 0.1},
}
config = shrunk("model2", records, model={"dropout": 0}, **settings)
one, two = Experiment(config, f"{folder}/1"), Experiment(config, f"{folder}/2", mirrored)
before = [weight.numpy() for weight in one.model.weights]
for weight, value in zip(two.model.weights, before, strict=True):
    weight.assign(value)
batch = tf.data.Dataset.from_tensors(next(iter(one.trainer.train_dataset)))
updates = []
for experiment in (one, two):
    iterator = iter(experiment.strategy.experimental_distribute_dataset(batch))
    tf.function(experiment.trainer.train_step)(iterator)
    changes = zip(experiment.model.weights, before, strict=True)
    updates.append(
        [(weight.trainable, (weight.numpy() - value).ravel()) for weight, value in changes]
    )
for trainable in (True, False):
    a, b = (
        np.concatenate([change for kind, change in each if kind == trainable]) for each in updates
    )
    assert np.linalg.norm(a - b) < 0.02 * np.linalg.norm(a), (
        np.linalg.norm(a - b),
        np.linalg.norm(a),
    )
