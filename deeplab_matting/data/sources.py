"""Finding training foregrounds in the layouts that people keep them in."""

import dataclasses
import functools
import logging
from collections.abc import Callable
from pathlib import Path

import numpy as np

from deeplab_matting.classical.foreground import estimate_layers
from deeplab_matting.data.synthesis.subjects import generate_subject
from deeplab_matting.data.synthesis.textures import PhotoSource
from deeplab_matting.errors import InputError
from deeplab_matting.guides.labels import Labels, LabelsLike, parse_labels
from deeplab_matting.guides.layers import Layer, read_layer
from deeplab_matting.guides.masks import read_alpha
from deeplab_matting.imaging.colours import spread_colours
from deeplab_matting.imaging.files import ImageFolder, PathLike, list_images
from deeplab_matting.imaging.layouts import (
    ALPHA_FOLDERS,
    FOREGROUND_FOLDERS,
    PHOTO_FOLDERS,
    TEST_FOLDERS,
    is_coarse,
    subfolder,
)
from deeplab_matting.imaging.photo import read_photo, to_float


@dataclasses.dataclass(frozen=True)
class Subject:
    """A foreground with its true alpha. Float32, 0..1."""

    colours: np.ndarray  # [H, W, 3], straight
    alpha: np.ndarray  # [H, W]
    photo: np.ndarray | None = None  # the real photo, if the colours were estimated from one
    coarse: bool = False  # the alpha is a segmentation mask: right in the large, but not at edges

    def filled_colours(self) -> np.ndarray:
        """The colours, continued over transparent pixels so that resizing blends in no junk."""
        return np.clip(spread_colours(self.colours, self.alpha > 0.002), 0, 1)


@dataclasses.dataclass(frozen=True)
class Source:
    """A subject that is read, or generated, only when it is wanted."""

    name: str
    load: Callable[[np.random.Generator], Subject]
    generated: bool = False


def find_sources(root: PathLike, labels: LabelsLike | None = None) -> list[Source]:
    """Pairs of fg/ or photo folders with an alpha folder, at any depth, and RGBA cut-outs.

    `labels` says what the values mean in those alphas that are label images.
    """
    root, sources, meanings = Path(root), [], parse_labels(labels)
    images, claimed = list_images(root), set[Path]()
    parents = {folder for path in images for folder in path.parents}
    for folder in sorted(folder for folder in parents if folder.is_relative_to(root)):
        if not claimed.isdisjoint(folder.parents):
            continue
        # A folder that the user names is meant, unless it is a public benchmark.
        if folder.name.lower() in (TEST_FOLDERS if folder != root else ("duts-te",)):
            logging.getLogger(__name__).warning("Left out %s: it is a test set.", folder)
            claimed.add(folder)
        elif pairs := _paired_sources(folder, meanings):
            sources += pairs
            claimed.add(folder)
    cutouts = [path for path in images if claimed.isdisjoint(path.parents)]
    sources += [Source(str(path), functools.partial(_load_cutout, path)) for path in cutouts]
    if not sources:
        raise InputError(f"{root} holds no foregrounds; see docs/training.md for the layouts.")
    return sources


def generated_sources(count: int, size: int, photos: PhotoSource | None) -> list[Source]:
    """`count` subjects of `size` px a side, some painted with crops of `photos`."""

    def load(rng: np.random.Generator) -> Subject:
        return Subject(*generate_subject(rng, size, photos))

    return [Source(f"generated/{number}", load, generated=True) for number in range(count)]


def _paired_sources(folder: Path, labels: Labels | None) -> list[Source]:
    alpha_folder = subfolder(folder, ALPHA_FOLDERS)
    foreground_folder = subfolder(folder, FOREGROUND_FOLDERS)
    colour_folder = foreground_folder or subfolder(folder, PHOTO_FOLDERS)
    if alpha_folder is None or colour_folder is None:
        return []
    alphas, pictures = ImageFolder(alpha_folder), ImageFolder(colour_folder)

    def load(name: str, _: np.random.Generator) -> Subject:
        picture, layer = read_photo(pictures[name]), read_layer(alphas[name], "alpha")
        colours, alpha = to_float(picture.rgb), read_alpha(layer, picture, labels)
        if _are_swapped(colours, alpha, layer):
            raise InputError(f"{picture.name} is the alpha of {layer.name}; swap their folders.")
        coarse = is_coarse(alpha, alphas.folder) or bool(labels and labels.meant_for(layer))
        if foreground_folder:
            return Subject(colours, alpha, coarse=coarse)
        return Subject(estimate_layers(colours, alpha)[0], alpha, photo=colours, coarse=coarse)

    return [Source(str(colour_folder / name), functools.partial(load, name)) for name in pictures]


def _are_swapped(colours: np.ndarray, alpha: np.ndarray, layer: Layer) -> bool:
    """A cut-out passes for an alpha, but then its alpha is what lies in the colours' folder."""
    cutout = layer.picture.opacity is not None and layer.is_coloured
    return cutout and bool(np.abs(colours - alpha[..., None]).mean() < 0.01)


def _load_cutout(path: Path, _: np.random.Generator) -> Subject:
    cutout = read_photo(path, "foreground")
    if cutout.opacity is None:
        raise InputError(f"{path} has no transparency; give RGBA, or fg/ and alpha/ folders.")
    return Subject(to_float(cutout.rgb), to_float(cutout.opacity))
