"""Table 1 of Hou & Liu in miniature: train each row with several seeds, and print their scores.

    python tools/benchmark_miniature.py --dataset=ALPHAMATTING --records_dir=records/patches \\
        --runs_dir=runs/miniature

Runs that are there already are resumed or kept.
"""

import statistics
from pathlib import Path

import numpy as np
from absl import app, flags, logging
from cases import resaved_as_jpeg

from deeplab_matting.cli import process
from deeplab_matting.evaluation import markdown, scoring
from deeplab_matting.evaluation.datasets import Case, open_dataset
from deeplab_matting.evaluation.entrants import Entrant, Prediction
from deeplab_matting.exporting.window import Window
from deeplab_matting.imaging.photo import quantize
from deeplab_matting.modeling.context_aware import ContextAwareNetwork
from deeplab_matting.training.config import load_config
from deeplab_matting.training.experiment import Experiment

DATASET = flags.DEFINE_string("dataset", None, "The alphamatting.com training set.", required=True)
RECORDS = flags.DEFINE_string("records_dir", None, "Patches from `prepare`.", required=True)
RUNS = flags.DEFINE_string("runs_dir", None, "Where the runs are kept.", required=True)
SEEDS = flags.DEFINE_integer("seeds", 2, "Runs of each row.", lower_bound=2)

EXPERIMENTS = Path(__file__).parents[1] / "experiments"
ROWS = {
    "1: matting encoder, Deep Image Matting's loss": ("model1", False),
    "2: matting encoder, Laplacian loss": ("model2", False),
    "3: both encoders": ("model3", False),
    "3, with re-JPEG and blur": ("model3", True),
}


def trained(name: str, augmented: bool, seed: int) -> ContextAwareNetwork:
    files = [str(EXPERIMENTS / f"{stem}.yaml") for stem in (name, "miniature")]
    override = (
        f"data.records_dir='{RECORDS.value}',trainer.seed={seed},"
        f"data.augmentation.rejpeg={augmented},data.augmentation.blur={augmented}"
    )
    folder = f"{RUNS.value}/{name}{'_augmented' * augmented}_{seed}"
    experiment = Experiment(load_config(files, override), folder)
    list(experiment.train(validate=False))
    assert isinstance(experiment.model, ContextAwareNetwork)
    return experiment.model


def as_entrant(network: ContextAwareNetwork) -> Entrant:
    """What an export would compute on the whole photo."""
    window = Window(network)
    compute, own_means = window.with_weights("float32"), -np.ones((1, window.pooled_channels), "f")

    def predict(case: Case) -> Prediction:
        whole = np.array([0, 0, *case.trimap.shape], np.int32)
        outputs = compute(case.photo.rgb[None], case.trimap[None], whole, 0, own_means)
        return Prediction(quantize(outputs["alpha"][0].numpy()))

    return predict


def main(_: list[str]) -> None:
    process.reuse_freed_memory()
    logging.set_verbosity(logging.WARNING)
    clean = [load() for load in open_dataset(DATASET.value).cases.values()]
    rows: list[list[markdown.Cell]] = []
    for label, row in ROWS.items():
        runs = []
        for seed in range(SEEDS.value):
            entrant = as_entrant(trained(*row, seed))
            means = [
                scoring.mean_scores([scoring.score(case, entrant(case)) for case in cases])
                for cases in (clean, map(resaved_as_jpeg, clean))
            ]
            runs.append([mean[key] for mean in means for key in ("sad", "grad")])
        cells = (
            f"{statistics.fmean(scores):.2f} ± {(max(scores) - min(scores)) / 2:.2f}"
            for scores in zip(*runs, strict=True)
        )
        rows.append([label, *cells])
    print(markdown.table(["Model", "SAD", "Grad", "SAD, JPEG 75", "Grad, JPEG 75"], rows))


if __name__ == "__main__":
    app.run(main)
