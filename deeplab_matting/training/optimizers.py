"""The "poly" schedule, and the optimizers that follow it."""

from typing import Any

import keras
from keras import ops

from deeplab_matting.modeling.layers import Tensor
from deeplab_matting.training.config import OptimizerConfig


class Poly(keras.optimizers.schedules.PolynomialDecay):
    """rate * (1 - step / steps)^power, after an optional linear warm-up."""

    def __init__(self, config: OptimizerConfig, steps: int) -> None:
        super().__init__(config.learning_rate, steps, end_learning_rate=0.0, power=config.power)
        self._warmup_steps = config.warmup_steps

    def __call__(self, step: Tensor) -> Tensor:
        ramp = (ops.cast(step, "float32") + 1) / max(self._warmup_steps, 1)
        return super().__call__(step) * ops.minimum(ramp, 1)


class Muon(keras.optimizers.AdamW):
    """Orthogonalised momentum for convolution kernels (Jordan et al. 2024), AdamW for the rest.

    Small networks converge in far fewer steps with it. Keras's own leaves convolutions to AdamW.
    """

    def update_step(self, gradient: Tensor, variable: Any, learning_rate: Tensor) -> None:
        if len(variable.shape) != 4 or variable.shape[-1] < 16:
            super().update_step(gradient, variable, learning_rate)
            return
        momentum = self._momentums[self._get_variable_index(variable)]
        self.assign(momentum, self.beta_1 * momentum + gradient)
        matrix = ops.reshape(gradient + self.beta_1 * momentum, (-1, variable.shape[-1]))
        # This gain gives the update the size of AdamW's, so that they share a learning rate.
        gain = 0.2 * max(matrix.shape) ** 0.5
        self.assign_sub(
            variable, learning_rate * gain * ops.reshape(orthogonalise(matrix), variable.shape)
        )


def orthogonalise(matrix: Tensor) -> Tensor:
    """Push every singular value to about 1 by five Newton-Schulz steps."""
    if matrix.shape[0] < matrix.shape[1]:
        return ops.transpose(orthogonalise(ops.transpose(matrix)))
    x = matrix / (ops.sqrt(ops.sum(ops.square(matrix))) + 1e-12)
    # The steps run on the small Gram matrix, and the tall one is multiplied just once.
    gram = ops.matmul(ops.transpose(x), x)
    identity = product = ops.eye(matrix.shape[1])
    for _ in range(5):
        factor = 3.4445 * identity - 4.7750 * gram + 2.0315 * ops.matmul(gram, gram)
        product = ops.matmul(product, factor)
        gram = ops.matmul(factor, ops.matmul(gram, factor))
    return ops.matmul(x, product)


def build_optimizer(config: OptimizerConfig, steps: int, dtype: str) -> keras.optimizers.Optimizer:
    common = {"learning_rate": Poly(config, steps), "global_clipnorm": config.clip_norm or None}
    if config.type == "sgd":
        optimizer = keras.optimizers.SGD(
            momentum=config.momentum, weight_decay=config.decoupled_weight_decay or None, **common
        )
    else:
        kind = Muon if config.type == "muon" else keras.optimizers.AdamW
        optimizer = kind(
            beta_1=config.momentum,
            beta_2=0.99,
            weight_decay=config.decoupled_weight_decay,
            **common,
        )
    optimizer.exclude_from_weight_decay(var_names=["BatchNorm", "biases"])
    return keras.optimizers.LossScaleOptimizer(optimizer) if dtype == "float16" else optimizer
