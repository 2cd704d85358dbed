"""Cut out a photo, or a folder of photos. With no guide, the subject is found."""

import collections
import os
import sys
from pathlib import Path

from absl import flags
from tqdm import tqdm

from deeplab_matting.batch.options import GUIDES, OUTPUT_FORMATS, OUTPUTS, Loading, Options
from deeplab_matting.cli import shared_flags
from deeplab_matting.errors import InputError

Paths = dict[str, Path]

_OUTPUT_FLAGS = {kind: "output" if kind == "cutout" else f"{kind}_output" for kind in OUTPUTS}


def define_flags(values: flags.FlagValues) -> None:
    flags.DEFINE_string("image", None, "The photo, or a folder of photos.", values, required=True)
    for name, summary in GUIDES.items():
        flags.DEFINE_string(name, None, f"{summary} A file or a folder.", values)
    for kind, summary in OUTPUTS.items():
        flags.DEFINE_string(_OUTPUT_FLAGS[kind], None, summary, values)
    shared_flags.define_settings(values, Options)
    shared_flags.define_settings(values, Loading)
    flags.DEFINE_enum("format", "png", list(OUTPUT_FORMATS), "For folders: of --output.", values)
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
    """The exit status, which is 1 if any photo of a folder failed."""
    from deeplab_matting.imaging.background import read_background

    guides = {name: Path(values[name].value) for name in GUIDES if values[name].value}
    outputs = {
        kind: Path(values[name].value) for kind, name in _OUTPUT_FLAGS.items() if values[name].value
    }
    background = read_background(values.background) if values.background else None
    options = shared_flags.read_settings(values, Options, background=background)
    options.check_guides(guides)
    if not outputs:
        raise InputError("Nothing would be written; give --output.")
    if values.shard_index >= values.num_shards:
        raise InputError("--shard_index counts from 0; make it less than --num_shards.")
    cut_out = _cut_out_folder if os.path.isdir(values.image) else _cut_out_one
    return cut_out(values, shared_flags.read_settings(values, Loading), options, guides, outputs)


def _cut_out_one(
    values: flags.FlagValues, loading: Loading, options: Options, guides: Paths, outputs: Paths
) -> int:
    from deeplab_matting.batch.jobs import Job
    from deeplab_matting.imaging import files
    from deeplab_matting.imaging.drafts import clear_abandoned_drafts
    from deeplab_matting.imaging.photo import read_photo

    job = Job(Path(values.image), guides, outputs)
    for path in job.inputs:
        if not path.exists():
            raise InputError(f"{path} does not exist; check the path.")
    if values.num_shards > 1 or values["format"].present:
        raise InputError(
            "--num_shards and --format apply to folders; here --output's name decides."
        )
    files.check_outputs(outputs.values(), [*job.inputs, *_background_file(values)])
    for path in outputs.values():
        files.check_writable(path)
    job.check_outputs(options)
    matter, photo = shared_flags.load(loading), read_photo(job.image)
    job.check_outputs(options, photo.shape)
    for path, content in job.render(matter, photo, options):
        clear_abandoned_drafts(path.parent)
        files.write_atomically(path, content)
    return 0


def _cut_out_folder(
    values: flags.FlagValues, loading: Loading, options: Options, guides: Paths, outputs: Paths
) -> int:
    from deeplab_matting.batch.jobs import Job
    from deeplab_matting.batch.planning import in_shard, plan_folder
    from deeplab_matting.batch.recipes import recipe_of
    from deeplab_matting.batch.running import Runner
    from deeplab_matting.imaging.files import IMAGE_SUFFIXES, check_outputs, check_writable
    from deeplab_matting.imaging.ownership import Permission

    for folder in outputs.values():
        if folder.suffix.lower() in IMAGE_SUFFIXES and not folder.is_dir():
            raise InputError(f"{folder} names a file; with a folder of photos, give a folder.")
        check_writable(folder / "*")
    suffixes = dict.fromkeys(outputs, ".png") | {"cutout": f".{values.format}"}
    options.check_outputs({k: str(folder / f"*{suffixes[k]}") for k, folder in outputs.items()})
    planned = plan_folder(Path(values.image), guides, outputs, suffixes)
    jobs = [job for name, job in planned if in_shard(name, values.shard_index, values.num_shards)]
    paths = [path for job in jobs if isinstance(job, Job) for path in job.outputs.values()]
    check_outputs(paths, _background_file(values))
    matter = shared_flags.load(loading)
    if options.needs_segmenters(guides):
        matter.load_segmenters()  # or being offline would be reported for every photo

    counts: collections.Counter[str] = collections.Counter()
    permission = Permission(values.overwrite, [values.image, *guides.values()])
    runner = Runner(matter, options, recipe_of(loading, options, guides), permission)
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
