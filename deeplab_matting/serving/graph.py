"""The functions inside an export of the paper's network."""

import functools

import tensorflow as tf

from deeplab_matting.imaging.trimap import FOREGROUND, UNKNOWN, snap_greys
from deeplab_matting.modeling.context_aware import ContextAwareNetwork, network_inputs
from deeplab_matting.modeling.layers import INFERENCE
from deeplab_matting.serving.encoded import decode_upright, require

Outputs = dict[str, tf.Tensor]

_IMAGE = tf.TensorSpec([None, None, None, 3], tf.uint8, "image")
_TRIMAP = tf.TensorSpec([None, None, None], tf.uint8, "trimap")


def pooled_channels(network: ContextAwareNetwork) -> int:
    return network.matting_encoder.backbone.channels * (1 + network.options.context_encoder)


def window(
    network: ContextAwareNetwork,
    dtype: str,
    image: tf.Tensor,
    trimap: tf.Tensor,
    box: tf.Tensor,
    canvas: tf.Tensor,
    pooled: tf.Tensor,
) -> Outputs:
    """Matte `box` (top, left, bottom, right), while the context encoder sees the whole input.

    The box starts at multiples of 16. `canvas`, unless 0, is the side to pad to. `pooled` is the
    encoders' global means, or negative to use this window's, which are returned.
    """
    size, corner, shape = tf.shape(trimap)[1:], box[:2], box[2:] - box[:2]

    def padded(sides: tf.Tensor) -> tf.Tensor:
        return tf.maximum((sides + 14) // 16 * 16 + 1, canvas)

    # The authors pad with mid-grey, marked as background.
    extra = padded(size) - size
    padding = [[0, 0], [0, extra[0]], [0, extra[1]], [0, 0]]
    colours = tf.pad(tf.cast(image, tf.float32) / 255, padding, constant_values=0.5)
    labels = tf.pad(tf.expand_dims(tf.cast(trimap, tf.float32), -1) / 255, padding)
    inputs = _with_channels(network_inputs(colours, labels, dtype), 4)

    channels, context, means = network.matting_encoder.backbone.channels, None, []
    if network.options.context_encoder:
        context, mean = network.encode_context(inputs, INFERENCE, pooled[:, channels:])
        context, means = _crop(context, corner // 4, (padded(shape) + 3) // 4), [mean]
    inputs = _crop(inputs, corner, padded(shape))
    outputs, mean = network.matte(inputs, context, INFERENCE, pooled[:, :channels])
    if "foreground" in outputs:
        foreground = tf.clip_by_value(outputs["foreground"][:, : shape[0], : shape[1]], 0.0, 1.0)
    else:
        foreground = _crop(colours, corner, shape)
    return {
        "alpha": outputs["alpha"][:, : shape[0], : shape[1], 0],
        "foreground": foreground,
        "pooled": tf.concat([mean, *means], axis=1),
    }


class ServingModule(tf.Module):
    def __init__(self, network: ContextAwareNetwork, max_pixels: int) -> None:
        super().__init__()
        # The graph-mode loader finds plain variables only, not Keras's.
        self.weights = [v.value for name, v in network.named_variables().items() if _is_used(name)]
        self._max_pixels, self._pooled_channels = max_pixels, pooled_channels(network)
        signature = [
            _IMAGE,
            _TRIMAP,
            tf.TensorSpec([4], tf.int32, "box"),
            tf.TensorSpec([], tf.int32, "canvas"),
            tf.TensorSpec([None, self._pooled_channels], tf.float32, "pooled"),
        ]
        self.window_float32, self.window_bfloat16 = (
            tf.function(functools.partial(window, network, dtype), signature, autograph=False)
            for dtype in ("float32", "bfloat16")
        )

    def signatures(self) -> dict[str, tf.types.experimental.ConcreteFunction]:
        return {
            "serving_default": self.matte.get_concrete_function(),
            "cutout_png": self.cutout_png.get_concrete_function(),
        }

    @tf.function(input_signature=[_IMAGE, _TRIMAP], autograph=False)
    def matte(self, image: tf.Tensor, trimap: tf.Tensor) -> Outputs:
        shape = tf.shape(trimap)
        same = tf.reduce_all(tf.shape(image)[:3] == shape)
        trimap = require(
            same, trimap, "The image and the trimap differ in size:", tf.shape(image), shape
        )
        pixels = tf.size(trimap, tf.int64)
        limit = f"A request must hold 1 to {self._max_pixels} pixels; this one has"
        trimap = require((pixels > 0) & (pixels <= self._max_pixels), trimap, limit, pixels)
        trimap = tf.map_fn(functools.partial(snap_greys, xp=tf.experimental.numpy), trimap)
        with tf.control_dependencies([trimap]):
            box, own = (
                tf.concat([[0, 0], shape[1:]], 0),
                -tf.ones([shape[0], self._pooled_channels]),
            )
            outputs = self.window_float32(image, trimap, box, 0, own)
        alpha = tf.where(
            trimap == UNKNOWN, outputs["alpha"], tf.cast(trimap == FOREGROUND, tf.float32)
        )
        foreground = tf.where(
            alpha[..., None] < 1, outputs["foreground"], tf.cast(image, tf.float32) / 255
        )
        return {"alpha": alpha, "foreground": tf.where(alpha[..., None] > 0, foreground, 0.0)}

    @tf.function(
        input_signature=[
            tf.TensorSpec([None], tf.string, f"{n}_bytes") for n in ("image", "trimap")
        ],
        autograph=False,
    )
    def cutout_png(self, image_bytes: tf.Tensor, trimap_bytes: tf.Tensor) -> Outputs:
        paired = tf.size(image_bytes) == tf.size(trimap_bytes)
        files = require(paired, image_bytes, "Send one trimap for each image."), trimap_bytes
        pngs = tf.map_fn(
            self._cutout_one, files, parallel_iterations=1, fn_output_signature=tf.string
        )
        return {"png_bytes": pngs}

    def _cutout_one(self, files: tuple[tf.Tensor, tf.Tensor]) -> tf.Tensor:
        photo, layer = (decode_upright(file, self._max_pixels) for file in files)
        colours = tf.cast(layer[..., :3], tf.float32)
        opaque = layer[..., 3] > 191
        coloured = opaque & (tf.reduce_max(colours, -1) - tf.reduce_min(colours, -1) > 32)
        grey = tf.cast(tf.round(tf.tensordot(colours, [0.299, 0.587, 0.114], 1)), tf.uint8)
        plain = tf.reduce_mean(tf.cast(coloured, tf.float32)) <= 0.02
        grey = require(plain, grey, "The trimap has colours; were the two files swapped?")
        top = tf.reduce_max(grey)
        labelled = (top > 2) | ((top == 0) & tf.reduce_all(opaque))
        grey = require(labelled, grey, "Paint the trimap in black, grey and white.")
        trimap = tf.where(opaque, grey, tf.constant(UNKNOWN, tf.uint8))
        outputs = self.matte(photo[None, ..., :3], trimap[None])
        alpha = tf.round(outputs["alpha"][0, ..., None] * tf.cast(photo[..., 3:], tf.float32))
        rgb = tf.where(
            alpha < 255,
            tf.round(255 * outputs["foreground"][0]),
            tf.cast(photo[..., :3], tf.float32),
        )
        rgba = tf.where(alpha > 0, tf.concat([rgb, alpha], -1), 0.0)
        return tf.io.encode_png(tf.cast(rgba, tf.uint8), compression=1)


def _with_channels(x: tf.Tensor, channels: int) -> tf.Tensor:
    """LiteRT's converter loses the channel count in a pad or a slice of a computed size."""
    return tf.reshape(x, [*tf.unstack(tf.shape(x)[:3]), channels])


def _crop(x: tf.Tensor, corner: tf.Tensor, shape: tf.Tensor) -> tf.Tensor:
    cropped = x[:, corner[0] : corner[0] + shape[0], corner[1] : corner[1] + shape[1]]
    return _with_channels(cropped, x.shape[-1])


def _is_used(name: str) -> bool:
    """After folding, a batch norm's beta is the bias and its other tensors are idle."""
    return "/BatchNorm/" not in name or name.endswith("/beta")
