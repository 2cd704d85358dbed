"""A training run from start, or from its last checkpoint, to finish."""

import contextlib
import dataclasses
import io
import logging
from collections.abc import Callable, Iterator

import keras
import orbit
import tensorflow as tf

from deeplab_matting.buckets import write_bytes
from deeplab_matting.data import pipeline, records
from deeplab_matting.data.preview import contact_sheet
from deeplab_matting.errors import InputError
from deeplab_matting.imaging.ownership import Permission, blank_seal, sealed
from deeplab_matting.imaging.photo import Encoding
from deeplab_matting.imaging.writing import encode
from deeplab_matting.training import models
from deeplab_matting.training import strategy as strategies
from deeplab_matting.training.config import ExperimentConfig
from deeplab_matting.training.optimizers import build_optimizer
from deeplab_matting.training.run_folder import RunFolder, check_replaceable, check_same_model
from deeplab_matting.training.trainer import Trainer, Validator

_log = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True)
class Progress:
    step: int
    loss: float | None  # the mean over the last loop of steps; step 0 has none
    validation: dict[str, float] | None


class Experiment:
    """A model with its optimizer and data, restored from `model_dir` if that has a checkpoint."""

    def __init__(
        self,
        config: ExperimentConfig,
        model_dir: str,
        strategy: tf.distribute.Strategy | None = None,
        permission: Permission | None = None,
    ) -> None:
        self.config, self._permission = config, permission or Permission()
        index = records.read_index(config.data.records_dir)
        models.fit_to_records(config, index)
        check_same_model(config, model_dir)
        self.strategy = strategy or strategies.build_strategy(config.runtime)
        self._check_replicas()
        keras.utils.set_random_seed(config.trainer.seed)
        dtype = config.runtime.mixed_precision_dtype
        with self.strategy.scope():
            self.model = models.build_model(config.model)
            self.optimizer = optimizer = build_optimizer(
                config.optimizer, config.trainer.train_steps, dtype, self.model.trainable_weights
            )
            self._step = orbit.utils.create_global_step()
            chief = strategies.is_chief(self.strategy)
            self._folder = RunFolder(model_dir, config, self.model, optimizer, self._step, chief)
            self.resumed = self._folder.restore()
            if self.resumed:
                _log.info("Resuming from step %d.", self.step)
            elif report := models.initialise(self.model, config.init):
                _log.info("Starting from %s weights: %s", config.init.source, report)

            kind = models.record_kind(config.model)
            # Seeded by the step, so that a resumed run draws new samples.
            samples = self._dataset(kind, (config.trainer.seed, self.step))
            self.trainer = Trainer(config, self.model, optimizer, self._step, samples)
            self._validator = None
            if index.counts.get(f"validation_{kind}"):
                held_out = self._dataset(f"validation_{kind}", (0, 0))
                self._validator = Validator(self.model, dtype, held_out)
        self._loss = float("nan")
        self._controller = orbit.Controller(
            global_step=self._step,
            trainer=self.trainer,
            evaluator=self._validator,
            strategy=self.strategy,
            train_actions=[self._note_loss],
            steps_per_loop=config.trainer.steps_per_loop,
            summary_dir=tf.io.gfile.join(self._folder.path, "train"),
            eval_summary_dir=tf.io.gfile.join(self._folder.path, "validation"),
        )

    @property
    def step(self) -> int:
        return int(self._step.numpy())

    def train(
        self, validate: bool = True, should_stop: Callable[[], bool] = lambda: False
    ) -> Iterator[Progress]:
        """Yield step 0's scores, and then after each loop. If `should_stop`, save and return."""
        schedule = self.config.trainer
        self._folder.record_config(self._permission)
        self._folder.clear_unfinished_saves()
        best = self._folder.best_score()
        if validate and self._validator and self.step == 0:
            yield Progress(0, None, self.validate())
        while self.step < schedule.train_steps:
            start = self.step
            end = min(start + schedule.steps_per_loop, schedule.train_steps)
            with _without_orbit_printing(), _explained_failures(self.config):
                self._controller.train(end)
            stopping = strategies.on_any_worker(self.strategy, should_stop())

            def due(interval: int, start: int = start, end: int = end) -> bool:
                return end // interval > start // interval or end == schedule.train_steps

            if stopping or due(schedule.checkpoint_interval):
                self._folder.save()
            scores = None
            if validate and self._validator and not stopping and due(schedule.validation_interval):
                scores = self.validate()
                if strategies.on_any_worker(self.strategy, scores["alpha_mae"] < best):
                    best = scores["alpha_mae"]
                    self._folder.save_as_best(best)
            yield Progress(end, self._loss, scores)
            if stopping:
                return

    def validate(self) -> dict[str, float]:
        """`alpha_mae` and `alpha_mse`, with alpha in 0..1, on the same held-out crops each time."""
        if self._validator is None:
            raise InputError("The records have no validation split; raise --validation_share.")
        with _without_orbit_printing(), _explained_failures(self.config):
            scores = self._controller.evaluate(self.config.trainer.validation_steps)
        return {name: float(value) for name, value in scores.items() if name.startswith("alpha")}

    def _note_loss(self, output: dict[str, float]) -> None:
        self._loss = output["loss"]

    def _dataset(self, kind: str, seed: tuple[int, int]) -> tf.distribute.DistributedDataset:
        batch_size = self.config.data.global_batch_size

        def for_worker(context: tf.distribute.InputContext) -> tf.data.Dataset:
            stream = dataclasses.replace(
                stream_for(self.config, kind, context.get_per_replica_batch_size(batch_size)),
                seed=seed,
                worker=context.input_pipeline_id,
                workers=context.num_input_pipelines,
            )
            return pipeline.batches(stream, self.config.data.augmentation)

        return self.strategy.distribute_datasets_from_function(for_worker)

    def _check_replicas(self) -> None:
        config, replicas = self.config, self.strategy.num_replicas_in_sync
        if config.data.global_batch_size % replicas:
            raise InputError(
                f"data.global_batch_size is {config.data.global_batch_size}, which does not "
                f"divide among {replicas} replicas; make it a multiple of {replicas}."
            )
        if config.runtime.enable_xla and config.batch_norm.sync and replicas > 1:
            raise InputError(
                "runtime.enable_xla cannot compile batch_norm.sync across replicas; switch one "
                "off. A TPU compiles everything without that setting."
            )


