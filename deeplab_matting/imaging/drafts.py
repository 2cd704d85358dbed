"""Hidden drafts, in which a file or a folder is made before one rename puts it in place.

A draft's name says which machine and process own it, so that a later run can tell whether it was
abandoned.
"""

import contextlib
import os
import platform
import re
import shutil
import time
import zlib
from collections.abc import Iterator
from pathlib import Path

_MACHINE = f"{zlib.crc32(os.fsencode(platform.node())):08x}"
_DRAFT = re.compile(r"\.deeplab-matting-(?P<machine>\w{8})-(?P<process>\d+)-\w{12}\.partial")
_ABANDONED_AFTER = 7 * 24 * 3600  # seconds; we cannot ask another machine whether it still runs


@contextlib.contextmanager
def draft_in(folder: Path) -> Iterator[Path]:
    """A hidden path in `folder` that no other writer has. Whatever is left there is removed."""
    folder.mkdir(parents=True, exist_ok=True)
    draft = folder / f".deeplab-matting-{_MACHINE}-{os.getpid()}-{os.urandom(6).hex()}.partial"
    try:
        yield draft
    finally:
        _remove(draft)


def clear_abandoned_drafts(folder: Path) -> None:
    """Remove what killed runs left in `folder`, and nothing that a running one is writing."""
    for draft in folder.glob(".deeplab-matting-*.partial"):
        if owner := _DRAFT.fullmatch(draft.name):
            import psutil  # seldom needed

            with contextlib.suppress(OSError):  # it has just been renamed, or is another user's
                died = owner["machine"] == _MACHINE and not psutil.pid_exists(int(owner["process"]))
                if died or time.time() - draft.stat().st_mtime > _ABANDONED_AFTER:
                    _remove(draft)


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    path.unlink(missing_ok=True)


def move_into_place(draft: Path, path: Path) -> None:
    """Rename `draft` to `path`, which keeps its permissions: a private file stays private."""
    with contextlib.suppress(OSError):  # it is new, or its file system has no modes
        shutil.copymode(path, draft)
    draft.replace(path)
