"""Writing a model as a SavedModel or a LiteRT model, checked before it is published."""

import dataclasses
from pathlib import Path

import numpy as np
import tensorflow as tf

from deeplab_matting.errors import InputError
from deeplab_matting.exporting.checking import (
    FLOAT32_TOLERANCE,
    REDUCED_TOLERANCE,
    full_precision,
    probe,
    require_agreement,
)
from deeplab_matting.exporting.litert import write_litert, write_weights
from deeplab_matting.exporting.refiner import export_refiner
from deeplab_matting.exporting.signatures import ServingModule
from deeplab_matting.exporting.subject_head import export_subject_head
from deeplab_matting.exporting.window import Window
from deeplab_matting.imaging.files import PathLike
from deeplab_matting.imaging.ownership import Permission
from deeplab_matting.imaging.photo import to_float
from deeplab_matting.imaging.result_folder import ResultFolder
from deeplab_matting.imaging.trimap import UNKNOWN
from deeplab_matting.methods.context_aware import ContextAwareMethod
from deeplab_matting.methods.method import NetworkOptions
from deeplab_matting.modeling.context_aware import ContextAwareNetwork
from deeplab_matting.modeling.refiner import Refiner
from deeplab_matting.modeling.subject_head import SubjectHead
from deeplab_matting.runtime.manifest import (
    MANIFEST,
    MAX_REQUEST_PIXELS,
    WINDOW_GRAPH,
    Manifest,
)


@dataclasses.dataclass(frozen=True)
class ExportOptions:
    """The flags of `export`; see docs/serving.md."""

    format: str | None = None  # "saved_model" or "tflite"; by default the first that suits
    precision: str = "float32"  # of a SavedModel's signatures
    max_pixels: int = MAX_REQUEST_PIXELS
    overwrite: bool = False


def check_destination(export_dir: PathLike, overwrite: bool) -> ResultFolder:
    """A new or empty folder or, with `overwrite`, an earlier export and whatever was added."""
    folder = ResultFolder(export_dir, "export", Permission(overwrite))
    if (folder.path / MANIFEST).is_file() or folder.receipt_file.is_file():
        if not overwrite:
            raise InputError(f"{export_dir} already holds a model; add --overwrite to replace it.")
    elif any(folder.path.glob("[!.]*")):
        raise InputError(f"{export_dir} holds other files; choose an empty or new --export_dir.")
    folder.check(MANIFEST)
    return folder


def export_model(
    model: ContextAwareNetwork | Refiner | SubjectHead,
    export_dir: PathLike,
    options: ExportOptions | None = None,
) -> Manifest:
    """Write `model` as a draft, run it beside the checkpoint, and only then give it its name."""
    options = options or ExportOptions()
    folder = check_destination(export_dir, options.overwrite)
    litert_only = not isinstance(model, ContextAwareNetwork)
    if litert_only and options.format == "saved_model":
        raise InputError("This model needs our other steps, so it exports as --format=tflite only.")
    is_litert = litert_only or options.format == "tflite"
    if is_litert and options.precision != "float32":
        raise InputError("LiteRT models run in float32; leave --precision out.")
    with folder.draft() as draft, full_precision():
        if isinstance(model, Refiner):
            manifest = export_refiner(model, draft)
        elif isinstance(model, SubjectHead):
            manifest = export_subject_head(model, draft)
        else:
            manifest = _export_network(model, draft, options)
        manifest.write()
    return dataclasses.replace(manifest, folder=Path(export_dir))


def _export_network(network: ContextAwareNetwork, folder: Path, options: ExportOptions) -> Manifest:
    window, sizes = Window(network), network.options
    activations = 4 * (sizes.skip_channels + sizes.decoder_channels) + 640 * sizes.width + 96
    manifest = Manifest(
        folder,
        "context_aware",
        options.format or "saved_model",
        has_foreground=sizes.foreground_decoder,
        pooled_channels=window.pooled_channels,
        floats_per_pixel=int(activations),
        parameters=network.count_params(),
        network=dataclasses.asdict(sizes),
    )
    module = ServingModule(window, options.precision, options.max_pixels)
    if manifest.format == "tflite":
        write_litert(window.with_weights("float32").get_concrete_function(), module, folder)
        if sizes.two_alphas:  # such networks are small
            write_weights(network, folder, "float32")
    else:
        _write_saved_model(window, module, folder)

    rgb, trimap = probe((97, 113))
    expected = network({"image": to_float(rgb)[None], "trimap": to_float(trimap)[None, ..., None]})
    expected["alpha"] = expected.pop("stored_alpha", expected["alpha"])

    def exported(precision: str) -> tuple[np.ndarray, np.ndarray]:
        return ContextAwareMethod(manifest, NetworkOptions(precision)).run_network(rgb, trimap)

    def errors(alpha: np.ndarray, foreground: np.ndarray) -> dict[str, np.ndarray]:
        results = {"alpha": alpha, "foreground": foreground}
        return {
            name: np.abs(np.squeeze(tensor).clip(0, 1) - results[name])[trimap == UNKNOWN]
            for name, tensor in expected.items()
        }

    for error in errors(*exported("float32")).values():
        require_agreement(error.max(), FLOAT32_TOLERANCE)
    if manifest.format == "tflite":
        return manifest
    reduced = errors(*exported("bfloat16"))
    bfloat16 = bool(reduced["alpha"].mean() <= REDUCED_TOLERANCE)
    if options.precision == "bfloat16" and not bfloat16:
        raise InputError("bfloat16 changes this model's alpha too much; leave --precision out.")
    if trimap.size <= options.max_pixels:
        signature = tf.saved_model.load(str(folder)).signatures["serving_default"]
        served = signature(image=tf.constant(rgb[None]), trimap=tf.constant(trimap[None]))
        error = errors(served["alpha"].numpy()[0], served["foreground"].numpy()[0])["alpha"]
        require_agreement(error.mean(), REDUCED_TOLERANCE)
    return dataclasses.replace(manifest, bfloat16=bfloat16)


def _write_saved_model(window: Window, module: ServingModule, folder: Path) -> None:
    tf.saved_model.save(module, str(folder), module.signatures())
    for precision in ("float32", "bfloat16"):
        file = folder / WINDOW_GRAPH.format(precision=precision)
        file.parent.mkdir(exist_ok=True)
        file.write_bytes(window.weightless_graph(precision))
