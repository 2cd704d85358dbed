"""Fetch and convert the segmenters now, so that finding a subject later needs no network."""

from absl import flags

from deeplab_matting.batch.options import Loading


def define_flags(values: flags.FlagValues) -> None:
    flags.DEFINE_string("weights_dir", None, Loading.described()["weights_dir"].help, values)


def run(values: flags.FlagValues) -> None:
    from deeplab_matting.runtime.segmenters import PARTS, load_parts, weights_folder

    folder = weights_folder(values.weights_dir)
    load_parts(folder, PARTS, threads=1)
    print(f"The segmenters are ready in {folder}")
