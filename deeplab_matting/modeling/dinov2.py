"""DINOv2-small (Oquab et al. 2023): a ViT whose patch features tell things from their setting."""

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

_PATCH, _CHANNELS, _HEADS, _DEPTH, _TRAINED_GRID = 14, 384, 6, 12, 37


class _Layer(Block):
    def __init__(self, scope: str) -> None:
        super().__init__()
        self.norms = [LayerNorm(f"{scope}.norm{k}", _CHANNELS) for k in (1, 2)]
        self.gains = [variable(f"{scope}.layer_scale{k}.lambda1", _CHANNELS) for k in (1, 2)]
        self.projections = [
            Linear(f"{scope}.attention.attention.{name}", _CHANNELS, _CHANNELS)
            for name in ("query", "key", "value")
        ]
        self.merge = Linear(f"{scope}.attention.output.dense", _CHANNELS, _CHANNELS)
        self.widen = Linear(f"{scope}.mlp.fc1", _CHANNELS, 4 * _CHANNELS)
        self.narrow = Linear(f"{scope}.mlp.fc2", 4 * _CHANNELS, _CHANNELS)

    def call(self, x: Tensor) -> Tensor:
        normal = self.norms[0](x)
        queries, keys, values = (project(normal) for project in self.projections)
        x = x + self.merge(attend(queries, keys, values, _HEADS)) * self.gains[0]
        return x + self.narrow(gelu(self.widen(self.norms[1](x)))) * self.gains[1]


class Dinov2(Block):
    """Twelve layers of attention over patches of 14 pixels. All zeros until it is loaded."""

    UNUSED = ("embeddings.mask_token",)

    def __init__(self) -> None:
        super().__init__()
        self.patches = Convolution("embeddings.patch_embeddings.projection", 3, _CHANNELS, _PATCH)
        self.class_token = variable("embeddings.cls_token", 1, 1, _CHANNELS)
        self.positions = variable(
            "embeddings.position_embeddings", 1, 1 + _TRAINED_GRID**2, _CHANNELS
        )
        self.blocks = [_Layer(f"encoder.layer.{number}") for number in range(_DEPTH)]
        self.norm = LayerNorm("layernorm", _CHANNELS)

    def call(self, rgb: Tensor) -> list[Tensor]:
        """`rgb` [1, 14n, 14n, 3] in 0..255 gives each layer's tokens [1, 1 + n * n, 384], with
        the class token first. `norm` of the last is the model's usual output.
        """
        patches = self.patches(normalise_photo(rgb))
        trained = ops.reshape(self.positions[0, 1:], (_TRAINED_GRID, _TRAINED_GRID, _CHANNELS))
        patches = patches + resize_positions(trained, patches.shape[1])
        first = self.class_token + self.positions[:, :1]
        states = [ops.concatenate([first, ops.reshape(patches, (1, -1, _CHANNELS))], axis=1)]
        for block in self.blocks:
            states.append(block(states[-1]))
        return states[1:]
