"""The Python API: choose a method, then photos and guides in, mattes out."""

import dataclasses
import functools
import logging
import uuid
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from deeplab_matting.errors import InputError
from deeplab_matting.guides.finder import SubjectFinder
from deeplab_matting.guides.guide import Guide
from deeplab_matting.guides.labels import LabelsLike
from deeplab_matting.guides.prompts import Corners
from deeplab_matting.guides.reading import Clicks, Given, read_guide
from deeplab_matting.imaging.faint import hide_background
from deeplab_matting.imaging.files import PathLike
from deeplab_matting.imaging.matte import INVISIBLE, Matte
from deeplab_matting.imaging.photo import ImageLike, Photo, read_photo, to_float
from deeplab_matting.imaging.trimap import BACKGROUND, FOREGROUND, UNKNOWN
from deeplab_matting.methods.method import Estimate, Method, NetworkOptions
from deeplab_matting.methods.spill import remove_spill
from deeplab_matting.methods.table import load_method
from deeplab_matting.runtime.manifest import read_manifest
from deeplab_matting.threads import sized_for

_SMALLEST_SIDE = 3  # the matting Laplacian's window


@dataclasses.dataclass(frozen=True)
class _Origin:
    """What a matter was loaded from. `load` tells apart two loads of a folder that has changed."""

    method: str | None
    export: Path | None
    options: NetworkOptions
    weights_dir: Path | None
    subject_head: Path | None
    load: uuid.UUID = dataclasses.field(default_factory=uuid.uuid4)


