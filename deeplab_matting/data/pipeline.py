"""The tf.data pipelines: records in, endless batches of a static shape out."""

import dataclasses
import itertools
import math
import random
from collections.abc import Callable

import numpy as np
import tensorflow as tf

from deeplab_matting.data import records, scenes, unhinted
from deeplab_matting.data.augmentation import Augmentation, Dice, Sample, make_sample, random_crop
from deeplab_matting.errors import InputError
from deeplab_matting.imaging.hint_layout import HINTS, channel_count, channel_numbers
from deeplab_matting.imaging.trimap import UNKNOWN
from deeplab_matting.imaging.view_layout import DINO_GRID, FEATURE_SHAPE, HEAD_SIDE

# Decoding costs more than all the rest, so each record gives several samples.
_SAMPLES_PER_RECORD = 4
_SHUFFLED_SAMPLES = 256


@dataclasses.dataclass(frozen=True)
class Stream:
    """Which samples to draw. Equal streams give equal batches."""

    records_dir: str
    kind: str  # "patches", "scenes" or "views", or their validation split
    crop_size: int
    batch_size: int
    seed: tuple[int, int] = (0, 0)  # the run's seed, and the step that it resumed at
    worker: int = 0
    workers: int = 1
    hints: bool = True  # whether the model is given a scene's classical hints


def batches(stream: Stream, augmentation: Augmentation) -> tf.data.Dataset:
    """Endless float32 batches [N, H, W, channels] in 0..1. Only patches take `augmentation`."""
    indexes = records.read_indexes(stream.records_dir)
    seed = hash((*stream.seed, stream.worker)) % 2**31

    def decoded(
        kind: str, decode: Callable[[tf.Tensor, records.Index], tf.Tensor]
    ) -> tf.data.Dataset:
        """Examples from every folder, each as likely as any other."""

        def from_folder(folder: str, index: records.Index) -> tf.data.Dataset:
            return _examples(index.files(folder, kind), stream, seed).map(
                lambda example: decode(records.parse_data(example), index),
                num_parallel_calls=tf.data.AUTOTUNE,
            )

        holders = {folder: index for folder, index in indexes.items() if index.counts.get(kind)}
        if not holders:
            flag = kind.removeprefix("validation_")
            how = f"with --{flag}" if flag in ("scenes", "views") else "without --scenes or --views"
            raise InputError(f"{stream.records_dir} has no {kind}; run `prepare` {how}.")
        counts = [float(index.counts[kind]) for index in holders.values()]
        parts = list(itertools.starmap(from_folder, holders.items()))
        return tf.data.Dataset.sample_from_datasets(parts, counts, seed) if parts[1:] else parts[0]

    if stream.kind.endswith("views"):
        inputs = decoded(stream.kind, lambda data, _: data)

        def sample(scene: tf.Tensor, dice_seed: tf.Tensor) -> Sample:
            return view_sample(scene, dice_seed, mirror=stream.kind == "views")
    elif stream.kind.endswith("scenes"):

        def decode_scene(data: tf.Tensor, index: records.Index) -> tf.Tensor:
            side = index.scene_size
            return tf.reshape(tf.io.decode_raw(data, tf.uint8), [side, side, -1])

        inputs = decoded(stream.kind, decode_scene)
        side = min(index.scene_size for index in indexes.values())
        if stream.crop_size > side:
            raise InputError(f"data.crop_size is larger than the scenes; make it at most {side}.")
        version = next(iter(indexes.values())).hints
        if not stream.hints:
            inputs = _mostly_intricate(inputs, seed, version)
        inputs = inputs.flat_map(lambda scene: _echo(scene))

        def sample(scene: tf.Tensor, dice_seed: tf.Tensor) -> Sample:
            shrink_from = None if stream.hints else side
            return scene_sample(scene, dice_seed, stream.crop_size, version, shrink_from)
    else:
        patches = decoded(stream.kind, lambda data, _: tf.io.decode_png(data, 4))
        photos = decoded("backgrounds", lambda data, _: tf.io.decode_jpeg(data, 3))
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


