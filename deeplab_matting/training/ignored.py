"""Settings that the chosen model never reads. A user who changes one expects an effect."""

from collections.abc import Sequence
from typing import Any

import yaml

from deeplab_matting.buckets import read_bytes
from deeplab_matting.errors import InputError
from deeplab_matting.training.config import ExperimentConfig, ModelConfig
from deeplab_matting.training.models import record_kind
from deeplab_matting.training.run_folder import recorded_configs

# Sections or keys. `model.refiner.hints` is absent because every run records it.
_IGNORED_BY_TYPE = {
    "context_aware": ("model.refiner.width",),
    "refiner": ("model.context_aware", "model.dropout", "batch_norm"),
    "subject_head": (
        "model.context_aware", "model.refiner.width", "batch_norm",
        "data.crop_size", "losses.pin_known", "losses.tempering",
    ),
}  # fmt: skip


def refuse_ignored_settings(config: ExperimentConfig, files: Sequence[str], model_dir: str) -> None:
    """Refuse a value that would have no effect, unless it is the default or an earlier release
    stored it: in the run that is to resume, or in one of the config `files`.
    """
    accepted = [_flat(ExperimentConfig().as_dict())]
    accepted += [_flat(stored.as_dict()) for stored in recorded_configs(model_dir)]
    given = (_flat(yaml.safe_load(read_bytes(path)) or {}) for path in files)
    accepted += [values for values in given if values.get("format_version") == 1]
    sections = tuple(f"{section}." for section in _ignored_sections(config.model))
    for key, value in _flat(config.as_dict()).items():
        if f"{key}.".startswith(sections) and all(value != each.get(key) for each in accepted):
            raise InputError(
                f"{key} has no effect on a {config.model.type} model that learns from "
                f"{record_kind(config.model)}; remove that setting."
            )


def _ignored_sections(model: ModelConfig) -> tuple[str, ...]:
    # Only patches are composited, and so augmented, as they are read.
    augmentation = () if record_kind(model) == "patches" else ("data.augmentation",)
    return (*_IGNORED_BY_TYPE[model.type], *augmentation)


def _flat(values: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    flat = {}
    for name, value in values.items():
        key = prefix + name
        flat.update(_flat(value, f"{key}.") if isinstance(value, dict) else {key: value})
    return flat
