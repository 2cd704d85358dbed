"""The training records: sharded TFRecords and an index that is written last.

Every example has the bytes feature `data`, and a `name` that says where it came from.
- `patches`, `validation_patches`: an RGBA PNG of `patch_size` squared, straight alpha.
- `backgrounds`: an RGB JPEG.
- `scenes`, `validation_scenes`: raw uint8 [`scene_size`, `scene_size`, C], as in
  scenes.LAYOUTS[`hints`]. Format 1 had no `hints`, and held their first version.
- `views`, `validation_views`: features and a thumbnail, as in views.py.
"""

import collections
import dataclasses
import re

import tensorflow as tf

from deeplab_matting.buckets import read_bytes, write_text
from deeplab_matting.errors import InputError
from deeplab_matting.imaging.ownership import Origin, Permission
from deeplab_matting.versioned import stored_fields, versioned_json

FORMAT_VERSION = 2
_INDEX, _UNFINISHED = "records.json", "records.unfinished"
_SHARD = re.compile(r"(validation_)?(patches|backgrounds|scenes|views)-\d{5}\.tfrecord")


@dataclasses.dataclass
class Index:
    """`records.json`: the sizes, and how many examples of each kind there are."""

    patch_size: int
    scene_size: int
    shards: int
    counts: dict[str, int] = dataclasses.field(default_factory=dict)
    hints: int = 1
    format_version: int = FORMAT_VERSION

    def files(self, folder: str, kind: str) -> list[str]:
        used = min(self.shards, self.counts.get(kind, 0))
        return [shard_path(folder, kind, shard) for shard in range(used)]


def shard_path(folder: str, kind: str, shard: int) -> str:
    return tf.io.gfile.join(folder, f"{kind}-{shard:05d}.tfrecord")


def has_records(folder: str) -> bool:
    """Whether `prepare` has finished there."""
    return tf.io.gfile.exists(tf.io.gfile.join(folder, _INDEX))


def read_indexes(pattern: str) -> dict[str, Index]:
    """By folder. `pattern` is one folder, or matches several with `*`."""
    several = "*" in pattern and not has_records(pattern)
    folders = sorted(filter(has_records, tf.io.gfile.glob(pattern))) if several else []
    indexes = {folder: _read_one(folder) for folder in folders or [pattern]}
    if len({index.hints for index in indexes.values() if "scenes" in index.counts}) > 1:
        raise InputError(f"{pattern} mixes records of different releases; prepare the older again.")
    return indexes


def read_index(pattern: str) -> Index:
    """The first folder's index, with the counts of them all."""
    indexes = list(read_indexes(pattern).values())
    counts = sum((collections.Counter(index.counts) for index in indexes), collections.Counter())
    return dataclasses.replace(indexes[0], counts=dict(counts))


def _read_one(folder: str) -> Index:
    if not has_records(folder):
        raise InputError(f"{folder} holds no finished records; run `prepare` first.")
    text = read_bytes(tf.io.gfile.join(folder, _INDEX))
    damaged = InputError(f"{_INDEX} in {folder} is damaged; copy or prepare it again.")
    with stored_fields(text, FORMAT_VERSION, folder, damaged) as fields:
        return Index(**fields)


def parse_data(example: tf.Tensor) -> tf.Tensor:
    """The `data` bytes of a serialised example."""
    features = {"data": tf.io.FixedLenFeature([], tf.string)}
    return tf.io.parse_single_example(example, features)["data"]


class RecordWriter:
    """Deals examples of each kind out to the shards in turn."""

    def __init__(self, folder: str, index: Index, permission: Permission) -> None:
        # Shards without the marker of a run that was cut short are somebody else's.
        self._marker = tf.io.gfile.join(folder, _UNFINISHED)
        if tf.io.gfile.isdir(folder) and not tf.io.gfile.exists(self._marker):
            for name in filter(_SHARD.fullmatch, tf.io.gfile.listdir(folder)):
                permission.check(tf.io.gfile.join(folder, name), Origin.UNKNOWN)
        write_text(self._marker, "`prepare` is running here, or was stopped.\n")
        self._folder, self.index = folder, index
        self._writers: dict[str, tf.io.TFRecordWriter] = {}

    def write(self, kind: str, name: str, data: bytes) -> None:
        count = self.index.counts.get(kind, 0)
        path = shard_path(self._folder, kind, count % self.index.shards)
        if path not in self._writers:
            self._writers[path] = tf.io.TFRecordWriter(path)
        example = tf.train.Example()
        example.features.feature["data"].bytes_list.value.append(data)
        example.features.feature["name"].bytes_list.value.append(name.encode(errors="replace"))
        self._writers[path].write(example.SerializeToString())
        self.index.counts[kind] = count + 1

    def finish(self) -> None:
        """Write the index, which marks the records as whole."""
        for writer in self._writers.values():
            writer.close()
        index = versioned_json(dataclasses.asdict(self.index), FORMAT_VERSION)
        write_text(tf.io.gfile.join(self._folder, _INDEX), index)
        tf.io.gfile.remove(self._marker)
