"""Pairing a folder's photos with their guides and outputs, and sharing them among machines."""

import collections
import os
import zlib
from pathlib import Path

from deeplab_matting.batch.jobs import Job, Style
from deeplab_matting.errors import InputError
from deeplab_matting.imaging.files import ImageFolder, check_outputs, list_images


def plan_folder(
    images: Path, guides: Path, outputs: dict[str, Path], style: Style, suffix: str
) -> list[tuple[str, Job | InputError]]:
    """Each photo's relative path, and its job or the reason why it has none.

    `suffix` is for the cut-outs; the other outputs are PNG.
    """
    check_outputs(outputs.values(), [images, guides])
    for folder in outputs.values():
        if folder.is_file():
            raise InputError(f"{folder} is a file; with a folder of photos, give a folder.")
    candidates = ImageFolder(guides)
    same_folder = images.resolve() == guides.resolve()
    photos = [
        path.relative_to(images)
        for path in _images_outside(images, [guides, *outputs.values()])
        if not (same_folder and path.stem.endswith(f"_{style.guide}"))
    ]
    if not photos:
        raise InputError(f"{images} holds no photos; check --image.")

    # Letter case is ignored, because many file systems ignore it.
    stems = collections.Counter(_stem(photo).lower() for photo in photos)
    inputs = {(images / photo).resolve() for photo in photos}
    inputs |= {path.resolve() for path in _images_outside(guides, list(outputs.values()))}
    claimed: set[str] = set()

    def plan(photo: Path) -> Job:
        name = _stem(photo) if stems[_stem(photo).lower()] == 1 else photo.as_posix()
        if name.lower() in claimed:
            raise InputError(
                f"{images / photo} would share its output with another photo; rename it."
            )
        claimed.add(name.lower())
        paths = {
            kind: folder / (name + (suffix if kind == "cutout" else ".png"))
            for kind, folder in outputs.items()
        }
        if clash := next((path for path in paths.values() if path.resolve() in inputs), None):
            raise InputError(f"{clash} is also an input; choose another output folder.")
        return Job(images / photo, _find_guide(candidates, photo, style.guide, same_folder), paths)

    planned: list[tuple[str, Job | InputError]] = []
    for photo in photos:
        try:
            planned.append((photo.as_posix(), plan(photo)))
        except InputError as error:
            planned.append((photo.as_posix(), error))
    return planned


def in_shard(name: str, shard_index: int, num_shards: int) -> bool:
    """By a hash of the name, so that adding photos moves no other photo to another shard."""
    return zlib.crc32(os.fsencode(name)) % num_shards == shard_index


def _images_outside(root: Path, others: list[Path]) -> list[Path]:
    """The images below `root`, less those in any of `others` that is nested in it."""
    nested = [
        root / folder.resolve().relative_to(root.resolve())
        for folder in others
        if root.resolve() in folder.resolve().parents
    ]
    return [path for path in list_images(root) if not any(map(path.is_relative_to, nested))]


def _stem(path: Path) -> str:
    return path.with_suffix("").as_posix()


def _find_guide(guides: ImageFolder, photo: Path, kind: str, same_folder: bool) -> Path:
    """For `a.jpg`: `a.jpg.*`, `a.*` or `a_trimap.*`."""
    names = [] if same_folder else [photo.as_posix(), _stem(photo)]
    for name in [*names, f"{_stem(photo)}_{kind}"]:
        if name in guides:
            exact = guides.folder / photo
            return exact if exact in guides.paths[name] else guides[name]
    raise InputError(f"{photo} has no {kind} in {guides.folder}; add {_stem(photo)}_{kind}.png.")
