"""Choosing among SAM's candidates. Everything here is logits on a view's grid."""

import cv2
import numpy as np

from deeplab_matting.guides.prompts import Box, Point
from deeplab_matting.guides.regions import (
    area,
    bounds,
    box_overlap,
    deepest_point,
    grown,
    overlap,
    pieces,
    share,
    thick_parts,
)
from deeplab_matting.guides.segmenters import Candidate, View

SURE = 8.0  # a logit that leaves no doubt
_SIZE_MERIT = 0.3  # a box means the whole of what fills it, though SAM is surer of a part
_ALIKE = 0.9  # the IoU above which two candidates differ only in their outlines
_PRIOR_WEIGHT = 0.5
_MOST_PIECES, _MOST_EXTRAS = 6, 3
_SPECK, _PINHOLE = 0.01, 0.005  # of the subject's area


def in_box(view: View, box: Box) -> np.ndarray:
    """The thing that fills `box`."""
    candidates = view.candidates(box=box)

    def merit(candidate: Candidate) -> float:
        fit = box_overlap(bounds(thick_parts(candidate.region, 1)), box)
        return candidate.score + fit + _SIZE_MERIT * area(candidate.region) / largest

    largest = max(1, *(area(candidate.region) for candidate in candidates))
    logits = _consensus(max(candidates, key=merit), candidates)
    x0, y0, x1, y1 = box
    margin = 2 + 0.03 * max(x1 - x0, y1 - y0)  # people draw boxes a little too tight
    window = tuple(
        slice(max(0, int(a - margin)), int(b + margin) + 1) for a, b in ((y0, y1), (x0, x1))
    )
    clipped = np.full_like(logits, -SURE)
    clipped[window] = logits[window]
    return tidied(clipped)


def at_click(view: View, point: Point) -> np.ndarray:
    """The whole of the thing at `point`, where SAM's own choice is often a part."""
    whole = max(view.candidates([point]), key=lambda candidate: area(candidate.region))
    rough = tidied(whole.logits)
    if not (rough > 0).any():
        return rough
    # A box round that rough answer is a prompt with one meaning, and gets a cleaner one.
    candidates = view.candidates([point], bounds(rough > 0))
    best = max(
        candidates, key=lambda candidate: overlap(candidate.region, rough > 0) + candidate.score
    )
    return tidied(_consensus(best, candidates))


def following(view: View, prior: np.ndarray) -> np.ndarray:
    """What the logits `prior` show roughly, with SAM's outlines."""
    wanted = prior > 0
    found = np.full_like(prior, -2 * SURE)
    for piece in pieces(wanted, _MOST_PIECES, 0.01 * area(wanted)):
        candidates = view.candidates(box=bounds(piece))
        best = max(candidates, key=lambda candidate: overlap(candidate.region, piece))
        found = np.maximum(found, _consensus(best, candidates))
    # SAM outlines one thing at a time, so what the subject holds needs prompts of its own.
    missed = thick_parts(wanted & (found <= 0), 2)
    for piece in pieces(missed, _MOST_EXTRAS, 0.003 * area(wanted)):
        candidates = view.candidates([deepest_point(piece)], bounds(grown(piece, 2)))
        fitting = [c for c in candidates if share(c.region, wanted) > 0.8]
        if fitting:
            found = np.maximum(found, max(fitting, key=lambda c: overlap(c.region, piece)).logits)
    return tidied(np.clip(found, -SURE, SURE) + _PRIOR_WEIGHT * np.clip(prior, -SURE, SURE))


def closer(view: View, logits: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """`logits`, which cover a photo of `shape`, outlined again in a close-up `view` of it."""
    x0, y0, x1, y1 = view.window
    rows = []
    for axis, start, stop in ((1, x0, x1), (0, y0, y1)):
        cells = logits.shape[axis] / shape[axis]
        step = cells * (stop - start) / view.shape[axis]
        rows.append([step * axis, step * (1 - axis), start * cells + step / 2 - 0.5])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    prior = cv2.warpAffine(
        logits, np.array(rows), view.shape[::-1], flags=flags, borderMode=cv2.BORDER_REPLICATE
    )
    return following(view, prior / 2)


def tidied(logits: np.ndarray) -> np.ndarray:
    """Without specks and pinholes: pieces that are both small and unsure."""
    subject = area(logits > 0)
    for sign, most in ((1, _SPECK), (-1, _PINHOLE)):
        # Each piece is judged with the doubtful fringe around it, which goes with it.
        signed = sign * logits
        count, labels, statistics, _ = cv2.connectedComponentsWithStats(
            (signed > -2.5).view(np.uint8)
        )
        sure = np.bincount(labels[signed > 3], minlength=count)
        stray = (statistics[:, cv2.CC_STAT_AREA] < 4 * most * subject) & (
            sure < 0.02 * most * subject + 1
        )
        stray[0] = False
        if stray.any():
            logits = np.where(stray.take(labels), np.float32(-sign * SURE / 2), logits)
    return logits


def _consensus(best: Candidate, candidates: list[Candidate]) -> np.ndarray:
    """The mean of the candidates that read the prompt as `best` does."""
    alike = [c.logits for c in candidates if c is best or overlap(c.region, best.region) > _ALIKE]
    return np.mean(alike, axis=0)
