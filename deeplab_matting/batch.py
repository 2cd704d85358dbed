"""Cutting out files: one photo, or folders of them, resumable and split among machines."""

import collections
import dataclasses
import hashlib
import os
import zlib
from collections.abc import Iterator
from pathlib import Path

from deeplab_matting.errors import InputError
from deeplab_matting.imaging.files import ImageFolder, check_outputs, list_images
from deeplab_matting.imaging.photo import Photo, read_photo
from deeplab_matting.imaging.writing import output_format
from deeplab_matting.matter import Matter
from deeplab_matting.threads import core_count, map_ahead


@dataclasses.dataclass(frozen=True)
class Style:
    """What all the photos of a job share."""

    guide: str = "trimap"  # or "mask" or "scribbles"
    band: float | None = None
    background: Photo | None = None
    crop: bool = False

    def channels(self, output: str) -> int:
        return {"cutout": 4 if self.background is None else 3, "foreground": 3}.get(output, 1)


@dataclasses.dataclass(frozen=True)
class Task:
    image: Path
    guide: Path
    outputs: dict[str, Path]  # some of "cutout", "alpha", "foreground" and "trimap"


def cut_out_file(matter: Matter, task: Task, style: Style, note: str = "") -> None:
    photo = read_photo(task.image)
    for kind, path in task.outputs.items():
        output_format(path, style.channels(kind), photo.shape)
    matte = matter(photo, band=style.band, **{style.guide: task.guide})
    matte = dataclasses.replace(matte, encoding=dataclasses.replace(matte.encoding, note=note))
    framed = matte.cropped() if style.crop else matte
    savers = {
        "cutout": lambda path: framed.save(path, style.background),
        "alpha": framed.save_alpha,
        "foreground": framed.save_foreground,
        "trimap": matte.save_trimap,  # never cropped, so that it can be edited and used again
    }
    for kind, path in task.outputs.items():
        savers[kind](path)


def plan_folder(
    images: Path, guides: Path, outputs: dict[str, Path], style: Style, suffix: str
) -> list[tuple[str, Task | InputError]]:
    """Each photo's relative path, and its task or the reason why it has none.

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

    def plan(photo: Path) -> Task:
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
        return Task(images / photo, _find_guide(candidates, photo, style.guide, same_folder), paths)

    planned: list[tuple[str, Task | InputError]] = []
    for photo in photos:
        try:
            planned.append((photo.as_posix(), plan(photo)))
        except InputError as error:
            planned.append((photo.as_posix(), error))
    return planned


def in_shard(name: str, shard_index: int, num_shards: int) -> bool:
    """By a hash of the name, so that adding photos moves no other photo to another shard."""
    return zlib.crc32(os.fsencode(name)) % num_shards == shard_index


def run_tasks(
    matter: Matter, tasks: list[Task | InputError], style: Style, recipe: str, workers: int = 0
) -> Iterator[bool | InputError]:
    """Yield, for each task, whether it needed doing, or why it failed.

    Each output records a digest of its inputs and of `recipe`, which stands for all settings.
    Photos run on several threads, so reading and writing overlap with computing.
    """

    def run(task: Task | InputError) -> bool | InputError:
        if isinstance(task, InputError):
            return task
        try:
            note = f"deeplab-matting {digest([task.image, task.guide], recipe)}"
            if all(_is_current(path, task, note) for path in task.outputs.values()):
                return False
            cut_out_file(matter, task, style, note)
        except InputError as error:
            return error
        except Exception as error:  # one photo must not end a job of thousands
            cause = " ".join(str(error).split()) or type(error).__name__
            return InputError(f"{task.image} failed: {cause}")
        return True

    return map_ahead(run, tasks, workers or min(core_count() + 1, 8))


def digest(files: list[Path], text: str = "") -> str:
    total = hashlib.sha256(text.encode(errors="replace"))
    for path in files:
        with path.open("rb") as file:
            total.update(hashlib.file_digest(file, "sha256").digest())
    return total.hexdigest()[:32]


def _is_current(output: Path, task: Task, note: str) -> bool:
    newest_input = max(task.image.stat().st_mtime, task.guide.stat().st_mtime)
    return (
        output.is_file()
        and output.stat().st_mtime >= newest_input
        and note.encode() in output.read_bytes()
    )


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
