"""Cut out a photo, or a folder of photos. Give a trimap, a mask or scribbles for each."""

import collections
import importlib.metadata
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from absl import flags
from tqdm import tqdm

from deeplab_matting.cli import shared_flags
from deeplab_matting.errors import InputError
from deeplab_matting.methods.table import BUNDLED_REFINER, DEFAULT_METHOD

if TYPE_CHECKING:
    from deeplab_matting.batch.jobs import Style

_GUIDES = ("trimap", "mask", "scribbles")
_OUTPUTS = {
    "cutout": "output",
    "alpha": "alpha_output",
    "foreground": "foreground_output",
    "trimap": "trimap_output",
}


def define_flags(values: flags.FlagValues) -> None:
    flags.DEFINE_string("image", None, "The photo, or a folder of photos.", values, required=True)
    for name, summary in {
        "trimap": "White to keep, black to remove, grey to decide. A file or a folder.",
        "mask": "A segmenter's binary or soft mask, at any resolution.",
        "scribbles": "White and black strokes, on a copy of the photo or on a transparent layer.",
        "output": "The RGBA cut-out, or the composite if --background is given.",
        "alpha_output": "The alpha alone.",
        "foreground_output": "The foreground colours alone.",
        "trimap_output": "The trimap that was used.",
        "background": "A photo, or a colour such as white or #00ff00.",
        "method": shared_flags.METHOD_HELP,
        "model": "An exported model's folder, in place of --method.",
    }.items():
        flags.DEFINE_string(name, None, summary, values)
    flags.DEFINE_float(
        "band",
        None,
        "For --mask: unknown pixels on each side of its outline.",
        0,
        flag_values=values,
    )
    flags.DEFINE_bool("crop", False, "Crop the outputs to the subject.", values)
    flags.DEFINE_bool(
        "linear_light",
        False,
        "Give alpha as physical coverage, and mix --background in linear light.",
        values,
    )
    shared_flags.define_network_flags(values)
    flags.DEFINE_enum(
        "format", "png", ["png", "tif", "webp", "jpg"], "For folders: of --output.", values
    )
    for name, default, least, summary in [
        ("num_shards", 1, 1, "For folders: how many machines share the job."),
        ("shard_index", 0, 0, "For folders: which of them this is, from 0."),
        ("workers", 0, 0, "For folders: most photos at once. By default cores + 1, up to 8."),
    ]:
        flags.DEFINE_integer(name, default, summary, least, flag_values=values)
    flags.DEFINE_float(
        "folder_memory_gb",
        0,
        "For folders: what the photos in progress may take together. By default 1.5 a core, up "
        "to half of the memory.",
        0,
        flag_values=values,
    )
    shared_flags.define_overwrite(values)


def run(values: flags.FlagValues) -> int:
    from deeplab_matting.batch.jobs import Style
    from deeplab_matting.imaging.background import read_background

    guides = [name for name in _GUIDES if values[name].value]
    if len(guides) != 1:
        raise InputError("Give exactly one of --trimap, --mask and --scribbles.")
    if values.band is not None and not values.mask:
        raise InputError("--band applies to --mask only; leave it out.")
    outputs = {
        kind: Path(values[name].value) for kind, name in _OUTPUTS.items() if values[name].value
    }
    if not outputs:
        raise InputError("Nothing would be written; give --output.")
    if values.shard_index >= values.num_shards:
        raise InputError("--shard_index counts from 0; make it less than --num_shards.")
    background = read_background(values.background) if values.background else None
    style = Style(guides[0], values.band, background, values.crop, values.linear_light)
    cut_out = _cut_out_folder if os.path.isdir(values.image) else _cut_out_one
    return cut_out(values, style, Path(values[style.guide].value), outputs)


def _cut_out_one(
    values: flags.FlagValues, style: "Style", guide: Path, outputs: dict[str, Path]
) -> int:
    from deeplab_matting.batch.jobs import Job, render
    from deeplab_matting.imaging.files import (
        check_outputs,
        clear_abandoned_drafts,
        write_atomically,
    )
    from deeplab_matting.imaging.photo import read_photo
    from deeplab_matting.imaging.writing import output_format

    job = Job(Path(values.image), guide, outputs)
    for path in job.inputs:
        if not path.exists():
            raise InputError(f"{path} does not exist; check the path.")
    if values.num_shards > 1 or values["format"].present:
        raise InputError(
            "--num_shards and --format apply to folders; here --output's name decides."
        )
    check_outputs(outputs.values(), [*job.inputs, *_background_file(values)])
    for kind, path in outputs.items():
        output_format(path, style.channels(kind))
    matter = shared_flags.load(values, values.method, values.model)
    for path, content in render(matter, read_photo(job.image), job, style):
        clear_abandoned_drafts(path.parent)
        write_atomically(path, content)
    return 0


def _cut_out_folder(
    values: flags.FlagValues, style: "Style", guides: Path, outputs: dict[str, Path]
) -> int:
    from deeplab_matting.batch.jobs import Job
    from deeplab_matting.batch.planning import in_shard, plan_folder
    from deeplab_matting.batch.running import Runner
    from deeplab_matting.imaging.files import IMAGE_SUFFIXES, check_outputs
    from deeplab_matting.imaging.ownership import Permission
    from deeplab_matting.imaging.writing import output_format

    for kind, folder in outputs.items():
        if folder.suffix.lower() in IMAGE_SUFFIXES and not folder.is_dir():
            raise InputError(f"{folder} names a file; with a folder of photos, give a folder.")
        output_format(
            folder / f"*.{values.format if kind == 'cutout' else 'png'}", style.channels(kind)
        )
    planned = plan_folder(Path(values.image), guides, outputs, style, f".{values.format}")
    jobs = [job for name, job in planned if in_shard(name, values.shard_index, values.num_shards)]
    paths = [path for job in jobs if isinstance(job, Job) for path in job.outputs.values()]
    check_outputs(paths, _background_file(values))
    matter = shared_flags.load(values, values.method, values.model)

    counts: collections.Counter[str] = collections.Counter()
    permission = Permission(values.overwrite, [values.image, guides])
    runner = Runner(matter, style, _recipe(values), permission)
    outcomes = runner.run(jobs, values.workers, values.folder_memory_gb)
    with tqdm(outcomes, total=len(jobs), unit="photo", delay=1, mininterval=1) as bar:
        for outcome in bar:
            for error in outcome.errors:
                tqdm.write(f"error: {error}", sys.stderr)
            counts["failed" if outcome.errors else "done" if outcome.written else "current"] += 1
    print(f"{counts['done']} cut out, {counts['current']} up to date, {counts['failed']} failed.")
    return 1 if counts["failed"] else 0


def _background_file(values: flags.FlagValues) -> list[Path]:
    return [Path(values.background)] if os.path.isfile(values.background or "") else []


def _recipe(values: flags.FlagValues) -> str:
    """Changes whenever anything does that would change the outputs."""
    from deeplab_matting.batch.running import digest
    from deeplab_matting.runtime.manifest import read_manifest

    model = read_manifest(values.model or BUNDLED_REFINER).folder
    files = [
        *_background_file(values),
        *sorted(path for path in model.rglob("*") if path.is_file()),
    ]
    settings = [
        values[name].value
        for name in (
            "band",
            "crop",
            "linear_light",
            "background",
            "precision",
            "canvas",
            "memory_gb",
        )
    ]
    settings += [values.method or DEFAULT_METHOD, *(bool(values[name].value) for name in _GUIDES)]
    return digest(files, repr([importlib.metadata.version("deeplab-matting"), settings]))
