"""Experiments shrunk until they take seconds."""

import json

import keras
import numpy as np

from deeplab_matting.training.config import load_config
from tests.support import ROOT, TINY


def overrides(records, **sections):
    """YAML for `--params_override`. Each section given is laid over these; None leaves it out."""
    values = {
        "model": {"context_aware": TINY},
        "init": {"source": "scratch", "checkpoint": ""},
        "data": {"records_dir": records, "crop_size": 33, "global_batch_size": 4},
        "trainer": {"train_steps": 2, "steps_per_loop": 1, "validation_steps": 1},
        "runtime": {"distribution_strategy": "auto"},
    }
    return json.dumps(
        {
            key: values.get(key, {}) | sections.get(key, {})
            for key in values | sections
            if sections.get(key, {}) is not None
        }
    )


def experiment_file(name):
    return str(ROOT / "experiments" / f"{name}.yaml")


def shrunk(name, records, **sections):
    return load_config([experiment_file(name)], overrides(records, **sections))


def toy_weights():
    """One of each kind that the optimizers tell apart."""
    shapes = {
        "a.weights": (3, 3, 4, 16),
        "a.BatchNorm.gamma": (16,),
        "wide.weights": (1, 1, 8, 24),
        "narrow.weights": (1, 1, 16, 2),
        "narrow.biases": (2,),
    }
    rng = np.random.default_rng(0)
    return [
        keras.Variable(rng.standard_normal(shape, np.float32), name=name)
        for name, shape in shapes.items()
    ]
