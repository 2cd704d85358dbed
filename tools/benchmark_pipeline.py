"""Measure the input pipeline alone, with the paper's crop and every augmentation on.

python tools/benchmark_pipeline.py --records_dir=RECORDS
"""

import time

from absl import app, flags

from deeplab_matting.data.augmentation import Augmentation
from deeplab_matting.data.pipeline import Stream, batches

RECORDS_DIR = flags.DEFINE_string("records_dir", None, "Records of patches.", required=True)

WARM_UP, BATCHES, BATCH_SIZE = 50, 300, 6


def main(_: list[str]) -> None:
    stream = iter(batches(Stream(RECORDS_DIR.value, "patches", 225, BATCH_SIZE), Augmentation()))
    for count in (WARM_UP, BATCHES):
        start = time.perf_counter()
        for _batch in range(count):
            next(stream)
    print(f"{BATCHES * BATCH_SIZE / (time.perf_counter() - start):.0f} samples a second")


if __name__ == "__main__":
    app.run(main)
