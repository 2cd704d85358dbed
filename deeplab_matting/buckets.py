"""Small files on any file system that TensorFlow knows, `gs://` included."""

import os

import tensorflow as tf


def write_text(path: str, text: str) -> None:
    """Write all of it or nothing."""
    tf.io.gfile.makedirs(os.path.dirname(path))
    with tf.io.gfile.GFile(f"{path}.partial", "w") as file:
        file.write(text)
    tf.io.gfile.rename(f"{path}.partial", path, overwrite=True)


def read_bytes(path: str) -> bytes:
    with tf.io.gfile.GFile(path, "rb") as file:
        return file.read()
