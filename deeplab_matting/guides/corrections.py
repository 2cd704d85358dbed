"""Correcting a mask with clicks and scribbles: each mark takes the part of the photo that it means.

A mark is a click, or a stroke: one connected piece of the scribbles, of one colour.
Its parts are proposed by SAM or, where nothing may be downloaded, by likeness of colour.
Only what joins on to the mark changes; the rest of the mask keeps its values.
"""

import math
from collections.abc import Callable

import cv2
import numpy as np

from deeplab_matting.guides.outlines import at_click
from deeplab_matting.guides.prompts import Point
from deeplab_matting.guides.regions import (
    area,
    bounds,
    dots,
    grown,
    overlap,
    pieces,
    share,
    spread,
    thick_parts,
    touching,
)
from deeplab_matting.guides.scribbles import KEEP, REMOVE
from deeplab_matting.guides.segmenters import Candidate, View, grid_shape
from deeplab_matting.imaging.photo import Photo, quantize, to_float
from deeplab_matting.imaging.resizing import resize
from deeplab_matting.imaging.trimap import depth_inside

Proposer = Callable[[np.ndarray], list[Candidate]]  # from a stroke to what it may lie on

# Lengths are in cells of the grid, which is about 384 across.
_CLICK_RADIUS = 3
_FRINGE = 3  # by how much two outlines of one edge may differ
_MOST_STROKES = 24  # of each colour; shorter ones change only what they cover
_STROKE_POINTS = 5
_COLOUR_TOLERANCES = (7, 14, 24)  # in Lab
_LARGEST_DROP = 0.75  # of the subject; a reading that takes more is no part of it
_CLEAR_SCORE = 0.75


class _Edit:
    """What has been added to a mask and taken from it so far, on a grid."""

    def __init__(self, mask: np.ndarray, shape: tuple[int, int]) -> None:
        self.before = resize(mask, shape)
        self._floor, self._ceiling = np.zeros(shape, np.float32), np.ones(shape, np.float32)

    def values(self) -> np.ndarray:
        return np.minimum(np.maximum(to_float(self.before), self._floor), self._ceiling)

    def open_to(self, keep: bool) -> np.ndarray:
        """What a mark could still change: all that is not surely its way."""
        return self.values() < 0.9 if keep else self.values() > 0.1

    def gain(self, part: np.ndarray, mark: np.ndarray, keep: bool) -> np.ndarray:
        """What `part` would change, without the fringes that lead far along an outline."""
        changed = part & self.open_to(keep)
        body = touching(thick_parts(changed, 2) | mark, mark)
        near = grown(body, _FRINGE)
        # A thin part is all fringe, but unlike one it does not hug the rest.
        loose = changed & ~grown(thick_parts(~self.open_to(keep), 2) & part, _FRINGE)
        return touching(changed & (near | loose), mark)

    def take(self, change: np.ndarray, keep: bool, spared: np.ndarray) -> None:
        """Along with the slivers and crumbs that `change` would leave behind."""
        rest = self.open_to(keep) & ~change
        slivers = rest & grown(change, _FRINGE) & ~thick_parts(rest, 2)
        rest &= ~slivers
        crumbs = touching(rest, grown(change, _FRINGE + 1))
        for piece in pieces(crumbs, 50, 0.02 * min(area(change), area(rest)) + 4):
            crumbs &= ~piece
        crumbs &= grown(change, 4 * _FRINGE) & ~touching(crumbs, spared)
        # A little further on the side that is already right, so that no seam is left.
        seam = grown(change, _FRINGE) & ~self.open_to(keep)
        self.paint((change | slivers | crumbs | seam) & ~spared, keep)

    def paint(self, region: np.ndarray, keep: bool) -> None:
        self._floor[region] = self._ceiling[region] = keep

    def apply(self, mask: np.ndarray) -> None:
        """In place, at the mask's own size."""
        for limit, bound in ((self._floor, np.maximum), (self._ceiling, np.minimum)):
            smooth = resize(quantize(cv2.GaussianBlur(limit, (3, 3), 0.6)), mask.shape)
            bound(mask, smooth, out=mask)


def correct_with_clicks(view: View, mask: np.ndarray, keep: list[Point], drop: list[Point]) -> None:
    """Change the uint8 `mask`, which covers `view`, in place. Clicks are on the view's grid."""
    edit = _Edit(mask, view.shape)
    kept, dropped = dots(view.shape, keep), dots(view.shape, drop)
    for point in keep:
        dot = dots(view.shape, [point])
        if (edit.values()[dot] < 0.75).all():
            whole = at_click(view, point) > 0
            parts = [whole, *(candidate.region for candidate in view.candidates([point]))]
            gains = (edit.gain(part, dot, True) for part in parts if (part & dot).any())
            # The wall behind the subject is whole too, but a click beside an edge hardly means it.
            beside = (grown(dot, 2 * _FRINGE) & (edit.values() > 0.5)).any()
            most = area(edit.values() > 0.5) if beside else math.inf
            if (gain := next((gain for gain in gains if area(gain) <= most), None)) is not None:
                edit.take(gain, True, dropped)
            edit.paint(dots(view.shape, [point], _CLICK_RADIUS), True)
    for point in drop:
        dot = dots(view.shape, [point])
        if edit.open_to(False)[dot].all():
            edit.take(_dropped_part(view, edit, point, kept), False, kept)
        edit.paint(dots(view.shape, [point], _CLICK_RADIUS) & ~grown(kept, 1), False)
    edit.apply(mask)


