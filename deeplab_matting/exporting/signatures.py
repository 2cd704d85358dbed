"""The signatures of a SavedModel of the paper's network."""

import tensorflow as tf

from deeplab_matting.exporting.encoded import decode_trimap, decode_upright, require
from deeplab_matting.exporting.window import IMAGE, TRIMAP, Outputs, Window
from deeplab_matting.guides.labels import holds_class_numbers
from deeplab_matting.guides.trimaps import snap_greys
from deeplab_matting.imaging import faint
from deeplab_matting.imaging.matte import INVISIBLE
from deeplab_matting.imaging.trimap import FOREGROUND, UNKNOWN


class ServingModule(tf.Module):
    """What TensorFlow Serving calls: checks, the network, and the finish that `Matter` gives."""

    def __init__(self, window: Window, precision: str, max_pixels: int) -> None:
        super().__init__()
        self.weights = window.weights
        self._max_pixels, self._pooled_channels = max_pixels, window.pooled_channels
        self._two_alphas = window.two_alphas
        if self._two_alphas:
            self.linear_light = self._signature("alpha")
        self.matte = self._signature("stored_alpha" if self._two_alphas else "alpha")
        # A bound method is not tracked, so the network is saved once, inside `matte`.
        self._window = window.with_weights(precision).__call__

    def signatures(self) -> dict[str, tf.types.experimental.ConcreteFunction]:
        functions = {"serving_default": self.matte, "cutout_png": self.cutout_png}
        if self._two_alphas:
            functions["linear_light"] = self.linear_light
        return {name: function.get_concrete_function() for name, function in functions.items()}

    def _signature(self, alpha_name: str) -> tf.types.experimental.PolymorphicFunction:
        def matte(image: tf.Tensor, trimap: tf.Tensor) -> Outputs:
            return self._pinned(image, trimap, alpha_name)

        return tf.function(matte, [IMAGE, TRIMAP], autograph=False)

    def _pinned(self, image: tf.Tensor, trimap: tf.Tensor, alpha_name: str) -> Outputs:
        shape = tf.shape(trimap)
        same = tf.reduce_all(tf.shape(image)[:3] == shape)
        trimap = require(
            same, trimap, "The image and the trimap differ in size:", tf.shape(image), shape
        )
        pixels = tf.size(trimap, tf.int64)
        limit = f"A request must hold 1 to {self._max_pixels} pixels; this one has"
        trimap = require((pixels > 0) & (pixels <= self._max_pixels), trimap, limit, pixels)
        trimap = tf.map_fn(_read_trimap, trimap)
        with tf.control_dependencies([trimap]):
            box = tf.concat([[0, 0], shape[1:]], 0)
            own = -tf.ones([shape[0], self._pooled_channels])
            outputs = self._window(image, trimap, box, 0, own)
        alpha = tf.where(
            trimap == UNKNOWN, outputs[alpha_name], tf.cast(trimap == FOREGROUND, tf.float32)
        )
        shown = tf.reduce_max(alpha, [1, 2]) > INVISIBLE
        black = tf.reduce_all(trimap == 0, [1, 2])
        alpha = require(tf.reduce_all(shown | black), alpha, "The trimap gives an empty cut-out.")
        photo = tf.cast(image, tf.float32) / 255
        foreground = _hide_background(photo, alpha, outputs["foreground"])
        foreground = tf.where(alpha[..., None] < 1, foreground, photo)
        return {"alpha": alpha, "foreground": tf.where(alpha[..., None] > 0, foreground, 0.0)}

    @tf.function(
        input_signature=[
            tf.TensorSpec([None], tf.string, f"{n}_bytes") for n in ("image", "trimap")
        ],
        autograph=False,
    )
    def cutout_png(self, image_bytes: tf.Tensor, trimap_bytes: tf.Tensor) -> Outputs:
        """N photos and N trimaps as JPEG or PNG files give `png_bytes`, N RGBA files."""
        paired = tf.size(image_bytes) == tf.size(trimap_bytes)
        files = require(paired, image_bytes, "Send one trimap for each image."), trimap_bytes
        pngs = tf.map_fn(
            self._cutout_one, files, parallel_iterations=1, fn_output_signature=tf.string
        )
        return {"png_bytes": pngs}

    def _cutout_one(self, files: tuple[tf.Tensor, tf.Tensor]) -> tf.Tensor:
        photo = decode_upright(files[0], self._max_pixels)
        trimap = decode_trimap(files[1], self._max_pixels)
        outputs = self.matte(photo[None, ..., :3], trimap[None])
        alpha = tf.round(outputs["alpha"][0, ..., None] * tf.cast(photo[..., 3:], tf.float32))
        rgb = tf.where(
            alpha < 255,
            tf.round(255 * outputs["foreground"][0]),
            tf.cast(photo[..., :3], tf.float32),
        )
        rgba = tf.where(alpha > 0, tf.concat([rgb, alpha], -1), 0.0)
        return tf.io.encode_png(tf.cast(rgba, tf.uint8), compression=1)


def _read_trimap(grey: tf.Tensor) -> tf.Tensor:
    xp = tf.experimental.numpy
    values = tf.sort(tf.unique(tf.cast(tf.reshape(grey, [-1]), tf.int32)).y)
    message = tf.strings.format(
        "The trimap holds the labels {}; send them as black, grey and white.", values, summarize=6
    )
    trimap = snap_greys(grey, xp)
    lost = tf.reduce_all(trimap == 0) & tf.reduce_any(grey > 0)
    return require(~(holds_class_numbers(grey, xp) | lost), trimap, message)


def _hide_background(photo: tf.Tensor, alpha: tf.Tensor, foreground: tf.Tensor) -> tf.Tensor:
    """`faint.hide_background`, for a batch."""
    side = tf.maximum(faint.SMALLEST_CELL, tf.reduce_max(tf.shape(alpha)[1:]) // faint.CELLS)
    pixels = tf.cast(tf.where((alpha > INVISIBLE) & (alpha < faint.FAINT)), tf.int32)
    rows, columns = (tf.shape(alpha)[axis] // side + 1 for axis in (1, 2))
    cells = (pixels[:, 0] * rows + pixels[:, 1] // side) * columns + pixels[:, 2] // side

    def cell_sums(values: tf.Tensor) -> tf.Tensor:
        count = tf.shape(alpha)[0] * rows * columns
        return tf.gather(tf.math.unsorted_segment_sum(values, cells, count), cells)

    photos, alphas, colours = (
        tf.gather_nd(layer, pixels) for layer in (photo, alpha[..., None], foreground)
    )
    evened = faint.evened(photos, alphas, colours, cell_sums, tf.experimental.numpy)
    return tf.tensor_scatter_nd_update(foreground, pixels, evened)
