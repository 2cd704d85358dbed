"""Pairing a folder's photos with their guides and outputs, and sharing them among machines."""

import collections
import logging
import os
import zlib
from collections.abc import Iterable
from pathlib import Path

from deeplab_matting.batch.jobs import Job
from deeplab_matting.errors import InputError
from deeplab_matting.imaging.files import (
    IMAGE_SUFFIXES,
    ImageFolder,
    check_outputs,
    list_files,
    real_path,
)
from deeplab_matting.imaging.ownership import Origin, origin_by_seal

_GUIDE_SUFFIXES = IMAGE_SUFFIXES | {".npy"}

_log = logging.getLogger(__name__)


def plan_folder(
    images: Path, guides: dict[str, Path], outputs: dict[str, Path], suffixes: dict[str, str]
) -> list[tuple[str, Job | InputError]]:
    """Each photo's relative path, and its job or the reason why it has none.

    `guides` and `outputs` are folders, and `suffixes` the outputs' extensions, by kind.
    """
    check_outputs(outputs.values(), [images, *guides.values()])
    for folder in outputs.values():
        if folder.is_file():
            raise InputError(f"{folder} is a file; with a folder of photos, give a folder.")
    candidates = {kind: ImageFolder(folder, _GUIDE_SUFFIXES) for kind, folder in guides.items()}
    alongside = {kind for kind, folder in guides.items() if real_path(folder) == real_path(images)}
    files, _ = _split(list_files(images), images, guides.values())
    files, among_outputs = _split(files, images, outputs.values())
    files = [path for path in files if not path.stem.endswith(tuple(f"_{k}" for k in alongside))]
    photos = [path.relative_to(images) for path in files if path.suffix.lower() in IMAGE_SUFFIXES]
    _mention_other_kinds(files, images)
    if not photos:
        raise InputError(f"{images} holds no photos; check --image.")

    # Letter case is ignored, because many file systems ignore it.
    stems = collections.Counter(_stem(photo).lower() for photo in photos)
    claimed: set[str] = set()

    def plan(photo: Path) -> Job:
        name = _stem(photo) if stems[_stem(photo).lower()] == 1 else photo.as_posix()
        if name.lower() in claimed:
            raise InputError(
                f"{images / photo} would share its output with another photo; rename it."
            )
        claimed.add(name.lower())
        paths = {kind: folder / (name + suffixes[kind]) for kind, folder in outputs.items()}
        found = {k: _find_guide(candidates[k], photo, k, k in alongside) for k in guides}
        return Job(images / photo, found, paths)

    planned: dict[str, Job | InputError] = {}
    for photo in photos:
        try:
            planned[photo.as_posix()] = plan(photo)
        except InputError as error:
            planned[photo.as_posix()] = error

    jobs = {name: job for name, job in planned.items() if isinstance(job, Job)}
    read = {*files, *(path for job in jobs.values() for path in job.inputs)}
    for listing in candidates.values():
        every_guide = [path for paths in listing.paths.values() for path in paths]
        read.update(_split(every_guide, listing.folder, outputs.values())[0])
    inputs = set(map(real_path, read))
    for name, job in jobs.items():
        if clash := next((p for p in job.outputs.values() if real_path(p) in inputs), None):
            planned[name] = InputError(f"{clash} is also an input; choose another output folder.")
    _mention_strangers(among_outputs, list(jobs.values()))
    return list(planned.items())


def in_shard(name: str, shard_index: int, num_shards: int) -> bool:
    """By a hash of the name, so that adding photos moves no other photo to another shard."""
    return zlib.crc32(os.fsencode(name)) % num_shards == shard_index


def _split(files: list[Path], root: Path, others: Iterable[Path]) -> tuple[list[Path], list[Path]]:
    """The `files` of `root` that are outside, and inside, those `others` that are nested in it."""
    nested = [
        root / folder.relative_to(real_path(root))
        for folder in map(real_path, others)
        if real_path(root) in folder.parents
    ]
    inside = {path for path in files if any(map(path.is_relative_to, nested))}
    return [path for path in files if path not in inside], sorted(inside)


def _mention_other_kinds(files: list[Path], folder: Path) -> None:
    suffixes = collections.Counter(path.suffix.lower() or "no extension" for path in files)
    if others := [f"{n} with {s}" for s, n in suffixes.most_common() if s not in IMAGE_SUFFIXES]:
        _log.warning(
            "Left out files in %s that are of no photo format we read: %s.",
            folder,
            ", ".join(others[:8] + ["and more"] * (len(others) > 8)),
        )


def _mention_strangers(among_outputs: list[Path], jobs: list[Job]) -> None:
    """An output folder inside the photos' folder is not searched, yet it may hold photos."""
    outputs = {real_path(p) for job in jobs for p in job.outputs.values()} if among_outputs else ()
    for path in among_outputs:
        is_image = path.suffix.lower() in IMAGE_SUFFIXES and path.is_file()
        is_spare = is_image and real_path(path) not in outputs
        if is_spare and origin_by_seal(path.read_bytes()) is Origin.UNKNOWN:
            _log.warning("Photos in an output folder, such as %s, are not cut out.", path)
            return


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
