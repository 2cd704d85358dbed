"""Measure the default method on everyday photos, and print those tables of docs/benchmarks.md.

    python tools/benchmark_everyday.py --dataset=OBJECTS --tables=trimaps,masks,segmenter,paste

`--dataset` holds image/ and alpha/. `segmenter` also needs the segmenters' download.
"""

import io
from collections.abc import Callable, Iterator

import cv2
import numpy as np
from absl import app, flags
from PIL import Image

from deeplab_matting import Matter, load_matter
from deeplab_matting.evaluation import markdown
from deeplab_matting.evaluation.datasets import Case, open_dataset
from deeplab_matting.evaluation.guides import guide_from_truth
from deeplab_matting.imaging.colours import composite, to_linear, to_stored
from deeplab_matting.imaging.photo import quantize, read_photo, to_float
from deeplab_matting.imaging.resizing import resize, scaled_shape
from deeplab_matting.imaging.trimap import (
    BACKGROUND,
    FOREGROUND,
    UNKNOWN,
    shrink,
    trimap_around,
    trimap_from_regions,
)

DATASET = flags.DEFINE_string("dataset", None, "Photos with a true alpha.")
MODEL = flags.DEFINE_string("model", None, "An exported refiner, in place of the bundled one.")
FURRY = flags.DEFINE_list("furry", "cat,panda,sheep", "How the furry photos' names begin.")
TABLES = flags.DEFINE_list("tables", "trimaps,masks,paste", "Also: lopsided and segmenter.")

SIDE = 1000


def everyday_cases(folder: str) -> Iterator[Case]:
    """Shrunk to SIDE, with trimaps that are known 10 px inside alpha > 0.96 and alpha < 0.04."""
    for name, load in open_dataset(folder).cases.items():
        case = load()
        assert case.alpha is not None
        shape = scaled_shape(case.alpha.shape, min(1, SIDE / max(case.alpha.shape)))
        alpha = resize(case.alpha, shape)
        trimap = trimap_around(to_float(alpha), 10, 0.04)
        yield Case(name, read_photo(resize(case.photo.rgb, shape)), trimap, alpha)


def sad(alpha: np.ndarray, case: Case, where: np.ndarray | bool = True) -> float:
    assert case.alpha is not None
    return float(np.abs(alpha - to_float(case.alpha)).sum(where=where) / 1000)


def compare(baseline: str, errors: Callable[[Case], tuple[float, float]]) -> str:
    """`errors` gives the baseline's SAD and ours."""
    scores = {case.name: errors(case) for case in everyday_cases(DATASET.value)}
    furry = [name for name in scores if name.startswith(tuple(FURRY.value))]
    groups = {"all": list(scores), "products": sorted(set(scores) - set(furry)), "furry": furry}
    rows: list[list[markdown.Cell]] = []
    for group, names in groups.items():
        if names:
            theirs, ours = np.array([scores[name] for name in names]).T
            worse = int(np.sum(ours > 1.1 * theirs))
            means = theirs.mean(), ours.mean(), ours.sum() / theirs.sum()
            rows.append([f"{group} ({len(names)})", *means, worse])
    return markdown.table(["SAD", baseline, "refined", "Ratio", "Photos over 10% worse"], rows)


def from_trimaps(matter: Matter, trimap_of: Callable[[Case], np.ndarray]) -> str:
    closed_form = load_matter("closed_form")

    def errors(case: Case) -> tuple[float, float]:
        trimap = trimap_of(case)
        theirs, ours = (m(case.photo, trimap).alpha for m in (closed_form, matter))
        return sad(theirs, case, trimap == UNKNOWN), sad(ours, case, trimap == UNKNOWN)

    return compare("closed_form", errors)


def trimaps(matter: Matter) -> str:
    return from_trimaps(matter, lambda case: case.trimap)


def lopsided(matter: Matter) -> str:
    """Those trimaps with 6 px more unknown outside, so that their middle is not the outline."""

    def widened(case: Case) -> np.ndarray:
        return trimap_from_regions(case.trimap == FOREGROUND, shrink(case.trimap == BACKGROUND, 6))

    return from_trimaps(matter, widened)


