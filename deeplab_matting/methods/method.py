"""What a method is given, and what it gives back."""

import dataclasses
from collections.abc import Callable, Iterable
from typing import NamedTuple, Protocol

import numpy as np

from deeplab_matting.errors import InputError
from deeplab_matting.guides.guide import Guide
from deeplab_matting.imaging.tiles import Tile

PRECISIONS = ("auto", "float32", "bfloat16")


Layers = tuple[np.ndarray, np.ndarray]  # alpha and foreground


class Estimate(NamedTuple):
    """New arrays, of which only the pixels that `trimap` leaves unknown are used."""

    alpha: np.ndarray  # float32 [H, W]
    foreground: np.ndarray  # float32 [H, W, 3]
    trimap: np.ndarray  # the guide's, or the one that the method settled on


class Method(Protocol):
    """A way from a photo and its guide to alpha and foreground; table.py lists them."""

    needs: tuple[int, ...]  # the labels that a trimap must hold some of
    removes_spill: bool

    def __call__(self, rgb: np.ndarray, guide: Guide, linear_light: bool = False) -> Estimate:
        """`rgb` is [H, W, 3] of any photo type. A method with one kind of alpha only ignores
        `linear_light`.
        """


@dataclasses.dataclass(frozen=True)
class NetworkOptions:
    """How the paper's network is run; see docs/serving.md."""

    precision: str = "auto"  # bfloat16 where this CPU has instructions for it
    memory_gb: float = 6.0
    canvas: int = 0  # pad to this square and compute every pixel, as the authors' demo does
    progress: Callable[[list[Tile]], Iterable[Tile]] = dataclasses.field(
        default=iter, compare=False
    )

    def __post_init__(self) -> None:
        if self.precision not in PRECISIONS:
            raise InputError(
                f"Unknown precision {self.precision}; choose from {', '.join(PRECISIONS)}."
            )
