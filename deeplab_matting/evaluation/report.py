"""`report.html`, and the pictures beside it, which the page loads only when they are shown."""

from pathlib import Path
from typing import Any

import cv2
import numpy as np

from deeplab_matting.evaluation.datasets import Case
from deeplab_matting.evaluation.entrants import Prediction
from deeplab_matting.evaluation.guides import guide_picture
from deeplab_matting.evaluation.metrics import LABELS
from deeplab_matting.evaluation.rendering import LONGEST_SIDE, fit_page, render_page
from deeplab_matting.imaging.files import write_atomically
from deeplab_matting.imaging.photo import to_uint8
from deeplab_matting.imaging.trimap import UNKNOWN
from deeplab_matting.imaging.writing import write_image

REPORT_FILE, PICTURES = "report.html", "report_files"
_HIGHER_IS_BETTER = {"iou"}


def write_pictures(folder: Path, number: int, case: Case, predictions: list[Prediction]) -> None:
    """Files are numbered, so that no name of the user's ever becomes a path or a URL."""
    pictures = {"photo.jpg": to_uint8(case.photo.rgb), "trimap.png": guide_picture(case)}
    if case.alpha is not None:
        pictures["truth.png"] = case.alpha
    for entrant, prediction in enumerate(predictions):
        pictures[f"{entrant}-alpha.png"] = prediction.alpha
        pictures[f"{entrant}-cutout.png"] = prediction.rgba(case.photo)
        if case.alpha is not None:
            pictures[f"{entrant}-error.png"] = _error_map(prediction.alpha, case.alpha, case.trimap)
    for name, pixels in pictures.items():
        write_image(folder / f"{number}-{name}", fit_page(pixels))


def write_report(folder: Path, summary: dict[str, Any]) -> None:
    """`summary` is the content of `metrics.json`. Each score that some image has gets a column."""
    methods = [{"name": name, **scores} for name, scores in summary["methods"].items()]
    scored = {key for method in methods for image in method["images"] for key in image}
    page = render_page(
        "report.html",
        **{key: summary[key] for key in ("dataset", "trimaps", "units")},
        methods=methods,
        truth=summary.get("truth"),
        linearLight=bool(summary.get("linear_light")),
        metrics=[
            {"key": key, "label": label, "higherIsBetter": key in _HIGHER_IS_BETTER}
            for key, label in LABELS.items()
            if key in scored
        ],
        pictures=PICTURES,
        longestSide=LONGEST_SIDE,
    )
    write_atomically(folder / REPORT_FILE, page)


def _error_map(alpha: np.ndarray, truth: np.ndarray, trimap: np.ndarray) -> np.ndarray:
    """Orange where too opaque and blue where too transparent; 0.5 is full brightness."""
    unknown = (trimap == UNKNOWN).view(np.uint8)
    over, under = (cv2.subtract(a, b) * unknown for a, b in ((alpha, truth), (truth, alpha)))
    return cv2.merge([cv2.add(over, over), cv2.add(over, under), cv2.add(under, under)])
