"""A run's folder: its config, its latest checkpoints, and its best one."""

import json
import re
import tempfile

import keras
import tensorflow as tf

from deeplab_matting.buckets import read_bytes, write_text
from deeplab_matting.errors import InputError
from deeplab_matting.training.config import CONFIG_FILE, ExperimentConfig, load_config, save_config
from deeplab_matting.training.models import Model


def check_same_model(config: ExperimentConfig, model_dir: str) -> None:
    """Refuse to resume another experiment's checkpoints."""
    path = tf.io.gfile.join(model_dir, CONFIG_FILE)
    if tf.train.latest_checkpoint(model_dir) and tf.io.gfile.exists(path):

        def identity(c: ExperimentConfig) -> tuple[object, ...]:
            scaled = c.runtime.mixed_precision_dtype == "float16"
            return c.model.type, c.model.get(c.model.type).as_dict(), c.optimizer.type, scaled

        if identity(load_config([path])) != identity(config):
            raise InputError(
                f"{model_dir} holds a run with another model or optimizer; change --model_dir."
            )


class RunFolder:
    """Every worker takes part in saving, but only the chief writes to `model_dir`."""

    def __init__(
        self,
        model_dir: str,
        config: ExperimentConfig,
        model: Model,
        optimizer: keras.optimizers.Optimizer,
        step: tf.Variable,
        is_chief: bool,
    ) -> None:
        self._model_dir, self._config, self._step = model_dir, config, step
        self._scratch = tempfile.TemporaryDirectory()
        self.path = model_dir if is_chief else self._scratch.name
        # By name, because Keras's own keys are positional and shift when a layer is added.
        weights = {name: variable.value for name, variable in model.named_variables().items()}
        slots = [variable.value for variable in optimizer.variables]
        self._state = tf.train.Checkpoint(model=weights, optimizer=slots, step=step)
        self._latest = tf.train.CheckpointManager(
            self._state, self.path, config.trainer.max_to_keep
        )
        best = tf.train.Checkpoint(model=weights, step=step)
        self._best = tf.train.CheckpointManager(best, tf.io.gfile.join(self.path, "best"), 1)

    def restore(self) -> bool:
        """Load the latest checkpoint, if there is one."""
        latest = tf.train.latest_checkpoint(self._model_dir)
        if latest:
            self._state.restore(latest).assert_existing_objects_matched()
        return latest is not None

    def clear_unfinished_saves(self) -> None:
        """A kill leaves them. Not for a job that evaluates, whose trainer could be saving."""
        for name in tf.io.gfile.listdir(self.path):
            if re.fullmatch(r"ckpt-\d+_temp/?", name):
                tf.io.gfile.rmtree(tf.io.gfile.join(self.path, name))

    def save(self) -> None:
        self._latest.save(int(self._step.numpy()))

    def best_score(self) -> float:
        path = tf.io.gfile.join(self._model_dir, "best", "score.json")
        if not tf.io.gfile.exists(path):
            return float("inf")
        return json.loads(read_bytes(path))["alpha_mae"]

    def save_as_best(self, score: float) -> None:
        step = int(self._step.numpy())
        save_config(self._config, self._best.directory)
        self._best.save(step)
        path = tf.io.gfile.join(self._best.directory, "score.json")
        write_text(path, json.dumps({"step": step, "alpha_mae": score}))
