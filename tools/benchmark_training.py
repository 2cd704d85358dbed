"""Take a few steps of an experiment, and print their time, the memory and the change in loss.

    python tools/benchmark_training.py --config_file=experiments/model7.yaml \\
        --params_override=trainer.train_steps=20,trainer.steps_per_loop=1,...

A small batch's loss is mostly noise, so it is also measured on held-out crops that stay the same.
"""

import dataclasses
import itertools
import statistics
import tempfile
import time

from absl import app, flags
from measure import peak_gigabytes

from deeplab_matting.cli import process
from deeplab_matting.data import pipeline
from deeplab_matting.evaluation import markdown
from deeplab_matting.training.config import load_config
from deeplab_matting.training.experiment import Experiment, stream_for
from deeplab_matting.training.losses import matting_losses
from deeplab_matting.training.models import load_vgg, record_kind
from deeplab_matting.training.trainer import training_mode

CONFIG_FILES = flags.DEFINE_multi_string("config_file", None, "As for `train`.", required=True)
OVERRIDE = flags.DEFINE_string("params_override", "", "As for `train`.")

HELD_OUT_BATCHES = 4


def main(_: list[str]) -> None:
    process.reuse_freed_memory()
    config = load_config(CONFIG_FILES.value, OVERRIDE.value)
    data, weights = config.data, config.losses
    kind = f"validation_{record_kind(config.model)}"
    stream = stream_for(config, kind, data.global_batch_size)
    held_out = list(pipeline.batches(stream, data.augmentation).take(HELD_OUT_BATCHES))
    vgg = load_vgg(weights.vgg_weights) if weights.alpha_feature or weights.colour_feature else None
    mode = dataclasses.replace(training_mode(config), dropout=0, momentum=1)  # changes nothing

    with tempfile.TemporaryDirectory() as folder:
        experiment = Experiment(config, folder)

        def held_out_loss() -> str:
            losses = (matting_losses(b, experiment.model(b, mode), weights, vgg) for b in held_out)
            return f"{statistics.fmean(float(sum(parts.values())) for parts in losses):.3f}"

        before, times = held_out_loss(), [time.perf_counter()]
        times += (time.perf_counter() for _ in experiment.train(validate=False))
        first, *later = (end - start for start, end in itertools.pairwise(times))
        step = statistics.median(later) / config.trainer.steps_per_loop
        row: list[markdown.Cell] = [first, step, peak_gigabytes(), before, held_out_loss()]
    header = ["First loop, seconds", "Seconds a step", "GB", "Held-out loss before", "After"]
    print(markdown.table(header, [row]))


if __name__ == "__main__":
    app.run(main)
