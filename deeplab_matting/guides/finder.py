"""Finding a photo's subject: with no guide, from a box or clicks, or by correcting a mask.

    finder = SubjectFinder(weights_dir=None, head=None)   # loads nothing yet; can be pickled
    mask = finder(photo)                                  # our head picks, SAM outlines
    mask = finder(photo, read_prompts(box="10,20,300,400", keep=["50,60"], drop=[(70, 80)]))
    mask = finder(photo, read_prompts(keep=[(50, 60)]), mask)
    mask = finder.correct_with_scribbles(photo, mask, scribbles)

A mask is uint8, soft, and covers the whole photo at a size of its own. The subject starts as
the first of these that there is: the given mask, the box, the first keep click's whole object,
the automatic result. The other clicks then add and remove parts. So to add to the automatic
result, pass it back as the mask.

`corrections.correct_with_scribbles` does the same as the method here by colour, with no download.

The first call may download and convert the models, and says so through `logging`. A finder can
be shared between threads, and remembers its last few photos by their pixels, so that further
prompts do not encode them again. A small subject in a large photo gets a close-up of its own.
"""

import math
import os
import threading
from pathlib import Path
from typing import Any

import numpy as np

from deeplab_matting.errors import InputError, NoSubjectError, SegmentersError
from deeplab_matting.guides import corrections, outlines
from deeplab_matting.guides.prompts import Corners, Point, Prompts
from deeplab_matting.guides.regions import area, bounds, touching
from deeplab_matting.guides.segmenters import Segmenters, View, Window, grid_shape
from deeplab_matting.imaging.files import PathLike
from deeplab_matting.imaging.photo import Photo, quantize
from deeplab_matting.imaging.resizing import resize, scaled_shape
from deeplab_matting.runtime.manifest import read_manifest
from deeplab_matting.runtime.segmenters import SAM_SIDE, weights_folder
from deeplab_matting.threads import core_count

BUNDLED_HEAD = Path(__file__).parents[1] / "assets" / "subject_head"
HEAD_KIND = "subject_head"

_NO_PROMPTS = Prompts()
_CLEAR_LOGIT = 2.0  # a piece of the head's map must reach this somewhere
_LEAST_CLEAR_CELLS = 30
_SHARPNESS = 2  # SAM's logits understate how sure it is inside an object
_CLOSE_UP_SHARES = (1 / 16, 1 / 12, 1 / 8, 1 / 6, 1 / 4, 1 / 3, 1 / 2)  # of the longer side


class SubjectFinder:
    """`weights_dir` names the segmenters' folder, and `head` an export of a subject head."""

    def __init__(self, weights_dir: PathLike | None = None, head: PathLike | None = None) -> None:
        self._weights_dir, self._head = weights_dir, BUNDLED_HEAD
        if head is not None:
            manifest = read_manifest(head)
            if manifest.kind != HEAD_KIND:
                raise InputError(f"{head} is a {manifest.kind} model; give a subject head.")
            self._head = manifest.folder.absolute()
        self._lock = threading.Lock()
        self._loaded: dict[int, Segmenters] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return SubjectFinder, (
            self._weights_dir,
            None if self._head == BUNDLED_HEAD else self._head,
        )

    def load(self) -> Segmenters:
        """Have the models ready, as the first call would, or raise SegmentersError."""
        with self._lock:
            if os.getpid() not in self._loaded:  # LiteRT's threads do not survive a fork
                folder = weights_folder(self._weights_dir)
                try:
                    self._loaded[os.getpid()] = Segmenters(folder, self._head, core_count())
                except InputError as error:
                    raise SegmentersError(str(error)) from None
            return self._loaded[os.getpid()]

    def __call__(
        self, photo: Photo, prompts: Prompts = _NO_PROMPTS, mask: np.ndarray | None = None
    ) -> np.ndarray:
        """The subject's mask. Raises NoSubjectError if none is given and none stands out, and
        InputError for a prompt outside the photo, or if the prompts leave nothing.
        """
        prompts.check_inside(photo)
        keep, drop = list(prompts.keep), list(prompts.drop)
        if mask is None:
            mask, view = self._first_mask(photo, prompts)
        elif prompts.box:
            raise InputError("A box and a mask each choose the subject; give only one of them.")
        elif not prompts:
            return mask
        else:
            shape = grid_shape(photo.shape)
            found = _scaled(bounds(resize(mask, shape) > 127), shape, photo.shape)
            view = self.load().view(photo, _close_up(found, photo.shape))
            mask = resize(mask, max(_mask_shape(photo, view), mask.shape, key=math.prod))
        if keep or drop:
            if not all(_holds(view.window, point) for point in keep + drop):
                view = self.load().view(photo)
            clicks = ([view.to_grid(x + 0.5, y + 0.5) for x, y in each] for each in (keep, drop))
            corrections.correct_with_clicks(view, _part_under(mask, view, photo), *clicks)
        if mask.max() <= 127:
            raise InputError(
                f"Nothing of {photo.name} is left by these prompts; draw a --box round the "
                "subject, or move the clicks."
            )
        return mask

    def correct_with_scribbles(
        self, photo: Photo, mask: np.ndarray, scribbles: np.ndarray
    ) -> np.ndarray:
        """As `corrections.correct_with_scribbles`, with SAM to tell each stroke's part."""
        return corrections.correct_with_scribbles(photo, mask, scribbles, self.load().view(photo))

    def _first_mask(self, photo: Photo, prompts: Prompts) -> tuple[np.ndarray, View]:
        segmenters = self.load()
        if box := prompts.box:
            view = segmenters.view(photo, _close_up(box, photo.shape))
            logits = outlines.in_box(view, (*view.to_grid(*box[:2]), *view.to_grid(*box[2:])))
            return _as_mask(logits, view, photo), view
        view = segmenters.view(photo)
        if prompts.keep:
            x, y = prompts.keep[0]
            logits = outlines.at_click(view, view.to_grid(x + 0.5, y + 0.5))
        else:
            logits = outlines.following(view, _clear_subject(view, photo))
        found = _scaled(bounds(logits > 0), view.shape, photo.shape)
        if window := _close_up(found, photo.shape):
            view = segmenters.view(photo, window)
            logits = outlines.closer(view, logits, photo.shape)
        return _as_mask(logits, view, photo), view


