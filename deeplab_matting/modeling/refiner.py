"""The refiner: a small U-Net that corrects the classical estimates of alpha and foreground.

It mostly does not paint the matte. At each pixel it predicts a gain for each of a few differences
between its hints (`_TERMS`), and adds them to the classical answer:

    alpha      = sparse + g1 (closed_form - sparse) + g2 (1 - sparse) + ...
    foreground = estimated foreground + h1 (photo - estimated foreground) + ...

So fine detail passes through at full resolution, while nearly all of the arithmetic runs at half
of it or less. Untrained, it returns the classical answer.

That alpha is coverage in linear light, and is all that a refiner of the first hints gives. With
the second hints it also sees a mask, and where in the band each pixel lies. More gains, on the
same differences and on the mask's, turn coverage into the alpha for blending stored values. And
where no hint has the edge right, as along a shadow, it may paint that one:
`alpha += trust * (painted - alpha)`. Coverage is never painted, so that the network must get the
gains right too.
"""

import dataclasses
import math

import numpy as np
from keras import ops

from deeplab_matting.imaging.hint_layout import (
    BAND_REACH,
    HINTS,
    HINTS_VERSION,
    channel_count,
    channel_numbers,
)
from deeplab_matting.modeling.layers import (
    INFERENCE,
    Block,
    Conv,
    Mode,
    Tensor,
    depth_to_space,
    take_channels,
)

SECOND_SCOPE = "refiner/second/"  # all that the first hints' refiner lacks

_LEVELS = ((32, 1), (48, 1), (80, 2), (128, 2))  # channels and blocks at 1/2, 1/4, 1/8 and 1/16
_DETAIL_CHANNELS = 16
_FIRST_CHANNELS = channel_count(HINTS[1])


@dataclasses.dataclass
class RefinerOptions:
    width: float = 1.0  # multiplies the channels
    hints: int = HINTS_VERSION


class Residual(Block):
    def __init__(self, scope: str, channels: int) -> None:
        super().__init__()
        self.first = plain_conv(f"{scope}/first", channels, channels, 3)
        self.second = plain_conv(f"{scope}/second", channels, channels, 3, relu=False, gain=0.3)

    def call(self, x: Tensor) -> Tensor:
        return x + self.second(self.first(x))


class Refiner(Block):
    """A U-Net down to 1/16 size; the module says how its gains become a matte."""

    def __init__(self, options: RefinerOptions) -> None:
        super().__init__()
        self.options = options
        self.down, self.encoder, self.up, self.decoder = [], [], [], []
        widths = [max(8, 8 * round(channels * options.width / 8)) for channels, _ in _LEVELS]
        for level, (_, blocks) in enumerate(_LEVELS):
            scope, channels = f"refiner/level{level}", widths[level]
            finer = widths[level - 1] if level else _DETAIL_CHANNELS
            inputs = finer if level else _FIRST_CHANNELS
            self.down.append(plain_conv(f"{scope}/down", inputs, channels, 3, stride=2))
            self.encoder.append([Residual(f"{scope}/encoder{k}", channels) for k in range(blocks)])
            self.up.append(plain_conv(f"{scope}/up", channels, 4 * finer, 1, relu=False, gain=0.5))
            if level < len(_LEVELS) - 1:
                self.decoder.append(Residual(f"{scope}/decoder", channels))
        self.detail = plain_conv("refiner/detail", _FIRST_CHANNELS, _DETAIL_CHANNELS, 1, relu=False)
        self.fuse = plain_conv("refiner/fuse", _DETAIL_CHANNELS, _DETAIL_CHANNELS, 3)
        self.head = plain_conv("refiner/head", _DETAIL_CHANNELS, len(_TERMS), 1, relu=False, gain=0)
        if options.hints > 1:
            # Last, since a run's optimizer state is stored by position.
            self.second = Second(widths[0])

    def call(
        self, batch: dict[str, Tensor], mode: Mode = INFERENCE, dtype: str = "float32"
    ) -> dict[str, Tensor]:
        """`hints` [N, H, W, channels of HINTS] in 0..1, with H and W multiples of 16, give `alpha`
        [N, H, W, 1], `foreground` [N, H, W, 3] and, from the second hints on, `stored_alpha`.
        None is clipped or pinned.
        """
        hints, second = batch["hints"], self.options.hints > 1
        x = ops.cast(_mix(hints, _CONTRASTS), dtype)
        skips = [self.detail(x)]
        for level, (down, blocks) in enumerate(zip(self.down, self.encoder, strict=True)):
            x = down(x)
            if second and not level:
                guide = ops.cast(ops.clip(_mix(hints, _GUIDE_CONTRASTS), -2, 2), dtype)
                skips[0] += self.second.detail(guide)
                x += self.second.down(guide)
            for block in blocks:
                x = block(x)
            skips.append(x)
        for level in reversed(range(len(self.up))):
            x = skips[level] + depth_to_space(self.up[level](x))
            x = self.decoder[level - 1](x) if level else ops.relu(x)
        features = self.fuse(x)
        gains = ops.cast(self.head(features), "float32")
        rgba = _mix(hints, _CLASSICAL) + _mix(gains * _mix(hints, _TERMS), _TERM_TARGETS)
        outputs = {"alpha": take_channels(rgba, 3), "foreground": take_channels(rgba, 0, 1, 2)}
        return outputs | self.second(hints, features, outputs["alpha"]) if second else outputs


