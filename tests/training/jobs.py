"""Experiments shrunk until they take seconds."""

import json

from deeplab_matting.training.config import load_config
from tests.support import ROOT, TINY


def overrides(records, **sections):
    """YAML for `--params_override`."""
    values = {
        "model": {"context_aware": TINY},
        "init": {"source": "scratch", "checkpoint": ""},
        "data": {"records_dir": records, "crop_size": 33, "global_batch_size": 4},
        "trainer": {"train_steps": 2, "steps_per_loop": 1, "validation_steps": 1},
        "runtime": {"distribution_strategy": "auto"},
    }
    return json.dumps(
        {key: values.get(key, {}) | sections.get(key, {}) for key in values | sections}
    )


def experiment_file(name):
    return str(ROOT / "experiments" / f"{name}.yaml")


def shrunk(name, records, **sections):
    return load_config([experiment_file(name)], overrides(records, **sections))
