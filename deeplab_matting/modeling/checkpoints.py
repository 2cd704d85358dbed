"""Reading tensors by name from TF1 checkpoints (DeepLab's, the authors') and from our own."""

import dataclasses
import re
import shutil
import tarfile
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import IO, cast

import numpy as np
import tensorflow as tf

from deeplab_matting.errors import InputError
from deeplab_matting.modeling.context_aware import (
    CONTEXT_SCOPE,
    MATTING_SCOPE,
    ContextAwareNetwork,
    ContextAwareOptions,
)
from deeplab_matting.modeling.layers import Block

FOREGROUND_SCOPES = ("patch/seg_decoder/", "logits/logits/patch_seg_")

_OUR_KEY = re.compile(r"model/(.*)/\.ATTRIBUTES/VARIABLE_VALUE")


@dataclasses.dataclass(frozen=True)
class Checkpoint:
    """Tensors by their TF1 names, each read only when it is asked for."""

    path: str  # as the user gave it
    prefix: str
    shapes: dict[str, tuple[int, ...]]
    read: Callable[[str], np.ndarray]

    def tensor(self, name: str, shape: Iterable[int]) -> np.ndarray:
        """The tensor `name`, which must exist and have this `shape`."""
        if name not in self.shapes:
            raise InputError(f"{self.path} lacks the tensor {name}; is it the right checkpoint?")
        if self.shapes[name] != tuple(shape):
            raise InputError(
                f"{name} in {self.path} has shape {list(self.shapes[name])}, not {list(shape)}; "
                "is it the right checkpoint?"
            )
        return self.read(name)


@dataclasses.dataclass(frozen=True)
class LoadReport:
    """The names of the variables that a checkpoint filled, and of those left as they were."""

    loaded: list[str]
    new: list[str]

    def __str__(self) -> str:
        parts = sorted({_part(name) for name in self.new})
        new = f"{len(self.new)} are new, in {', '.join(parts)}" if parts else "none is new"
        return f"{len(self.loaded)} tensors loaded; {new}."


def open_checkpoint(path: str) -> Checkpoint:
    """Open a prefix, one of its files, its folder or a tarball."""
    scratch = None
    location = path
    if path.endswith((".tar.gz", ".tgz", ".tar")) and tf.io.gfile.exists(path):
        scratch = tempfile.TemporaryDirectory()
        location = _unpack(path, scratch.name)
    prefix = _find_prefix(location, path)
    try:
        reader = tf.train.load_checkpoint(prefix)
    except (tf.errors.OpError, ValueError, RuntimeError):
        raise InputError(f"{prefix}.index is damaged; copy the checkpoint again.") from None
    shapes = reader.get_variable_to_shape_map()
    ours = {key: match[1] for key in shapes if (match := _OUR_KEY.fullmatch(key))}
    keys = {name.replace(".S", "/"): key for key, name in ours.items()} or {k: k for k in shapes}

    def read(name: str, _keep_alive: object = scratch) -> np.ndarray:
        try:
            return reader.get_tensor(keys[name])
        except (tf.errors.OpError, IndexError, RuntimeError):
            raise InputError(
                f"Cannot read {name}: {prefix}.data-* is missing or damaged; copy it again."
            ) from None

    return Checkpoint(path, prefix, {name: tuple(shapes[key]) for name, key in keys.items()}, read)


def restore(model: Block, checkpoint: Checkpoint, may_be_new: tuple[str, ...] = ()) -> LoadReport:
    """Load every variable. Only scopes in `may_be_new` may be absent, and only as a whole."""
    absent = not any(name.startswith(may_be_new) for name in checkpoint.shapes)
    report = LoadReport([], [])
    for name, variable in model.named_variables().items():
        if absent and name.startswith(may_be_new):
            report.new.append(name)
        else:
            variable.assign(checkpoint.tensor(name, variable.shape))
            report.loaded.append(name)
    return report


