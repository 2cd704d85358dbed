"""Flags that the evaluating commands share: a data set, and who is scored on it."""

import dataclasses
from pathlib import Path
from typing import TYPE_CHECKING

from absl import flags

from deeplab_matting.batch.options import Loading, Options
from deeplab_matting.cli import shared_flags
from deeplab_matting.errors import InputError
from deeplab_matting.methods.table import DEFAULT_METHOD, METHODS

if TYPE_CHECKING:
    from deeplab_matting.evaluation.datasets import Dataset
    from deeplab_matting.evaluation.entrants import Entrant
    from deeplab_matting.imaging.result_folder import ResultFolder


def define_flags(values: flags.FlagValues) -> None:
    flags.DEFINE_string(
        "dataset", None, "A folder with image/, trimap/ and alpha/, or a public set.", values
    )
    flags.DEFINE_string("output_dir", None, "Where the results go.", values, required=True)
    flags.DEFINE_string(
        "trimap_set", None, "For alphamatting.com: Trimap1 (the default), 2 or 3.", values
    )
    flags.DEFINE_string(
        "backgrounds", None, "VOC2012/JPEGImages, for sets that need compositing.", values
    )
    flags.DEFINE_multi_string(
        "method", [], f"{Loading.described()['method'].help} Repeat, or use commas.", values
    )
    flags.DEFINE_multi_string("model", [], "An exported model. May be repeated.", values)
    flags.DEFINE_multi_string(
        "predictions", [], "A folder of <name>.png mattes or cut-outs. May be repeated.", values
    )
    flags.DEFINE_string("labels", None, Options.described()["labels"].help, values)
    shared_flags.define_settings(values, Loading, omit=["method", "model"])
    shared_flags.define_overwrite(values)


def result_folder(values: flags.FlagValues, command: str, *patterns: str) -> "ResultFolder":
    """`--output_dir`, once it is clear that files with these patterns may be written there."""
    from deeplab_matting.imaging.ownership import Permission
    from deeplab_matting.imaging.result_folder import ResultFolder

    inputs = filter(None, [values.dataset, values.backgrounds, *values.predictions])
    folder = ResultFolder(values.output_dir, command, Permission(values.overwrite, list(inputs)))
    folder.check(*patterns)
    return folder


def load(values: flags.FlagValues, guide: str = "trimap") -> tuple["Dataset", dict[str, "Entrant"]]:
    """Entrants are in the order methods, models, predictions, and are named after their folders."""
    from deeplab_matting.evaluation import entrants
    from deeplab_matting.evaluation.datasets import open_dataset
    from deeplab_matting.evaluation.guides import with_guides

    if not values.dataset:
        raise InputError("--dataset is required; give a folder with image/ and trimap/.")
    dataset = open_dataset(values.dataset, values.trimap_set, values.backgrounds, values.labels)
    if guide != "trimap":
        dataset = with_guides(dataset, guide)
    methods = [name.strip() for names in values.method for name in names.split(",")]
    folders = [*values.model, *values.predictions]
    if not methods and not folders:
        methods = [DEFAULT_METHOD]
    short = [*methods, *(Path(folder).resolve().name for folder in folders)]
    names = [
        name if short.count(name) == 1 else given
        for name, given in zip(short, [*methods, *folders], strict=True)
    ]
    if len(set(names)) < len(names):
        raise InputError("Two entrants have one name; give each once, or write a folder as ./name.")
    predictions = [
        entrants.from_folder(folder, list(dataset.cases)) for folder in values.predictions
    ]
    loading = shared_flags.read_settings(values, Loading, method=None, model=None)
    # The network's settings are not for the other methods that stand beside it.
    plain = Loading(weights_dir=loading.weights_dir, subject_head=loading.subject_head)
    with_options = [name for name, row in METHODS.items() if row.has_options]
    loaded = [
        *(
            shared_flags.load(
                dataclasses.replace(loading if name in with_options else plain, method=name)
            )
            for name in methods
        ),
        *(shared_flags.load(dataclasses.replace(loading, model=model)) for model in values.model),
    ]
    return dataset, dict(
        zip(names, [*map(entrants.from_matter, loaded), *predictions], strict=True)
    )
