"""Small files on any file system that TensorFlow knows, `gs://` included."""

import os

import tensorflow as tf


def write_bytes(path: str, content: bytes) -> None:
    """Write all of it or nothing, whoever else is writing it."""
    tf.io.gfile.makedirs(os.path.dirname(path))
    draft = f"{path}.{os.urandom(6).hex()}.partial"
    with tf.io.gfile.GFile(draft, "wb") as file:
        file.write(content)
    tf.io.gfile.rename(draft, path, overwrite=True)


def write_text(path: str, text: str) -> None:
    write_bytes(path, text.encode())


def read_bytes(path: str) -> bytes:
    with tf.io.gfile.GFile(path, "rb") as file:
        return file.read()
