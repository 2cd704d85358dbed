"""Error against the trimap's width: Hou & Liu's Figure 5."""

import dataclasses
import io

from matplotlib.figure import Figure

from deeplab_matting.errors import InputError
from deeplab_matting.evaluation.datasets import Case, Dataset, trimap_from_truth


def with_dilated_trimaps(dataset: Dataset, radius: int) -> Dataset:
    """The same cases, with trimaps that are unknown within `radius` of the true soft region."""

    def dilated(case: Case) -> Case:
        if case.alpha is None:
            raise InputError(f"{dataset.folder} has no true alpha to dilate; add alpha/.")
        trimap = trimap_from_truth(case.alpha, radius)
        return dataclasses.replace(case, name=f"{case.name} dilated by {radius} px", trimap=trimap)

    return dataclasses.replace(
        dataset.mapped(dilated), trimaps=f"the true alpha, dilated by {radius} px"
    )


def plot(radii: list[int], errors: dict[str, list[float]]) -> bytes:
    """A PNG of each method's mean SAD."""
    figure = Figure(figsize=(6.4, 4), dpi=130, layout="constrained")
    axes = figure.subplots()
    lines = [axes.plot(radii, values, marker="o")[0] for values in errors.values()]
    for label in axes.legend(lines, list(errors)).get_texts():
        label.set_parse_math(False)
    axes.set(xlabel="Trimap dilation (px)", ylabel="Mean SAD (thousands)", xticks=radii)
    axes.set_ylim(bottom=0)
    axes.grid(alpha=0.3)
    buffer = io.BytesIO()
    figure.savefig(buffer, format="png")
    return buffer.getvalue()
