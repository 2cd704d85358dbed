"""Running many jobs, past bad files, and without redoing finished ones or undoing retouching."""

import dataclasses
import hashlib
import importlib.metadata
import math
from collections.abc import Iterator, Sequence
from pathlib import Path

from deeplab_matting.batch.jobs import Job
from deeplab_matting.batch.memory import (
    OUT_OF_MEMORY,
    MemoryBudget,
    default_budget,
    is_out_of_memory,
)
from deeplab_matting.batch.options import Loading, Options
from deeplab_matting.batch.settings import fingerprint
from deeplab_matting.errors import InputError
from deeplab_matting.guides.finder import BUNDLED_HEAD
from deeplab_matting.imaging import ownership
from deeplab_matting.imaging.files import clear_abandoned_drafts, list_files, write_atomically
from deeplab_matting.imaging.photo import read_photo
from deeplab_matting.matter import Matter
from deeplab_matting.methods.table import DEFAULT_METHOD, METHODS
from deeplab_matting.runtime.manifest import read_manifest
from deeplab_matting.threads import core_count, map_ahead


@dataclasses.dataclass
class Outcome:
    """With nothing written and no error, the photo's outputs were up to date."""

    written: bool = False
    errors: list[InputError] = dataclasses.field(default_factory=list)


@dataclasses.dataclass(frozen=True)
class Runner:
    """Each output's seal records a digest of its inputs and of `recipe`."""

    matter: Matter
    options: Options
    recipe: str  # from `recipe_of`
    permission: ownership.Permission

    def run(
        self, jobs: Sequence[Job | InputError], workers: int = 0, memory_gb: float = 0
    ) -> Iterator[Outcome]:
        """Photos run on several threads, so reading and writing overlap with computing."""
        paths = [path for job in jobs if isinstance(job, Job) for path in job.outputs.values()]
        for folder in {path.parent for path in paths}:
            clear_abandoned_drafts(folder)
        budget = MemoryBudget(memory_gb * 1e9 or default_budget(core_count()))

        def attempt(job: Job | InputError) -> Outcome:
            if isinstance(job, InputError):
                return Outcome(errors=[job])
            outcome = Outcome()
            try:
                self._update(job, budget, outcome)
            except InputError as error:
                outcome.errors.append(error)
            except Exception as error:  # one photo must not end a job of thousands
                cause = " ".join(str(error).split()) or type(error).__name__
                cause = OUT_OF_MEMORY if is_out_of_memory(error) else cause
                outcome.errors.append(InputError(f"{job.image} failed: {cause}"))
            return outcome

        return map_ahead(attempt, jobs, workers or min(core_count() + 1, 8))

    def _update(self, job: Job, budget: MemoryBudget, outcome: Outcome) -> None:
        def may_write(path: Path) -> bool:
            try:
                if path.is_file():
                    self.permission.check(path, ownership.origin_by_seal(path.read_bytes()))
            except InputError as error:
                outcome.errors.append(error)
                return False
            return True

        recipe = _digest(job.inputs, [self.recipe, list(job.guides)])
        due = {
            kind: path
            for kind, path in job.outputs.items()
            if not _is_current(path, job, recipe) and may_write(path)
        }
        if not due:
            return
        frame = math.prod(self.options.size or [0])
        with budget.admit(lambda: read_photo(job.image), frame) as photo:
            job.check_outputs(self.options, photo.shape)
            job, note = dataclasses.replace(job, outputs=due), ownership.blank_seal(recipe)
            for path, content in job.render(self.matter, photo, self.options, note):
                if may_write(path):  # again, as somebody may have saved it meanwhile
                    write_atomically(path, ownership.sealed(content))
                    outcome.written = True


def recipe_of(loading: Loading, options: Options, finds_subjects: bool = False) -> str:
    """A digest of the release, the model and every setting. Files count by content, not by name."""
    method = loading.method or DEFAULT_METHOD
    model = loading.model or METHODS[method].export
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


def _digest(files: Sequence[Path], settings: object) -> str:
    parts = [fingerprint(settings), *map(ownership.file_digest, files)]
    return hashlib.sha256(" ".join(parts).encode(errors="replace")).hexdigest()[:32]


def _is_current(output: Path, job: Job, recipe: str) -> bool:
    return (
        output.is_file()
        and output.stat().st_mtime >= max(path.stat().st_mtime for path in job.inputs)
        and ownership.is_made_from(output.read_bytes(), recipe)
    )
