"""SAM 2.1 tiny (Ravi et al. 2024) for still images: encode a photo once, then decode prompts.

The decoder lets a few tokens (the prompt's points, and one for each answer) and the photo's
grid attend to each other. Each answer's token then weights 32 upscaled channels into a mask.
"""

import math

import numpy as np
from keras import ops

from deeplab_matting.modeling.hiera import PYRAMID_CHANNELS as _CHANNELS
from deeplab_matting.modeling.hiera import Hiera
from deeplab_matting.modeling.layers import Block, Tensor, depth_to_space
from deeplab_matting.modeling.pretrained import (
    Convolution,
    LayerNorm,
    Linear,
    attend,
    gelu,
    variable,
)

_HEADS, _MASKS, _MASK_CHANNELS = 8, 4, 32
_DECODER_EPSILON = 1e-5


class _Attention(Block):
    def __init__(self, scope: str, inner: int = _CHANNELS // 2) -> None:
        super().__init__()
        self.query, self.key, self.value = (
            Linear(f"{scope}.{name}_proj", _CHANNELS, inner) for name in "qkv"
        )
        self.merge = Linear(f"{scope}.o_proj", inner, _CHANNELS)

    def call(
        self, queries: Tensor, keys: Tensor, values: Tensor, bias: Tensor | None = None
    ) -> Tensor:
        mixed = attend(self.query(queries), self.key(keys), self.value(values), _HEADS, bias)
        return self.merge(mixed)


class _Perceptron(Block):
    def __init__(self, scope: str, hidden: int, outputs: int, middle_layers: int = 1) -> None:
        super().__init__()
        self.hidden = [Linear(f"{scope}.proj_in", _CHANNELS, hidden)] + [
            Linear(f"{scope}.layers.{k}", hidden, hidden) for k in range(middle_layers)
        ]
        self.last = Linear(f"{scope}.proj_out", hidden, outputs)

    def call(self, x: Tensor) -> Tensor:
        for layer in self.hidden:
            x = ops.relu(layer(x))
        return self.last(x)


class _TwoWayLayer(Block):
    def __init__(self, scope: str, first: bool) -> None:
        super().__init__()
        self.first = first
        self.among_tokens = _Attention(f"{scope}.self_attn", _CHANNELS)
        self.tokens_on_grid = _Attention(f"{scope}.cross_attn_token_to_image")
        self.perceptron = _Perceptron(f"{scope}.mlp", 2048, _CHANNELS, middle_layers=0)
        self.grid_on_tokens = _Attention(f"{scope}.cross_attn_image_to_token")
        self.norms = [
            LayerNorm(f"{scope}.layer_norm{k}", _CHANNELS, _DECODER_EPSILON) for k in range(1, 5)
        ]

    def call(
        self, tokens: Tensor, grid: Tensor, prompt: Tensor, positions: Tensor, bias: Tensor
    ) -> tuple[Tensor, Tensor]:
        if self.first:
            tokens = self.among_tokens(tokens, tokens, tokens, bias)
        else:
            tokens = tokens + self.among_tokens(tokens + prompt, tokens + prompt, tokens, bias)
        tokens, placed = self.norms[0](tokens), grid + positions
        tokens = self.norms[1](tokens + self.tokens_on_grid(tokens + prompt, placed, grid))
        tokens = self.norms[2](tokens + self.perceptron(tokens))
        grid = self.norms[3](grid + self.grid_on_tokens(placed, tokens + prompt, tokens, bias))
        return tokens, grid


class _Upscale(Block):
    """A transposed convolution of size and stride 2."""

    def __init__(self, scope: str, inputs: int, outputs: int) -> None:
        super().__init__()
        self.weight = variable(f"{scope}.weight", inputs, outputs, 2, 2)
        self.bias = variable(f"{scope}.bias", outputs)

    def call(self, x: Tensor) -> Tensor:
        kernel = ops.reshape(ops.transpose(self.weight, (0, 2, 3, 1)), (1, 1, x.shape[-1], -1))
        return depth_to_space(ops.conv(x, kernel) + ops.tile(self.bias, 4))


class _PromptEncoder(Block):
    def __init__(self, scope: str) -> None:
        super().__init__()
        self.frequencies = variable(f"{scope}.shared_embedding.positional_embedding", 2, 128)
        self.kinds = variable(f"{scope}.point_embed.weight", 4, _CHANNELS)
        self.end = variable(f"{scope}.not_a_point_embed.weight", 1, _CHANNELS)
        self.no_mask = variable(f"{scope}.no_mask_embed.weight", 1, _CHANNELS)
        self.shrink = [
            Convolution(f"{scope}.mask_embed.conv1", 1, 4, 2),
            Convolution(f"{scope}.mask_embed.conv2", 4, 16, 2),
        ]
        self.norms = [LayerNorm(f"{scope}.mask_embed.layer_norm{k}", 4**k) for k in (1, 2)]
        self.widen = Convolution(f"{scope}.mask_embed.conv3", 16, _CHANNELS)

    def points(self, points: Tensor, kinds: Tensor) -> Tensor:
        tokens = _fourier(points, self.frequencies) + ops.matmul(kinds, self.kinds)
        return ops.concatenate([tokens, self.end])

    def mask(self, logits: Tensor, given: Tensor) -> Tensor:
        x = logits[None, :, :, None]
        for shrink, norm in zip(self.shrink, self.norms, strict=True):
            x = gelu(norm(shrink(x)))
        return given * self.widen(x) + (1 - given) * self.no_mask


class Sam(Block):
    """All zeros until `load_strictly` fills it. S below is the side of the square photo."""

    # What tracks objects through a video.
    UNUSED = (
        "memory_", "mask_downsample.", "no_memory_positional_encoding", "no_object_pointer",
        "object_pointer_proj.", "occlusion_", "temporal_", "mask_decoder.pred_obj_score_head.",
    )  # fmt: skip

    def __init__(self) -> None:
        super().__init__()
        self.trunk, self.prompts = Hiera("vision_encoder"), _PromptEncoder("prompt_encoder")
        self.still_image = variable("no_memory_embedding", 1, 1, _CHANNELS)
        self.frequencies = variable("shared_image_embedding.positional_embedding", 2, 128)
        scope = "mask_decoder"
        self.to_fine = Convolution(f"{scope}.conv_s0", _CHANNELS, _MASK_CHANNELS)
        self.to_middle = Convolution(f"{scope}.conv_s1", _CHANNELS, 64)
        self.answers = [
            variable(f"{scope}.{name}.weight", count, _CHANNELS)
            for name, count in (("obj_score_token", 1), ("iou_token", 1), ("mask_tokens", _MASKS))
        ]
        self.blocks = [_TwoWayLayer(f"{scope}.transformer.layers.{k}", k == 0) for k in range(2)]
        self.last_look = _Attention(f"{scope}.transformer.final_attn_token_to_image")
        self.last_norm = LayerNorm(
            f"{scope}.transformer.layer_norm_final_attn", _CHANNELS, _DECODER_EPSILON
        )
        self.first_upscale = _Upscale(f"{scope}.upscale_conv1", _CHANNELS, 64)
        self.upscale_norm = LayerNorm(f"{scope}.upscale_layer_norm", 64)
        self.second_upscale = _Upscale(f"{scope}.upscale_conv2", 64, _MASK_CHANNELS)
        self.mixers = [
            _Perceptron(f"{scope}.output_hypernetworks_mlps.{k}", _CHANNELS, _MASK_CHANNELS)
            for k in range(_MASKS)
        ]
        self.judge = _Perceptron(f"{scope}.iou_prediction_head", _CHANNELS, _MASKS)

    def encode(self, rgb: Tensor, positions: Tensor) -> dict[str, Tensor]:
        """The arguments of `Hiera` give `fine`, `middle` and `coarse`, for `decode`."""
        fine, middle, coarse = self.trunk(rgb, positions)
        return {
            "fine": self.to_fine(fine),
            "middle": self.to_middle(middle),
            "coarse": coarse + self.still_image,
        }

    def decode(
        self,
        fine: Tensor,
        middle: Tensor,
        coarse: Tensor,
        points: Tensor,
        kinds: Tensor,
        mask: Tensor,
        has_mask: Tensor,
    ) -> dict[str, Tensor]:
        """Four `masks` [4, S / 4, S / 4] as logits, and their predicted IoUs, `scores` [4].
        The first answers a clear prompt; the others are three readings of an ambiguous one.

        `points` [P, 2] are x and y in 0..1. `kinds` [P, 4] is one-hot: drop, keep, a box's top
        left, its bottom right. A row of zeros is ignored, so that P can be fixed.
        `mask` [S / 4, S / 4] holds logits, and counts if `has_mask` [1] is 1.
        """
        side = coarse.shape[1]
        centres = (np.arange(side, dtype=np.float32) + 0.5) / side
        cells = np.stack(np.meshgrid(centres, centres), axis=-1).reshape(-1, 2)
        positions = _fourier(cells, self.frequencies)
        grid = ops.reshape(coarse + self.prompts.mask(mask, has_mask), (1, -1, _CHANNELS))
        tokens = prompt = ops.concatenate([*self.answers, self.prompts.points(points, kinds)])[None]
        bias = ops.pad(1e4 * (ops.sum(kinds, axis=1) - 1), [(2 + _MASKS, 1)])
        for block in self.blocks:
            tokens, grid = block(tokens, grid, prompt, positions, bias)
        tokens = self.last_norm(tokens + self.last_look(tokens + prompt, grid + positions, grid))

        x = self.first_upscale(ops.reshape(grid, coarse.shape)) + middle
        x = gelu(self.second_upscale(gelu(self.upscale_norm(x))) + fine)
        mixes = ops.concatenate([mix(tokens[:, 2 + k]) for k, mix in enumerate(self.mixers)])
        masks = ops.matmul(mixes, ops.transpose(ops.reshape(x, (-1, _MASK_CHANNELS))))
        return {
            "masks": ops.reshape(masks, (_MASKS, 4 * side, 4 * side)),
            "scores": ops.sigmoid(self.judge(tokens[:, 1]))[0],
        }


def _fourier(points: Tensor, frequencies: Tensor) -> Tensor:
    angles = 2 * math.pi * ops.matmul(2 * points - 1, frequencies)
    return ops.concatenate([ops.sin(angles), ops.cos(angles)], axis=-1)