def load_released_network(checkpoint: Checkpoint) -> ContextAwareNetwork:
    """One of the authors' models, with a foreground decoder if the checkpoint has one."""
    has_colours = any(name.startswith(FOREGROUND_SCOPES[0]) for name in checkpoint.shapes)
    network = ContextAwareNetwork(ContextAwareOptions(foreground_decoder=has_colours))
    restore(network, checkpoint)
    return network


def start_from_deeplab(network: ContextAwareNetwork, checkpoint: Checkpoint) -> LoadReport:
    """Load Xception-65 into each encoder, with the ASPP layers that fit.

    The stem's weights for the trimap start at zero, as in Deep Image Matting. Middle units past
    DeepLab's sixteen are new.
    """
    report = LoadReport([], [])
    variables = network.named_variables()
    for name, variable in variables.items():
        scope = next((s for s in (CONTEXT_SCOPE, MATTING_SCOPE) if name.startswith(s)), "")
        theirs = name.removeprefix(f"{scope}/")
        if theirs.startswith("xception_65/"):
            unit = re.search(r"middle_flow/block1/unit_(\d+)", theirs)
            wanted = unit is None or int(unit[1]) <= 16
        else:
            kernel = f"{theirs.split('/')[0]}/weights"
            wanted = bool(scope) and checkpoint.shapes.get(kernel) == tuple(
                variables[f"{scope}/{kernel}"].shape
            )
        if theirs.endswith("entry_flow/conv1_1/weights"):
            colours = checkpoint.tensor(theirs, (3, 3, 3, variable.shape[-1]))
            variable.assign(np.pad(colours, [(0, 0), (0, 0), (0, 1), (0, 0)]))
        elif wanted:
            variable.assign(checkpoint.tensor(theirs, variable.shape))
        (report.loaded if wanted else report.new).append(name)
    return report


def _part(name: str) -> str:
    return "/".join(name.split("/")[: 3 if "/encoder/" in name else 2])


def _unpack(path: str, folder: str) -> str:
    try:
        with tf.io.gfile.GFile(path, "rb") as file, tarfile.open(fileobj=file, mode="r|*") as tar:
            for member in tar:
                if member.isfile() and re.search(r"\.(index|data-\d+-of-\d+)$", member.name):
                    _copy_member(tar, member, Path(folder).resolve())
    except (tarfile.TarError, EOFError) as error:
        raise InputError(f"Cannot unpack {path} ({error}); download it again.") from None
    return folder


def _copy_member(tar: tarfile.TarFile, member: tarfile.TarInfo, folder: Path) -> None:
    """`extract` is safe only with its `filter`, which Python lacks before 3.11.4."""
    target = (folder / member.name.lstrip("/")).resolve()
    if not target.is_relative_to(folder):
        raise tarfile.TarError(f"{member.name} lies outside it")
    target.parent.mkdir(parents=True, exist_ok=True)
    with target.open("wb") as copy:
        shutil.copyfileobj(cast(IO[bytes], tar.extractfile(member)), copy)


def _find_prefix(location: str, shown: str) -> str:
    prefix = re.sub(r"\.(index|meta|data-\d+-of-\d+)$", "", location)
    if tf.io.gfile.exists(f"{prefix}.index"):
        return prefix
    if not tf.io.gfile.isdir(location):
        raise InputError(f"There is no checkpoint at {shown}; give a prefix or its folder.")
    try:
        state = tf.train.get_checkpoint_state(location)
    except ValueError:  # the list of checkpoints is damaged, but they may be whole
        state = None
    if state:
        # The recorded path may be from the machine that trained it.
        latest = tf.io.gfile.join(location, Path(state.model_checkpoint_path).name)
        if tf.io.gfile.exists(f"{latest}.index"):
            return latest
    found = sorted(
        tf.io.gfile.join(parent, name.removesuffix(".index"))
        for parent, _, names in tf.io.gfile.walk(location)
        for name in names
        if name.endswith(".index") and not name.startswith("._")
    )
    if len(found) == 1:
        return found[0]
    if not found:
        raise InputError(f"There is no checkpoint in {shown}; check the path.")
    choices = ", ".join(prefix.removeprefix(location).lstrip("/") for prefix in found)
    raise InputError(f"{shown} holds several checkpoints ({choices}); give the path of one.")
