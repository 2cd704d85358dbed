"""One training sample from a patch and a background (section 3.2 of Hou & Liu).

TensorFlow ops only, every random choice from a stateless seed, every output of a static shape.
"""

import dataclasses

import tensorflow as tf

from deeplab_matting.imaging.trimap import UNKNOWN

Sample = dict[str, tf.Tensor]


@dataclasses.dataclass
class Augmentation:
    """The ranges are the paper's. It gives no probabilities; those are our choice."""

    resize: bool = True
    min_scale: float = 0.5
    max_scale: float = 1.0
    edge_crop_probability: float = 0.9  # our choice: centre most crops on the outline
    defocus_probability: float = 0.0  # not in the paper: a background that is out of focus
    gamma: bool = True
    min_gamma: float = 0.2
    max_gamma: float = 2.0
    flip: bool = True
    rejpeg: bool = True
    rejpeg_probability: float = 0.5
    jpeg_quality: int = 70
    blur: bool = True
    blur_probability: float = 0.5
    max_blur_sigma: float = 3.0
    random_dilation: bool = True  # if off, every trimap uses the middle of the range
    min_dilation: int = 4
    max_dilation: int = 25


class Dice:
    """Independent stateless draws from one seed."""

    def __init__(self, seed: tf.Tensor) -> None:
        self._numbers = iter(tf.unstack(tf.random.stateless_uniform([24], seed)))

    def uniform(self, low: float = 0.0, high: float = 1.0) -> tf.Tensor:
        return low + (high - low) * next(self._numbers)

    def below(self, limit: int | tf.Tensor) -> tf.Tensor:
        """A whole number from 0 to `limit` - 1."""
        return tf.minimum(tf.cast(self.uniform() * tf.cast(limit, tf.float32), tf.int32), limit - 1)


def make_sample(
    patch: tf.Tensor, photo: tf.Tensor, seed: tf.Tensor, size: int, options: Augmentation
) -> Sample:
    """Uint8 RGBA `patch` and RGB `photo` give float32 `image`, `trimap`, `alpha`, `foreground`
    and `background`, each [size, size, channels] in 0..1.
    """
    dice = Dice(seed)
    scale = dice.uniform(options.min_scale, options.max_scale) if options.resize else 1.0
    side = tf.cast(tf.round(size / scale), tf.int32)
    inside = patch[::4, ::4, 3] > 127  # a coarse grid is enough, and quick
    outline = (inside[:, 1:] != inside[:, :-1]) & (dice.uniform() < options.edge_crop_probability)
    rgba = _to_size(random_crop(patch, side, dice, 4 * tf.where(outline)), size)
    background = _to_size(random_crop(photo, side, dice), size)
    if options.defocus_probability:
        focused, coarse = background, size // (2 + dice.below(8)) + 1
        background = tf.cond(
            dice.uniform() < options.defocus_probability,
            lambda: tf.image.resize(tf.image.resize(focused, [coarse] * 2, "area"), [size] * 2),
            lambda: focused,
        )
    if options.flip:
        rgba = tf.cond(dice.uniform() < 0.5, lambda: rgba[:, ::-1], lambda: rgba)
    foreground, alpha = rgba[..., :3], rgba[..., 3:]
    if options.gamma:
        gamma = dice.uniform(options.min_gamma, options.max_gamma)
        foreground, background = (
            tf.exp(gamma * tf.math.log(x + 1e-9)) for x in (foreground, background)
        )

    clean = alpha * foreground + (1 - alpha) * background
    image = clean
    if options.blur:
        sigma, half = dice.uniform(0.0, options.max_blur_sigma), 1 + dice.below(2)
        wanted = dice.uniform() < options.blur_probability
        image = tf.cond(wanted, lambda: gaussian_blur(clean, sigma, half), lambda: clean)
    if options.rejpeg:
        sharp, wanted = image, dice.uniform() < options.rejpeg_probability
        image = tf.cond(
            wanted, lambda: tf.image.adjust_jpeg_quality(sharp, options.jpeg_quality), lambda: sharp
        )
    spread = options.max_dilation - options.min_dilation
    radius = options.min_dilation + (
        dice.below(spread + 1) if options.random_dilation else spread // 2
    )
    return {
        "image": tf.ensure_shape(image, [size, size, 3]),
        "trimap": dilated_trimap(alpha, radius),
        "alpha": alpha,
        "foreground": foreground,
        "background": background,
    }


def random_crop(
    pixels: tf.Tensor, side: tf.Tensor, dice: Dice, centres: tf.Tensor | None = None
) -> tf.Tensor:
    """A square of at most `side`, around one of `centres` [K, 2] if there are any."""
    shape = tf.shape(pixels)[:2]
    side = tf.minimum(side, tf.reduce_min(shape))
    corner = tf.stack([dice.below(shape[0] - side + 1), dice.below(shape[1] - side + 1)])
    if centres is not None:
        corners = tf.concat([tf.cast(centres, tf.int32) - side // 2, corner[None]], axis=0)
        corner = corners[dice.below(tf.maximum(tf.shape(centres)[0], 1))]
        corner = tf.clip_by_value(corner, 0, shape - side)
    return pixels[corner[0] : corner[0] + side, corner[1] : corner[1] + side]


def gaussian_blur(image: tf.Tensor, sigma: tf.Tensor, half: tf.Tensor) -> tf.Tensor:
    """Blur with a kernel of 2 * `half` + 1 taps, at most 5, and mirrored borders."""
    offsets = tf.range(-2.0, 3.0)
    taps = tf.exp(-(offsets**2) / (2 * sigma**2 + 1e-9))
    taps *= tf.cast(tf.abs(offsets) <= tf.cast(half, tf.float32), tf.float32)
    taps /= tf.reduce_sum(taps)
    kernel = tf.tile((taps[:, None] * taps)[..., None, None], [1, 1, 3, 1])
    padded = tf.pad(image, [[2, 2], [2, 2], [0, 0]], "REFLECT")
    return tf.nn.depthwise_conv2d(padded[None], kernel, [1, 1, 1, 1], "VALID")[0]


def dilated_trimap(alpha: tf.Tensor, radius: tf.Tensor) -> tf.Tensor:
    """Unknown within `radius` pixels, by a square, of any edge or soft pixel of `alpha`."""
    positions = tf.range(alpha.shape[0])
    # As a product with a banded matrix, a dilation can take its radius from a tensor.
    band = tf.cast(tf.abs(positions[:, None] - positions) <= radius, tf.float32)

    def near(region: tf.Tensor) -> tf.Tensor:
        return (band @ tf.cast(region[..., 0], tf.float32) @ band)[..., None] > 0

    visible, translucent = near(alpha > 0.5 / 255), near(alpha < 254.5 / 255)
    return tf.where(visible & translucent, UNKNOWN / 255, tf.cast(visible, tf.float32))


def _to_size(pixels: tf.Tensor, size: int) -> tf.Tensor:
    return tf.image.resize(pixels, [size, size], "area") / 255
