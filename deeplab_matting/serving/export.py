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
from deeplab_matting.serving.graph import ServingModule, pooled_channels
from deeplab_matting.serving.litert import LiteRtModel
from deeplab_matting.serving.manifest import (
    LITERT_MODEL,
    MANIFEST,
    MAX_REQUEST_PIXELS,
    REFINER_WEIGHTS,
    Manifest,
)
from deeplab_matting.serving.network import NetworkMethod, NetworkOptions

_FLOAT32_TOLERANCE = 2e-3  # the largest difference from the checkpoint
_REDUCED_TOLERANCE = 1 / 255  # the mean difference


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
        }
        if others := sorted({path.name for path in folder.iterdir()} - ours):
            raise InputError(f"{folder} also holds {others[0]}, which would be lost; move it.")


def export_model(
    model: ContextAwareNetwork | Refiner,
    export_dir: PathLike,
    format_name: str | None = None,
    overwrite: bool = False,
    max_pixels: int = MAX_REQUEST_PIXELS,
) -> Manifest:
    """Write the export. This folds `model`'s batch norm, so it cannot be trained afterwards."""
    check_destination(export_dir, overwrite)
    if isinstance(model, Refiner) and format_name == "saved_model":
        raise InputError(
            "A refiner needs our classical steps, so it exports as --format=tflite only."
        )
    with staged(export_dir) as draft:
        draft.mkdir()
        if isinstance(model, Refiner):
            manifest = _export_refiner(model, draft)
        else:
            manifest = _export_network(model, draft, format_name or "saved_model", max_pixels)
        manifest.write()
    return dataclasses.replace(manifest, folder=Path(export_dir))


def _export_network(
    network: ContextAwareNetwork, folder: Path, format_name: str, max_pixels: int
) -> Manifest:
    rgb, trimap = _probe((97, 113))
    expected = network({"image": to_float(rgb)[None], "trimap": to_float(trimap)[None, ..., None]})
    options = network.options
    activations = 4 * (options.skip_channels + options.decoder_channels) + 640 * options.width + 96
    manifest = Manifest(
        folder,
        "context_aware",
        format_name,
        has_foreground=options.foreground_decoder,
        pooled_channels=pooled_channels(network),
        floats_per_pixel=int(activations),
        parameters=network.count_params(),
    )
    network.fold_batch_norm()
    module = ServingModule(network, max_pixels)
    if format_name == "tflite":
        _write_litert(module.window_float32.get_concrete_function(), module, folder)
    else:
        tf.saved_model.save(module, str(folder), module.signatures())

    method = NetworkMethod(manifest, NetworkOptions("float32"))
    unknown, alpha = trimap == UNKNOWN, np.asarray(expected["alpha"])[0, ..., 0]
    results = dict(zip(("alpha", "foreground"), method(rgb, trimap), strict=True))
    for name, tensor in expected.items():
        difference = np.abs(np.squeeze(tensor).clip(0, 1) - results[name])
        _require_agreement(difference[unknown].max(), _FLOAT32_TOLERANCE)
    if format_name == "tflite":
        return manifest
    method.precision = "bfloat16"
    drift = np.abs(method(rgb, trimap)[0] - alpha)[unknown].mean()
    return dataclasses.replace(manifest, bfloat16=bool(drift <= _REDUCED_TOLERANCE))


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
