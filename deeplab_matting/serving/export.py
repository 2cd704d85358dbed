"""Writing a model as a SavedModel or a LiteRT model, checked before it is published."""

import contextlib
import dataclasses
import io
from pathlib import Path

import numpy as np
import safetensors.numpy
import tensorflow as tf

from deeplab_matting.classical.hints import compute_hints
from deeplab_matting.errors import InputError
from deeplab_matting.imaging.files import PathLike, check_writable, staged
from deeplab_matting.imaging.hint_layout import HINT_CHANNELS
from deeplab_matting.imaging.photo import read_photo, to_float
from deeplab_matting.imaging.sample import DEMO_PHOTO, DEMO_TRIMAP
from deeplab_matting.imaging.trimap import UNKNOWN, read_trimap
from deeplab_matting.modeling.context_aware import ContextAwareNetwork
from deeplab_matting.modeling.refiner import Refiner
from deeplab_matting.serving.litert import LiteRtModel
from deeplab_matting.serving.manifest import (
    LITERT_MODEL,
    MANIFEST,
    MAX_REQUEST_PIXELS,
    REFINER_WEIGHTS,
    WINDOW_GRAPH,
    Manifest,
)
from deeplab_matting.serving.network import NetworkMethod, NetworkOptions
from deeplab_matting.serving.signatures import ServingModule
from deeplab_matting.serving.window import Window

_FLOAT32_TOLERANCE = 2e-3  # the largest difference from the checkpoint
_REDUCED_TOLERANCE = 1 / 255  # the mean difference


@dataclasses.dataclass(frozen=True)
class ExportOptions:
    format: str | None = None  # "saved_model" or "tflite"; by default the first that suits
    precision: str = "float32"  # of a SavedModel's signatures
    max_pixels: int = MAX_REQUEST_PIXELS
    overwrite: bool = False


def check_destination(export_dir: PathLike, overwrite: bool) -> None:
    folder = Path(export_dir)
    check_writable(folder / MANIFEST)
    if folder.is_dir() and any(folder.iterdir()):
        if not (folder / MANIFEST).is_file():
            raise InputError(f"{folder} holds other files; choose an empty or new --export_dir.")
        if not overwrite:
            raise InputError(f"{folder} already holds a model; add --overwrite to replace it.")
        ours = {
            MANIFEST,
            LITERT_MODEL,
            REFINER_WEIGHTS,
            "saved_model.pb",
            "fingerprint.pb",
            "variables",
            "assets",
            "assets.extra",
        }
        if others := sorted({path.name for path in folder.iterdir()} - ours):
            raise InputError(f"{folder} also holds {others[0]}, which would be lost; move it.")


def export_model(
    model: ContextAwareNetwork | Refiner, export_dir: PathLike, options: ExportOptions | None = None
) -> Manifest:
    options = options or ExportOptions()
    check_destination(export_dir, options.overwrite)
    if isinstance(model, Refiner) and options.format == "saved_model":
        raise InputError(
            "A refiner needs our classical steps, so it exports as --format=tflite only."
        )
    is_litert = isinstance(model, Refiner) or options.format == "tflite"
    if is_litert and options.precision != "float32":
        raise InputError("LiteRT models run in float32; leave --precision out.")
    with staged(export_dir) as draft:
        draft.mkdir()
        if isinstance(model, Refiner):
            manifest = _export_refiner(model, draft)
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
    )
    module = ServingModule(window, options.precision, options.max_pixels)
    if manifest.format == "tflite":
        _write_litert(window.with_weights("float32").get_concrete_function(), module, folder)
    else:
        _write_saved_model(window, module, folder)

    rgb, trimap = _probe((97, 113))
    expected = network({"image": to_float(rgb)[None], "trimap": to_float(trimap)[None, ..., None]})

    def errors(alpha: np.ndarray, foreground: np.ndarray) -> dict[str, np.ndarray]:
        results = {"alpha": alpha, "foreground": foreground}
        return {
            name: np.abs(np.squeeze(tensor).clip(0, 1) - results[name])[trimap == UNKNOWN]
            for name, tensor in expected.items()
        }

    for error in errors(*NetworkMethod(manifest, NetworkOptions("float32"))(rgb, trimap)).values():
        _require_agreement(error.max(), _FLOAT32_TOLERANCE)
    if manifest.format == "tflite":
        return manifest
    reduced = errors(*NetworkMethod(manifest, NetworkOptions("bfloat16"))(rgb, trimap))
    bfloat16 = bool(reduced["alpha"].mean() <= _REDUCED_TOLERANCE)
    if options.precision == "bfloat16" and not bfloat16:
        raise InputError("bfloat16 changes this model's alpha too much; leave --precision out.")
    if trimap.size <= options.max_pixels:
        signature = tf.saved_model.load(str(folder)).signatures["serving_default"]
        served = signature(image=tf.constant(rgb[None]), trimap=tf.constant(trimap[None]))
        error = errors(served["alpha"].numpy()[0], served["foreground"].numpy()[0])["alpha"]
        _require_agreement(error.mean(), _REDUCED_TOLERANCE)
    return dataclasses.replace(manifest, bfloat16=bfloat16)


