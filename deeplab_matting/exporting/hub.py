"""Getting a pretrained model's file into the weights folder, and proving that it is the one."""

import hashlib
import io
import logging
from pathlib import Path
from typing import Any

import huggingface_hub
from tqdm import tqdm

from deeplab_matting.errors import InputError
from deeplab_matting.runtime.segmenters import Pretrained

_log = logging.getLogger(__name__)
_CONNECT_SECONDS, _ANSWER_SECONDS = 4, 10
_REPORTED_BYTES = 20_000_000


def fetch(model: Pretrained, folder: Path) -> Path:
    """The path of `model`'s safetensors in `folder`, downloaded if it is not there."""
    path = model.file(folder)
    given = path.exists()
    if not given:
        _download(model, path)
    with path.open("rb") as file:
        if hashlib.file_digest(file, "sha256").hexdigest() == model.sha256:
            return path
    if given:
        raise InputError(
            f"{path} is not {model.hub_name} at revision {model.revision[:7]}; "
            "remove it and run `deeplab-matting download`."
        )
    path.unlink()
    raise InputError(f"{model.hub_name} arrived damaged; run `deeplab-matting download` again.")


def _download(model: Pretrained, path: Path) -> None:
    url = huggingface_hub.hf_hub_url(model.hub_name, path.name, revision=model.revision)
    try:
        # The download itself would retry for minutes before it admitted to being offline.
        timeout: Any = (_CONNECT_SECONDS, _ANSWER_SECONDS)
        huggingface_hub.get_hf_file_metadata(url, timeout=timeout)
        _log.warning(
            "Downloading %s (%d MB) to %s; this happens once.",
            model.hub_name,
            model.megabytes,
            path.parent,
        )
        huggingface_hub.hf_hub_download(
            model.hub_name,
            path.name,
            revision=model.revision,
            local_dir=path.parent,
            tqdm_class=_LoggedProgress,
        )
    except Exception as error:  # the hub's client passes on those of whichever HTTP library it has
        cause = str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__
        raise InputError(
            f"Cannot download {model.hub_name} ({cause}); run `deeplab-matting download` when "
            "online, or name a folder that it filled with --weights_dir."
        ) from None


class _LoggedProgress(tqdm):
    def __init__(self, total: int | None = None, initial: int = 0, **_: Any) -> None:
        super().__init__(total=total, initial=initial, file=io.StringIO(), disable=False)

    def update(self, n: float | None = 1) -> None:
        before = self.n
        super().update(n)
        if self.total and self.n // _REPORTED_BYTES > before // _REPORTED_BYTES:
            _log.info("  %.0f of %.0f MB", self.n / 1e6, self.total / 1e6)
