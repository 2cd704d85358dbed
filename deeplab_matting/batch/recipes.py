"""Digests of all that an output is made from, which tell a rerun what is out of date.

Files count by their content, not by their names.
"""

import dataclasses
import hashlib
import importlib.metadata
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from deeplab_matting.batch.jobs import Job
from deeplab_matting.batch.options import Loading, Options
from deeplab_matting.guides.finder import BUNDLED_HEAD
from deeplab_matting.imaging.files import list_files
from deeplab_matting.imaging.ownership import file_digest
from deeplab_matting.methods.table import DEFAULT_METHOD, METHODS
from deeplab_matting.runtime.manifest import read_manifest


def recipe_of(loading: Loading, options: Options, guides: Collection[str] = ()) -> str:
    """A digest of the release, the models and every setting. `guides` names the job's GUIDES."""
    method = loading.method or DEFAULT_METHOD
    model = loading.model or METHODS[method].export
    # Scribbles of one colour need the finder too, which only their pixels would tell.
    finds_subjects = options.needs_segmenters(guides) or set(guides) == {"scribbles"}
    head = (loading.subject_head or BUNDLED_HEAD) if finds_subjects else None
    exports = filter(None, [model, head])
    files = [file for export in exports for file in list_files(read_manifest(export).folder)]
    background = options.background and dataclasses.replace(options.background, name="")
    settings = [
        dataclasses.replace(
            loading, method=method, model=None, weights_dir=None, subject_head=None
        ),
        dataclasses.replace(options, background=background),
    ]
    return _digest(files, [importlib.metadata.version("deeplab-matting"), settings])


def recipe_for(job: Job, recipe: str) -> str:
    """A digest of `recipe`, from `recipe_of`, and of one photo and its guides."""
    return _digest(job.inputs, [recipe, list(job.guides)])


def _digest(files: Sequence[Path], settings: object) -> str:
    parts = [_fingerprint(settings), *map(file_digest, files)]
    return hashlib.sha256(" ".join(parts).encode(errors="replace")).hexdigest()[:32]


def _fingerprint(value: object) -> str:
    """Text that differs whenever `value` does, through dataclasses, containers and arrays."""
    if dataclasses.is_dataclass(value):
        value = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, Mapping):
        value = sorted(value.items(), key=lambda item: repr(item[0]))
    if isinstance(value, set | frozenset):
        value = sorted(map(_fingerprint, value))
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_fingerprint, value))}]"
    if array := getattr(value, "__array_interface__", None):  # its repr leaves out most values
        content = hashlib.sha256(memoryview(value).tobytes()).hexdigest()  # type: ignore[arg-type]
        return f"{array['typestr']} {array['shape']} {content}"
    return repr(value)
