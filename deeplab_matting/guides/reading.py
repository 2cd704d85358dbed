"""From whatever the user gave, or from nothing, to a `Guide`.

A trimap, or white and black scribbles on their own, is the guide as it stands. Everything else
becomes a mask: the user's, or the finder's. Clicks and then scribbles correct that mask.
"""

import dataclasses
import logging

import numpy as np

from deeplab_matting.errors import InputError, NoSubjectError
from deeplab_matting.guides import corrections
from deeplab_matting.guides.bands import check_band, guide_from_mask, with_marks
from deeplab_matting.guides.combining import check_combination, needs_segmenters
from deeplab_matting.guides.finder import SubjectFinder
from deeplab_matting.guides.guide import Guide
from deeplab_matting.guides.labels import LabelsLike, parse_labels
from deeplab_matting.guides.masks import read_mask
from deeplab_matting.guides.prompts import Corners, Point, Prompts, read_prompts
from deeplab_matting.guides.scribbles import KEEP, REMOVE, read_scribbles, trimap_from_scribbles
from deeplab_matting.guides.trimaps import read_trimap
from deeplab_matting.imaging.photo import ImageLike, Photo
from deeplab_matting.imaging.sources import name_of

Clicks = Point | list[Point] | tuple[Point, ...]


@dataclasses.dataclass(frozen=True)
class Given:
    """The keywords of `Matter.__call__` that say what to keep."""

    trimap: ImageLike | None = None
    mask: ImageLike | None = None
    scribbles: ImageLike | None = None
    box: Corners | None = None
    keep: Clicks | None = None
    drop: Clicks | None = None
    automatic: bool = False
    band: float | None = None
    labels: LabelsLike | None = None

    def name(self, photo: Photo) -> str:
        """What messages call the guide."""
        kinds = [kind for kind in ("trimap", "mask", "scribbles") if vars(self)[kind] is not None]
        return name_of(vars(self)[kinds[0]], kinds[0]) if kinds else f"The subject of {photo.name}"


def read_guide(photo: Photo, given: Given, finder: SubjectFinder) -> Guide:
    """The guide at the photo's size. `finder` loads its models only if they are needed."""
    prompts = read_prompts(given.box, given.keep, given.drop)
    empty_if_absent = vars(prompts) | {"automatic": given.automatic}
    values = vars(given) | {name: value or None for name, value in empty_if_absent.items()}
    names = {name for name, value in values.items() if value is not None}
    check_combination(names)
    if given.band is not None:
        check_band(given.band)
    prompts.check_inside(photo)
    if given.trimap is not None:
        return Guide(read_trimap(given.trimap, photo, parse_labels(given.labels)))

    scribbles = None if given.scribbles is None else read_scribbles(given.scribbles, photo)
    use_finder = needs_segmenters(names)
    if scribbles is not None and given.mask is None and not use_finder:
        if (scribbles == KEEP).any() and (scribbles == REMOVE).any():
            if given.band is not None:
                raise InputError("--band does not apply to scribbles on their own; leave it out.")
            return Guide(trimap_from_scribbles(photo.rgb, scribbles))
        logging.getLogger(__name__).warning(
            "%s lacks white or black strokes, so it corrects the automatic result.",
            given.name(photo),
        )
        use_finder = True

    mask = None if given.mask is None else read_mask(given.mask, photo, parse_labels(given.labels))
    if use_finder:
        mask = _found(finder, photo, prompts, mask, given.automatic)
    assert mask is not None
    if scribbles is not None:
        correct = (
            finder.correct_with_scribbles if use_finder else corrections.correct_with_scribbles
        )
        mask = correct(photo, mask, scribbles)
    guide = guide_from_mask(mask, photo.shape, given.band)
    if mask.any() and not guide.trimap.any():
        raise InputError(f"{given.name(photo)} marks less than a pixel; mark the subject.")
    if scribbles is None and not prompts.keep and not prompts.drop:
        return guide
    marks = np.zeros(photo.shape, np.uint8) if scribbles is None else scribbles
    for label, clicks in ((KEEP, prompts.keep), (REMOVE, prompts.drop)):
        for x, y in clicks:
            marks[int(y), int(x)] = marks[int(y), int(x)] or label
    return with_marks(guide, marks)


def _found(
    finder: SubjectFinder,
    photo: Photo,
    prompts: Prompts,
    mask: np.ndarray | None,
    automatic: bool,
) -> np.ndarray:
    if automatic and prompts.keep:
        try:
            mask = finder(photo)
        except NoSubjectError:  # then the first click chooses it after all
            return finder(photo, prompts)
    return finder(photo, prompts, mask)
