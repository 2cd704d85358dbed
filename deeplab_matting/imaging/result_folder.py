"""Publishing a set of files that belong together, such as a report or an export, into a folder.

The receipt, `.deeplab-matting-<command>.json`, maps each file that the command wrote to its
SHA-256 digests: one, or the old and the new while they are being swapped.
"""

import contextlib
from collections.abc import Iterable, Iterator
from pathlib import Path

from deeplab_matting.errors import InputError
from deeplab_matting.imaging.drafts import clear_abandoned_drafts, draft_in, move_into_place
from deeplab_matting.imaging.files import (
    PathLike,
    check_writable,
    is_read_only,
    real_path,
    write_json,
)
from deeplab_matting.imaging.ownership import Origin, Permission, file_digest
from deeplab_matting.versioned import stored_fields

FORMAT_VERSION = 1

Receipt = dict[str, list[str]]


class ResultFolder:
    """One command's files in a folder that may hold anything else."""

    def __init__(self, path: PathLike, command: str, permission: Permission) -> None:
        self.path, self._permission = Path(path), permission
        self.receipt_file = self.path / f".deeplab-matting-{command}.json"

    def check(self, *patterns: str) -> None:
        """Refuse now, before any work, if files with these glob patterns could not be written."""
        check_writable(self.receipt_file)
        for pattern in patterns:
            check_writable(self.path / pattern)
        found = [path for pattern in patterns for path in sorted(self.path.glob(pattern))]
        self._check(path.relative_to(self.path).as_posix() for path in found)

    @contextlib.contextmanager
    def draft(self) -> Iterator[Path]:
        """Yield an empty folder to fill. On success its files take the place of the last set."""
        target = real_path(self.path)
        home = target if target.is_dir() else target.parent
        clear_abandoned_drafts(target.parent)
        clear_abandoned_drafts(target)
        with draft_in(home) as draft:
            draft.mkdir()
            yield draft
            new = {
                path.relative_to(draft).as_posix(): [file_digest(path)]
                for path in sorted(draft.rglob("*"))
                if path.is_file()
            }
            if target.exists():
                self._swap(draft, new)
            else:  # all at once, as TensorFlow Serving needs of a new version
                _write_receipt(draft / self.receipt_file.name, new)
                draft.rename(target)

    def _swap(self, draft: Path, new: Receipt) -> None:
        """Wherever a kill stops this, the receipt covers our files, and no two sets are mixed."""
        self._check(new)
        old = self._read_receipt()
        outdated = [
            name
            for name in old.keys() - new.keys()
            if self._origin(name, old) is Origin.OURS and not is_read_only(self.path / name)
        ]
        both = {name: old.get(name, []) + new.get(name, []) for name in old | new}
        _write_receipt(self.receipt_file, both)
        for name in [*outdated, *list(new)[1:]]:  # the first is replaced in one step
            (self.path / name).unlink(missing_ok=True)
        for name in new:
            (self.path / name).parent.mkdir(parents=True, exist_ok=True)
            move_into_place(draft / name, self.path / name)
        _write_receipt(self.receipt_file, new)
        for folder in {(self.path / name).parent for name in outdated}:
            with contextlib.suppress(OSError):  # it holds something else
                folder.rmdir()

    def _check(self, names: Iterable[str]) -> None:
        receipt = self._read_receipt()
        for name in names:
            if (self.path / name).is_file():
                self._permission.check(self.path / name, self._origin(name, receipt))
            check_writable(self.path / name)

    def _origin(self, name: str, receipt: Receipt) -> Origin:
        path = self.path / name
        # A receipt can come with a download, so it never vouches for a file outside its folder.
        inside = real_path(self.path) in real_path(path).parents
        if not (name in receipt and inside and path.is_file()):
            return Origin.UNKNOWN
        return Origin.OURS if file_digest(path) in receipt[name] else Origin.CHANGED

    def _read_receipt(self) -> Receipt:
        file = self.receipt_file
        if not file.exists():
            return {}
        damaged = InputError(f"{file} is damaged; delete it, and add --overwrite.")
        with stored_fields(file.read_bytes(), FORMAT_VERSION, file, damaged) as fields:
            return {name: list(digests) for name, digests in dict(fields["files"]).items()}


def _write_receipt(file: Path, receipt: Receipt) -> None:
    write_json(file, {"files": receipt}, FORMAT_VERSION)
