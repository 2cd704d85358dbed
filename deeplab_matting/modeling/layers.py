"""The convolution that every network here is made of, and the resize that joins scales.

Layers compute in the type of their input and keep float32 variables, so one model runs at any
precision. Variables are named as in the authors' TF1 graph; our checkpoints use those names too.
"""

import collections
import dataclasses
import enum
from collections.abc import Callable, Mapping
from typing import Any

import keras
import numpy as np
from keras import ops

Tensor = Any  # a tensor of whichever backend Keras runs on


class Statistics(enum.Enum):
    """Which statistics batch norm uses."""

    MOVING = enum.auto()  # inference, or frozen: gamma and beta still train
    BATCH = enum.auto()
    ALL_REPLICAS = enum.auto()


@dataclasses.dataclass(frozen=True)
class Mode:
    """How a forward pass treats batch norm and dropout. The default is inference."""

    statistics: Statistics = Statistics.MOVING
    freeze_backbone_statistics: bool = False
    # If not `statistics`, those for the two layers that the ASPP's image pooling passes through.
    pooled_statistics: Statistics | None = None
    momentum: float = 0.9997
    # The backend's own op for `Statistics.BATCH`: (x, gamma, beta, epsilon) to (y, mean, variance).
    fused_norm: Callable[..., tuple[Tensor, Tensor, Tensor]] | None = None
    dropout: float = 0.0
    shortcuts: bool = True  # fold batch norm, where that changes no result
    # Each convolution's kernel and bias by scope, to use in place of the variables. With them,
    # dilated units run on sub-grids.
    folded: Mapping[str, tuple[Tensor, Tensor]] | None = None


INFERENCE = Mode()


class Block(keras.layers.Layer):
    """A layer that makes its variables when constructed and leaves its input's type alone."""

    def __init__(self) -> None:
        super().__init__(autocast=False, dtype="float32")
        self.built = True

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        # Keras's wrapper would cast tensors and refuse plain arguments such as a Mode.
        return self.call(*args, **kwargs)

    def named_variables(self) -> dict[str, keras.Variable]:
        """Every variable, by the name that it has in checkpoints."""
        named = {variable.name.replace(".", "/"): variable for variable in self.weights}
        if len(named) < len(self.weights):
            counts = collections.Counter(variable.name for variable in self.weights)
            raise ValueError(
                f"Several variables are named {counts.most_common(1)[0][0]}, so a checkpoint "
                "would hold only one of them; give each layer a scope of its own."
            )
        return named

    def folded_weights(self) -> dict[str, tuple[Tensor, Tensor]]:
        """All that inference needs, for `Mode.folded`."""
        convs = (layer for layer in self._flatten_layers() if isinstance(layer, Conv))
        return {conv.scope: conv.folded() for conv in convs}


