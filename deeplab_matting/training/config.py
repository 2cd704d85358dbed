"""An experiment's settings: defaults, then YAML files, then `--params_override`."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import tensorflow as tf
import yaml
from official.modeling import hyperparams

from deeplab_matting.buckets import read_bytes, write_text
from deeplab_matting.data.augmentation import Augmentation
from deeplab_matting.errors import InputError
from deeplab_matting.modeling.context_aware import ContextAwareOptions
from deeplab_matting.modeling.refiner import RefinerOptions
from deeplab_matting.training.losses import LossWeights
from deeplab_matting.versioned import refuse_newer

FORMAT_VERSION = 2  # of a run: its params.yaml and its checkpoints
CONFIG_FILE = "params.yaml"


@dataclass
class ContextAwareConfig(ContextAwareOptions, hyperparams.Config):
    foreground_decoder: bool = False  # all the defaults together are the paper's model 3


@dataclass
class RefinerConfig(RefinerOptions, hyperparams.Config):
    hints: int = 0  # those of the records


@dataclass
class AugmentationConfig(Augmentation, hyperparams.Config):
    pass


@dataclass
class LossConfig(LossWeights, hyperparams.Config):
    pass


@dataclass
class ModelConfig(hyperparams.Config):
    type: str = "context_aware"
    context_aware: ContextAwareConfig = field(default_factory=ContextAwareConfig)
    refiner: RefinerConfig = field(default_factory=RefinerConfig)
    dropout: float = 0.1


@dataclass
class InitConfig(hyperparams.Config):
    source: str = "scratch"
    checkpoint: str = ""


@dataclass
class BatchNormConfig(hyperparams.Config):
    freeze: str = "backbone"
    sync: bool = False
    momentum: float = 0.9997


@dataclass
class DataConfig(hyperparams.Config):
    records_dir: str = "records"
    crop_size: int = 225
    global_batch_size: int = 6
    augmentation: AugmentationConfig = field(default_factory=AugmentationConfig)


@dataclass
class OptimizerConfig(hyperparams.Config):
    type: str = "sgd"
    learning_rate: float = 7e-4
    power: float = 0.9
    warmup_steps: int = 0
    momentum: float = 0.9
    decoupled_weight_decay: float = 0.0
    clip_norm: float = 0.0


@dataclass
class TrainerConfig(hyperparams.Config):
    train_steps: int = 1_000_000
    steps_per_loop: int = 20
    checkpoint_interval: int = 2000
    max_to_keep: int = 3
    validation_interval: int = 10_000
    validation_steps: int = 50
    seed: int = 0


@dataclass
class RuntimeConfig(hyperparams.Config):
    distribution_strategy: str = "auto"
    num_gpus: int = -1  # all that are visible
    tpu: str = ""
    mixed_precision_dtype: str = "float32"
    enable_xla: bool = False


@dataclass
class ExperimentConfig(hyperparams.Config):
    format_version: int = FORMAT_VERSION
    model: ModelConfig = field(default_factory=ModelConfig)
    init: InitConfig = field(default_factory=InitConfig)
    batch_norm: BatchNormConfig = field(default_factory=BatchNormConfig)
    data: DataConfig = field(default_factory=DataConfig)
    losses: LossConfig = field(default_factory=LossConfig)
    optimizer: OptimizerConfig = field(default_factory=OptimizerConfig)
    trainer: TrainerConfig = field(default_factory=TrainerConfig)
    runtime: RuntimeConfig = field(default_factory=RuntimeConfig)


_CHOICES = {
    "model.type": ("context_aware", "refiner", "subject_head"),
    "init.source": ("scratch", "deeplab", "run", "bundled"),
    "batch_norm.freeze": ("none", "backbone", "all"),
    "optimizer.type": ("sgd", "adamw", "muon"),
    "runtime.distribution_strategy": (
        "auto", "off", "one_device", "mirrored", "multi_worker_mirrored", "tpu",
    ),
    "runtime.mixed_precision_dtype": ("float32", "bfloat16", "float16"),
}  # fmt: skip
_POSITIVE = re.compile(
    r".*(_size|_channels|_widening|_interval|\.width|_scale)"
    r"|.*(train_steps|per_loop|to_keep|validation_steps)"
)


def find_config(path: str) -> str:
    """The file at `path`. Failing that, `experiments/NAME.yaml` means the one that we ship."""
    if tf.io.gfile.exists(path) and not tf.io.gfile.isdir(path):
        return path
    if Path(path).parent != Path("experiments"):
        raise InputError(f"There is no file {path}; check --config_file.")
    package = Path(__file__).parents[1]
    # An install holds them in the package, and a clone beside it.
    shipped = sorted(package.glob("experiments/*.yaml"))
    shipped = shipped or sorted(package.parent.glob("experiments/*.yaml"))
    for file in shipped:
        if file.name == Path(path).name:
            return str(file)
    names = ", ".join(file.name for file in shipped)
    raise InputError(f"There is no file {path}; the experiments are {names}.")


def load_config(files: Sequence[str], override: str = "") -> ExperimentConfig:
    """The defaults, under each YAML file in turn, under `override`: `a.b=1,c=2`, YAML or a file."""
    config = ExperimentConfig()
    for path in map(find_config, files):
        text = read_bytes(path)
        if not text.strip():
            raise InputError(f"{path} is empty; check --config_file.")
        _apply(config, text, path)
    if re.match(r"\s*[\w.]+\s*=", override):
        try:
            override = hyperparams.nested_csv_str_to_json_str(override)
        except ValueError:
            raise InputError("--params_override is malformed; write a.b=1,c.d=2.") from None
    elif override.endswith((".yaml", ".yml")):
        return load_config([*files, override])
    _apply(config, override, "--params_override")
    _check(config)
    return config


def save_config(config: ExperimentConfig, model_dir: str) -> None:
    write_text(tf.io.gfile.join(model_dir, CONFIG_FILE), yaml.safe_dump(config.as_dict()))


def _apply(config: ExperimentConfig, text: str | bytes, origin: str) -> None:
    try:
        _refuse_repeated_keys(yaml.compose(text, yaml.SafeLoader), origin)
        values = yaml.safe_load(text) or {}
    except yaml.YAMLError as error:
        raise InputError(f"{origin} is not valid YAML: {' '.join(str(error).split())}") from None
    if isinstance(values, dict) and "format_version" in values:
        version = _typed(values.pop("format_version"), FORMAT_VERSION, "format_version", origin)
        refuse_newer(version, FORMAT_VERSION, origin)
        if version == 1:
            config.model.refiner.hints = 1  # it had no other
    config.override(_typed(values, config.as_dict(), "", origin))


def _refuse_repeated_keys(node: yaml.Node | None, origin: str) -> None:
    """YAML would keep the last, so a section that is added again would undo the first."""
    seen = set()
    for key, value in node.value if isinstance(node, yaml.MappingNode) else []:
        if str(key.value) in seen:
            line = key.start_mark.line + 1
            raise InputError(f"Line {line} of {origin} repeats {key.value}; merge the two.")
        seen.add(str(key.value))
        _refuse_repeated_keys(value, origin)


def _typed(value: Any, current: Any, key: str, origin: str) -> Any:
    """`value` as the type of the setting that it replaces; Model Garden checks neither."""
    if isinstance(current, dict):
        if not isinstance(value, dict):
            raise InputError(f"{key or 'The top level'} in {origin} must hold `key: value` lines.")
        prefix = f"{key}." if key else ""
        for name in value:
            if name not in current:
                raise InputError(
                    f"Unknown key {prefix}{name} in {origin}; the choices are {', '.join(current)}."
                )
        return {name: _typed(value[name], current[name], prefix + name, origin) for name in value}
    if key in _CHOICES:
        choice = "off" if value is False else str(value).lower()  # YAML reads `off` as a boolean
        if choice not in _CHOICES[key]:
            choices = ", ".join(_CHOICES[key])
            raise InputError(f"{key} in {origin} is {value!r}; it must be one of {choices}.")
        return choice
    if isinstance(current, str) and not isinstance(value, dict | list):
        return "" if value is None else str(value)
    if isinstance(current, bool) and isinstance(value, bool):
        return value
    # YAML reads 1e-4 as text.
    is_number = re.fullmatch(r"-?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", str(value))
    if type(current) in (int, float) and is_number and float(value) == type(current)(float(value)):
        number = type(current)(float(value))
        if number > 0 or (number == 0 and not _POSITIVE.fullmatch(key)) or key.endswith("num_gpus"):
            return number
        raise InputError(f"{key} in {origin} is {value}; make it positive.")
    kind = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}
    raise InputError(f"{key} in {origin} is {value!r}; it must be {kind[type(current)]}.")


def _check(config: ExperimentConfig) -> None:
    if config.model.type == "subject_head":
        _check_subject_head(config)
    else:
        _check_matting(config)
    if config.init.checkpoint and config.init.source in ("scratch", "bundled"):
        raise InputError("init.checkpoint would be ignored; set init.source to deeplab or run.")


def _check_subject_head(config: ExperimentConfig) -> None:
    losses = config.losses
    if not (losses.mask_entropy or losses.mask_overlap):
        raise InputError("Both mask losses are 0; give losses.mask_entropy a weight.")
    colour_losses = losses.colour_l1 or losses.colour_feature or losses.visible_colour
    if colour_losses or losses.deep_matting or config.init.source == "deeplab":
        raise InputError(
            "The subject head takes no colour loss, losses.deep_matting or DeepLab weights."
        )


def _check_matting(config: ExperimentConfig) -> None:
    losses, refiner = config.losses, config.model.type == "refiner"
    colour_losses = losses.colour_l1 or losses.colour_feature or losses.visible_colour
    if not (losses.laplacian or losses.deep_matting or losses.alpha_l1 or losses.alpha_feature):
        raise InputError("Every alpha loss is 0; give losses.laplacian or another a weight.")
    if not refiner and bool(colour_losses) != config.model.context_aware.foreground_decoder:
        raise InputError(
            "model.context_aware.foreground_decoder and the colour losses go together; "
            "switch both on or both off."
        )
    if refiner and (losses.deep_matting or config.init.source == "deeplab"):
        raise InputError("The refiner takes neither losses.deep_matting nor DeepLab weights.")
    if config.model.context_aware.two_alphas and losses.deep_matting:
        raise InputError(
            "losses.deep_matting needs backgrounds, which the scenes of "
            "model.context_aware.two_alphas lack; make it 0."
        )
    if losses.mask_entropy or losses.mask_overlap:
        raise InputError("The mask losses are for model.type subject_head only; make them 0.")
