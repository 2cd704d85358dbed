"""A box and clicks, in pixels of the upright photo."""

import dataclasses
import math
from collections.abc import Iterable
from typing import Any

from deeplab_matting.errors import InputError
from deeplab_matting.imaging.photo import Photo, describe_size

Point = tuple[float, float]  # x and y; pixel (0, 0) is the top left
Corners = tuple[float, float, float, float]  # x0, y0, x1, y1; a whole photo is 0, 0, W, H

MAX_CLICKS = 100


@dataclasses.dataclass(frozen=True)
class Prompts:
    """False if empty. Make one with `read_prompts`."""

    box: Corners | None = None
    keep: tuple[Point, ...] = ()
    drop: tuple[Point, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.box or self.keep or self.drop)

    def check_inside(self, photo: Photo) -> None:
        """Refuse a click or a box that reaches outside the upright photo."""
        height, width = photo.shape
        outside = [
            (name, (x, y))
            for name, points in (("keep click", self.keep), ("drop click", self.drop))
            for x, y in points
            if not (0 <= x < width and 0 <= y < height)
        ]
        if self.box and (min(self.box) < 0 or self.box[2] > width or self.box[3] > height):
            outside.append(("box", self.box))  # type: ignore[arg-type]
        for name, numbers in outside:
            raise InputError(
                f"The {name} {_text(numbers)} reaches outside {photo.name}, which is "
                f"{describe_size(photo.shape)}; give pixels, counted from its top left."
            )


def read_prompts(box: Any = None, keep: Any = None, drop: Any = None) -> Prompts:
    """From numbers, or from text as in the flags: "X0,Y0,X1,Y1" for `box`, and "X,Y" for each
    click. `keep` and `drop` are each a list of clicks, or just one. Any two opposite corners
    make a box.
    """
    corners = None
    if box is not None:
        x0, y0, x1, y1 = _numbers(box, "box", "X0,Y0,X1,Y1")
        corners = min(x0, x1), min(y0, y1), max(x0, x1), max(y0, y1)
        if min(abs(x1 - x0), abs(y1 - y0)) < 1:
            raise InputError(
                f"The box {_text(corners)} is under a pixel across; give two opposite corners "
                "in pixels, as X0,Y0,X1,Y1."
            )
    prompts = Prompts(corners, _clicks(keep, "keep"), _clicks(drop, "drop"))
    if (count := len(prompts.keep) + len(prompts.drop)) > MAX_CLICKS:
        raise InputError(f"There are {count} clicks; give at most {MAX_CLICKS}, or use scribbles.")
    for point in set(prompts.keep) & set(prompts.drop):
        raise InputError(f"{_text(point)} is both a keep and a drop click; leave one out.")
    return prompts


def _clicks(clicks: Any, name: str) -> tuple[Point, ...]:
    if clicks is None:
        return ()
    many = (
        list(clicks) if isinstance(clicks, Iterable) and not isinstance(clicks, str) else [clicks]
    )
    if many and not any(isinstance(click, Iterable) for click in many):
        many = [many]
    return tuple((x, y) for x, y in (_numbers(click, f"{name} click", "X,Y") for click in many))


def _numbers(given: Any, name: str, form: str) -> list[float]:
    try:
        numbers = [float(part) for part in (given.split(",") if isinstance(given, str) else given)]
    except (TypeError, ValueError, OverflowError):
        numbers = []
    if len(numbers) != len(form.split(",")) or not all(map(math.isfinite, numbers)):
        shown = " ".join(repr(given).split())[:60]
        raise InputError(f"The {name} is {shown}; give it in pixels, as {form}.")
    return numbers


def _text(numbers: Iterable[float]) -> str:
    return ",".join(f"{number:g}" for number in numbers)
