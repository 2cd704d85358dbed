"""The pretrained segmenters on disk: where they are kept, and having them converted once.

The weights folder holds `<model>/model.safetensors`, downloaded or put there by the user, and
`litert-<version>/<part>/`, which is all that later runs read. A child process does the
downloading and converting, so that TensorFlow's import and memory never reach this one.
"""

import dataclasses
import json
import logging
import os
import sys
from collections.abc import Iterable
from pathlib import Path

from deeplab_matting.errors import InputError
from deeplab_matting.imaging.files import PathLike
from deeplab_matting.runtime.litert import LiteRtModel
from deeplab_matting.runtime.manifest import read_manifest

# Raise it when a part's inputs or outputs change. Releases then share a folder in peace.
CONVERSION_VERSION = 1
SAM_SIDE = 672  # photos are squashed to this square
SAM_POINTS = 16  # the most that one prompt holds


@dataclasses.dataclass(frozen=True)
class Pretrained:
    """A model on the Hugging Face hub, pinned to one revision and to its file's digest."""

    hub_name: str
    revision: str
    sha256: str
    megabytes: int

    def file(self, folder: Path) -> Path:
        """Where its download lies in the weights `folder`."""
        return folder / self.hub_name.split("/")[1] / "model.safetensors"


SAM = Pretrained(
    "facebook/sam2.1-hiera-tiny",
    "de431c4043854a71d8101e17995dfe596bf101a5",
    "48c14467e5cf9e51870511feb72c89688e82dd74523142c0538b663e193ac2a7",
    156,
)
DINO = Pretrained(
    "facebook/dinov2-small",
    "ed25f3a31f01632728cabb09d1542f84ab7b0056",
    "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1",
    88,
)
PARTS = {"dino": DINO, "sam_encoder": SAM, "sam_decoder": SAM}


def weights_folder(weights_dir: PathLike | None = None) -> Path:
    """`weights_dir`, else DEEPLAB_MATTING_WEIGHTS, else the user's cache folder."""
    if named := weights_dir or os.environ.get("DEEPLAB_MATTING_WEIGHTS"):
        return Path(named).expanduser().absolute()
    import platformdirs

    return platformdirs.user_cache_path("deeplab_matting", appauthor=False)


def part_folder(folder: Path, part: str) -> Path:
    """Where one of PARTS lies, once converted, in the weights `folder`."""
    return folder / f"litert-{CONVERSION_VERSION}" / part


def open_part(folder: Path, part: str, threads: int = 1) -> LiteRtModel | None:
    """None if it is absent or damaged."""
    try:
        return LiteRtModel(read_manifest(part_folder(folder, part)), threads)
    except InputError:
        return None


def load_parts(folder: Path, parts: Iterable[str], threads: int) -> dict[str, LiteRtModel]:
    """The `parts` by name, after fetching and converting any that `folder` lacks."""
    opened = {part: open_part(folder, part, threads) for part in parts}
    if missing := [part for part, model in opened.items() if model is None]:
        _convert_in_child(folder, missing)
    return {
        part: model or LiteRtModel(read_manifest(part_folder(folder, part)), threads)
        for part, model in opened.items()
    }


def _convert_in_child(folder: Path, parts: list[str]) -> None:
    """The child writes one JSON list a line: a logging level and a message."""
    import subprocess
    import tempfile

    command = [sys.executable, "-P", "-m", "deeplab_matting.cli.converter", str(folder), *parts]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
    with (
        tempfile.TemporaryFile() as chatter,
        subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=chatter,
            env=environment,
        ) as child,
    ):
        try:
            for level, message in map(json.loads, child.stdout or ()):
                if level >= logging.ERROR:
                    raise InputError(message)
                logging.getLogger(__name__).log(level, "%s", message)
            if child.wait():
                chatter.seek(0)
                last = chatter.read().decode(errors="replace").strip().rpartition("\n")[2]
                cause = f"signal {-child.returncode}" if child.returncode < 0 else last
                raise InputError(
                    f"Converting the segmenters stopped ({cause}); it needs 3 GB of memory. "
                    "Run `deeplab-matting download` to try again."
                )
        finally:
            child.kill()
