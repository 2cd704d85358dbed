"""The tf.data pipelines: records in, endless batches of a static shape out."""

import dataclasses
import itertools
import random

import numpy as np
import tensorflow as tf

from deeplab_matting.data import records, scenes
from deeplab_matting.data.augmentation import Augmentation, Dice, Sample, make_sample, random_crop
from deeplab_matting.errors import InputError
from deeplab_matting.imaging.hint_layout import HINTS, channel_numbers
from deeplab_matting.imaging.trimap import UNKNOWN

# Decoding costs more than all the rest, so each record gives several samples.
_SAMPLES_PER_RECORD = 4
_SHUFFLED_SAMPLES = 256


@dataclasses.dataclass(frozen=True)
class Stream:
    """Which samples to draw. Equal streams give equal batches."""

    records_dir: str
    kind: str  # "patches" or "scenes", or their validation split
    crop_size: int
    batch_size: int
    seed: tuple[int, int] = (0, 0)  # the run's seed, and the step that it resumed at
    worker: int = 0
    workers: int = 1


def batches(stream: Stream, augmentation: Augmentation) -> tf.data.Dataset:
    index = records.read_index(stream.records_dir)
    if not index.counts.get(stream.kind):
        flag = "with" if stream.kind.endswith("scenes") else "without"
        raise InputError(
            f"{stream.records_dir} has no {stream.kind}; run `prepare` {flag} --scenes."
        )
    seed = hash((*stream.seed, stream.worker)) % 2**31

    def decoded(kind: str, decode: tf.types.experimental.Callable) -> tf.data.Dataset:
        examples = _examples(index.files(stream.records_dir, kind), stream, seed)
        return examples.map(
            lambda example: decode(records.parse_data(example)), num_parallel_calls=tf.data.AUTOTUNE
        )

    if stream.kind.endswith("scenes"):
        side = index.scene_size
        if stream.crop_size > side:
            raise InputError(f"data.crop_size is larger than the scenes; make it at most {side}.")
        inputs = decoded(
            stream.kind, lambda data: tf.reshape(tf.io.decode_raw(data, tf.uint8), [side, side, -1])
        )
        inputs = inputs.flat_map(lambda scene: _echo(scene))

        def sample(scene: tf.Tensor, dice_seed: tf.Tensor) -> Sample:
            return scene_sample(scene, dice_seed, stream.crop_size)
    else:
        patches = decoded(stream.kind, lambda data: tf.io.decode_png(data, 4))
        photos = decoded("backgrounds", lambda data: tf.io.decode_jpeg(data, 3))
        inputs = tf.data.Dataset.zip(patches, photos).flat_map(lambda *pair: _echo(pair))

        def sample(scene: tf.Tensor, dice_seed: tf.Tensor) -> Sample:
            return make_sample(scene[0], scene[1], dice_seed, stream.crop_size, augmentation)

    # Shuffling before augmenting holds references to the decoded records, not copies.
    samples = inputs.shuffle(_SHUFFLED_SAMPLES, seed, reshuffle_each_iteration=False).enumerate()
    samples = samples.map(
        lambda number, scene: sample(scene, tf.stack([tf.constant(seed, tf.int64), number])),
        num_parallel_calls=tf.data.AUTOTUNE,
    )
    return samples.batch(stream.batch_size, drop_remainder=True).prefetch(2)


def scene_sample(scene: tf.Tensor, seed: tf.Tensor, size: int) -> Sample:
    """Crop, mirror and recolour a scene in the ways that leave its classical hints valid."""
    dice, channels = Dice(seed), channel_numbers(scenes.LAYOUT)
    count = sum(scenes.LAYOUT.values())
    centres = 4 * tf.where(scene[::4, ::4, channels["trimap"][0]] == UNKNOWN)
    crop = tf.reshape(random_crop(scene, size, dice, centres), [size * size, count])
    grid = np.arange(size * size).reshape(size, size)
    turns = tf.constant(
        np.stack([np.rot90(side, k).ravel() for side in (grid, grid.T) for k in range(4)])
    )
    crop = tf.cast(tf.gather(crop, turns[dice.below(8)]), tf.float32)
    # Half of the samples keep their hues, so that the colours of real things are still learnt.
    orders = tf.constant([(0, 1, 2)] * 4 + list(itertools.permutations(range(3))))
    order = orders[dice.below(10)]

    def pick(*names: str) -> tf.Tensor:
        """One matrix product takes these parts' channels, in the new order, and scales them."""
        parts = [channels[name] for name in names]
        numbers = tf.concat([tf.gather(p, order) if len(p) == 3 else p for p in parts], axis=0)
        picked = crop @ (tf.one_hot(numbers, count, axis=0) / 255)
        return tf.reshape(picked, [size, size, sum(map(len, parts))])

    return {
        "hints": pick(*HINTS),
        "image": pick("image"),
        "trimap": pick("trimap"),
        "alpha": pick("true_alpha"),
        "foreground": pick("true_foreground"),
    }


def _echo(value: tf.Tensor | tuple[tf.Tensor, ...]) -> tf.data.Dataset:
    return tf.data.Dataset.from_tensors(value).repeat(_SAMPLES_PER_RECORD)


def _examples(files: list[str], stream: Stream, seed: int) -> tf.data.Dataset:
    """Endless shuffled examples. Workers share no file, unless there are too few to go round."""
    if len(files) >= stream.workers:
        files = files[stream.worker :: stream.workers]
    paths = tf.data.Dataset.from_tensor_slices(
        random.Random(seed).sample(files, len(files))
    ).repeat()
    examples = paths.interleave(tf.data.TFRecordDataset, cycle_length=min(len(files), 4))
    return examples.shuffle(128, seed, reshuffle_each_iteration=False)
