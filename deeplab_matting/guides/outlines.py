"""Choosing among SAM's candidates. Everything here is logits on a view's grid."""

import cv2
import numpy as np

from deeplab_matting.guides.prompts import Corners, Point
from deeplab_matting.guides.regions import (
    area,
    bounds,
    box_overlap,
    deepest_point,
    dots,
    grown,
    overlap,
    pieces,
    share,
    thick_parts,
    touching,
)
from deeplab_matting.guides.segmenters import Candidate, View

SURE = 8.0  # a logit that leaves no doubt
_UNSURE = 2.5
_DOUBT = 3.0  # our head's logits above minus this mean "perhaps"
_PRIOR_WEIGHT = 0.4  # of our head's logits beside SAM's
_SIZE_MERIT = 0.6  # a box means the whole of what fills it, though SAM is surer of a part
_ALIKE = 0.9  # the IoU above which two candidates differ only in their outlines
_ONE_THING = 0.93  # the score from which SAM's candidate counts as a single object
_SURELY_ONE = 0.97  # the same for a click, which must not take in a neighbour
_MOSTLY, _NEARLY_ALL = 0.8, 0.9  # shares of a region
_MOST_PIECES, _MOST_EXTRAS = 6, 3
_SPECK, _PINHOLE = 0.04, 0.02  # the largest, as shares of the subject's area


def in_box(view: View, box: Corners) -> np.ndarray:
    """The thing, or the group of things, that fills `box`."""
    x0, y0, x1, y1 = box
    margin = 2 + 0.03 * max(x1 - x0, y1 - y0)  # people draw boxes a little too tight
    allowed = np.zeros(view.shape, bool)
    top, left = (max(0, int(start - margin)) for start in (y0, x0))
    allowed[top : int(y1 + margin) + 1, left : int(x1 + margin) + 1] = True

    candidates = view.candidates(box=box)
    largest = max(1, *(area(candidate.region) for candidate in candidates))

    def merit(candidate: Candidate) -> float:
        fit = box_overlap(bounds(thick_parts(candidate.region, 1)), box)
        return candidate.score + fit + _SIZE_MERIT * area(candidate.region) / largest

    logits = _consensus(max(candidates, key=merit), candidates)
    boxed = np.zeros(view.shape, bool)
    for piece in pieces(view.saliency() > 0, _MOST_PIECES):
        if share(piece, allowed) > 0.95:
            boxed |= piece
    if box_overlap(bounds(boxed), box) > _MOSTLY:
        # The box is round what our head takes for the subject, so the head knows what belongs.
        logits = _completed(view, logits, _vouching_for(view, boxed))
    return tidied(np.where(allowed, logits, np.float32(-SURE)))


def at_click(view: View, point: Point) -> np.ndarray:
    """The whole of the thing at `point`, where SAM's own choice is often a part."""
    readings, dot = view.candidates([point]), dots(view.shape, [point])
    subject = touching(view.saliency() > 0, dot)
    # The widest reading can take in what the thing stands on, or the whole scene.
    near = grown(subject, 4)
    within = [candidate for candidate in readings if share(candidate.region, near) > 0.7]
    things = within or [candidate for candidate in readings if not _is_setting(candidate)]
    widest = max(things or readings, key=lambda candidate: area(candidate.region))
    rough = tidied(widest.logits)
    if widest.score < 0.5:  # then pieces that lie well apart are other things
        rough = np.where(touching(grown(rough > 0, 4), dot), rough, np.float32(-SURE))
    if within:
        best, logits = _closest(view.candidates([point], bounds(subject)), subject)
        if best.score > _SURELY_ONE and overlap(best.region, subject) > _MOSTLY:
            return tidied(_completed(view, logits, _vouching_for(view, subject)))
    if not (rough > 0).any():
        return rough
    # A box round a rough answer is a prompt with one meaning, and gets a cleaner one.
    return tidied(_closest(view.candidates([point], bounds(rough > 0)), rough > 0)[1])


def following(view: View, prior: np.ndarray) -> np.ndarray:
    """What the logits `prior` show roughly, with SAM's outlines."""
    wanted = prior > 0
    found = np.full_like(prior, -SURE)
    for piece in pieces(wanted, _MOST_PIECES, 0.01 * area(wanted)):
        if share(piece, found > 0) > _NEARLY_ALL:
            continue
        best, logits = _closest(view.candidates(box=bounds(piece)), piece)
        found = np.maximum(found, logits)
        # What the prior is unsure of belongs too, if SAM sees one object in the two together.
        possible = touching(prior > -_DOUBT, piece)
        if area(thick_parts(possible & ~grown(wanted, 3), 1)) > 0.03 * area(piece):
            whole = _closest(view.candidates(box=bounds(possible)), possible)[0]
            holds_piece = share(best.region, whole.region) > _NEARLY_ALL
            if whole.score > _ONE_THING and holds_piece and share(whole.region, possible) > _MOSTLY:
                found = np.maximum(found, whole.logits)
    return tidied(_completed(view, found, prior))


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
            (signed > -_UNSURE).view(np.uint8)
        )
        sure = np.bincount(labels[signed > 3], minlength=count)
        stray = (statistics[:, cv2.CC_STAT_AREA] < most * subject) & (
            sure < 0.005 * most * subject + 1
        )
        stray[0] = False
        if stray.any():
            logits = np.where(stray.take(labels), np.float32(-sign * SURE / 2), logits)
    return logits


def _completed(view: View, found: np.ndarray, prior: np.ndarray) -> np.ndarray:
    """SAM outlines one thing at a time, so what else `prior` shows needs prompts of its own."""
    wanted = prior > 0
    missed = thick_parts(wanted & (found <= 0), 2)
    for piece in pieces(missed, _MOST_EXTRAS, 0.003 * area(wanted)):
        candidates = view.candidates([deepest_point(piece)], bounds(grown(piece, 2)))
        if fitting := [each for each in candidates if share(each.region, wanted) > _MOSTLY]:
            found = np.maximum(found, _closest(fitting, piece)[1])
    return np.clip(found, -SURE, SURE) + _PRIOR_WEIGHT * np.clip(prior, -SURE, SURE)


def _vouching_for(view: View, region: np.ndarray) -> np.ndarray:
    """Our head's logits in `region`. Elsewhere they hardly count, since a prompt outranks them."""
    return np.where(region, view.saliency(), np.maximum(-np.abs(view.saliency()), -2))


def _closest(candidates: list[Candidate], region: np.ndarray) -> tuple[Candidate, np.ndarray]:
    """The candidate that is most like `region`, and its consensus."""
    best = max(candidates, key=lambda candidate: overlap(candidate.region, region))
    return best, _consensus(best, candidates)


def _is_setting(candidate: Candidate) -> bool:
    """Whether it runs along much of the frame, or reaches it while SAM has little faith in it."""
    edges = *candidate.region[[0, -1]], *candidate.region.T[[0, -1]]
    framed = np.mean([edge.mean() for edge in edges])
    return bool(framed > (0.5 if candidate.score > 0.5 else 0.03))


def _consensus(best: Candidate, candidates: list[Candidate]) -> np.ndarray:
    """The mean of the candidates that read the prompt as `best` does."""
    alike = [c.logits for c in candidates if c is best or overlap(c.region, best.region) > _ALIKE]
    return np.mean(alike, axis=0)
