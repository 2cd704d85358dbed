"""Write training records from foregrounds, given or generated, and backgrounds."""

import dataclasses
import sys

from absl import flags
from tqdm import tqdm

from deeplab_matting.batch.options import Options
from deeplab_matting.cli import process, shared_flags
from deeplab_matting.cli.download import define_flags as define_weights_flag


def define_flags(values: flags.FlagValues) -> None:
    def count(name: str, default: int, least: int, summary: str) -> None:
        flags.DEFINE_integer(name, default, summary, lower_bound=least, flag_values=values)

    flags.DEFINE_string(
        "foregrounds",
        None,
        "Folder of RGBA cut-outs, fg/ + alpha/ or image/ + alpha/ folders, or Adobe's layout.",
        values,
    )
    flags.DEFINE_string("backgrounds", None, "Folder of photos. Generated if absent.", values)
    flags.DEFINE_string("output_dir", None, "Where the records go.", values, required=True)
    count("synthetic", 0, 0, "How many foregrounds to generate.")
    count(
        "scenes",
        0,
        0,
        "For the refiner: write this many scenes a file (3 if generated), not patches.",
    )
    count("views", 0, 0, "For the subject head: write about this many views a file, not patches.")
    define_weights_flag(values)
    count("patch_size", 600, 64, "Side of a mined patch, and of a generated foreground.")
    count("scene_size", 256, 64, "Side of a scene.")
    count("shards", 16, 1, "Files of each kind; at least as many as training workers.")
    count("seed", 0, 0, "Seed of everything random.")
    flags.DEFINE_float(
        "validation_share", 0.02, "Share of foregrounds held out.", 0, 0.5, flag_values=values
    )
    flags.DEFINE_string("labels", None, Options.described()["labels"].help, values)
    shared_flags.define_overwrite(values)


def run(values: flags.FlagValues) -> None:
    process.import_tensorflow_alone()
    from deeplab_matting.data.prepare import Preparation, PrepareOptions

    options = PrepareOptions(
        **{f.name: values[f.name].value for f in dataclasses.fields(PrepareOptions)}
    )
    job = Preparation(options, values.output_dir)
    for error in tqdm(job, unit="image", disable=None):
        if error:
            tqdm.write(f"skipped: {error}", sys.stderr)
    counts = ", ".join(f"{count} {kind}" for kind, count in sorted(job.index.counts.items()))
    print(f"Wrote {counts} to {values.output_dir}")
