"""Samples from scenes for a network that is given no hints, and must learn to compare colours.

It learns that soonest from intricate outlines, with both known regions in sight. So plain scenes
are often passed over, most crops are shrunk, and many trimaps are drawn anew and tighter. But then
a band's shape alone would give the matte away, so most trimaps also lose patches of what they knew.
"""

import tensorflow as tf

from deeplab_matting.data.augmentation import Dice, Sample, dilated_trimap
from deeplab_matting.data.camera import LENS_GAMMA
from deeplab_matting.imaging.trimap import UNKNOWN

_INTRICATE = 0.12  # the share of a scene's coarse grid that lies on an edge
_LEAST_CHANCE = 0.25
_UNSHRUNK, _REDRAWN, _LOOSENED, _RELIT = 0.25, 0.6, 0.7, 0.5  # shares of the samples
_PATCHES = 7  # across a sample


def chance_of_use(alpha: tf.Tensor) -> tf.Tensor:
    """For a scene's uint8 `alpha` at every fourth pixel."""
    values = tf.cast(alpha, tf.float32)
    edges = tf.reduce_mean(tf.cast(tf.abs(values[1:] - values[:-1]) > 25, tf.float32))
    return tf.maximum(edges / _INTRICATE, _LEAST_CHANCE)


def random_side(dice: Dice, size: int, largest: int) -> tf.Tensor:
    """The side of a crop that is to be shrunk to `size`."""
    share = tf.maximum(dice.uniform(-_UNSHRUNK / (1 - _UNSHRUNK), 1), 0) ** 0.5
    return size + tf.cast(share * (min(largest, 3 * size) - size), tf.int32)


def redrawn(sample: Sample, dice: Dice) -> Sample:
    """Perhaps with a new trimap, of 2 to 9 px, that overlooks the faintest strands."""
    faint = dice.uniform(0, 0.03)
    tight = dilated_trimap((sample["alpha"] - faint) / (1 - 2 * faint), 2 + dice.below(8))
    return sample | {"trimap": tf.where(dice.uniform() < _REDRAWN, tight, sample["trimap"])}


def loosened(sample: Sample, dice: Dice) -> Sample:
    """Perhaps with patches of either known region made unknown, as a hasty hand leaves them."""
    trimap = sample["trimap"]
    seed = tf.stack([dice.below(2**24), 0])
    fields = tf.random.stateless_normal([_PATCHES, _PATCHES, 2], seed)
    behind, in_front = tf.split(tf.image.resize(fields, trimap.shape[:2], "bicubic"), 2, axis=-1)
    lost = tf.where(trimap < 0.5, behind > dice.uniform(-0.3, 0.9), in_front > dice.uniform(0, 1.2))
    return sample | {"trimap": tf.where(lost & (dice.uniform() < _LOOSENED), UNKNOWN / 255, trimap)}


def relit(sample: Sample, dice: Dice) -> Sample:
    """Perhaps in dimmer, coloured light. A gain on each channel leaves both alphas true."""
    dimming = dice.uniform(0, 0.6) + tf.stack([dice.uniform(0, 0.6) ** 2 for _ in range(3)])
    gains = tf.exp(-dimming * tf.cast(dice.uniform() < _RELIT, tf.float32))
    return sample | {name: gains * sample[name] for name in ("image", "foreground")}


def shrunk(crop: Sample, size: int) -> Sample:
    """A square sample as a lens would see it from farther off, with both alphas still true."""

    def mean(pixels: tf.Tensor) -> tf.Tensor:
        return tf.image.resize(pixels, [size, size], "area")

    def power(values: tf.Tensor, exponent: float) -> tf.Tensor:
        return tf.exp(exponent * tf.math.log(tf.clip_by_value(values, 1e-6, 1)))

    light = mean(power(crop["image"], LENS_GAMMA))
    own = mean(crop["alpha"] * power(crop["foreground"], LENS_GAMMA))
    alpha, trimap = tf.clip_by_value(mean(crop["alpha"]), 0, 1), mean(crop["trimap"])
    alpha = tf.where(alpha > 0.999, 1.0, alpha)
    front, back = own / (alpha + 1e-6), tf.clip_by_value((light - own) / (1.001 - alpha), 0, 1)
    mixed = alpha * front + (1 - alpha) * back
    front, back, mixed = (power(x, 1 / LENS_GAMMA) for x in (front, back, mixed))

    # As `project_alpha`: where the mixture lies between the two layers' stored values.
    def along_span(colours: tf.Tensor) -> tf.Tensor:
        return tf.reduce_sum((colours - back) * (front - back), axis=-1, keepdims=True)

    stored = (along_span(mixed) + 1e-5 * alpha) / (along_span(front) + 1e-5)
    return {
        "image": power(light, 1 / LENS_GAMMA),
        "trimap": tf.where(tf.abs(trimap - 0.5) > 0.45, tf.round(trimap), UNKNOWN / 255),
        "alpha": alpha,
        "foreground": front,
        "stored_alpha": tf.clip_by_value(stored, 0, 1),
        "certainty": mean(crop["certainty"]),
    }
