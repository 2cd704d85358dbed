"""Running many jobs, past bad files, and without redoing finished ones or undoing retouching."""

import dataclasses
import math
from collections.abc import Iterator, Sequence
from pathlib import Path

from deeplab_matting.batch.jobs import Job
from deeplab_matting.batch.memory import (
    OUT_OF_MEMORY,
    MemoryBudget,
    default_budget,
    default_workers,
    is_out_of_memory,
)
from deeplab_matting.batch.options import Options
from deeplab_matting.batch.recipes import recipe_for
from deeplab_matting.errors import InputError
from deeplab_matting.imaging import ownership
from deeplab_matting.imaging.drafts import clear_abandoned_drafts
from deeplab_matting.imaging.files import write_atomically
from deeplab_matting.imaging.photo import read_photo
from deeplab_matting.matter import Matter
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

        return map_ahead(attempt, jobs, workers or default_workers(core_count()))

    def _update(self, job: Job, budget: MemoryBudget, outcome: Outcome) -> None:
        def may_write(path: Path) -> bool:
            try:
                if path.is_file():
                    self.permission.check(path, ownership.origin_by_seal(path.read_bytes()))
            except InputError as error:
                outcome.errors.append(error)
                return False
            return True

        recipe = recipe_for(job, self.recipe)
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


def _is_current(output: Path, job: Job, recipe: str) -> bool:
    return (
        output.is_file()
        and output.stat().st_mtime >= max(path.stat().st_mtime for path in job.inputs)
        and ownership.is_made_from(output.read_bytes(), recipe)
    )