class Matter:
    """A loaded method. It may be called from several threads at once, and pickled."""

    def __init__(self, method: Method, origin: _Origin | None = None) -> None:
        self._method, self._origin = method, origin
        self.finder = (
            SubjectFinder(origin.weights_dir, origin.subject_head) if origin else SubjectFinder()
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return (_load_again, (self._origin,)) if self._origin else (Matter, (self._method,))

    def __call__(
        self,
        image: ImageLike,
        trimap: ImageLike | None = None,
        *,
        mask: ImageLike | None = None,
        scribbles: ImageLike | None = None,
        box: Corners | None = None,
        keep: Clicks | None = None,
        drop: Clicks | None = None,
        automatic: bool = False,
        band: float | None = None,
        labels: LabelsLike | None = None,
        linear_light: bool = False,
    ) -> Matte:
        """Matte one photo. With no guide at all, its subject is found.

        `box` is (x0, y0, x1, y1), and `keep` and `drop` are lists of (x, y), in pixels of the
        upright photo. Clicks and `scribbles` correct a `mask`, a `box` or, with `automatic`, the
        found subject. `band` overrides a mask's unknown width. `labels` says what a label image's
        values mean: "keep:1,unknown:3", or a mapping. `linear_light` asks for alpha as physical
        coverage, in place of the alpha for blending stored values.
        """
        photo = read_photo(image)
        given = Given(trimap, mask, scribbles, box, keep, drop, automatic, band, labels)
        guide, name = read_guide(photo, given, self.finder), given.name(photo)
        with sized_for(guide.trimap.size):
            estimate = self._estimate(photo.rgb, guide, name, linear_light)
        matte = _finish(photo, estimate, self._method.removes_spill, linear_light)
        # The readers refuse a guide that has marks but comes to no more than black.
        if not guide.trimap.any():
            logging.getLogger(__name__).warning(
                "%s is wholly black, so the cut-out is empty.", name
            )
        elif matte.alpha.max() <= INVISIBLE:
            raise InputError(f"{name} gives an empty cut-out; mark some of the subject in white.")
        return matte

    def load_segmenters(self) -> None:
        """Download, convert and load now what a first call without a guide would."""
        self.finder.load()

    def _estimate(self, rgb: np.ndarray, guide: Guide, name: str, linear_light: bool) -> Estimate:
        trimap = guide.trimap
        if not (trimap == UNKNOWN).any():
            return Estimate(
                np.zeros(trimap.shape, np.float32), np.zeros(rgb.shape, np.float32), trimap
            )
        regions = {"foreground (white)": FOREGROUND, "background (black)": BACKGROUND}
        missing = [
            region
            for region, label in regions.items()
            if label in self._method.needs and not (trimap == label).any()
        ]
        if missing:
            raise InputError(f"{name} marks no {' and no '.join(missing)}; paint some.")
        height, width = trimap.shape
        if min(height, width) >= _SMALLEST_SIDE:
            return self._method(rgb, guide, linear_light)
        padding = [(0, max(0, _SMALLEST_SIDE - side)) for side in trimap.shape]
        padded = self._method(
            np.pad(rgb, [*padding, (0, 0)], "edge"),
            Guide(np.pad(trimap, padding, "edge")),
            linear_light,
        )
        return Estimate(*(array[:height, :width].copy() for array in padded))


def load_matter(
    method: str | None = None,
    model: PathLike | None = None,
    *,
    weights_dir: PathLike | None = None,
    subject_head: PathLike | None = None,
    **options: Any,
) -> Matter:
    """Load one of METHODS (`refined` by default) or an exported `model`.

    `weights_dir` is the segmenters' folder, and `subject_head` an export to find subjects with.
    `options` are those of NetworkOptions, and apply to the paper's network.
    """
    settings = NetworkOptions(**options)
    loaded = load_method(method, model, settings)
    # Pinned, so that a copy runs the same export from any folder, even once a newer one is there.
    export, head = (
        None if x is None else read_manifest(x).folder.resolve() for x in (model, subject_head)
    )
    weights = Path(weights_dir).absolute() if weights_dir else None
    return Matter(
        loaded, _Origin(method, export, dataclasses.replace(settings, progress=iter), weights, head)
    )


@functools.lru_cache(maxsize=4)
def _load_again(origin: _Origin) -> Matter:
    """Cached, because a pool sends the matter along with every task."""
    return Matter(load_method(origin.method, origin.export, origin.options), origin)


def cutout(
    image: ImageLike,
    trimap: ImageLike | None = None,
    *,
    mask: ImageLike | None = None,
    scribbles: ImageLike | None = None,
    box: Corners | None = None,
    keep: Clicks | None = None,
    drop: Clicks | None = None,
    automatic: bool = False,
    band: float | None = None,
    labels: LabelsLike | None = None,
    linear_light: bool = False,
    method: str | None = None,
    model: PathLike | None = None,
) -> Matte:
    """Matte one photo, as `Matter.__call__` does. A `model` is loaded each time."""
    matter = _bundled_matter(method) if model is None else load_matter(method, model)
    return matter(
        image,
        trimap,
        mask=mask,
        scribbles=scribbles,
        box=box,
        keep=keep,
        drop=drop,
        automatic=automatic,
        band=band,
        labels=labels,
        linear_light=linear_light,
    )


_bundled_matter = functools.cache(load_matter)


def _finish(photo: Photo, estimate: Estimate, despill: bool, linear_light: bool) -> Matte:
    """Hold every method to the same promises, in place."""
    alpha, foreground, trimap = estimate
    known = trimap != UNKNOWN
    np.copyto(alpha, trimap == FOREGROUND, where=known)
    if not np.isfinite(alpha.sum()):
        raise InputError(f"The model gave no finite alpha for {photo.name}; export it again.")
    opaque = alpha >= 1 - INVISIBLE
    alpha[opaque] = 1
    alpha[alpha <= INVISIBLE] = 0
    np.clip(foreground, 0, 1, out=foreground)
    cv2.copyTo(to_float(photo.rgb), opaque.view(np.uint8), foreground)
    hide_background(photo.rgb, alpha, foreground)
    if despill:
        remove_spill(photo.rgb, alpha, foreground)
    if photo.opacity is not None:
        alpha *= to_float(photo.opacity)
    # People share a cut-out in order to hide what was removed.
    cv2.subtract(foreground, foreground, foreground, mask=(alpha == 0).view(np.uint8))
    return Matte(alpha, foreground, trimap, photo.encoding, linear_light)
