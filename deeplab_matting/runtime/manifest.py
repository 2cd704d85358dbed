"""`matting.json`: what an exported folder holds, and in which version of the format."""

import dataclasses
from pathlib import Path
from typing import Any

from deeplab_matting.errors import InputError
from deeplab_matting.imaging.files import PathLike, write_json
from deeplab_matting.versioned import stored_fields

FORMAT_VERSION = 2
MAX_REQUEST_PIXELS = 4_500_000  # by default; a little over the authors' canvas
MANIFEST, LITERT_MODEL, WEIGHTS = "matting.json", "model.tflite", "weights.safetensors"
WINDOW_GRAPH = "assets.extra/window_{precision}.pb"  # what `cutout` runs of a SavedModel


@dataclasses.dataclass(frozen=True)
class Manifest:
    """All that is needed to run an export, short of the model's own files."""

    folder: Path
    kind: str  # "context_aware", "refiner" or "subject_head"
    format: str  # "saved_model" or "tflite"
    has_foreground: bool = True
    pooled_channels: int = 0  # of the encoders' global means, side by side
    floats_per_pixel: int = 0  # activations alive at once
    parameters: int = 0
    bfloat16: bool = False  # whether it passed the export's check at that precision
    # The paper's network: its ContextAwareOptions. Format 1 did not say, and meant the paper's
    # design, with one alpha and image pooling.
    network: dict[str, Any] = dataclasses.field(default_factory=dict)
    # A refiner's input: the version of its hints; the multiple that sides are padded to; and the
    # pixels that a tile needs around it. Format 1 did not say, and meant these.
    hints: int = 1
    stride: int = 16
    margin: int = 16
    format_version: int = FORMAT_VERSION

    @property
    def two_alphas(self) -> bool:
        """Whether the paper's network gives `stored_alpha`, with `alpha` as coverage."""
        return self.network.get("two_alphas", False)

    def write(self) -> None:
        fields = {key: value for key, value in dataclasses.asdict(self).items() if key != "folder"}
        write_json(self.folder / MANIFEST, fields, self.format_version)


def read_manifest(path: PathLike) -> Manifest:
    """`path` is an export, a file in one, or a TensorFlow Serving folder of numbered exports."""
    folder = Path(path).parent if Path(path).is_file() else Path(path)
    versions = [
        file.parent for file in folder.glob(f"*/{MANIFEST}") if file.parent.name.isdecimal()
    ]
    if not (folder / MANIFEST).is_file():
        if not versions:
            raise InputError(f"{path} is not an exported model; make one with `export`.")
        folder = max(versions, key=lambda version: int(version.name))
    text = (folder / MANIFEST).read_bytes()
    with stored_fields(text, FORMAT_VERSION, path, damaged(folder)) as fields:
        return Manifest(folder, **fields)


def damaged(folder: Path) -> InputError:
    """The error for an export that cannot be read."""
    return InputError(f"The model in {folder} is damaged or incomplete; export or copy it again.")