def from_masks(matter: Matter, mask_of: Callable[[Case], np.ndarray]) -> str:
    def errors(case: Case) -> tuple[float, float]:
        mask = mask_of(case)
        enlarged = resize(to_float(mask), case.photo.shape)
        return sad(enlarged, case), sad(matter(case.photo, mask=mask).alpha, case)

    return compare("The mask", errors)


def small_mask(case: Case) -> np.ndarray:
    assert case.alpha is not None
    return guide_from_truth(case.alpha, "mask")["mask"]


def masks(matter: Matter) -> str:
    return from_masks(matter, small_mask)


def segmenter(matter: Matter) -> str:
    """From SAM's own mask for the true box, without the finder's cleaning."""
    segmenters = matter.finder.load()

    def sam_mask(case: Case) -> np.ndarray:
        assert case.alpha is not None
        view, box = segmenters.view(case.photo), guide_from_truth(case.alpha, "box")["box"]
        candidates = view.candidates([], box=(*view.to_grid(*box[:2]), *view.to_grid(*box[2:])))
        logits = max(candidates, key=lambda candidate: candidate.score).logits
        return quantize(0.5 + 0.5 * np.tanh(resize(logits, case.photo.shape) / 2))

    return from_masks(matter, sam_mask)


def hairy_disc(side: int = 400, strands: int = 300) -> np.ndarray:
    """Float32 alpha: a disc with curved strands about a pixel wide."""
    rng, large = np.random.default_rng(0), np.zeros((8 * side, 8 * side), np.uint8)
    cv2.circle(large, (4 * side, 4 * side), 2 * side, 255, -1)
    for _ in range(strands):
        start = rng.uniform(0, 2 * np.pi)
        heading = start + rng.normal(0, 0.3) + rng.normal(0, 0.03) * np.arange(30)
        steps = np.exp(1j * heading) * side * rng.uniform(0.02, 0.055)
        points = 4 * side * (1 + 1j) + 1.95 * side * np.exp(1j * start) + np.cumsum(steps)
        line = np.stack([points.real, points.imag], 1).astype(np.int32)
        cv2.polylines(large, [line], False, 255, int(rng.integers(6, 11)))
    return to_float(resize(large, (side, side)))


def paste(matter: Matter) -> str:
    """Cut the hairy disc out of a plain photo, and paste its PNG with Pillow, as a viewer would."""
    alpha = hairy_disc()
    soft, trimap = (alpha > 0.1) & (alpha < 0.9), trimap_around(alpha, 8)

    def mixed(front: int, back: int, linear: bool) -> np.ndarray:
        subject, ground = (np.full(3, level / 255, np.float32) for level in (front, back))
        if linear:
            return quantize(to_stored(composite(to_linear(subject), alpha, to_linear(ground))))
        return quantize(composite(subject, alpha, ground))

    def difference(png: bytes, back: int, expected: np.ndarray) -> float:
        cutout = Image.open(io.BytesIO(png))
        pasted = Image.alpha_composite(Image.new("RGBA", cutout.size, (back,) * 3), cutout)
        return float(cv2.absdiff(np.asarray(pasted.convert("RGB")), expected)[soft].mean())

    rows: list[list[markdown.Cell]] = []
    for front, back, opposite in [(240, 12, 250), (25, 250, 12)]:
        for linear in (False, True):
            photo = mixed(front, back, linear)
            png = matter(photo, trimap).encode("png")
            other = None if linear else difference(png, opposite, mixed(front, opposite, False))
            name = f"{front} on {back}, mixed in {'linear light' if linear else 'stored values'}"
            rows.append([name, difference(png, back, photo), other])
    return markdown.table(["Levels of error", "On its own background", "On the opposite"], rows)


def main(_: list[str]) -> None:
    tables = {table.__name__: table for table in (trimaps, lopsided, masks, segmenter, paste)}
    if unknown := set(TABLES.value) - set(tables):
        raise app.UsageError(f"Unknown table {unknown.pop()}; choose from {', '.join(tables)}.")
    matter = load_matter(model=MODEL.value)
    for name in TABLES.value:
        print(f"\n## {name}\n\n{tables[name](matter)}", flush=True)


if __name__ == "__main__":
    app.run(main)