class Conv(Block):
    """Convolution, then batch norm or a bias, then an optional ReLU.

    Padding is `rate` zeros on every side of a 3 x 3 kernel at any stride, as in DeepLab.
    `outputs=None` makes it depthwise, and `epsilon=None` gives a bias in place of batch norm.
    """

    def __init__(
        self,
        scope: str,
        inputs: int,
        outputs: int | None,
        size: int = 1,
        *,
        stride: int = 1,
        rate: int = 1,
        relu: bool = True,
        epsilon: float | None = 1e-5,
        stddev: float | None = None,
    ) -> None:
        super().__init__()
        self.scope, self.size, self.stride, self.rate = scope, size, stride, rate
        self.relu, self.epsilon = relu, epsilon
        self.depthwise = outputs is None
        self.normalises = epsilon is not None
        self.kernel = self._variable(
            "depthwise_weights" if self.depthwise else "weights",
            (size, size, inputs, outputs or 1),
            _kernel_initializer(stddev),
        )
        channels = (outputs or inputs,)
        self.shift = self._variable("BatchNorm/beta" if self.normalises else "biases", channels)
        if self.normalises:
            self.gamma = self._variable("BatchNorm/gamma", channels, "ones")
            self.mean = self._variable("BatchNorm/moving_mean", channels, "zeros", False)
            self.variance = self._variable("BatchNorm/moving_variance", channels, "ones", False)

    def call(self, x: Tensor, mode: Mode = INFERENCE, on_subgrids: bool = False) -> Tensor:
        """[N, H, W, inputs] in any float type. On sub-grids the dilation is already done."""
        rate = 1 if on_subgrids else self.rate
        padding = "same"
        if self.stride > 1 and self.size > 1:
            x, padding = ops.pad(x, [(0, 0), (1, 1), (1, 1), (0, 0)]), "valid"
        kernel, shift = self.kernel, self.shift
        moving = mode.statistics is Statistics.MOVING
        fold = moving and mode.shortcuts
        if fold:
            kernel, shift = mode.folded[self.scope] if mode.folded else self.folded()
        convolve = ops.depthwise_conv if self.depthwise else ops.conv
        x = convolve(x, ops.cast(kernel, x.dtype), self.stride, padding, dilation_rate=rate)
        if self.normalises and mode.statistics is Statistics.BATCH and mode.fused_norm:
            x, mean, variance = mode.fused_norm(x, self.gamma, self.shift, self.epsilon)
            self._remember(mean, variance, mode)
        else:
            if self.normalises and not fold:
                statistics = (self.mean, self.variance) if moving else self._moments(x, mode)
                scale, shift = self._affine(*statistics)
                x = x * ops.cast(scale, x.dtype)
            x = ops.add(x, ops.cast(shift, x.dtype))
        return ops.relu(x) if self.relu else x

    def folded(self) -> tuple[Tensor, Tensor]:
        """The kernel and the bias, with any batch norm's moving statistics merged into them."""
        if not self.normalises:
            return self.kernel, self.shift
        scale, shift = self._affine(self.mean, self.variance)
        return self.kernel * (scale[:, None] if self.depthwise else scale), shift

    def _affine(self, mean: Tensor, variance: Tensor) -> tuple[Tensor, Tensor]:
        scale = self.gamma * ops.rsqrt(variance + self.epsilon)
        return scale, self.shift - mean * scale

    def _moments(self, x: Tensor, mode: Mode) -> tuple[Tensor, Tensor]:
        synchronized = mode.statistics is Statistics.ALL_REPLICAS
        mean, variance = ops.moments(ops.cast(x, "float32"), [0, 1, 2], synchronized=synchronized)
        self._remember(mean, variance, mode)
        return mean, variance

    def _remember(self, mean: Tensor, variance: Tensor, mode: Mode) -> None:
        self.mean.assign(mode.momentum * self.mean + (1 - mode.momentum) * mean)
        self.variance.assign(mode.momentum * self.variance + (1 - mode.momentum) * variance)

    def _variable(
        self, leaf: str, shape: tuple[int, ...], initializer: Any = "zeros", trainable: bool = True
    ) -> keras.Variable:
        return keras.Variable(
            keras.initializers.get(initializer),
            shape,
            dtype="float32",
            trainable=trainable,
            autocast=False,
            # Replicas keep their own statistics, which are averaged when saved.
            aggregation="none" if trainable else "mean",
            synchronization="auto" if trainable else "on_read",
            name=f"{self.scope}/{leaf}".replace("/", "."),
        )


def _kernel_initializer(stddev: float | None) -> keras.initializers.Initializer:
    if stddev is None:
        return keras.initializers.GlorotUniform()
    return (
        keras.initializers.TruncatedNormal(stddev=stddev) if stddev else keras.initializers.Zeros()
    )


def take_channels(x: Tensor, *numbers: int) -> Tensor:
    """As a convolution, since slicing the last axis is slow both to run and to differentiate."""
    return ops.conv(x, np.eye(x.shape[-1], dtype=np.float32)[None, None, :, numbers])


def depth_to_space(x: Tensor) -> Tensor:
    """[N, H, W, 4C] to [N, 2H, 2W, C]."""
    _, height, width, _ = ops.shape(x)
    channels = x.shape[-1] // 4
    x = ops.transpose(ops.reshape(x, (-1, width, 2, 2 * channels)), (0, 2, 1, 3))
    return ops.reshape(x, (-1, 2 * height, 2 * width, channels))


def resize_like(x: Tensor, target: Tensor) -> Tensor:
    """Bilinear resize of [N, h, w, C] to the size of `target`, with aligned corners.

    Two matrix products, because XLA's own resize is wrong at some sizes, 15 -> 57 among them.
    """
    batch, height, width, channels = ops.shape(x)
    _, new_height, new_width, _ = ops.shape(target)
    x = ops.matmul(_interpolation(width, new_width, x.dtype), ops.reshape(x, (-1, width, channels)))
    x = ops.matmul(_interpolation(height, new_height, x.dtype), ops.reshape(x, (batch, height, -1)))
    return ops.reshape(x, (batch, new_height, new_width, channels))


def _interpolation(old: Tensor, new: Tensor, dtype: str) -> Tensor:
    """[1, new, old] weights of linear interpolation."""
    step = ops.cast(old - 1, "float32") / ops.maximum(ops.cast(new - 1, "float32"), 1)
    positions = ops.cast(ops.arange(new, dtype="int32"), "float32") * step
    sources = ops.cast(ops.arange(old, dtype="int32"), "float32")
    return ops.cast(ops.relu(1 - ops.abs(positions[None, :, None] - sources)), dtype)
