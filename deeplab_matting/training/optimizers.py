"""SGD, AdamW and Muon on the "poly" schedule, for any number of replicas.

Keras's optimizers clip each replica's gradient, and look for float16 overflow in it, before they
sum them; and their many small operations make the graph slow to build. These follow Keras's
formulas and store their state in its order, but sum first and use TensorFlow's fused updates.
"""

import re
from collections.abc import Sequence

import keras
import tensorflow as tf

from deeplab_matting.training.config import OptimizerConfig

_BETA_2, _EPSILON = 0.99, 1e-7
_UNDECAYED = re.compile("BatchNorm|biases")


class Poly(keras.optimizers.schedules.PolynomialDecay):
    """rate * (1 - step / steps)^power, after an optional linear warm-up."""

    def __init__(self, config: OptimizerConfig, steps: int) -> None:
        super().__init__(config.learning_rate, steps, end_learning_rate=0.0, power=config.power)
        self._warmup_steps = config.warmup_steps

    def __call__(self, step: tf.Tensor | int) -> tf.Tensor:
        ramp = (tf.cast(step, tf.float32) + 1) / max(self._warmup_steps, 1)
        return super().__call__(step) * tf.minimum(ramp, 1)


class LossScale:
    """Keeps float16 gradients in range: it halves on overflow, and doubles after a calm spell."""

    _CALM_STEPS = 2000

    def __init__(self) -> None:
        self._calm_steps, self.value = _state(0, tf.int64), _state(2.0**15)
        # Checkpoints hold two unused values first.
        self.variables = [_state(0, tf.int64), _state(0.0), self._calm_steps, self.value]

    def adapt(self, finite: tf.Tensor) -> None:
        """Call once a step, with whether its gradient was free of overflow."""
        calm_steps = (self._calm_steps + 1) * tf.cast(finite, tf.int64)
        growth = tf.where(calm_steps == self._CALM_STEPS, 2.0, 1.0)
        self.value.assign(self.value * tf.where(finite, growth, 0.5))
        self._calm_steps.assign(calm_steps % self._CALM_STEPS)


class Optimizer:
    """Construct it in the scope of the strategy that holds `weights`. `steps` is the run's length,
    and `dtype` the type that the model computes in. Subclasses give the update.
    """

    def __init__(
        self, config: OptimizerConfig, steps: int, dtype: str, weights: Sequence[keras.Variable]
    ) -> None:
        self._config, self._schedule = config, Poly(config, steps)
        self._weights = [weight.value for weight in weights]
        self._decayed = [weight.value for weight in weights if not _UNDECAYED.search(weight.name)]
        self._updates = _state(0, tf.int64)
        self._slots = [
            [_state(tf.zeros(weight.shape)) for _ in range(self._slot_count())]
            for weight in weights
        ]
        self._loss_scale = LossScale() if dtype == "float16" else None

    @property
    def variables(self) -> list[tf.Variable]:
        """All state, in the order that checkpoints hold it."""
        scaling = self._loss_scale.variables if self._loss_scale else []
        return [*scaling, self._updates, *(slot for slots in self._slots for slot in slots)]

    @property
    def learning_rate(self) -> tf.Tensor:
        return self._schedule(tf.convert_to_tensor(self._updates))

    def scale_loss(self, loss: tf.Tensor) -> tf.Tensor:
        """The loss to differentiate; `apply` undoes the scaling."""
        return loss * self._loss_scale.value if self._loss_scale else loss

    def apply(self, shares: Sequence[tf.Tensor]) -> None:
        """Call on every replica, with its share of the scaled loss's gradient for each weight.

        All of them see the same sum, so each makes the same update to its own copy of the weights.
        """
        gradients = tf.distribute.get_replica_context().all_reduce("SUM", list(shares))
        limit, scale = self._config.clip_norm, self._loss_scale
        if not (limit or scale):
            self._step(gradients)
            return
        norm = tf.linalg.global_norm(gradients)
        gain = 1 / scale.value if scale else 1.0
        if limit:
            gain = tf.minimum(gain, limit / norm)
        gradients = [gain * gradient for gradient in gradients]
        if scale:
            finite = tf.math.is_finite(norm)
            tf.cond(finite, lambda: self._step(gradients), lambda: None)
            scale.adapt(finite)
        else:
            self._step(gradients)

    def _step(self, gradients: list[tf.Tensor]) -> None:
        rate = self.learning_rate
        if self._config.decoupled_weight_decay:
            decay = rate * self._config.decoupled_weight_decay
            for weight in self._decayed:
                weight.assign_sub(decay * weight, read_value=False)
        self._updates.assign_add(1)
        self._update(dict(enumerate(gradients)), rate)

    def _slot_count(self) -> int:
        """How many tensors of state each weight has."""
        raise NotImplementedError

    def _update(self, gradients: dict[int, tf.Tensor], rate: tf.Tensor) -> None:
        """Move the weights whose numbers are the keys."""
        raise NotImplementedError


