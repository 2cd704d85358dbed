"""A run's folder: its configs, its latest checkpoints, and its best one.

`params.yaml` is the config that the run began with. If it went on from step N with another, that
one is `params-N.yaml`.
"""

import json
import re
import tempfile

import tensorflow as tf
import yaml

from deeplab_matting.buckets import read_bytes, write_bytes, write_text
from deeplab_matting.errors import InputError
from deeplab_matting.imaging.ownership import Permission, blank_seal, origin_by_seal, sealed
from deeplab_matting.training.config import CONFIG_FILE, ExperimentConfig, load_config, save_config
from deeplab_matting.training.models import Model
from deeplab_matting.training.optimizers import Optimizer

_LATER_CONFIG = r"params-(\d+)\.yaml"


def check_replaceable(path: str, permission: Permission) -> None:
    """Refuse to write over a file that we did not make, or that was edited since."""
    if tf.io.gfile.exists(path):
        permission.check(path, origin_by_seal(read_bytes(path)))


def check_same_model(config: ExperimentConfig, model_dir: str) -> None:
    """Refuse to resume, or to save over, another experiment's checkpoints."""
    if not _has_checkpoints(model_dir):
        return
    path = tf.io.gfile.join(model_dir, CONFIG_FILE)
    if not tf.io.gfile.exists(path):
        raise InputError(
            f"{model_dir} holds checkpoints but no {CONFIG_FILE}; put that back, or change "
            "--model_dir."
        )

    def identity(c: ExperimentConfig) -> tuple[object, ...]:
        scaled = c.runtime.mixed_precision_dtype == "float16"
        return c.model.type, c.model.as_dict().get(c.model.type), c.optimizer.type, scaled

    if identity(load_config([path])) != identity(config):
        raise InputError(
            f"{model_dir} holds a run with another model or optimizer; change --model_dir."
        )


def recorded_configs(model_dir: str) -> list[ExperimentConfig]:
    """The configs that made the checkpoints in `model_dir`, if it has any."""
    if not _has_checkpoints(model_dir):
        return []
    names = [CONFIG_FILE, *_numbered(model_dir, _LATER_CONFIG).values()]
    paths = (tf.io.gfile.join(model_dir, name) for name in names)
    return [config for config in map(_config_at, paths) if config is not None]


class RunFolder:
    """Every worker takes part in saving, but only the chief writes to `model_dir`."""

    def __init__(
        self,
        model_dir: str,
        config: ExperimentConfig,
        model: Model,
        optimizer: Optimizer,
        step: tf.Variable,
        is_chief: bool,
    ) -> None:
        self._model_dir, self._config, self._step = model_dir, config, step
        self._unrecorded: str | None = None  # the name that this config is still to be saved as
        self._scratch = tempfile.TemporaryDirectory()
        self.path = model_dir if is_chief else self._scratch.name
        # By name, because Keras's own keys are positional and shift when a layer is added.
        weights = {name: variable.value for name, variable in model.named_variables().items()}
        self._state = tf.train.Checkpoint(model=weights, optimizer=optimizer.variables, step=step)
        self._latest = tf.train.CheckpointManager(
            self._state, self.path, config.trainer.max_to_keep
        )
        best = tf.train.Checkpoint(model=weights, step=step)
        self._best = tf.train.CheckpointManager(best, tf.io.gfile.join(self.path, "best"), 1)

    def restore(self) -> bool:
        """Load the latest checkpoint, if there is one."""
        latest = _latest_checkpoint(self._model_dir)
        if latest is None:
            return False
        try:
            self._state.restore(latest).assert_existing_objects_matched()
        except tf.errors.ResourceExhaustedError:
            raise
        except (tf.errors.OpError, AssertionError, IndexError, RuntimeError, ValueError):
            raise InputError(
                f"{latest} is damaged or is another model's; copy it again, or move {latest}.* "
                "away to resume from the checkpoint before it."
            ) from None
        return True

    def record_config(self, permission: Permission) -> None:
        """Call before training. A changed config is written with the first checkpoint it makes."""
        step, begun = int(self._step.numpy()), _has_checkpoints(self._model_dir)
        changes = _numbered(self._model_dir, _LATER_CONFIG) if begun else {}
        last = max((start for start in changes if start <= step), default=None)
        current = tf.io.gfile.join(self._model_dir, CONFIG_FILE if last is None else changes[last])
        recorded = _config_at(current)
        if recorded is not None and recorded.as_dict() == self._config.as_dict():
            return
        self._unrecorded = f"params-{step}.yaml" if begun else CONFIG_FILE
        check_replaceable(tf.io.gfile.join(self._model_dir, self._unrecorded), permission)
        if not begun:
            self._write_config()

    def _write_config(self) -> None:
        if self._unrecorded:
            text = f"{yaml.safe_dump(self._config.as_dict())}# {blank_seal()}\n"
            write_bytes(tf.io.gfile.join(self.path, self._unrecorded), sealed(text.encode()))
            self._unrecorded = None

    def clear_unfinished_saves(self) -> None:
        """A kill leaves them. Not for a job that evaluates, whose trainer could be saving."""
        for name in tf.io.gfile.listdir(self.path):
            if re.fullmatch(r"ckpt-\d+_temp/?", name):
                tf.io.gfile.rmtree(tf.io.gfile.join(self.path, name))

    def save(self) -> None:
        self._write_config()
        self._latest.save(int(self._step.numpy()))

    def best_score(self) -> float:
        """The validation `alpha_mae` of `best/`; infinite if there is none."""
        path = tf.io.gfile.join(self._model_dir, "best", "score.json")
        if not tf.io.gfile.exists(path):
            return float("inf")
        try:
            return json.loads(read_bytes(path))["alpha_mae"]
        except (ValueError, KeyError, TypeError):
            raise InputError(f"{path} is damaged; copy it again, or move best/ away.") from None

    def save_as_best(self, score: float) -> None:
        """Replace `best/` with the present weights, without the optimizer's state."""
        step = int(self._step.numpy())
        self._write_config()
        save_config(self._config, self._best.directory)
        self._best.save(step)
        path = tf.io.gfile.join(self._best.directory, "score.json")
        write_text(path, json.dumps({"step": step, "alpha_mae": score}))


def _latest_checkpoint(folder: str) -> str | None:
    """By the files if TensorFlow's list of them is lost, or a new run would save over them."""
    saved = _numbered(folder, r"ckpt-(\d+)\.index")
    newest = tf.io.gfile.join(folder, f"ckpt-{max(saved)}") if saved else None
    try:
        return tf.train.latest_checkpoint(folder) or newest
    except ValueError:
        listing = tf.io.gfile.join(folder, "checkpoint")
        raise InputError(f"{listing} is damaged; move it away, as the run needs none.") from None


def _has_checkpoints(model_dir: str) -> bool:
    best = _latest_checkpoint(tf.io.gfile.join(model_dir, "best"))
    return bool(_latest_checkpoint(model_dir) or best)


def _numbered(folder: str, pattern: str) -> dict[int, str]:
    names = tf.io.gfile.listdir(folder) if tf.io.gfile.isdir(folder) else []
    return {int(match[1]): name for name in names if (match := re.fullmatch(pattern, name))}


def _config_at(path: str) -> ExperimentConfig | None:
    try:
        return load_config([path]) if tf.io.gfile.exists(path) else None
    except InputError:  # it is no config of ours
        return None