def _write_saved_model(window: Window, module: ServingModule, folder: Path) -> None:
    tf.saved_model.save(module, str(folder), module.signatures())
    for precision in ("float32", "bfloat16"):
        file = folder / WINDOW_GRAPH.format(precision=precision)
        file.parent.mkdir(exist_ok=True)
        file.write_bytes(window.weightless_graph(precision))


def _export_refiner(refiner: Refiner, folder: Path) -> Manifest:
    """Weights are stored as float16, and once more as plain tensors for fine-tuning."""

    def refine(hints: tf.Tensor) -> dict[str, tf.Tensor]:
        return refiner({"hints": tf.cast(hints, tf.float32) * (1 / 255)})

    module = tf.Module()
    module.weights = [variable.value for variable in refiner.weights]
    signature = [tf.TensorSpec([1, None, None, HINT_CHANNELS], tf.uint8, "hints")]
    module.refine = tf.function(refine, signature, autograph=False)
    _write_litert(module.refine.get_concrete_function(), module, folder, float16=True)
    weights = {name: v.numpy().astype(np.float16) for name, v in refiner.named_variables().items()}
    (folder / REFINER_WEIGHTS).write_bytes(safetensors.numpy.save(weights))

    manifest = Manifest(folder, "refiner", "tflite", parameters=refiner.count_params())
    rgb, trimap = _probe((96, 112))
    hints = compute_hints(to_float(rgb), trimap)[None]
    results = LiteRtModel(manifest, threads=1)(hints=hints)
    for name, tensor in refine(hints).items():
        difference = np.abs(tensor.numpy() - results[name])[0, trimap == UNKNOWN]
        _require_agreement(difference.mean(), _REDUCED_TOLERANCE)
    return manifest


def _write_litert(
    function: tf.types.experimental.ConcreteFunction,
    module: tf.Module,
    folder: Path,
    float16: bool = False,
) -> None:
    converter = tf.lite.TFLiteConverter.from_concrete_functions([function], module)
    if float16:
        converter.optimizations = [tf.lite.Optimize.DEFAULT]
        converter.target_spec.supported_types = [tf.float16]
    with contextlib.redirect_stdout(io.StringIO()):
        (folder / LITERT_MODEL).write_bytes(converter.convert())


def _probe(shape: tuple[int, int]) -> tuple[np.ndarray, np.ndarray]:
    """Hair against a wall, with all three regions."""
    photo, window = read_photo(DEMO_PHOTO), np.s_[: shape[0], 130 : 130 + shape[1]]
    return photo.rgb[window].copy(), read_trimap(DEMO_TRIMAP, photo)[window].copy()


def _require_agreement(difference: float, tolerance: float) -> None:
    if not difference <= tolerance:
        raise InputError(
            f"The export differs from its checkpoint by {difference:.2g}, so nothing was written; "
            "check that the checkpoint's weights are finite."
        )
