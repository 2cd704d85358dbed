"""The child process of runtime/segmenters.py: `converter FOLDER PART...` fetches and converts."""

import json
import logging
import os
import sys
from pathlib import Path
from typing import TextIO

import filelock

from deeplab_matting.errors import InputError
from deeplab_matting.exporting.hub import fetch
from deeplab_matting.runtime.segmenters import PARTS, open_part

_log = logging.getLogger("deeplab_matting")


class _ToParent(logging.Handler):
    """Raises once the parent is gone, which ends this process too."""

    def __init__(self, pipe: TextIO) -> None:
        super().__init__()
        self._pipe = pipe

    def emit(self, record: logging.LogRecord) -> None:
        print(json.dumps([record.levelno, record.getMessage()]), file=self._pipe, flush=True)


def convert(folder: Path, parts: list[str]) -> None:
    """Fetch and convert those `parts` that `folder` still lacks once no other process fills it."""
    folder.mkdir(parents=True, exist_ok=True)
    lock = filelock.FileLock(folder / ".lock")
    try:
        lock.acquire(timeout=3)
    except filelock.Timeout:
        _log.warning("Waiting for another process that is filling %s.", folder)
        lock.acquire()
    parts = [part for part in parts if open_part(folder, part) is None]
    for model in dict.fromkeys(PARTS[part] for part in parts):
        fetch(model, folder)
    for number, part in enumerate(parts, 1):
        _log.warning("Converting %s to LiteRT (%d of %d).", part, number, len(parts))
        from deeplab_matting.exporting.segmenters import convert_part

        convert_part(part, folder)
    lock.release()


def main() -> None:
    """A user's fault goes to the parent as a logged error; anything else is a non-zero exit."""
    _log.addHandler(_ToParent(os.fdopen(os.dup(1), "w")))
    _log.setLevel(logging.INFO)
    os.dup2(2, 1)  # what libraries print must not reach the parent's pipe
    os.environ |= {"KERAS_BACKEND": "tensorflow", "CUDA_VISIBLE_DEVICES": "-1"}
    folder, *parts = sys.argv[1:]
    try:
        convert(Path(folder), parts)
    except InputError as error:
        _log.error("%s", error)
    except OSError as error:
        _log.error(
            "Cannot put the segmenters in %s (%s); run `deeplab-matting download` with a "
            "--weights_dir that can be written.",
            folder,
            error.strerror or error,
        )


if __name__ == "__main__":
    main()
