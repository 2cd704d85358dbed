"""The one list of methods, which the API, the flags, `evaluate` and the benchmarks all read.

A method's module is imported only when it is loaded, so that `--help` is instant.
"""

import dataclasses
import importlib
from pathlib import Path
from typing import TYPE_CHECKING

from deeplab_matting.errors import InputError

if TYPE_CHECKING:
    from deeplab_matting.imaging.files import PathLike
    from deeplab_matting.methods.method import Method, NetworkOptions

BUNDLED_REFINER = Path(__file__).parents[1] / "assets" / "refiner"
BUNDLED_CONTEXT_AWARE = BUNDLED_REFINER.with_name("context_aware")


@dataclasses.dataclass(frozen=True)
class Row:
    implementation: str  # a `Method`, as module.Class within this package
    export: Path | None = None  # the stored model that it runs
    has_options: bool = False  # whether it takes `NetworkOptions`


METHODS = {
    "refined": Row("refined.RefinedMethod", BUNDLED_REFINER),
    "context_aware": Row("context_aware.ContextAwareMethod", BUNDLED_CONTEXT_AWARE, True),
    "sparse": Row("classical.SparseMethod"),
    "closed_form": Row("classical.ClosedFormMethod"),
}
DEFAULT_METHOD = "refined"

# The method that runs an export, by its manifest's kind.
_EXPORTS = {"refiner": "refined", "context_aware": "context_aware"}


def load_method(name: str | None, model: "PathLike | None", options: "NetworkOptions") -> "Method":
    """One of METHODS by `name`, or whichever runs the exported `model`."""
    from deeplab_matting.runtime.manifest import read_manifest

    if name is not None and model is not None:
        raise InputError("Give a method or a model, not both.")
    if name not in (None, *METHODS):
        raise InputError(f"Unknown method {name}; choose from {', '.join(METHODS)}.")
    row = METHODS[name or DEFAULT_METHOD]
    folder = row.export if model is None else model
    manifest = None if folder is None else read_manifest(folder)
    if manifest and manifest.kind not in _EXPORTS:
        raise InputError(
            f"{model} is a {manifest.kind} model, which does not matte; check --model."
        )
    row = METHODS[_EXPORTS[manifest.kind]] if manifest else row
    module, class_name = row.implementation.split(".")
    method = getattr(importlib.import_module(f"deeplab_matting.methods.{module}"), class_name)
    if row.has_options:
        return method(manifest, options)
    if options != type(options)():
        raise InputError("precision, memory_gb and canvas apply to the paper's network only.")
    return method(manifest) if manifest else method()