def _clear_subject(view: View, photo: Photo) -> np.ndarray:
    """The head's logits, without the pieces that it only suspects."""
    logits = view.saliency()
    clear = logits > _CLEAR_LOGIT
    if area(clear) < _LEAST_CLEAR_CELLS:
        raise NoSubjectError(
            f"{photo.name} has no clear subject; mark one with --box=X0,Y0,X1,Y1 or --keep=X,Y."
        )
    return np.where(touching(logits > 0, clear), logits, -np.abs(logits))


def _close_up(box: Corners, shape: tuple[int, int]) -> Window | None:
    """A window that would show `box` in much more detail than the whole photo does.

    Windows lie on a lattice, so that a subject that changes a little keeps its encoding.
    """
    size = max(box[2] - box[0], box[3] - box[1])
    # In a smaller photo, matting can make up the difference unless the subject is tiny.
    largest = 1 / 2 if max(shape) > 2 * SAM_SIDE else 1 / 4 if max(shape) > SAM_SIDE else 0
    for share in _CLOSE_UP_SHARES:
        side = max(round(share * max(shape)), SAM_SIDE // 4)
        if share <= largest and 0 < size <= 0.7 * side:
            spans, step = [], side // 6
            for centre, length in zip(np.add(box[:2], box[2:]) / 2, shape[::-1], strict=True):
                start = max(0, min(round((centre - side / 2) / step) * step, length - side))
                spans.append((start, min(start + side, length)))
            return spans[0][0], spans[1][0], spans[0][1], spans[1][1]
    return None


def _mask_shape(photo: Photo, view: View) -> tuple[int, int]:
    """Two pixels for each of the view's cells, but no more than the photo has."""
    return scaled_shape(photo.shape, min(1, 2 * view.shape[1] / (view.window[2] - view.window[0])))


def _as_mask(logits: np.ndarray, view: View, photo: Photo) -> np.ndarray:
    mask = np.zeros(_mask_shape(photo, view), np.uint8)
    part = _part_under(mask, view, photo)
    part[:] = quantize(0.5 + 0.5 * np.tanh(resize(logits, part.shape) * (_SHARPNESS / 2)))
    return mask


def _part_under(mask: np.ndarray, view: View, photo: Photo) -> np.ndarray:
    x0, y0, x1, y1 = map(round, _scaled(view.window, photo.shape, mask.shape))
    return mask[y0:y1, x0:x1]


def _scaled(box: Corners, old: tuple[int, ...], new: tuple[int, ...]) -> Corners:
    across, down = new[1] / old[1], new[0] / old[0]
    return box[0] * across, box[1] * down, box[2] * across, box[3] * down


def _holds(window: Window, point: Point) -> bool:
    return window[0] <= point[0] < window[2] and window[1] <= point[1] < window[3]