class Sgd(Optimizer):
    """Heavy-ball momentum, with the learning rate inside the velocity as Keras has it."""

    def _slot_count(self) -> int:
        return 1 if self._config.momentum else 0

    def _update(self, gradients: dict[int, tf.Tensor], rate: tf.Tensor) -> None:
        momentum = tf.constant(self._config.momentum)
        for number, gradient in gradients.items():
            weight, slots = self._weights[number], self._slots[number]
            if slots:
                tf.raw_ops.ResourceApplyKerasMomentum(
                    var=weight.handle, accum=slots[0].handle,
                    lr=rate, grad=gradient, momentum=momentum,
                )  # fmt: skip
            else:
                weight.assign_sub(rate * gradient, read_value=False)


class AdamW(Optimizer):
    """Adam, with `momentum` as its first beta. The base class decays the weights."""

    def _slot_count(self) -> int:
        return 2

    def _update(self, gradients: dict[int, tf.Tensor], rate: tf.Tensor) -> None:
        beta_1, beta_2, epsilon = map(tf.constant, (self._config.momentum, _BETA_2, _EPSILON))
        updates = tf.cast(self._updates, tf.float32)
        power_1, power_2 = beta_1**updates, beta_2**updates
        for number, gradient in gradients.items():
            mean, square = self._slots[number]
            tf.raw_ops.ResourceApplyAdam(
                var=self._weights[number].handle, m=mean.handle, v=square.handle,
                beta1_power=power_1, beta2_power=power_2, beta1=beta_1, beta2=beta_2,
                lr=rate, epsilon=epsilon, grad=gradient,
            )  # fmt: skip


class Muon(AdamW):
    """Orthogonalised momentum for convolution kernels (Jordan et al. 2024), AdamW for the rest.

    Small networks converge in far fewer steps with it.
    """

    def _update(self, gradients: dict[int, tf.Tensor], rate: tf.Tensor) -> None:
        others, beta = {}, tf.constant(self._config.momentum)
        for number, gradient in gradients.items():
            weight, slot = self._weights[number], self._slots[number][0]
            if len(weight.shape) != 4 or weight.shape[-1] < 16:
                others[number] = gradient
                continue
            momentum = beta * slot + gradient
            slot.assign(momentum, read_value=False)
            matrix = tf.reshape(gradient + beta * momentum, (-1, weight.shape[-1]))
            # This gain gives the update the size of AdamW's, so that they share a learning rate.
            gain = 0.2 * max(matrix.shape) ** 0.5
            change = rate * gain * tf.reshape(orthogonalise(matrix), weight.shape)
            weight.assign_sub(change, read_value=False)
        super()._update(others, rate)


def orthogonalise(matrix: tf.Tensor) -> tf.Tensor:
    """Push every singular value to about 1 by five Newton-Schulz steps.

    A step can update the small Gram matrix in place of the tall one. But accelerators round the
    inputs of a product to bfloat16 or TF32, which gives it negative eigenvalues, and each step
    multiplies those by 12 or more. So it is taken afresh after two steps.
    """
    if matrix.shape[0] < matrix.shape[1]:
        return tf.transpose(orthogonalise(tf.transpose(matrix)))
    x = matrix * tf.math.rsqrt(2 * tf.nn.l2_loss(matrix) + 1e-24)
    constant, linear, square = 3.4445 * tf.eye(x.shape[1]), tf.constant(4.775), tf.constant(2.0315)

    def step(gram: tf.Tensor) -> tf.Tensor:
        return constant - linear * gram + square * tf.matmul(gram, gram)

    for steps in (2, 2, 1):
        gram = tf.matmul(x, x, transpose_a=True)
        factor = step(gram)
        if steps == 2:
            factor = tf.matmul(factor, step(tf.matmul(factor, tf.matmul(gram, factor))))
        x = tf.matmul(x, factor)
    return x


def build_optimizer(
    config: OptimizerConfig, steps: int, dtype: str, weights: Sequence[keras.Variable]
) -> Optimizer:
    kind = {"sgd": Sgd, "adamw": AdamW, "muon": Muon}[config.type]
    return kind(config, steps, dtype, weights)


def _state(value: tf.Tensor | float, dtype: tf.DType = tf.float32) -> tf.Variable:
    return tf.Variable(value, trainable=False, dtype=dtype)
