"""The training step and the validation pass, as Orbit runners."""

import functools

import keras
import orbit
import tensorflow as tf

from deeplab_matting.data.augmentation import Sample
from deeplab_matting.data.preview import contact_sheet
from deeplab_matting.errors import InputError
from deeplab_matting.modeling.layers import Mode, Statistics
from deeplab_matting.training.config import ExperimentConfig
from deeplab_matting.training.losses import l2_regularisation, matting_losses, unknown_region
from deeplab_matting.training.models import Model, load_vgg
from deeplab_matting.training.optimizers import Optimizer


class Trainer(orbit.StandardTrainer):
    """Construct it in the scope of the strategy that holds the model."""

    def __init__(
        self,
        config: ExperimentConfig,
        model: Model,
        optimizer: Optimizer,
        step: tf.Variable,
        dataset: tf.distribute.DistributedDataset,
    ) -> None:
        self._strategy = tf.distribute.get_strategy()
        # A loop inside the graph is slow to build, and only a TPU's steps are short enough to gain.
        on_tpu = isinstance(self._strategy, tf.distribute.TPUStrategy)
        super().__init__(dataset, orbit.StandardTrainerOptions(use_tf_while_loop=on_tpu))
        self._config, self._model, self._optimizer, self._step = config, model, optimizer, step
        self._dtype = config.runtime.mixed_precision_dtype
        self._mode = training_mode(config, self._strategy.num_replicas_in_sync)
        losses, self._vgg = config.losses, None
        if losses.alpha_feature or losses.colour_feature:
            self._vgg = functools.partial(load_vgg(losses.vgg_weights), dtype=self._dtype)
        names = [
            name
            for name, weight in losses.as_dict().items()
            if isinstance(weight, float) and weight and name != "tempering"
        ]
        self._means = {name: Mean() for name in names}
        if config.runtime.enable_xla:
            self.gradients = tf.function(self.gradients, jit_compile=True, autograph=False)  # type: ignore[method-assign]

    def gradients(self, batch: Sample) -> tuple[dict[str, tf.Tensor], list[tf.Tensor]]:
        """This replica's losses, and its share of the global batch's gradient."""
        weights = self._config.losses
        with tf.GradientTape() as tape:
            outputs = self._model(batch, self._mode, self._dtype)
            losses = matting_losses(batch, outputs, weights, self._vgg)
            if weights.weight_decay:
                losses["weight_decay"] = l2_regularisation(self._model, weights.weight_decay)
            total = tf.add_n(list(losses.values())) / self._strategy.num_replicas_in_sync
            total = self._optimizer.scale_loss(total)
        variables = [weight.value for weight in self._model.trainable_weights]
        return losses, tape.gradient(total, variables, unconnected_gradients="zero")

    def train_loop_begin(self) -> None:
        for mean in self._means.values():
            mean.reset()

    @tf.autograph.experimental.do_not_convert
    def train_step(self, iterator: tf.distribute.DistributedIterator) -> None:
        """One update on the next global batch."""

        def replica_step(batch: Sample) -> None:
            losses, gradients = self.gradients(batch)
            self._optimizer.apply(gradients)
            for name, loss in losses.items():
                self._means[name].add(loss)
            self._step.assign_add(1)

        self._strategy.run(replica_step, args=(next(iterator),))

    def train_loop_end(self) -> dict[str, float]:
        """The loop's mean losses and the learning rate. Refuses a run that has diverged."""
        losses = {f"losses/{name}": mean.result() for name, mean in self._means.items()}
        total = sum(losses.values())
        # The last step's update can spoil the weights without any loss having shown it.
        if not (tf.math.is_finite(total) and self._weights_are_finite()):
            raise InputError(
                f"The loss or the weights were no longer finite by step {self._step.numpy()}; "
                "the last checkpoint is intact. Lower optimizer.learning_rate and run again."
            )
        return {"loss": total, "learning_rate": float(self._optimizer.learning_rate), **losses}

    @tf.function(autograph=False)
    def _weights_are_finite(self) -> tf.Tensor:
        return tf.math.is_finite(
            tf.linalg.global_norm([v.value for v in self._model.trainable_weights])
        )


