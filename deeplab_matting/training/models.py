"""Building an experiment's model, and giving it its first or its trained weights."""

import os

import huggingface_hub
import safetensors
import safetensors.numpy
import tensorflow as tf

from deeplab_matting.buckets import read_bytes
from deeplab_matting.data import records
from deeplab_matting.errors import InputError
from deeplab_matting.guides.finder import BUNDLED_HEAD
from deeplab_matting.methods.table import BUNDLED_CONTEXT_AWARE, BUNDLED_REFINER
from deeplab_matting.modeling import checkpoints
from deeplab_matting.modeling.context_aware import ContextAwareNetwork, ContextAwareOptions
from deeplab_matting.modeling.refiner import SECOND_SCOPE, Refiner, RefinerOptions
from deeplab_matting.modeling.subject_head import SubjectHead
from deeplab_matting.modeling.vgg import STAGES, Vgg16
from deeplab_matting.runtime.manifest import WEIGHTS, read_manifest
from deeplab_matting.training.config import (
    CONFIG_FILE,
    ExperimentConfig,
    InitConfig,
    ModelConfig,
    load_config,
)

Model = ContextAwareNetwork | Refiner | SubjectHead

_BUNDLED = {
    ContextAwareNetwork: BUNDLED_CONTEXT_AWARE,
    Refiner: BUNDLED_REFINER,
    SubjectHead: BUNDLED_HEAD,
}


def build_model(config: ModelConfig) -> Model:
    if config.type == "subject_head":
        return SubjectHead()
    if config.type == "refiner":
        return Refiner(RefinerOptions(**config.refiner.as_dict()))
    return ContextAwareNetwork(ContextAwareOptions(**config.context_aware.as_dict()))


def record_kind(config: ModelConfig) -> str:
    """Which of the records' examples this model learns from."""
    if config.type == "context_aware" and config.context_aware.two_alphas:
        return "scenes"
    return {"refiner": "scenes", "subject_head": "views"}.get(config.type, "patches")


def fit_to_records(config: ExperimentConfig, index: records.Index) -> None:
    """Settle, in place, what a config leaves to its records."""
    refiner = config.model.refiner
    if config.model.type == "refiner" and refiner.hints not in (0, index.hints):
        raise InputError(
            f"model.refiner.hints is {refiner.hints} but {config.data.records_dir} holds version "
            f"{index.hints}; make it 0, to follow the records."
        )
    if config.model.context_aware.two_alphas and index.hints == 1 and "scenes" in index.counts:
        raise InputError(
            f"The scenes in {config.data.records_dir} hold one kind of alpha; prepare them again."
        )
    refiner.hints = index.hints


def initialise(model: Model, config: InitConfig) -> checkpoints.LoadReport | None:
    """Load the first weights that `config` names, in place. None if it starts from scratch."""
    if config.source == "scratch":
        return None
    if config.source == "bundled":
        if isinstance(model, ContextAwareNetwork) and model.options != _bundled_options():
            raise InputError(
                "The bundled network has other sizes than model.context_aware; start from "
                "experiments/context_aware.yaml, and leave that section as it is."
            )
        checkpoint = _open_weights(str(_BUNDLED[type(model)] / WEIGHTS))
    elif config.checkpoint:
        checkpoint = checkpoints.open_checkpoint(config.checkpoint)
    else:
        raise InputError(
            f"This experiment starts from a {config.source} checkpoint; add "
            "--params_override=init.checkpoint=PATH, or init.source=scratch."
        )
    if config.source == "deeplab" and isinstance(model, ContextAwareNetwork):
        return checkpoints.start_from_deeplab(model, checkpoint)
    report = checkpoints.restore(
        model, checkpoint, may_be_new=(*checkpoints.FOREGROUND_SCOPES, SECOND_SCOPE)
    )
    encoders = {
        name for name in checkpoint.shapes if "/encoder/" in name and name.endswith("weights")
    }
    if unused := sorted(encoders - set(report.loaded)):
        raise InputError(f"This model has no place for {unused[0]}; is {checkpoint.path} its own?")
    return report


def load_trained_model(path: str) -> Model:
    """The model in one of our runs, its `best` folder or a checkpoint there; or the authors'.

    "bundled", unless there is a checkpoint of that name, is the paper's network as we ship it.
    """
    if path == "bundled" and not tf.io.gfile.glob("bundled") + tf.io.gfile.glob("bundled.index"):
        network = ContextAwareNetwork(_bundled_options())
        initialise(network, InitConfig(source="bundled"))
        return network
    checkpoint = checkpoints.open_checkpoint(path)
    config_file = tf.io.gfile.join(os.path.dirname(checkpoint.prefix), CONFIG_FILE)
    if not tf.io.gfile.exists(config_file):
        return checkpoints.load_released_network(checkpoint)
    model = build_model(load_config([config_file]).model)
    checkpoints.restore(model, checkpoint)
    return model


def load_vgg(source: str) -> Vgg16:
    """`source` is a .safetensors file, or a name on Hugging Face."""
    names = [
        f"features.{n}.{leaf}" for stage in STAGES for n in stage for leaf in ("weight", "bias")
    ]
    try:
        path = source
        if not source.endswith(".safetensors"):
            path = huggingface_hub.hf_hub_download(source, "model.safetensors")
        checkpoint = _open_weights(path)
        return Vgg16({name: checkpoint.read(name) for name in names})
    except (OSError, ValueError, KeyError, tf.errors.OpError, safetensors.SafetensorError):
        raise InputError(
            f"Cannot load VGG16 from {source}; point losses.vgg_weights at the "
            "model.safetensors of timm/vgg16.tv_in1k."
        ) from None


def _bundled_options() -> ContextAwareOptions:
    return ContextAwareOptions(**read_manifest(BUNDLED_CONTEXT_AWARE).network)


def _open_weights(path: str) -> checkpoints.Checkpoint:
    tensors = safetensors.numpy.load(read_bytes(path))
    shapes = {name: tensor.shape for name, tensor in tensors.items()}
    return checkpoints.Checkpoint(path, path, shapes, lambda name: tensors[name].astype("float32"))