def _dropped_part(view: View, edit: _Edit, point: Point, kept: np.ndarray) -> np.ndarray:
    """The largest reading that is still only a part, and that holds no keep click."""
    dot, subject = dots(view.shape, [point]), edit.open_to(False)
    island = touching(subject, dot)
    gains = [
        (edit.gain(candidate.region | dot, dot, False), candidate.score)
        for candidate in view.candidates([point])
    ]
    gains = [(gain, score) for gain, score in gains if not (gain & kept).any()]
    if area(island) <= _LARGEST_DROP * area(subject) and not (island & kept).any():
        small = area(island) < 0.05 * area(subject)
        if small or any(overlap(gain, island) > 0.7 for gain, _ in gains):
            return island
    parts = [(gain, score) for gain, score in gains if area(gain) <= _LARGEST_DROP * area(subject)]
    if trusted := [gain for gain, score in parts if score > 0.4]:
        return max(trusted, key=area)
    if parts:
        return max(parts, key=lambda part: part[1])[0]
    return min((gain for gain, _ in gains), key=area, default=dot)


def correct_with_scribbles(
    photo: Photo, mask: np.ndarray, scribbles: np.ndarray, view: View | None = None
) -> np.ndarray:
    """A new uint8 mask of the photo's size.

    `mask` is uint8, at any size. `scribbles` is uint8 at the photo's size and holds UNTOUCHED,
    KEEP, REMOVE and SOFT. The result is 255 under KEEP and 0 under REMOVE; SOFT changes nothing.
    Without a `view` of the whole photo, parts are found by colour and no model is needed.
    """
    shape = grid_shape(photo.shape)
    propose = _by_sam(view) if view else _by_colour(photo, shape)
    edit = _Edit(mask, shape)
    painted = {keep: scribbles == label for keep, label in ((True, KEEP), (False, REMOVE))}
    marks = {keep: resize(where.view(np.uint8) * 255, shape) > 0 for keep, where in painted.items()}
    for keep, marked in marks.items():
        for stroke in pieces(marked, _MOST_STROKES):
            # One that mostly agrees with the mask is trimming an edge, or only confirms it.
            if share(stroke, edit.open_to(keep)) > 0.3:
                part = _stroke_part(edit, stroke, keep, propose(stroke), marks[not keep])
                if part is not None:
                    edit.take(part, keep, marks[not keep])
    corrected = resize(mask, photo.shape)
    edit.apply(corrected)
    corrected[painted[True]], corrected[painted[False]] = 255, 0
    return corrected


def _stroke_part(
    edit: _Edit, stroke: np.ndarray, keep: bool, candidates: list[Candidate], opposed: np.ndarray
) -> np.ndarray | None:
    """The surest part that lies under the stroke, ends within its reach and crosses no opposite
    stroke. A small island or hole is such a part, whatever the candidates say.
    """
    x0, y0, x1, y1 = bounds(stroke)
    reach = 2 * math.hypot(x1 - x0, y1 - y0) + 4 * _FRINGE
    distance, subject = depth_inside(~stroke), area(edit.open_to(False))
    wrong = stroke & edit.open_to(keep)
    island = touching(edit.open_to(keep), wrong)
    ranked = sorted(candidates, key=lambda candidate: -candidate.score)
    regions = [candidate.region for candidate in ranked if candidate.score > _CLEAR_SCORE]
    for region in [island, *regions] if area(island) < 0.1 * subject else regions:
        if share(wrong, grown(region, 1)) > 0.8:
            gain = edit.gain(region, wrong, keep)
            only_a_part = keep or area(gain) <= _LARGEST_DROP * subject
            if (
                only_a_part
                and distance[gain].max(initial=0) <= reach
                and not (gain & opposed).any()
            ):
                return gain
    return None


def _by_sam(view: View) -> Proposer:
    def propose(stroke: np.ndarray) -> list[Candidate]:
        return view.candidates([(x + 0.5, y + 0.5) for y, x in spread(stroke, _STROKE_POINTS)])

    return propose


def _by_colour(photo: Photo, shape: tuple[int, int]) -> Proposer:
    lab = cv2.cvtColor(
        cv2.GaussianBlur(to_float(resize(photo.rgb, shape)), (3, 3), 0), cv2.COLOR_RGB2Lab
    )
    lab[..., 0] *= 0.6  # shading changes lightness within one part

    def propose(stroke: np.ndarray) -> list[Candidate]:
        differences = (lab - lab[y, x] for y, x in spread(stroke, 2 * _STROKE_POINTS))
        distance = np.sqrt(np.min([np.einsum("ijk,ijk->ij", d, d) for d in differences], axis=0))
        # The widest tolerance that stays within the stroke's reach wins.
        return [
            Candidate(limit - distance, _CLEAR_SCORE + limit / 1000) for limit in _COLOUR_TOLERANCES
        ]

    return propose
