"""Image matting: a photo in, with or without a guide; alpha and foreground colours out."""

import importlib
from typing import TYPE_CHECKING, Any

from deeplab_matting.errors import InputError, NoSubjectError, SegmentersError

if TYPE_CHECKING:
    from deeplab_matting.imaging.matte import Matte
    from deeplab_matting.imaging.sources import NamedFile
    from deeplab_matting.matter import Matter, cutout, load_matter

__all__ = [
    "InputError",
    "Matte",
    "Matter",
    "NamedFile",
    "NoSubjectError",
    "SegmentersError",
    "cutout",
    "load_matter",
]


def __getattr__(name: str) -> Any:
    # On demand, so that `--help` is instant and `modeling` needs nothing but Keras.
    if name in __all__:
        module = "imaging.sources" if name == "NamedFile" else "matter"
        return getattr(importlib.import_module(f"deeplab_matting.{module}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
