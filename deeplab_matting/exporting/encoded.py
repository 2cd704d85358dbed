"""Decoding a JPEG or PNG inside the graph, upright: TensorFlow's decoders ignore EXIF."""

from collections.abc import Callable

import tensorflow as tf

from deeplab_matting.guides import trimaps
from deeplab_matting.imaging.decoding import FLIPPED, MIRRORED, TRANSPOSED
from deeplab_matting.imaging.trimap import UNKNOWN

_ORIENTATION_TAG = 0x0112
_PAINT_IT = "Paint the trimap in black, grey and white."


def require(condition: tf.Tensor, value: tf.Tensor, *message: str | tf.Tensor) -> tf.Tensor:
    """`value`, available only once `condition` has held."""
    with tf.control_dependencies([tf.Assert(condition, list(message), summarize=4)]):
        return tf.identity(value)


def decode_upright(file: tf.Tensor, max_pixels: int, dtype: tf.DType = tf.uint8) -> tf.Tensor:
    """RGBA [H, W, 4]. Oversized files are refused from their header."""
    is_png = tf.strings.substr(file, 0, 4) == b"\x89PNG"
    file = require(
        is_png | tf.io.is_jpeg(file), file, "Send the image and the trimap as JPEG or PNG."
    )
    sides = tf.cond(
        is_png,
        lambda: tf.io.decode_raw(tf.strings.substr(file, 16, 8), tf.int32, little_endian=False),
        lambda: tf.io.extract_jpeg_shape(file)[:2],
    )
    fits = tf.reduce_prod(tf.cast(sides, tf.int64)) <= max_pixels
    checked = require(
        fits, file, f"A request must hold 1 to {max_pixels} pixels; this file is", sides
    )
    pixels = tf.cond(
        is_png,
        lambda: tf.io.decode_png(checked, 4, dtype),
        lambda: tf.cast(_decode_jpeg(checked) * (dtype.max // 255), dtype),
    )
    orientation = _orientation(checked)

    def turn(x: tf.Tensor, cases: tuple[int, ...], change: Callable) -> tf.Tensor:
        return tf.cond(tf.reduce_any(orientation == cases), lambda: change(x), lambda: x)

    pixels = turn(pixels, TRANSPOSED, lambda x: tf.transpose(x, [1, 0, 2]))
    pixels = turn(pixels, FLIPPED, lambda x: tf.reverse(x, [0]))
    return turn(pixels, MIRRORED, lambda x: tf.reverse(x, [1]))


def _decode_jpeg(file: tf.Tensor) -> tf.Tensor:
    rgb = tf.cast(tf.io.decode_jpeg(file, 3, dct_method="INTEGER_ACCURATE"), tf.int32)
    return tf.pad(rgb, [[0, 0], [0, 0], [0, 1]], constant_values=255)


def decode_trimap(file: tf.Tensor, max_pixels: int) -> tf.Tensor:
    """Uint8 greys [H, W], not yet snapped to the three labels."""
    layer, xp = decode_upright(file, max_pixels, tf.uint16), tf.experimental.numpy
    # As in the command, 8-bit values in a 16-bit file stay as they are.
    top = tf.reduce_max(tf.cast(layer[..., :3], tf.int32))
    scales = tf.concat([tf.fill([3], tf.where(top < 256, 1.0, 257.0)), [257.0]], 0)
    layer = tf.cast(tf.round(tf.cast(layer, tf.float32) / scales), tf.uint8)
    layer = require((top < 256) | (top == 257) | (top >= 2 * 257), layer, _PAINT_IT)
    opaque = layer[..., 3] >= trimaps.LEAST_OPACITY
    colours = tf.where(opaque[..., None], layer[..., :3], tf.zeros([], tf.uint8))
    luma = tf.tensordot(tf.cast(colours, tf.float32), [0.299, 0.587, 0.114], 1)
    grey = tf.cast(tf.round(luma), tf.uint8)

    step = 1 + tf.reduce_max(tf.shape(grey)) // trimaps.SAMPLED_SIDE
    is_photo = trimaps.looks_like_photo(colours[::step, ::step], grey[::step, ::step], xp)
    grey = require(
        ~is_photo, grey, "The trimap has colours or texture; were the two files swapped?", _PAINT_IT
    )
    painted = tf.reduce_all(opaque) | trimaps.has_black_and_white(grey, opaque, xp)
    grey = require(painted, grey, _PAINT_IT)
    return tf.where(opaque, grey, tf.constant(UNKNOWN, tf.uint8))


def _orientation(file: tf.Tensor) -> tf.Tensor:
    """From the EXIF block, else from XMP; 0 if neither says."""
    in_text = tf.strings.length(_after(file, b"Raw profile type exif")) > 0
    file = require(
        ~in_text, file, "This PNG keeps its EXIF in a text chunk; save it upright without."
    )
    from_exif = tf.reduce_max(
        [
            _tiff_orientation(_after(file, marker + header), little_endian=header[:2] == b"II")
            for marker in (b"Exif\0\0", b"eXIf")
            for header in (b"II*\0", b"MM\0*")
        ]
    )
    digits = [_after(file, b"tiff:Orientation" + opening, 1) for opening in (b'="', b">")]
    from_xmp = tf.reduce_max(tf.cast(tf.io.decode_raw(digits, tf.uint8, fixed_length=1), tf.int32))
    return tf.where(from_exif > 0, from_exif, tf.maximum(from_xmp - ord("0"), 0))


def _after(file: tf.Tensor, marker: bytes, length: int = 2**16) -> tf.Tensor:
    """The bytes that follow the first `marker`; none if it is absent."""
    parts = tf.concat([tf.strings.split([file], marker, maxsplit=1).values, [b""]], axis=0)
    return tf.strings.substr(parts[1], 0, length)


def _tiff_orientation(block: tf.Tensor, little_endian: bool) -> tf.Tensor:
    """`block` is TIFF data without its first four bytes, which its offsets do count."""
    data = tf.cast(tf.io.decode_raw([block], tf.uint8, fixed_length=2**16)[0], tf.int32)

    def short(offset: tf.Tensor | int) -> tf.Tensor:
        first, second = (
            tf.gather(data, tf.clip_by_value(offset - 4 + k, 0, 2**16 - 1)) for k in (0, 1)
        )
        return first + 256 * second if little_endian else 256 * first + second

    directory = short(4 if little_endian else 6)
    entries = directory + 2 + 12 * tf.range(short(directory))
    # A SHORT is in the first half of the value; a big-endian LONG is in the second.
    values = tf.maximum(
        short(entries + 8), tf.where(short(entries + 2) == 4, short(entries + 10), 0)
    )
    return tf.maximum(tf.reduce_max(tf.where(short(entries) == _ORIENTATION_TAG, values, 0)), 0)
