"""SAM 2.1's image encoder: Hiera-tiny (Ryali et al. 2023) and a feature pyramid."""

from keras import ops

from deeplab_matting.modeling.layers import Block, Tensor
from deeplab_matting.modeling.pretrained import (
    Convolution,
    LayerNorm,
    Linear,
    attend,
    gelu,
    normalise_photo,
    resize_positions,
    variable,
)

# Each block's channels and window; 0 is global. A block that widens also halves the grid.
_STAGES = (
    (96, (8,)),
    (192, (8, 4)),
    (384, (4, 14, 0, 14, 0, 14, 0)),
    (768, (14, 7)),
)
_HEAD_CHANNELS = 96
PYRAMID_CHANNELS = 256


class _WindowBlock(Block):
    def __init__(self, scope: str, inputs: int, channels: int, window: int) -> None:
        super().__init__()
        self.window, self.heads = window, channels // _HEAD_CHANNELS
        self.first_norm = LayerNorm(f"{scope}.layer_norm1", inputs)
        self.shortcut = Linear(f"{scope}.proj", inputs, channels) if inputs != channels else None
        self.project = Linear(f"{scope}.attn.qkv", inputs, 3 * channels)
        self.merge = Linear(f"{scope}.attn.proj", channels, channels)
        self.second_norm = LayerNorm(f"{scope}.layer_norm2", channels)
        self.widen = Linear(f"{scope}.mlp.proj_in", channels, 4 * channels)
        self.narrow = Linear(f"{scope}.mlp.proj_out", 4 * channels, channels)

    def call(self, x: Tensor) -> Tensor:
        normal, window = self.first_norm(x), self.window or x.shape[1]
        if padding := -x.shape[1] % window:
            padded = ops.pad(normal, [(0, 0), (0, padding), (0, padding), (0, 0)])
        else:
            padded = normal
        queries, keys, values = ops.split(self.project(_to_windows(padded, window)), 3, axis=-1)
        if self.shortcut is not None:
            x, queries = ops.max_pool(self.shortcut(normal), 2), ops.max_pool(queries, 2)
        tokens = [
            ops.reshape(t, (t.shape[0], t.shape[1] ** 2, t.shape[3]))
            for t in (queries, keys, values)
        ]
        mixed = ops.reshape(attend(tokens[0], tokens[1], tokens[2], self.heads), queries.shape)
        x = x + self.merge(_from_windows(mixed)[:, : x.shape[1], : x.shape[2]])
        return x + self.narrow(gelu(self.widen(self.second_norm(x))))


class Hiera(Block):
    """Attention within windows, on a grid that is halved three times. It takes one photo a call."""

    def __init__(self, scope: str) -> None:
        super().__init__()
        inputs, trunk = _STAGES[0][0], f"{scope}.backbone"
        self.patches = Convolution(f"{trunk}.patch_embed.projection", 3, inputs, 7, stride=4)
        self.positions = variable(f"{trunk}.pos_embed", 1, inputs, 7, 7)
        self.window_positions = variable(f"{trunk}.pos_embed_window", 1, inputs, 8, 8)
        self.stages, self.laterals, number = [], [], 0
        for level, (channels, windows) in enumerate(_STAGES):
            blocks = []
            for window in windows:
                blocks.append(_WindowBlock(f"{trunk}.blocks.{number}", inputs, channels, window))
                inputs, number = channels, number + 1
            self.stages.append(blocks)
            name = f"{scope}.neck.convs.{len(_STAGES) - 1 - level}"
            self.laterals.append(Convolution(name, channels, PYRAMID_CHANNELS))

    def position_grid(self, side: int) -> Tensor:
        """What is added to the patches of a photo of `side` pixels."""
        whole, window = (
            ops.transpose(grid[0], (1, 2, 0)) for grid in (self.positions, self.window_positions)
        )
        return resize_positions(whole, side // 4) + ops.tile(window, (side // 32, side // 32, 1))

    def call(self, rgb: Tensor, positions: Tensor) -> list[Tensor]:
        """`rgb` [1, S, S, 3] in 0..255, with S a multiple of 32, gives 256 channels at each of
        S / 4, S / 8 and S / 16. `positions` is `position_grid(S)`, which LiteRT would not work
        out ahead of time.
        """
        x = self.patches(ops.pad(normalise_photo(rgb), [(0, 0), (3, 3), (3, 3), (0, 0)]))
        x, side, levels = x + positions, x.shape[1], []
        for blocks, lateral in zip(self.stages, self.laterals, strict=True):
            for block in blocks:
                x = block(x)
            levels.append(lateral(x))
        *finer, coarse, coarsest = levels
        cells = ops.reshape(coarse, (side // 8, 2, side // 8, 2, PYRAMID_CHANNELS))
        cells = cells + ops.reshape(coarsest, (side // 8, 1, side // 8, 1, PYRAMID_CHANNELS))
        return [*finer, ops.reshape(cells, coarse.shape)]


def _to_windows(x: Tensor, window: int) -> Tensor:
    """[1, n * w, n * w, C] to [n * n, w, w, C]."""
    count, channels = x.shape[1] // window, x.shape[-1]
    x = ops.transpose(ops.reshape(x, (count, window, count, window * channels)), (0, 2, 1, 3))
    return ops.reshape(x, (count * count, window, window, channels))


def _from_windows(x: Tensor) -> Tensor:
    count, window, channels = round(x.shape[0] ** 0.5), x.shape[1], x.shape[-1]
    x = ops.transpose(ops.reshape(x, (count, count, window, window * channels)), (0, 2, 1, 3))
    return ops.reshape(x, (1, count * window, count * window, channels))
