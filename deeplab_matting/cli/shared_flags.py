"""Flags that several commands share, and flags made from a class of settings."""

import dataclasses
import functools
from collections.abc import Collection
from typing import TYPE_CHECKING, Any, TypeVar

from absl import flags
from tqdm import tqdm

from deeplab_matting.batch.options import Loading
from deeplab_matting.batch.settings import Settings
from deeplab_matting.cli import process

if TYPE_CHECKING:
    from deeplab_matting.matter import Matter

Kind = TypeVar("Kind", bound=Settings)


def define_settings(
    values: flags.FlagValues, kind: type[Settings], omit: Collection[str] = ()
) -> None:
    """A flag for each field of `kind`."""
    for field in dataclasses.fields(kind):
        name, default, setting = field.name, field.default, kind.described()[field.name]
        if name in omit:
            continue
        if setting.repeated:
            flags.DEFINE_multi_string(name, [], setting.help, values)
        elif isinstance(default, bool):
            flags.DEFINE_bool(name, default, setting.help, values)
        else:
            flags.DEFINE_string(name, str(default) if default else None, setting.help, values)


def read_settings(values: flags.FlagValues, kind: type[Kind], **ready: Any) -> Kind:
    """From the flags of `define_settings`, except for the fields that are `ready`."""
    given = {n: values[n].value for n in kind.described() if n not in ready and values[n].present}
    texts = {
        name: str(value) if isinstance(value, bool) else value for name, value in given.items()
    }
    return kind.parse(texts, **ready)


def define_overwrite(values: flags.FlagValues) -> None:
    flags.DEFINE_bool(
        "overwrite",
        False,
        "Replace this command's files in the folder even if they were changed, or are not ours. "
        "Inputs and other files are never touched.",
        values,
    )


def load(loading: Loading) -> "Matter":
    """As `loading.load`, with the imports trimmed for a command, and a progress bar for tiles."""
    from deeplab_matting.runtime.manifest import read_manifest

    process.import_numba_alone()
    if loading.model and read_manifest(loading.model).format == "saved_model":
        process.import_tensorflow_alone()
    return loading.load(progress=functools.partial(tqdm, unit="tile", leave=False, delay=2))
