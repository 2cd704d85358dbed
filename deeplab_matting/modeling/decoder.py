"""The context path and the decoder of Hou & Liu's released graph."""

from keras import ops

from deeplab_matting.modeling.layers import Block, Conv, Mode, Tensor, resize_like

CONTEXT_CHANNELS = 8


class ContextPath(Block):
    """DeepLabv3+'s decoder on the context encoder, squeezed to 8 channels at a quarter size."""

    def __init__(
        self, inputs: int, tap: int, skip_channels: int, channels: int, normalised: bool
    ) -> None:
        super().__init__()
        scope = "comp/seg_decoder/decoder"
        self.skip = Conv(f"{scope}/feature_projection0", tap, skip_channels)
        self.convs = []
        for number, width in enumerate((skip_channels + inputs, channels)):
            name = f"{scope}/decoder_conv{number}_proj0"
            self.convs.append(Conv(f"{name}_depthwise", width, None, 3, stddev=0.33))
            self.convs.append(Conv(f"{name}_pointwise", width, channels, stddev=0.06))
        epsilon = 1e-5 if normalised else None
        self.convs.append(
            Conv("comp_proj/comp_proj_1", channels, CONTEXT_CHANNELS, 3, epsilon=epsilon)
        )

    def call(self, x: Tensor, tap: Tensor, mode: Mode) -> Tensor:
        """The encoder's features `x`, at the size of its quarter-size `tap`."""
        x = ops.concatenate([self.skip(tap, mode), resize_like(x, tap)], axis=-1)
        for conv in self.convs:
            x = conv(x, mode)
        return x


class Decoder(Block):
    """Four stages, each joined by a skip from the matting encoder; the last two upsample.

    The authors' four other heads are unused at inference and are not built.
    """

    def __init__(
        self,
        task: str,
        inputs: int,
        skips: list[int],
        skip_channels: int,
        widths: list[int],
        outputs: int,
    ) -> None:
        super().__init__()
        scope = f"patch/{task}_decoder/decoder"
        self.projections, self.first, self.second = [], [], []
        for stage, (skip, channels) in enumerate(zip(skips, widths, strict=True)):
            name = f"{scope}/decoder_conv{stage}/decoder_conv{stage}"
            self.projections.append(Conv(f"{scope}/feature_projection{stage}", skip, skip_channels))
            self.first.append(Conv(f"{name}_1", skip_channels + inputs, channels, 3))
            self.second.append(Conv(f"{name}_2", channels, channels, 3))
            inputs = channels
        head = f"logits/logits/patch_{task}_logits_4"
        self.head = Conv(head, inputs, outputs, relu=False, epsilon=None, stddev=0.01)

    def call(self, x: Tensor, skips: list[Tensor], mode: Mode) -> Tensor:
        """Float32 logits at the size of the last of `skips`, which run from coarse to fine."""
        for stage, skip in enumerate(skips):
            if stage >= 2:
                x = resize_like(x, skip)
            x = ops.concatenate([self.projections[stage](skip, mode), x], axis=-1)
            x = self.second[stage](self.first[stage](x, mode), mode)
        return ops.cast(self.head(x, mode), "float32")
