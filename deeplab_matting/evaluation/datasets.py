"""Reading the public test sets, and plain folders, as one list of cases."""

import dataclasses
import functools
import logging
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from deeplab_matting.errors import InputError
from deeplab_matting.evaluation.composition import adobe_composite
from deeplab_matting.guides.labels import Labels, LabelsLike, parse_labels
from deeplab_matting.guides.layers import read_layer
from deeplab_matting.guides.masks import read_alpha
from deeplab_matting.guides.trimaps import read_trimap
from deeplab_matting.imaging import layouts
from deeplab_matting.imaging.files import ImageFolder, PathLike
from deeplab_matting.imaging.layouts import subfolder
from deeplab_matting.imaging.photo import Photo, fit_to_photo, quantize, read_photo, to_uint8
from deeplab_matting.imaging.trimap import trimap_around

GENERATED_TRIMAP_RADIUS = 15
_NOISE = 5.5 / 255  # a measured alpha is speckled where it should be solid
_log = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True)
class Case:
    """One photo, with its guide and whatever truth its data set has."""

    name: str
    photo: Photo
    trimap: np.ndarray
    alpha: np.ndarray | None = None  # the truth, uint8 [H, W]
    foreground: np.ndarray | None = None  # the truth, uint8 [H, W, 3]
    linear_light: bool = False  # whether `alpha` is coverage in linear light
    guide: dict[str, Any] | None = None  # a matter's keywords, in place of the trimap


@dataclasses.dataclass(frozen=True)
class Dataset:
    """A loader for each case by its name, so that only the cases in use take memory."""

    folder: Path
    trimaps: str  # where they came from, for the report
    cases: dict[str, Callable[[], Case]]
    linear_light: bool = False  # whether the true alphas are coverage in linear light
    truth: str | None = None  # where the true alphas came from, for the report
    guide: str = "trimap"  # what `--guide` calls the cases' guides

    def mapped(self, change: Callable[[Case], Case]) -> "Dataset":
        """The same data set, with `change` applied to each case as it is loaded."""

        def load(name: str) -> Case:
            return change(self.cases[name]())

        return dataclasses.replace(
            self, cases={name: functools.partial(load, name) for name in self.cases}
        )


def open_dataset(
    folder: PathLike,
    trimap_set: str | None = None,
    backgrounds: PathLike | None = None,
    labels: LabelsLike | None = None,
) -> Dataset:
    """`backgrounds` is for the sets that are shipped as foregrounds and a list of backgrounds.

    `labels` says what the values mean in those trimaps and truths that are label images.
    """
    root, labels = Path(folder), parse_labels(labels)
    if not root.is_dir():
        raise InputError(f"{root} is not a folder; check --dataset.")
    test_sets = [found for name in layouts.TEST_FOLDERS if (found := subfolder(root, (name,)))]
    if len(test_sets) > 1:
        raise InputError(
            f"{root} holds {' and '.join(f.name for f in test_sets)}; give one of them."
        )
    if subfolder(root, layouts.PHOTO_FOLDERS):
        dataset = _photo_folders(root, trimap_set, labels)
    elif test_sets:
        return open_dataset(test_sets[0], trimap_set, backgrounds, labels)
    elif subfolder(_layer_root(root), layouts.FOREGROUND_FOLDERS):
        dataset = _composited(root, backgrounds, labels)
    else:
        raise InputError(
            f"{root} is in no layout that we know; make image/, trimap/ and alpha/ in it."
        )
    if not dataset.cases:
        raise InputError(f"{root} holds no photos; check --dataset.")
    if dataset.linear_light:
        _log.info("%s gives alpha as coverage in linear light, so methods are asked for it.", root)
    return dataset


def _photo_folders(root: Path, trimap_set: str | None, labels: Labels | None) -> Dataset:
    photos = _images(root, layouts.PHOTO_FOLDERS)
    assert photos is not None
    # alphamatting.com keeps several sets side by side, told apart by their folders' endings.
    ending = (
        photos.folder.name.removeprefix("input") if photos.folder.name.startswith("input_") else ""
    )
    alphas = _images(root, (f"gt{ending}",) if ending else layouts.ALPHA_FOLDERS)
    foregrounds = _images(root, layouts.FOREGROUND_FOLDERS)
    trimap_folder = subfolder(root, (f"trimap{ending}",) if ending else layouts.TRIMAP_FOLDERS)
    trimaps = ImageFolder(_choose_set(trimap_folder, trimap_set)) if trimap_folder else None
    if trimaps is None and alphas is None:
        raise InputError(f"{root} has neither trimap/ nor alpha/; add one.")
    linear_light = bool(ending)

    def load(name: str) -> Case:
        photo = read_photo(photos[name])
        alpha = quantize(read_alpha(alphas[name], photo, labels)) if alphas else None
        foreground = None
        if foregrounds and alpha is not None:
            layer = read_photo(foregrounds[name], "foreground")
            foreground = fit_to_photo(to_uint8(layer.rgb), layer.name, photo)
        trimap = _trimap(trimaps, name, photo, alpha, labels)
        return Case(name, photo, trimap, alpha, foreground, linear_light)

    cases: dict[str, Callable[[], Case]] = {name: functools.partial(load, name) for name in photos}
    return Dataset(root, _describe(trimaps, root), cases, linear_light, _truth(alphas, root))


