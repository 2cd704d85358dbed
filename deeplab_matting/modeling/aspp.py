"""Atrous spatial pyramid pooling as Hou & Liu built it: dense 3 x 3 branches at rates 3, 6, 9.

The paper never mentions it, but their released graph has it and their parameter counts need it.
"""

import dataclasses

import keras
from keras import ops

from deeplab_matting.modeling.layers import Block, Conv, Mode, Tensor

_RATES = (3, 6, 9)


class Aspp(Block):
    """Joins a 1 x 1 branch, three dilated ones and the whole photo's mean."""

    def __init__(self, scope: str, inputs: int, channels: int) -> None:
        super().__init__()
        self.pooling = Conv(f"{scope}/image_pooling", inputs, channels)
        self.branches = [Conv(f"{scope}/aspp0", inputs, channels)] + [
            Conv(f"{scope}/aspp{number}", inputs, channels, 3, rate=rate)
            for number, rate in enumerate(_RATES, start=1)
        ]
        self.projection = Conv(f"{scope}/concat_projection", 5 * channels, channels)
        self.seeds = keras.random.SeedGenerator()

    def call(self, x: Tensor, pooled: Tensor, mode: Mode) -> Tensor:
        """[N, H, W, inputs] to [N, H, W, channels]. `pooled` [N, inputs] is the features' mean
        over the photo, of which `x` may be a tile.
        """
        branches = [branch(x, mode) for branch in self.branches]
        pooled_mode = dataclasses.replace(
            mode, statistics=mode.pooled_statistics or mode.statistics
        )
        summary = self.pooling(ops.cast(pooled, x.dtype)[:, None, None], pooled_mode)
        x = ops.concatenate([summary * ops.ones_like(x[..., :1]), *branches], axis=-1)
        # The summary only shifts a whole sample, which one sample's statistics would undo.
        x = self.projection(x, pooled_mode)
        return keras.random.dropout(x, mode.dropout, seed=self.seeds) if mode.dropout else x