def stream_for(config: ExperimentConfig, kind: str, batch_size: int) -> pipeline.Stream:
    """The records' examples of this `kind`, as the experiment's model takes them."""
    data, hints = config.data, config.model.type == "refiner"
    return pipeline.Stream(data.records_dir, kind, data.crop_size, batch_size, hints=hints)


def write_preview(config: ExperimentConfig, model_dir: str, permission: Permission) -> str:
    """Draw what the model will see, and return the picture's path."""
    path = tf.io.gfile.join(model_dir, "preview.png")
    check_replaceable(path, permission)
    stream = stream_for(config, models.record_kind(config.model), 8)
    with _explained_failures(config):
        batch = next(pipeline.batches(stream, config.data.augmentation).as_numpy_iterator())
    write_bytes(path, sealed(encode(contact_sheet(batch), "PNG", Encoding(note=blank_seal()))))
    return path


@contextlib.contextmanager
def _explained_failures(config: ExperimentConfig) -> Iterator[None]:
    try:
        yield
    except (tf.errors.ResourceExhaustedError, MemoryError):
        raise InputError(
            "Training ran out of memory; lower data.global_batch_size or data.crop_size."
        ) from None
    except (tf.errors.DataLossError, tf.errors.NotFoundError) as error:
        if "IteratorGetNext" not in error.message and "record" not in error.message:
            raise
        raise InputError(
            f"A file of records in {config.data.records_dir} is missing, cut short or damaged; "
            "copy or prepare them again."
        ) from None


def _without_orbit_printing() -> contextlib.AbstractContextManager[object]:
    return contextlib.redirect_stdout(io.StringIO())
