"""Measure an export of the paper's network against the plain float32 network.

    python tools/benchmark_network.py --checkpoint=CHECKPOINT --model=EXPORT

The plain network is the same Keras model with batch norm as separate steps and no sub-grids.
Every pixel is computed. Speed does not depend on the weights' values.
"""

import json
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from absl import app, flags
from measure import measure_process

from deeplab_matting import load_matter
from deeplab_matting.evaluation import markdown
from deeplab_matting.imaging.colours import resize
from deeplab_matting.imaging.photo import read_photo, to_float
from deeplab_matting.imaging.sample import DEMO_PHOTO

CHECKPOINT = flags.DEFINE_string("checkpoint", None, "A run, or a TF1 checkpoint.", required=True)
MODEL = flags.DEFINE_string("model", None, "Its export.", required=True)
VARIANT = flags.DEFINE_string("variant", None, "Internal: run this one, in this process.")
SCRATCH = flags.DEFINE_string("scratch", None, "Internal: where it leaves its results.")

SHAPE = (641, 801)


def plain_network(rgb: np.ndarray, trimap: np.ndarray) -> Callable[[], np.ndarray]:
    import tensorflow as tf

    from deeplab_matting.modeling.layers import Mode
    from deeplab_matting.training.models import load_trained_model

    network, mode = load_trained_model(CHECKPOINT.value), Mode(shortcuts=False)
    run = tf.function(lambda batch: network(batch, mode), autograph=False)
    batch = {"image": to_float(rgb)[None], "trimap": to_float(trimap)[None, ..., None]}
    return lambda: run(batch)["alpha"].numpy()[0, ..., 0]


def run_variant(name: str, scratch: Path) -> None:
    rgb, trimap = resize(read_photo(DEMO_PHOTO).rgb, SHAPE), np.full(SHAPE, 128, np.uint8)
    if name == "plain":
        run = plain_network(rgb, trimap)
    else:
        matter = load_matter(model=MODEL.value, precision=name)

        def run() -> np.ndarray:
            return matter(rgb, trimap).alpha

    np.save(scratch / f"{name}.npy", run())
    start = time.perf_counter()
    for _ in range(2):
        run()
    (scratch / name).write_text(json.dumps((time.perf_counter() - start) / 2))


def main(_: list[str]) -> None:
    if VARIANT.value:
        run_variant(VARIANT.value, Path(SCRATCH.value))
        return
    rows: list[list[markdown.Cell]] = []
    with tempfile.TemporaryDirectory() as scratch:
        for name in ("plain", "float32", "bfloat16"):
            usage = measure_process(
                [sys.executable, *sys.argv, f"--variant={name}", f"--scratch={scratch}"]
            )
            seconds, plain = (
                json.loads(Path(scratch, each).read_text()) for each in (name, "plain")
            )
            drift = np.abs(
                np.load(f"{scratch}/{name}.npy") - np.load(f"{scratch}/plain.npy")
            ).mean()
            rows.append([name, seconds, plain / seconds, usage.gigabytes, float(255 * drift)])
    print(
        markdown.table(
            ["Network", "Seconds", "Times faster", "GB", "Mean change, 8-bit levels"], rows
        )
    )


if __name__ == "__main__":
    app.run(main)
