"""Running many jobs, past bad files, and without redoing finished ones."""

import hashlib
from collections.abc import Iterator
from pathlib import Path

from deeplab_matting.batch.jobs import Job, Style, cut_out_file
from deeplab_matting.errors import InputError
from deeplab_matting.matter import Matter
from deeplab_matting.threads import core_count, map_ahead


def run_jobs(
    matter: Matter, jobs: list[Job | InputError], style: Style, recipe: str, workers: int = 0
) -> Iterator[bool | InputError]:
    """Yield, for each job, whether it needed doing, or why it failed.

    Each output records a digest of its inputs and of `recipe`, which stands for all settings.
    Photos run on several threads, so reading and writing overlap with computing.
    """

    def run(job: Job | InputError) -> bool | InputError:
        if isinstance(job, InputError):
            return job
        try:
            note = f"deeplab-matting {digest([job.image, job.guide], recipe)}"
            if all(_is_current(path, job, note) for path in job.outputs.values()):
                return False
            cut_out_file(matter, job, style, note)
        except InputError as error:
            return error
        except Exception as error:  # one photo must not end a job of thousands
            cause = " ".join(str(error).split()) or type(error).__name__
            return InputError(f"{job.image} failed: {cause}")
        return True

    return map_ahead(run, jobs, workers or min(core_count() + 1, 8))


def digest(files: list[Path], text: str = "") -> str:
    total = hashlib.sha256(text.encode(errors="replace"))
    for path in files:
        with path.open("rb") as file:
            total.update(hashlib.file_digest(file, "sha256").digest())
    return total.hexdigest()[:32]


def _is_current(output: Path, job: Job, note: str) -> bool:
    newest_input = max(job.image.stat().st_mtime, job.guide.stat().st_mtime)
    return (
        output.is_file()
        and output.stat().st_mtime >= newest_input
        and note.encode() in output.read_bytes()
    )
