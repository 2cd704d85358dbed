"""The refiner: a small U-Net that corrects the classical estimates of alpha and foreground.

It does not paint the matte. At each pixel it predicts how much of each of a few differences
(another method's alpha less the sparse one's, the photo less the estimated foreground, ...) to
add to the classical answer. So fine detail passes through at full resolution, while nearly all
of the arithmetic runs at half of it or less. Untrained, it returns the classical answer.
"""

import dataclasses
import math

import numpy as np
from keras import ops

from deeplab_matting.imaging.hint_layout import HINT_CHANNELS, channel_numbers
from deeplab_matting.modeling.layers import INFERENCE, Block, Conv, Mode, Tensor

_LEVELS = ((32, 1), (48, 1), (80, 2), (128, 2))  # channels and blocks at 1/2, 1/4, 1/8 and 1/16
_DETAIL_CHANNELS = 16


@dataclasses.dataclass
class RefinerOptions:
    width: float = 1.0  # multiplies the channels


class Residual(Block):
    def __init__(self, scope: str, channels: int) -> None:
        super().__init__()
        self.first = _conv(f"{scope}/first", channels, channels, 3)
        self.second = _conv(f"{scope}/second", channels, channels, 3, relu=False, gain=0.3)

    def call(self, x: Tensor) -> Tensor:
        return x + self.second(self.first(x))


class Refiner(Block):
    def __init__(self, options: RefinerOptions) -> None:
        super().__init__()
        self.down, self.encoder, self.up, self.decoder = [], [], [], []
        widths = [max(8, 8 * round(channels * options.width / 8)) for channels, _ in _LEVELS]
        for level, (_, blocks) in enumerate(_LEVELS):
            scope, channels = f"refiner/level{level}", widths[level]
            finer = widths[level - 1] if level else _DETAIL_CHANNELS
            inputs = finer if level else HINT_CHANNELS
            self.down.append(_conv(f"{scope}/down", inputs, channels, 3, stride=2))
            self.encoder.append([Residual(f"{scope}/encoder{k}", channels) for k in range(blocks)])
            self.up.append(_conv(f"{scope}/up", channels, 4 * finer, 1, relu=False, gain=0.5))
            if level < len(_LEVELS) - 1:
                self.decoder.append(Residual(f"{scope}/decoder", channels))
        self.detail = _conv("refiner/detail", HINT_CHANNELS, _DETAIL_CHANNELS, 1, relu=False)
        self.fuse = _conv("refiner/fuse", _DETAIL_CHANNELS, _DETAIL_CHANNELS, 3)
        self.head = _conv("refiner/head", _DETAIL_CHANNELS, len(_TERMS), 1, relu=False, gain=0)

    def call(
        self, batch: dict[str, Tensor], mode: Mode = INFERENCE, dtype: str = "float32"
    ) -> dict[str, Tensor]:
        """`hints` [N, H, W, HINT_CHANNELS] in 0..1, with H and W multiples of 16, give `alpha`
        [N, H, W, 1] and `foreground` [N, H, W, 3], neither clipped nor pinned.
        """
        hints = batch["hints"]
        x = ops.cast(_mix(hints, _CONTRASTS), dtype)
        skips = [self.detail(x)]
        for down, blocks in zip(self.down, self.encoder, strict=True):
            x = down(x)
            for block in blocks:
                x = block(x)
            skips.append(x)
        for level in reversed(range(len(self.up))):
            x = skips[level] + _depth_to_space(self.up[level](x))
            x = self.decoder[level - 1](x) if level else ops.relu(x)
        gains = ops.cast(self.head(self.fuse(x)), "float32")
        rgba = _mix(hints, _CLASSICAL) + _mix(gains * _mix(hints, _TERMS), _TERM_TARGETS)
        return {"alpha": rgba[..., 3:], "foreground": rgba[..., :3]}


def _conv(
    scope: str,
    inputs: int,
    outputs: int,
    size: int,
    stride: int = 1,
    relu: bool = True,
    gain: float = 1.0,
) -> Conv:
    stddev = gain * math.sqrt(2 / (inputs * size * size))
    return Conv(scope, inputs, outputs, size, stride=stride, relu=relu, epsilon=None, stddev=stddev)


def _depth_to_space(x: Tensor) -> Tensor:
    """[N, H, W, 4C] to [N, 2H, 2W, C]."""
    _, height, width, _ = ops.shape(x)
    channels = x.shape[-1] // 4
    x = ops.transpose(ops.reshape(x, (-1, width, 2, 2 * channels)), (0, 2, 1, 3))
    return ops.reshape(x, (-1, 2 * height, 2 * width, channels))


def _mix(x: Tensor, rows: np.ndarray) -> Tensor:
    """Fixed affine combinations of channels; each row ends with its constant."""
    return ops.add(ops.conv(x, rows[:, :-1].T[None, None]), rows[:, -1])


def _fixed_combinations() -> tuple[np.ndarray, ...]:
    unit = np.eye(HINT_CHANNELS + 1, dtype=np.float32)
    hint, one = {name: unit[numbers] for name, numbers in channel_numbers().items()}, unit[-1:]
    image, sparse, foreground = hint["image"], hint["sparse"], hint["foreground"]
    other_alphas = [
        hint[k] - sparse for k in ("codes", "closed_form", "linear_light", "between_known")
    ]
    other_colours = [
        hint[k] - image
        for k in ("foreground", "background", "known_foreground", "known_background")
    ]
    centred = [
        hint[k] - one / 2 for k in ("image", "trimap", "sparse", "code_error", "probability")
    ]
    contrasts = np.vstack(
        [2 * np.vstack(centred), 3 * np.vstack(other_alphas), 5 * np.vstack(other_colours)]
    )

    alpha_terms = np.vstack([*other_alphas, sparse, one - sparse, 2 * (hint["background"] - image)])
    colour_terms = np.vstack(
        [
            image - foreground,
            hint["known_foreground"] - foreground,
            image - hint["background"],
            *[0.1 * one] * 3,
        ]
    )
    channels = [3] * len(alpha_terms) + [0, 1, 2] * (len(colour_terms) // 3)
    targets = np.pad(np.eye(4, dtype=np.float32)[:, channels], [(0, 0), (0, 1)])
    return (
        contrasts,
        np.vstack([foreground, sparse]),
        np.vstack([alpha_terms, colour_terms]),
        targets,
    )


# The network's input; the classical RGBA; the differences that it may add; and where each goes.
_CONTRASTS, _CLASSICAL, _TERMS, _TERM_TARGETS = _fixed_combinations()
