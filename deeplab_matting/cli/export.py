"""Turn a checkpoint into a model that `cutout --model` runs and TensorFlow Serving loads."""

from absl import flags

from deeplab_matting.errors import InputError
from deeplab_matting.runtime.manifest import MAX_REQUEST_PIXELS


def define_flags(values: flags.FlagValues) -> None:
    flags.DEFINE_string(
        "checkpoint",
        None,
        "A run's folder, its best/ folder, the authors' TF1 checkpoint, or `bundled` for the "
        "trained network of --method=context_aware.",
        values,
        required=True,
    )
    flags.DEFINE_string("export_dir", None, "A new local folder.", values, required=True)
    flags.DEFINE_enum(
        "format",
        None,
        ["saved_model", "tflite"],
        "By default a SavedModel; refiners are tflite.",
        values,
    )
    flags.DEFINE_enum(
        "precision",
        "float32",
        ["float32", "bfloat16"],
        "Of the signatures. bfloat16 suits servers whose CPUs have AVX512-BF16.",
        values,
    )
    flags.DEFINE_bool("overwrite", False, "Replace an earlier export's files; others stay.", values)
    flags.DEFINE_integer(
        "max_pixels",
        MAX_REQUEST_PIXELS,
        "The largest request that the signatures accept.",
        1,
        flag_values=values,
    )


def run(values: flags.FlagValues) -> None:
    if "://" in values.export_dir:
        raise InputError("--export_dir must be local; export there, then copy it to the bucket.")
    from deeplab_matting.exporting.export import ExportOptions, check_destination, export_model
    from deeplab_matting.training.models import load_trained_model

    check_destination(values.export_dir, values.overwrite)
    model = load_trained_model(values.checkpoint)
    options = ExportOptions(values.format, values.precision, values.max_pixels, values.overwrite)
    manifest = export_model(model, values.export_dir, options)
    print(f"Wrote {manifest.format} to {manifest.folder}; it matches its checkpoint.")
