"""Flags that several commands share: which matter to use, and how to run a network."""

import functools
from typing import TYPE_CHECKING

from absl import flags
from tqdm import tqdm

from deeplab_matting.cli import process
from deeplab_matting.methods.table import DEFAULT_METHOD, METHODS

if TYPE_CHECKING:
    from deeplab_matting.matter import Matter

METHOD_HELP = f"One of {', '.join(METHODS)}; by default {DEFAULT_METHOD}."


def define_overwrite(values: flags.FlagValues) -> None:
    flags.DEFINE_bool(
        "overwrite",
        False,
        "Replace this command's files in the folder even if they were changed, or are not ours. "
        "Inputs and other files are never touched.",
        values,
    )


def define_network_flags(values: flags.FlagValues) -> None:
    flags.DEFINE_enum(
        "precision",
        "auto",
        ["auto", "float32", "bfloat16"],
        "For --model. auto takes bfloat16 where this CPU is faster with it.",
        values,
    )
    flags.DEFINE_float(
        "memory_gb", 6, "For --model: larger photos are tiled.", 0, flag_values=values
    )
    flags.DEFINE_integer(
        "canvas",
        0,
        "For --model: pad to this square, untiled. The authors use 2101.",
        0,
        flag_values=values,
    )


def load(values: flags.FlagValues, method: str | None, model: str | None) -> "Matter":
    from deeplab_matting.matter import load_matter
    from deeplab_matting.runtime.manifest import read_manifest

    process.import_numba_alone()
    if model and read_manifest(model).format == "saved_model":
        process.import_tensorflow_alone()
    return load_matter(
        method,
        model,
        precision=values.precision,
        memory_gb=values.memory_gb,
        canvas=values.canvas,
        progress=functools.partial(tqdm, unit="tile", leave=False, delay=2),
    )