def _composited(root: Path, backgrounds: PathLike | None, labels: Labels | None) -> Dataset:
    """Composition-1k and Distinctions-646: each foreground takes its share of a background list."""
    layers = _layer_root(root)
    foregrounds = _images(layers, layouts.FOREGROUND_FOLDERS)
    alphas = _images(layers, layouts.ALPHA_FOLDERS)
    trimaps = _images(layers, layouts.TRIMAP_FOLDERS)
    background_names = read_names(root, "test_bg_names.txt", "bg_test.txt")
    if not (foregrounds and alphas and background_names):
        raise InputError(
            f"{root} has foregrounds but no photos; add image/, or the set's background list."
        )
    folder = backgrounds or subfolder(root, ("bg", "backgrounds"))
    if folder is None:
        raise InputError(f"{root} has to be composited; give VOC2012/JPEGImages as --backgrounds.")
    photos = ImageFolder(folder)
    names = read_names(root, "test_fg_names.txt", "fg_test.txt") or sorted(
        foregrounds, key=_natural
    )
    each = len(background_names) // max(len(names), 1)

    def load(name: str, subject: str, background: str) -> Case:
        layer = read_photo(foregrounds[subject], "foreground")
        foreground, alpha = (
            to_uint8(layer.rgb),
            quantize(read_alpha(alphas[subject], layer, labels)),
        )
        behind = to_uint8(read_photo(photos[background], "background").rgb)
        photo = Photo(adobe_composite(foreground, alpha, behind), None, layer.name)
        return Case(name, photo, _trimap(trimaps, name, photo, alpha, labels), alpha, foreground)

    cases: dict[str, Callable[[], Case]] = {
        f"{subject}_{k}": functools.partial(
            load, f"{subject}_{k}", subject, background_names[each * i + k]
        )
        for i, subject in enumerate(names)
        for k in range(each)
    }
    return Dataset(root, _describe(trimaps, root), cases, truth=_truth(alphas, root))


def _natural(name: str) -> list[str | int]:
    """Puts test_2 before test_10, the order in which Distinctions-646 deals out its backgrounds."""
    return [int(part) if k % 2 else part for k, part in enumerate(re.split(r"(\d+)", name))]


def _layer_root(root: Path) -> Path:
    return subfolder(root, ("adobe-licensed images",)) or root


def _images(root: Path, names: tuple[str, ...]) -> ImageFolder | None:
    folder = subfolder(root, names)
    return ImageFolder(folder) if folder else None


def read_names(root: Path, *files: str) -> list[str]:
    """The entries of the first list that exists, without their extensions."""
    for file in files:
        if (root / file).is_file():
            lines = (root / file).read_text("utf-8-sig", errors="replace").splitlines()
            if names := [Path(line.strip()).stem for line in lines if line.strip()]:
                return names
            raise InputError(f"{root / file} is empty; copy the list again.")
    return []


def _choose_set(folder: Path, trimap_set: str | None) -> Path:
    chosen = subfolder(folder, ((trimap_set or "Trimap1").lower(),))
    if trimap_set and chosen is None:
        sets = (
            ", ".join(sorted(child.name for child in folder.iterdir() if child.is_dir())) or "none"
        )
        raise InputError(f"{folder} has no {trimap_set} (its sets: {sets}); check --trimap_set.")
    return chosen or folder


def _trimap(
    trimaps: ImageFolder | None,
    name: str,
    photo: Photo,
    alpha: np.ndarray | None,
    labels: Labels | None,
) -> np.ndarray:
    if trimaps:
        layer = read_layer(trimaps[name], "trimap")
        return read_trimap(layer, photo, labels and labels.meant_for(layer))
    assert alpha is not None
    return trimap_from_truth(alpha, GENERATED_TRIMAP_RADIUS)


def trimap_from_truth(alpha: np.ndarray, radius: int) -> np.ndarray:
    """From a uint8 true alpha. A region that would vanish keeps its deepest pixels, because the
    bundled methods need some of each.
    """
    return trimap_around(alpha / 255, radius, _NOISE, keep_regions=True)


def _truth(alphas: ImageFolder | None, root: Path) -> str | None:
    if alphas is None:
        return None
    folder = alphas.folder.relative_to(root).as_posix()
    if alphas.folder.name.lower() in layouts.MASK_FOLDERS:
        _log.warning(
            "Taking %s as the true alpha; if it holds a segmenter's masks, add alpha/.",
            alphas.folder,
        )
        return f"{folder}, taken as the true alpha"
    return folder


def _describe(trimaps: ImageFolder | None, root: Path) -> str:
    if trimaps is None:
        return f"made from the true alpha, dilated by {GENERATED_TRIMAP_RADIUS} px"
    return trimaps.folder.relative_to(root).as_posix()