def scene_sample(
    scene: tf.Tensor, seed: tf.Tensor, size: int, version: int, shrink_from: int | None = None
) -> Sample:
    """Crop, mirror and recolour a scene in the ways that leave its classical hints valid.

    With `shrink_from` it has no hints, and a crop of up to that side is shrunk to `size`.
    """
    layout = scenes.LAYOUTS[version]
    dice, channels, count = Dice(seed), channel_numbers(layout), channel_count(layout)
    centres = 4 * tf.where(scene[::4, ::4, channels["trimap"][0]] == UNKNOWN)
    side = unhinted.random_side(dice, size, shrink_from) if shrink_from else size
    crop = tf.reshape(random_crop(scene, side, dice, centres), [-1, count])
    # One gather makes any of the eight turns and mirrorings.
    ys, xs = (tf.abs(tf.range(side) - (side - 1) * dice.below(2)) for _ in range(2))
    turned = tf.where(dice.uniform() < 0.5, ys[:, None] * side + xs, ys[:, None] + xs * side)
    crop = tf.cast(tf.gather(crop, tf.reshape(turned, [-1])), tf.float32)
    # Half of the samples keep their hues, so that the colours of real things are still learnt.
    orders = tf.constant([(0, 1, 2)] * 4 + list(itertools.permutations(range(3))))
    order = orders[dice.below(10)]

    def pick(*names: str) -> tf.Tensor:
        """One matrix product takes these parts' channels, in the new order, and scales them."""
        parts = [channels[name] for name in names]
        numbers = tf.concat([tf.gather(p, order) if len(p) == 3 else p for p in parts], axis=0)
        picked = crop @ (tf.one_hot(numbers, count, axis=0) / 255)
        return tf.reshape(picked, [side, side, sum(map(len, parts))])

    sample: Sample = {
        "image": pick("image"),
        "trimap": pick("trimap"),
        "alpha": pick("true_alpha"),
        "foreground": pick("true_foreground"),
        **{name: pick(name) for name in ("stored_alpha", "certainty") if name in layout},
    }
    if shrink_from:
        sample = unhinted.redrawn(unhinted.shrunk(sample, size), dice)
        return unhinted.relit(unhinted.loosened(sample, dice), dice)
    return {"hints": pick(*HINTS[version]), **sample}


def view_sample(view: tf.Tensor, seed: tf.Tensor, mirror: bool) -> Sample:
    """Mirrored features are not those of the mirrored photo, but near enough to learn from."""
    size = math.prod(FEATURE_SHAPE)
    values = tf.io.decode_raw(view, tf.int8)
    features = tf.reshape(values[:size], FEATURE_SHAPE)
    thumbnail = tf.reshape(tf.bitcast(values[size:], tf.uint8), [HEAD_SIDE, HEAD_SIDE, 4])
    if mirror and Dice(seed).uniform() < 0.5:
        mirrored = np.arange(DINO_GRID**2).reshape(DINO_GRID, -1)[:, ::-1]
        features, thumbnail = tf.gather(features, np.append(0, 1 + mirrored)), thumbnail[:, ::-1]
    image, alpha = tf.split(tf.cast(thumbnail, tf.float32) / 255, [3, 1], axis=-1)
    return {
        "features": features,
        "image": image,
        "trimap": tf.fill(alpha.shape, UNKNOWN / 255),
        "alpha": alpha,
        "foreground": image,
    }


def _mostly_intricate(examples: tf.data.Dataset, seed: int, version: int) -> tf.data.Dataset:
    (channel,) = channel_numbers(scenes.LAYOUTS[version])["true_alpha"]

    def is_used(number: tf.Tensor, scene: tf.Tensor) -> tf.Tensor:
        dice = Dice(tf.stack([number, tf.constant(seed, tf.int64)]))
        return dice.uniform() < unhinted.chance_of_use(scene[::4, ::4, channel])

    return examples.enumerate().filter(is_used).map(lambda _, scene: scene)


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