class Validator(orbit.StandardEvaluator):
    """Mean absolute and squared alpha error over the unknown pixels of held-out crops."""

    def __init__(self, model: Model, dtype: str, dataset: tf.distribute.DistributedDataset) -> None:
        super().__init__(dataset)
        self._strategy, self._model, self._dtype = tf.distribute.get_strategy(), model, dtype
        self._means = {"alpha_mae": Mean(), "alpha_mse": Mean()}

    def eval_begin(self) -> None:
        for mean in self._means.values():
            mean.reset()

    @tf.autograph.experimental.do_not_convert
    def eval_step(self, iterator: tf.distribute.DistributedIterator) -> tuple[Sample, tf.Tensor]:
        """Score a batch. Return the first replica's part, and its alpha [N, H, W, 1] in 0..1."""

        def replica_step(batch: Sample) -> tuple[Sample, tf.Tensor]:
            unknown = unknown_region(batch["trimap"])
            alpha = tf.clip_by_value(self._model(batch, dtype=self._dtype)["alpha"], 0, 1)
            error, area = unknown * (alpha - batch["alpha"]), tf.reduce_sum(unknown)
            self._means["alpha_mae"].add(tf.reduce_sum(tf.abs(error)), area)
            self._means["alpha_mse"].add(tf.reduce_sum(tf.square(error)), area)
            return batch, batch["alpha"] + error

        results = self._strategy.run(replica_step, args=(next(iterator),))
        return self._strategy.experimental_local_results(results)[0]

    def eval_reduce(self, state: object, step_outputs: tuple[Sample, tf.Tensor]) -> object:
        """Keep the first batch, for the picture."""
        return state or step_outputs

    def eval_end(self, first_batch: tuple[Sample, tf.Tensor]) -> dict[str, float]:
        batch, alpha = tf.nest.map_structure(lambda tensor: tensor.numpy()[:8], first_batch)
        tf.summary.image(
            "image, trimap, alpha, cut-out, prediction", contact_sheet(batch, alpha)[None]
        )
        return {name: mean.result() for name, mean in self._means.items()}


class Mean:
    """A weighted mean over steps and replicas."""

    def __init__(self) -> None:
        self._sums = tf.Variable(
            tf.zeros(2),
            trainable=False,
            synchronization=tf.VariableSynchronization.ON_READ,
            aggregation=tf.VariableAggregation.SUM,
        )

    def add(self, total: tf.Tensor, weight: tf.Tensor | float = 1.0) -> None:
        """Count `total`, a sum over `weight` items."""
        self._sums.assign_add(tf.stack([total, weight]))

    def reset(self) -> None:
        self._sums.assign(tf.zeros(2))

    def result(self) -> float:
        total, weight = self._sums.numpy()
        return float(total / max(weight, 1))


def training_mode(config: ExperimentConfig, replicas: int = 1) -> Mode:
    """How a training step on so many replicas treats batch norm and dropout."""
    batch_norm = config.batch_norm
    statistics = Statistics.ALL_REPLICAS if batch_norm.sync else Statistics.BATCH
    return Mode(
        statistics=Statistics.MOVING if batch_norm.freeze == "all" else statistics,
        freeze_backbone_statistics=batch_norm.freeze == "backbone",
        pooled_statistics=_pooled_statistics(config, replicas),
        momentum=batch_norm.momentum,
        fused_norm=_fused_norm,
        dropout=config.model.dropout,
    )


def _pooled_statistics(config: ExperimentConfig, replicas: int) -> Statistics | None:
    """The statistics of a single sample erase its pooled features, so their branch cannot learn."""
    if config.batch_norm.freeze == "all":
        return None
    if replicas > 1 and not config.runtime.enable_xla:  # which cannot compile across replicas
        return Statistics.ALL_REPLICAS
    return Statistics.MOVING if config.data.global_batch_size == replicas else None


def _fused_norm(
    x: tf.Tensor, gamma: keras.Variable, beta: keras.Variable, epsilon: float
) -> tuple[tf.Tensor, tf.Tensor, tf.Tensor]:
    """Batch norm in one op, where separate ones would take half of a narrow network's step."""
    y, mean, unbiased, *_ = tf.raw_ops.FusedBatchNormV3(
        x=x, scale=gamma.value, offset=beta.value, mean=[], variance=[], epsilon=epsilon
    )
    count = tf.cast(tf.size(x) // x.shape[-1], tf.float32)  # a worker's batch has no static size
    return y, mean, unbiased * (tf.maximum(count - 1, 1) / count)
