"""Context-Aware Image Matting (Hou & Liu 2019): two encoders and two decoders.

This follows the authors' released graph where it differs from the paper's text; see
docs/reproducing.md.
"""

import dataclasses

from keras import ops

from deeplab_matting.modeling.aspp import Aspp
from deeplab_matting.modeling.decoder import CONTEXT_CHANNELS, ContextPath, Decoder
from deeplab_matting.modeling.layers import INFERENCE, Block, Mode, Tensor, take_channels
from deeplab_matting.modeling.xception import Xception

CONTEXT_SCOPE, MATTING_SCOPE = "comp/encoder", "patch/encoder"


@dataclasses.dataclass
class ContextAwareOptions:
    """The defaults are the paper's models 6 to 9."""

    context_encoder: bool = True
    foreground_decoder: bool = True
    middle_units: int = 16
    width: float = 1.0  # multiplies the backbone's channels
    aspp_channels: int = 256
    decoder_channels: int = 64
    skip_channels: int = 48
    # The rest are not in the paper. They let a narrow network learn the most in an hour.
    most_channels: int = 8192  # cuts the backbone's wide tail
    alpha_widening: int = 1  # of the alpha decoder at a quarter size; it tapers to 1 at full size
    context_batch_norm: bool = False  # or a high learning rate kills its last eight channels
    image_pooling: bool = True  # a small crop's mean is unlike a photo's
    two_alphas: bool = False  # both kinds, learnt from scenes; colours as changes to the photo's


class Encoder(Block):
    """Xception-65 and ASPP."""

    def __init__(self, scope: str, output_stride: int, options: ContextAwareOptions) -> None:
        super().__init__()
        self.backbone = Xception(
            scope, output_stride, options.width, options.middle_units, options.most_channels
        )
        self.aspp = Aspp(scope, self.backbone.channels, options.aspp_channels)
        self.pools = options.image_pooling

    def call(
        self, x: Tensor, mode: Mode, pooled: Tensor | None = None
    ) -> tuple[Tensor, list[Tensor], Tensor]:
        """Return the features, the backbone's taps, and its features' mean [N, C].

        A tile passes the whole photo's mean as `pooled`; negative values there mean "my own".
        """
        features, taps = self.backbone(x, mode)
        if not self.pools:
            nothing = ops.zeros((ops.shape(x)[0], self.backbone.channels))
            return self.aspp(features, nothing, mode), taps, nothing
        # Rows first: a bfloat16 sum over a whole image would stall.
        mean = ops.mean(ops.cast(ops.mean(features, axis=2), "float32"), axis=1)
        pooled = mean if pooled is None else ops.where(pooled < 0, mean, pooled)
        return self.aspp(features, pooled, mode), taps, mean


class ContextAwareNetwork(Block):
    """A matting encoder at stride 4 and a context encoder at stride 16 feed both decoders."""

    def __init__(self, options: ContextAwareOptions) -> None:
        super().__init__()
        self.options = options
        skip, channels = options.skip_channels, options.decoder_channels
        self.matting_encoder = Encoder(MATTING_SCOPE, 4, options)
        taps = self.matting_encoder.backbone.tap_channels
        fused = options.aspp_channels
        if options.context_encoder:
            self.context_encoder = Encoder(CONTEXT_SCOPE, 16, options)
            self.context_path = ContextPath(
                options.aspp_channels, taps[1], skip, channels, options.context_batch_norm
            )
            fused += CONTEXT_CHANNELS
        skips = [*taps[::-1], 4]
        widening = options.alpha_widening
        widths = [channels * k for k in (widening, widening, (widening + 1) // 2, 1)]
        self.alpha_decoder = Decoder("mat", fused, skips, skip, widths, 1 + options.two_alphas)
        if options.foreground_decoder:
            self.foreground_decoder = Decoder("seg", fused, skips, skip, [channels] * 4, 3)

    def call(
        self, batch: dict[str, Tensor], mode: Mode = INFERENCE, dtype: str = "float32"
    ) -> dict[str, Tensor]:
        """`image` [N, H, W, 3] and `trimap` [N, H, W, 1], both 0..1, give `alpha` [N, H, W, 1]
        and `foreground` [N, H, W, 3], neither clipped nor pinned. Sizes of 16k + 1 suit it best.
        With `two_alphas`, `alpha` is coverage, and there is a `stored_alpha` too.
        """
        inputs = network_inputs(batch["image"], batch["trimap"], dtype)
        context = self.encode_context(inputs, mode)[0] if self.options.context_encoder else None
        return self.matte(inputs, context, mode)[0]

    def encode_context(
        self, inputs: Tensor, mode: Mode, pooled: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """Return the context features at a quarter size, and the encoder's mean."""
        features, taps, mean = self.context_encoder(inputs, mode, pooled)
        return self.context_path(features, taps[1], mode), mean

    def matte(
        self, inputs: Tensor, context: Tensor | None, mode: Mode, pooled: Tensor | None = None
    ) -> tuple[dict[str, Tensor], Tensor]:
        """Run the matting encoder and the decoders. Return the outputs, and the encoder's mean."""
        features, taps, mean = self.matting_encoder(inputs, mode, pooled)
        if context is not None:
            features = ops.concatenate([features, context], axis=-1)
        skips = [*taps[::-1], inputs]
        alphas = ops.sigmoid(self.alpha_decoder(features, skips, mode))
        outputs = {"alpha": alphas}
        if self.options.two_alphas:
            outputs = {"alpha": take_channels(alphas, 0), "stored_alpha": take_channels(alphas, 1)}
        if self.options.foreground_decoder:
            outputs["foreground"] = self.foreground_decoder(features, skips, mode)
            if self.options.two_alphas:
                outputs["foreground"] += (
                    take_channels(ops.cast(inputs, "float32"), 0, 1, 2) + 1
                ) / 2
        return outputs, mean


def network_inputs(image: Tensor, trimap: Tensor, dtype: str) -> Tensor:
    """Four channels in -1..1, from values in 0..1."""
    return ops.cast(2 * ops.concatenate([image, trimap], axis=-1) - 1, dtype)
