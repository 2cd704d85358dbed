"""DeepLabv3+'s Xception-65 backbone (Chen et al. 2018), at any output stride."""

import dataclasses
import itertools
from typing import NamedTuple

from keras import ops

from deeplab_matting.modeling.layers import Block, Conv, Mode, Statistics, Tensor

_EPSILON, _STDDEV = 1e-3, 0.09


class UnitSpec(NamedTuple):
    """One row of DeepLab's table of Xception-65."""

    scope: str
    channels: tuple[int, int, int]
    stride: int
    shortcut: str | None  # "conv", "identity", or None for the last unit, whose ReLUs differ too


def unit_table(middle_units: int) -> list[UnitSpec]:
    """The entry, middle and exit flows at full width."""
    middle = [
        UnitSpec(f"middle_flow/block1/unit_{number}", (728, 728, 728), 1, "identity")
        for number in range(1, middle_units + 1)
    ]
    return [
        UnitSpec("entry_flow/block1/unit_1", (128, 128, 128), 2, "conv"),
        UnitSpec("entry_flow/block2/unit_1", (256, 256, 256), 2, "conv"),
        UnitSpec("entry_flow/block3/unit_1", (728, 728, 728), 2, "conv"),
        *middle,
        UnitSpec("exit_flow/block1/unit_1", (728, 1024, 1024), 2, "conv"),
        UnitSpec("exit_flow/block2/unit_1", (1536, 1536, 2048), 1, None),
    ]


class Unit(Block):
    """Three separable convolutions and a shortcut."""

    def __init__(self, scope: str, spec: UnitSpec, inputs: int, rate: int) -> None:
        super().__init__()
        self.spec, self.rate = spec, rate
        scope = f"{scope}/{spec.scope}/xception_module"
        if spec.shortcut == "conv":
            self.shortcut = _conv(f"{scope}/shortcut", inputs, spec.channels[-1], 1, spec.stride)
        relu = spec.shortcut is None
        self.depthwise, self.pointwise = [], []
        for number, outputs in enumerate(spec.channels, start=1):
            name = f"{scope}/separable_conv{number}"
            stride = spec.stride if number == 3 else 1
            self.depthwise.append(_conv(f"{name}_depthwise", inputs, None, 3, stride, rate, relu))
            self.pointwise.append(_conv(f"{name}_pointwise", inputs, outputs, relu=relu))
            inputs = outputs

    def call(self, inputs: Tensor, mode: Mode, inside: Tensor | None) -> tuple[Tensor, Tensor]:
        """Return the output and the second convolution's, which decoders tap.

        On sub-grids, `inside` is 0 on the padding, which must read as zeros to every kernel.
        """
        x = inputs
        outputs: list[Tensor] = []
        for depthwise, pointwise in zip(self.depthwise, self.pointwise, strict=True):
            if self.spec.shortcut is not None:
                # A ReLU op right after a residual sum trips TensorFlow's CPU graph optimiser,
                # which then fuses nothing at all.
                x = ops.relu(x) if outputs else ops.maximum(x, 0)
            if inside is not None:
                x = x * inside
            x = pointwise(depthwise(x, mode, on_subgrids=inside is not None), mode)
            outputs.append(x)
        if self.spec.shortcut is not None:
            x = x + (self.shortcut(inputs, mode) if self.spec.shortcut == "conv" else inputs)
        return x, outputs[1]


class Xception(Block):
    """Once `output_stride` is reached, each further stride turns into dilation."""

    def __init__(
        self, scope: str, output_stride: int, width: float, middle_units: int, most_channels: int
    ) -> None:
        super().__init__()

        def narrow(channels: int) -> int:
            return min(max(8, 8 * round(channels * width / 8)), most_channels)

        scope = f"{scope}/xception_65"
        stem, channels = max(narrow(32), 16), max(narrow(64), 16)
        self.stem = [
            _conv(f"{scope}/entry_flow/conv1_1", 4, stem, 3, stride=2, relu=True),
            _conv(f"{scope}/entry_flow/conv1_2", stem, channels, 3, relu=True),
        ]
        self.units = []
        stride, rate = 2, 1
        for spec in unit_table(middle_units):
            dilate = stride == output_stride
            first, second, third = map(narrow, spec.channels)
            own = spec._replace(
                channels=(first, second, third), stride=1 if dilate else spec.stride
            )
            self.units.append(Unit(scope, own, channels, rate))
            stride *= own.stride
            rate *= spec.stride if dilate else 1
            channels = third
        self.channels = channels
        self.tap_channels = [unit.spec.channels[1] for unit in self.units[:3]]

    def call(self, x: Tensor, mode: Mode) -> tuple[Tensor, list[Tensor]]:
        """Return the features, and the taps of the three entry blocks."""
        if mode.freeze_backbone_statistics:
            mode = dataclasses.replace(mode, statistics=Statistics.MOVING)
        for conv in self.stem:
            x = conv(x, mode)
        taps: list[Tensor] = []
        for rate, units in itertools.groupby(self.units, lambda unit: unit.rate):
            # Exports only: batch statistics would count the padding, and gradients are slower.
            grids = Subgrids(x, rate if mode.folded else 1)
            x = grids.split(x)
            for unit in units:
                x, tap = unit(x, mode, grids.inside)
                if len(taps) < 3:
                    taps.append(grids.merge(tap))
            x = grids.merge(x)
        return x, taps


class Subgrids:
    """Layers of rate r on a grid equal layers of rate 1 on its r x r interleaved sub-grids.

    Splitting once for a run of units spares every depthwise convolution its own reshuffle.
    """

    def __init__(self, x: Tensor, rate: int) -> None:
        self.rate = rate
        _, self.height, self.width, _ = ops.shape(x)
        self.rows, self.columns = -(-self.height // rate), -(-self.width // rate)
        self.inside = self.split(ops.ones_like(x[..., :1])) if rate > 1 else None

    def split(self, x: Tensor) -> Tensor:
        """[N, H, W, C] to [N * rate^2, H / rate, W / rate, C], padded with zeros."""
        rate, channels = self.rate, x.shape[-1]
        if rate == 1:
            return x
        below, right = self.rows * rate - self.height, self.columns * rate - self.width
        x = ops.pad(x, [(0, 0), (0, below), (0, right), (0, 0)])
        x = ops.reshape(x, (-1, self.rows, rate, self.columns, rate, channels))
        x = ops.transpose(x, (0, 2, 4, 1, 3, 5))
        return ops.reshape(x, (-1, self.rows, self.columns, channels))

    def merge(self, x: Tensor) -> Tensor:
        """Undo `split`."""
        rate, channels = self.rate, x.shape[-1]
        if rate == 1:
            return x
        x = ops.reshape(x, (-1, rate, rate, self.rows, self.columns, channels))
        x = ops.transpose(x, (0, 3, 1, 4, 2, 5))
        x = ops.reshape(x, (-1, self.rows * rate, self.columns * rate, channels))
        return x[:, : self.height, : self.width]


def _conv(
    scope: str,
    inputs: int,
    outputs: int | None,
    size: int = 1,
    stride: int = 1,
    rate: int = 1,
    relu: bool = False,
) -> Conv:
    return Conv(
        scope, inputs, outputs, size,
        stride=stride, rate=rate, relu=relu, epsilon=_EPSILON, stddev=_STDDEV,
    )  # fmt: skip
