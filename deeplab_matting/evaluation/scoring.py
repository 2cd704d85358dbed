"""Scoring entrants on a data set, and the `metrics.json` that holds the result."""

import statistics
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from deeplab_matting.errors import InputError
from deeplab_matting.evaluation import metrics
from deeplab_matting.evaluation.datasets import Case, Dataset
from deeplab_matting.evaluation.entrants import Entrant, Prediction
from deeplab_matting.evaluation.report import write_pictures
from deeplab_matting.imaging.trimap import UNKNOWN
from deeplab_matting.threads import core_count, map_ahead
from deeplab_matting.versioned import stored_fields

FORMAT_VERSION = 1
METRICS_FILE = "metrics.json"
UNITS = "SAD, Grad and Conn in thousands; MSE in 1e-3; over unknown pixels, on 8-bit mattes"
WHOLE_IMAGE_UNITS = "MAE and IoU in 0..1; SAD in thousands; over all pixels, on 8-bit mattes"

Scores = dict[str, float]


def score(case: Case, prediction: Prediction) -> Scores:
    """Every error that the case's ground truth allows."""
    if case.alpha is None:
        return {}
    if case.guide is not None:
        return metrics.whole_image_errors(prediction.alpha, case.alpha)
    if not (case.trimap == UNKNOWN).any():
        raise InputError(
            f"The trimap of {case.name} has no unknown pixel, so any matte would score 0; "
            "give it a grey band, or leave the photo out."
        )
    scores = metrics.alpha_errors(prediction.alpha, case.alpha, case.trimap)
    if case.foreground is not None and prediction.foreground is not None:
        ours = prediction.foreground * (prediction.alpha[..., None] / np.float32(255**2))
        true = case.foreground * (case.alpha[..., None] / np.float32(255**2))
        scores |= metrics.foreground_errors(ours, true, case.trimap)
    return scores


def score_cases(
    dataset: Dataset, entrants: dict[str, Entrant], pictures_dir: Path | None = None
) -> Iterator[dict[str, Scores]]:
    """Yield each case's scores by entrant, and write its pictures for the report."""

    def run(numbered: tuple[int, str]) -> dict[str, Scores]:
        case = dataset.cases[numbered[1]]()
        predictions = {name: entrant(case) for name, entrant in entrants.items()}
        if pictures_dir is not None:
            write_pictures(pictures_dir, numbered[0], case, list(predictions.values()))
        return {name: score(case, prediction) for name, prediction in predictions.items()}

    return map_ahead(run, enumerate(dataset.cases), min(core_count(), 8))


def mean_scores(rows: list[Scores]) -> Scores:
    """Images weigh equally. An error that some image lacks has no mean."""
    shared = [key for key in metrics.LABELS if all(key in row for row in rows)]
    return {key: statistics.fmean(row[key] for row in rows) for key in shared}


def summarise(dataset: Dataset, results: list[dict[str, Scores]]) -> dict[str, Any]:
    """The content of `metrics.json`. Its top-level `mean` and `images` are the first entrant's."""
    methods = {
        entrant: {
            "mean": mean_scores([result[entrant] for result in results]),
            "images": [
                {"name": name, **result[entrant]}
                for name, result in zip(dataset.cases, results, strict=True)
            ],
        }
        for entrant in results[0]
    }
    return {
        "dataset": dataset.folder.resolve().name,
        "trimaps": dataset.trimaps,
        "truth": dataset.truth,
        "linear_light": dataset.linear_light,
        "guide": dataset.guide,
        "units": UNITS if dataset.guide == "trimap" else WHOLE_IMAGE_UNITS,
        **next(iter(methods.values())),
        "methods": methods,
    }


def read_summary(file: Path) -> dict[str, Any]:
    """The `dataset`, `trimaps` and `methods` of a `metrics.json`."""
    damaged = InputError(f"{file} is not a result of `evaluate`; run that first.")
    with stored_fields(file.read_bytes(), FORMAT_VERSION, file, damaged) as summary:
        return {key: summary[key] for key in ("dataset", "trimaps", "methods")}
