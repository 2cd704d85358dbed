"""Fetch and convert the segmenters now, so that finding a subject later needs no network."""

from absl import flags


def define_flags(values: flags.FlagValues) -> None:
    flags.DEFINE_string(
        "weights_dir",
        None,
        "The segmenters' folder; by default DEEPLAB_MATTING_WEIGHTS, or the user's cache.",
        values,
    )


def run(values: flags.FlagValues) -> None:
    from deeplab_matting.runtime.segmenters import PARTS, load_parts, weights_folder

    folder = weights_folder(values.weights_dir)
    load_parts(folder, PARTS, threads=1)
    print(f"The segmenters are ready in {folder}")
