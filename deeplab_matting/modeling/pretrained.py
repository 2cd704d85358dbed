"""The layers of the pretrained transformers, and loading their weights.

Variables keep the names and the layouts that they have in the model hub's files.
"""

from collections.abc import Mapping

import cv2
import keras
import numpy as np
from keras import ops

from deeplab_matting.errors import InputError
from deeplab_matting.modeling.layers import Block, Tensor

_IMAGENET_MEAN, _IMAGENET_DEVIATION = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def variable(name: str, *shape: int) -> keras.Variable:
    """Frozen float32 zeros, for `load_strictly` to fill by `name`."""
    return keras.Variable(
        keras.initializers.Zeros(), shape, "float32", trainable=False, autocast=False, name=name
    )


class Linear(Block):
    """[..., inputs] to [..., outputs]. Its weight has the outputs first, as in PyTorch."""

    def __init__(self, scope: str, inputs: int, outputs: int) -> None:
        super().__init__()
        self.weight = variable(f"{scope}.weight", outputs, inputs)
        self.bias = variable(f"{scope}.bias", outputs)

    def call(self, x: Tensor) -> Tensor:
        # As a plain matrix product, which LiteRT fuses with its bias and can run in int8.
        rows = ops.matmul(ops.reshape(x, (-1, x.shape[-1])), ops.transpose(self.weight))
        return ops.reshape(rows + self.bias, (*x.shape[:-1], rows.shape[-1]))


class Convolution(Block):
    """On [N, H, W, inputs], with no padding. By default `stride` is `size`, so patches abut."""

    def __init__(
        self, scope: str, inputs: int, outputs: int, size: int = 1, stride: int | None = None
    ) -> None:
        super().__init__()
        self.stride = stride or size
        self.weight = variable(f"{scope}.weight", outputs, inputs, size, size)
        self.bias = variable(f"{scope}.bias", outputs)

    def call(self, x: Tensor) -> Tensor:
        return ops.conv(x, ops.transpose(self.weight, (2, 3, 1, 0)), self.stride) + self.bias


class LayerNorm(Block):
    """`standardise`, then a gain and a bias for each channel."""

    def __init__(self, scope: str, channels: int, epsilon: float = 1e-6) -> None:
        super().__init__()
        self.epsilon = epsilon
        self.weight = variable(f"{scope}.weight", channels)
        self.bias = variable(f"{scope}.bias", channels)

    def call(self, x: Tensor) -> Tensor:
        return standardise(x, self.epsilon) * self.weight + self.bias


def standardise(x: Tensor, epsilon: float = 1e-6) -> Tensor:
    """Zero mean and unit variance along the last axis."""
    x = x - ops.mean(x, -1, keepdims=True)
    return x * ops.rsqrt(ops.mean(x * x, -1, keepdims=True) + epsilon)


def gelu(x: Tensor) -> Tensor:
    """The exact form, which both models were trained with; Keras defaults to an approximation."""
    return ops.gelu(x, approximate=False)


def attend(
    queries: Tensor, keys: Tensor, values: Tensor, heads: int, bias: Tensor | None = None
) -> Tensor:
    """Multi-head attention of [N, Q, C] on [N, K, C]. `bias` [K] is added to every score."""
    batch, _, channels = queries.shape

    def split(x: Tensor, order: tuple[int, ...] = (0, 2, 1, 3)) -> Tensor:
        return ops.transpose(ops.reshape(x, (batch, x.shape[1], heads, channels // heads)), order)

    scores = ops.matmul(split(queries * (channels // heads) ** -0.5), split(keys, (0, 2, 3, 1)))
    mixed = ops.matmul(ops.softmax(scores if bias is None else scores + bias), split(values))
    return ops.reshape(ops.transpose(mixed, (0, 2, 1, 3)), queries.shape)


def normalise_photo(rgb: Tensor) -> Tensor:
    """From 0..255 to what both models were trained on."""
    mean, deviation = 255 * np.array([_IMAGENET_MEAN, _IMAGENET_DEVIATION], np.float32)
    return (ops.cast(rgb, "float32") - mean) * (1 / deviation)


def resize_positions(grid: Tensor, side: int) -> Tensor:
    """Bicubic resize of position embeddings [n, n, C] to [side, side, C], as PyTorch does it."""
    old = grid.shape[0]
    weights = cv2.resize(np.eye(old, dtype=np.float32), (old, side), interpolation=cv2.INTER_CUBIC)
    for _ in range(2):
        _, across, channels = grid.shape
        rows = ops.matmul(weights, ops.reshape(grid, (old, across * channels)))
        grid = ops.transpose(ops.reshape(rows, (side, across, channels)), (1, 0, 2))
    return grid


def load_strictly(
    model: Block, tensors: Mapping[str, np.ndarray], unused: tuple[str, ...], source: object
) -> None:
    """Every variable must get a tensor of its shape, and every tensor a variable, except
    those whose names start with one of `unused`.
    """
    wanted = {variable.name: tuple(variable.shape) for variable in model.weights}
    found = {name: tensor.shape for name, tensor in tensors.items() if not name.startswith(unused)}
    for name in sorted(wanted.keys() | found.keys()):
        if wanted.get(name) != found.get(name):
            raise InputError(
                f"{source} is not the model that we expect: {name} is "
                f"{found.get(name, 'missing')}, and should be {wanted.get(name, 'absent')}."
            )
    for weight in model.weights:
        weight.assign(tensors[weight.name])
