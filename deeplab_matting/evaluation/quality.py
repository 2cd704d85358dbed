"""How good composites look to a quality model: Hou & Liu's Table 4."""

from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from deeplab_matting.evaluation.datasets import Dataset
from deeplab_matting.evaluation.entrants import Entrant
from deeplab_matting.imaging.background import paint_background, read_background
from deeplab_matting.imaging.colours import composite
from deeplab_matting.imaging.photo import to_float


def rate_composites(
    dataset: Dataset,
    entrants: dict[str, Entrant],
    backgrounds: list[Path],
    each: int,
    rate: Callable[[np.ndarray], float],
) -> Iterator[dict[str, list[float]]]:
    """Yield each case's ratings by entrant. Cases take `each` backgrounds in turn."""
    for number, load in enumerate(dataset.cases.values()):
        case = load()
        chosen = [backgrounds[(number * each + k) % len(backgrounds)] for k in range(each)]
        painted = [paint_background(read_background(p), case.photo.shape, None) for p in chosen]
        cutouts = {
            name: to_float(entrant(case).rgba(case.photo)) for name, entrant in entrants.items()
        }
        yield {
            name: [
                rate(composite(rgba[..., :3], rgba[..., 3], background)) for background in painted
            ]
            for name, rgba in cutouts.items()
        }
