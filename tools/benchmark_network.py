"""Measure an export of the paper's network, and print the tables of docs/benchmarks.md.

    python tools/benchmark_network.py --checkpoint=CHECKPOINT --model=EXPORT

The plain network is the same Keras model with batch norm as separate steps and no sub-grids.
Speed does not depend on the weights' values. Run it on an idle machine.
"""

import sys
import tempfile
import timeit
from collections.abc import Callable
from pathlib import Path

import numpy as np
from absl import app, flags
from measure import Usage, measure_process, peak_gigabytes

from deeplab_matting import load_matter
from deeplab_matting.evaluation import markdown
from deeplab_matting.imaging.photo import read_photo, to_float
from deeplab_matting.imaging.resizing import resize
from deeplab_matting.imaging.sample import DEMO_PHOTO
from deeplab_matting.imaging.trimap import FOREGROUND, UNKNOWN
from deeplab_matting.imaging.writing import write_image

CHECKPOINT = flags.DEFINE_string("checkpoint", None, "A run, or a TF1 checkpoint.", required=True)
MODEL = flags.DEFINE_string("model", None, "Its export.", required=True)
TABLES = flags.DEFINE_list("tables", "sizes,warm,command,large", "Which to measure.")
VARIANT = flags.DEFINE_string("variant", None, "Internal: run this one once, for its memory.")

SHAPE = (641, 801)

Run = Callable[[], np.ndarray]


def all_unknown(shape: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
    return resize(read_photo(DEMO_PHOTO).rgb, shape), np.full(shape, UNKNOWN, np.uint8)


def plain(rgb: np.ndarray, trimap: np.ndarray) -> Run:
    import tensorflow as tf

    from deeplab_matting.modeling.layers import Mode
    from deeplab_matting.training.models import load_trained_model

    network, mode = load_trained_model(CHECKPOINT.value), Mode(shortcuts=False)
    run = tf.function(lambda batch: network(batch, mode), autograph=False)
    batch = {"image": to_float(rgb)[None], "trimap": to_float(trimap)[None, ..., None]}
    return lambda: run(batch)["alpha"].numpy()[0, ..., 0]


def signature(rgb: np.ndarray, trimap: np.ndarray) -> Run:
    import tensorflow as tf

    model = tf.saved_model.load(MODEL.value)
    inputs = {"image": tf.constant(rgb[None]), "trimap": tf.constant(trimap[None])}
    return lambda: model.signatures["serving_default"](**inputs)["alpha"].numpy()[0]


def through_python(precision: str) -> Callable[[np.ndarray, np.ndarray], Run]:
    def prepare(rgb: np.ndarray, trimap: np.ndarray) -> Run:
        matter = load_matter(model=MODEL.value, precision=precision)
        return lambda: matter(rgb, trimap).alpha

    return prepare


VARIANTS = {
    "plain": plain,
    "serving_default": signature,
    "float32": through_python("float32"),
    "bfloat16": through_python("bfloat16"),
}


def warm(_: Path) -> str:
    """The variants take turns, because a shared machine's speed drifts."""
    peaks = [measure_process([sys.executable, *sys.argv, f"--variant={name}"]) for name in VARIANTS]
    runs = [prepare(*all_unknown(SHAPE)) for prepare in VARIANTS.values()]
    alphas = [run() for run in runs]
    seconds = np.median([[timeit.timeit(run, number=1) for run in runs] for _ in range(3)], axis=0)
    rows: list[list[markdown.Cell]] = [
        [name, own, seconds[0] / own, peak.gigabytes, 255 * np.abs(alpha - alphas[0]).mean()]
        for name, own, peak, alpha in zip(VARIANTS, seconds, peaks, alphas, strict=True)
    ]
    header = ["Network", "Seconds", "Times faster", "GB", "Mean change in alpha, 8-bit levels"]
    return markdown.table(header, rows)


def cut_out(scratch: Path, rgb: np.ndarray, trimap: np.ndarray) -> Usage:
    write_image(scratch / "image.png", rgb)
    write_image(scratch / "trimap.png", trimap)
    files = [f"--{name}={scratch / name}.png" for name in ("image", "trimap", "output")]
    return measure_process(
        [sys.executable, "-m", "deeplab_matting", "cutout", f"--model={MODEL.value}", *files]
    )


def command(scratch: Path) -> str:
    """Five runs, because the gaps that the allocator leaves differ from one to the next."""
    usages = [cut_out(scratch, *all_unknown(SHAPE)) for _ in range(5)]
    rows = [["median", *np.median(usages, axis=0)], ["worst", *np.max(usages, axis=0)]]
    return markdown.table(["Of five runs", "Seconds", "GB"], rows)


def large(scratch: Path) -> str:
    """A solid third of the photo is unknown, so tiles are as large as the budget allows."""
    rgb, trimap = all_unknown((4000, 6000))
    trimap[:, :2000], trimap[:, 4000:] = 0, FOREGROUND
    usage = cut_out(scratch, rgb, trimap)
    return markdown.table(["Job", "Seconds", "GB"], [["24 MP, a third unknown", *usage]])


def sizes(_: Path) -> str:
    matter, rng = load_matter(model=MODEL.value), np.random.default_rng(0)
    matter(*all_unknown((400, 400)))
    rows: list[list[markdown.Cell]] = [[1, peak_gigabytes()]]
    for count in range(2, 101):
        height, width = rng.integers(32, 400, 2).tolist()
        matter(*all_unknown((height, width)))
        if count in (10, 25, 50, 75, 100):
            rows.append([count, peak_gigabytes()])
    return markdown.table(["Photos, each of another size up to 400 x 400", "Peak GB"], rows)


def main(_: list[str]) -> None:
    if VARIANT.value:
        VARIANTS[VARIANT.value](*all_unknown(SHAPE))()
        return
    tables = {"sizes": sizes, "warm": warm, "command": command, "large": large}
    # In this order, because `sizes` reads this process's peak, which `warm` would raise.
    for name in sorted(TABLES.value, key=list(tables).index):
        with tempfile.TemporaryDirectory() as scratch:
            print(f"## {name}\n\n{tables[name](Path(scratch))}\n", flush=True)


if __name__ == "__main__":
    app.run(main)
