"""The subject head: from frozen DINOv2 features to a rough mask of the photo's subject.

What counts as the subject depends on what else is in the picture, so attention on a 12 x 12
grid decides. Convolutions at 24 x 24, then at 48 x 48 with a thumbnail's colours, place it.
"""

import math

import keras
from keras import ops

from deeplab_matting.imaging.view_layout import DINO_CHANNELS, DINO_GRID
from deeplab_matting.modeling.layers import INFERENCE, Block, Conv, Mode, Tensor, depth_to_space
from deeplab_matting.modeling.pretrained import attend, standardise
from deeplab_matting.modeling.refiner import Residual
from deeplab_matting.modeling.refiner import plain_conv as conv

_SCOPE = "subject_head"
_COARSE, _MIDDLE, _FINE = 192, 96, 32  # channels at 12, 24 and 48 cells a side
_ATTENTION_BLOCKS, _HEADS = 4, 4
_FEATURE_SCALE = 1 / 16  # brings the stored features to about unit variance


class _Attention(Block):
    def __init__(self, scope: str) -> None:
        super().__init__()
        self.project = _linear(f"{scope}/project", _COARSE, 3 * _COARSE)
        self.merge = _linear(f"{scope}/merge", _COARSE, _COARSE, gain=0.3)
        self.widen = conv(f"{scope}/widen", _COARSE, 2 * _COARSE, 1)
        self.narrow = _linear(f"{scope}/narrow", 2 * _COARSE, _COARSE, gain=0.3)

    def call(self, x: Tensor) -> Tensor:
        tokens = ops.reshape(self.project(_normal(x)), (x.shape[0], -1, 3 * _COARSE))
        queries, keys, values = ops.split(tokens, 3, axis=-1)
        x = x + self.merge(ops.reshape(attend(queries, keys, values, _HEADS), x.shape))
        return x + self.narrow(self.widen(_normal(x)))


class SubjectHead(Block):
    """The only part of finding a subject that we train; docs/subject_head_card.md says how."""

    def __init__(self) -> None:
        super().__init__()
        self.patches = _linear(f"{_SCOPE}/patches", DINO_CHANNELS, _COARSE)
        self.summary = _linear(f"{_SCOPE}/summary", DINO_CHANNELS // 3, _COARSE, gain=0.3)
        self.places = _linear(f"{_SCOPE}/places", 4, _COARSE, gain=0.3)
        self.blocks = [_Attention(f"{_SCOPE}/attention{k}") for k in range(_ATTENTION_BLOCKS)]
        self.from_coarse = _linear(f"{_SCOPE}/from_coarse", _COARSE, 4 * _MIDDLE)
        self.skip = _linear(f"{_SCOPE}/skip", _COARSE, _MIDDLE)
        self.middle = [Residual(f"{_SCOPE}/middle{k}", _MIDDLE) for k in range(2)]
        self.from_middle = _linear(f"{_SCOPE}/from_middle", _MIDDLE, 4 * _FINE)
        self.colours = conv(f"{_SCOPE}/colours", 3, _FINE, 3, stride=2)
        self.fine = Residual(f"{_SCOPE}/fine", _FINE)
        self.last = _linear(f"{_SCOPE}/last", _FINE, 4, gain=0.1)
        self.seeds = keras.random.SeedGenerator()

    def call(
        self, batch: dict[str, Tensor], mode: Mode = INFERENCE, dtype: str = "float32"
    ) -> dict[str, Tensor]:
        """`features` [N, 1 + 24 * 24, DINO_CHANNELS] and `image` [N, 96, 96, 3] in 0..1 give
        `logits` [N, 96, 96, 1] and their sigmoid, `alpha`.
        """
        features = ops.cast(batch["features"], dtype)
        count = features.shape[0]
        if mode.dropout:
            channels = ops.ones((count, 1, DINO_CHANNELS), dtype)
            features = features * keras.random.dropout(channels, mode.dropout, seed=self.seeds)
        grid = ops.reshape(features[:, 1:], (count, DINO_GRID, DINO_GRID, DINO_CHANNELS))
        class_token = features[:, None, :1, -DINO_CHANNELS // 3 :]
        patches = self.patches(grid) * _FEATURE_SCALE

        x = ops.average_pool(patches, 2) + self.summary(class_token * _FEATURE_SCALE)
        x = x + self.places(ops.cast(_places(DINO_GRID // 2), dtype))
        for block in self.blocks:
            x = block(x)
        x = depth_to_space(self.from_coarse(_normal(x))) + self.skip(ops.relu(patches))
        for residual in self.middle:
            x = residual(x)
        colours = self.colours(ops.cast(4 * batch["image"] - 2, dtype))
        x = self.fine(depth_to_space(self.from_middle(x)) + colours)
        logits = ops.cast(depth_to_space(self.last(x)), "float32")
        return {"logits": logits, "alpha": ops.sigmoid(logits)}


def _linear(scope: str, inputs: int, outputs: int, gain: float = 1.0) -> Conv:
    return conv(scope, inputs, outputs, 1, relu=False, gain=gain / math.sqrt(2))


def _normal(x: Tensor) -> Tensor:
    return ops.cast(standardise(ops.cast(x, "float32")), x.dtype)


def _places(side: int) -> Tensor:
    """[1, side, side, 4]: each cell's x and y, and their squares."""
    steps = ops.linspace(-1.0, 1.0, side)
    x, y = ops.meshgrid(steps, steps)
    return ops.stack([x, y, x * x, y * y], axis=-1)[None]