class Second(Block):
    """The ways in for the mask and the band, and the head that gives both kinds of alpha."""

    def __init__(self, channels: int) -> None:
        super().__init__()

        def conv(name: str, inputs: int, outputs: int, size: int = 1, stride: int = 1) -> Conv:
            return plain_conv(
                SECOND_SCOPE + name, inputs, outputs, size, stride, relu=False, gain=0
            )

        self.detail = conv("detail", len(_GUIDE_CONTRASTS), _DETAIL_CHANNELS)
        self.down = conv("down", len(_GUIDE_CONTRASTS), channels, 3, stride=2)
        self.gains = conv("gains", _DETAIL_CHANNELS, len(_SECOND_TERMS))
        self.painted = conv("painted", _DETAIL_CHANNELS, 1)
        self.trust = conv("trust", _DETAIL_CHANNELS, 1)

    def call(self, hints: Tensor, features: Tensor, coverage: Tensor) -> dict[str, Tensor]:
        """`alpha` and `stored_alpha` [N, H, W, 1], as corrections to `coverage`."""
        gains, painted, trust = (
            ops.cast(head(features), "float32") for head in (self.gains, self.painted, self.trust)
        )
        alphas = coverage + _mix(gains * _mix(hints, _SECOND_TERMS), _SECOND_TARGETS)
        stored = take_channels(alphas, 1)
        stored += ops.sigmoid(4 * trust - 3) * (ops.sigmoid(6 * painted) - stored)
        return {"alpha": take_channels(alphas, 0), "stored_alpha": stored}


def plain_conv(
    scope: str,
    inputs: int,
    outputs: int,
    size: int,
    stride: int = 1,
    relu: bool = True,
    gain: float = 1.0,
) -> Conv:
    """With a bias in place of batch norm. `gain` scales He's initialisation."""
    stddev = gain * math.sqrt(2 / (inputs * size * size))
    return Conv(scope, inputs, outputs, size, stride=stride, relu=relu, epsilon=None, stddev=stddev)


def _mix(x: Tensor, rows: np.ndarray) -> Tensor:
    """Fixed affine combinations of as many channels as `x` has; each row ends with its constant."""
    return ops.add(ops.conv(x, rows[:, : x.shape[-1]].T[None, None]), rows[:, -1])


def _sums(targets: list[int]) -> np.ndarray:
    """Rows for `_mix` that add each input channel to the output channel that it names."""
    return np.pad(np.eye(max(targets) + 1, dtype=np.float32)[:, targets], [(0, 0), (0, 1)])


# Each hint as rows for `_mix`, so that the combinations below read as arithmetic on pictures.
_UNIT = np.eye(channel_count(HINTS[2]) + 1, dtype=np.float32)
_H, _ONE = {name: _UNIT[rows] for name, rows in channel_numbers(HINTS[2]).items()}, _UNIT[-1:]
_OTHER_ALPHAS = [
    _H[name] - _H["sparse"] for name in ("codes", "closed_form", "linear_light", "between_known")
]

# The network's inputs: centred, and as differences, which are small and so are amplified.
_CONTRASTS = np.vstack(
    [2 * _H[name] - _ONE for name in ("image", "trimap", "sparse", "code_error", "probability")]
    + [3 * difference for difference in _OTHER_ALPHAS]
    + [
        5 * (_H[name] - _H["image"])
        for name in ("foreground", "background", "known_foreground", "known_background")
    ]
)
_PAST_MIDDLE = (_H["to_background"] - _H["to_foreground"]) * (BAND_REACH / 2)  # in pixels
_GUIDE_CONTRASTS = np.vstack(  # clipped at 2, which makes steps of the steeper ones
    [_H["has_mask"], 2 * _H["mask"] - _H["has_mask"], 2 * (2 * _H["mask_depth"] - _H["has_mask"])]
    + [_PAST_MIDDLE, _PAST_MIDDLE / 4]
    + [4 * _H[name] - _ONE for name in ("to_foreground", "to_background")]
    + [2 * _H["drawn"]]
)

# The classical RGBA; the differences that may be added to it; and the channel that each goes to.
_CLASSICAL = np.vstack([_H["foreground"], _H["sparse"]])
_ALPHA_TERMS = np.vstack(
    [*_OTHER_ALPHAS, _H["sparse"], _ONE - _H["sparse"], 2 * (_H["background"] - _H["image"])]
)
_COLOUR_TERMS = np.vstack(
    [
        _H["image"] - _H["foreground"],
        _H["known_foreground"] - _H["foreground"],
        _H["image"] - _H["background"],
        *[0.1 * _ONE] * 3,
    ]
)
_TERMS = np.vstack([_ALPHA_TERMS, _COLOUR_TERMS])
_TERM_TARGETS = _sums([3] * len(_ALPHA_TERMS) + [0, 1, 2] * (len(_COLOUR_TERMS) // 3))

# The mask's two terms go to coverage; they and all the others go to the stored alpha.
_MASK_TERMS = np.vstack([_H["mask"], _H["has_mask"] - _H["mask"]])
_SECOND_TERMS = np.vstack([_MASK_TERMS, _MASK_TERMS, _ALPHA_TERMS])
_SECOND_TARGETS = _sums([0] * len(_MASK_TERMS) + [1] * (len(_MASK_TERMS) + len(_ALPHA_TERMS)))
