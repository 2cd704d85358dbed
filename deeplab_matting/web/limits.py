"""What the service takes on. Each field is a flag of `serve`."""

import bisect
import dataclasses

from deeplab_matting.batch.memory import bytes_needed, default_budget, default_workers
from deeplab_matting.batch.settings import Setting, Settings, not_negative, number, whole_number
from deeplab_matting.errors import InputError

_LARGEST_UPLOADS_HELD = 4


def _positive(value: float) -> None:
    if value <= 0:
        raise InputError(f"{value:g} would admit nothing; give more than 0.")


@dataclasses.dataclass(frozen=True)
class Limits(Settings):
    """As the flags give them, where 0 workers or memory means the default; see `settled`."""

    max_upload_mb: float = Setting(
        f"Of one request, all files together. {_LARGEST_UPLOADS_HELD} times this is held at most.",
        number,
        _positive,
    ).field(100.0)
    max_megapixels: float = Setting(
        "Of each upload and of the result. Less if --service_memory_gb cannot hold such a photo.",
        number,
        _positive,
    ).field(64.0)
    max_queue: int = Setting(
        "Requests that may wait for a worker.", whole_number, not_negative
    ).field(32)
    workers: int = Setting(
        "Most photos at once. By default cores + 1, up to 8.", whole_number, not_negative
    ).field(0)
    service_memory_gb: float = Setting(
        "What the photos in progress may take together. By default 6, or 1.5 a core if that is "
        "more, up to half of the memory.",
        number,
        not_negative,
    ).field(0.0)
    transfer_seconds: float = Setting(
        "How long a client may take to send its request, and again to take the reply.",
        number,
        _positive,
    ).field(120.0)

    def settled(self) -> "Limits":
        """With this machine's defaults filled in, and no more pixels than the memory holds."""
        from deeplab_matting.threads import core_count

        budget = self.service_memory_gb * 1e9 or default_budget(max(core_count(), 4))
        fitting = bisect.bisect(range(10**10), budget, key=bytes_needed) - 1
        if fitting < 10**4:
            raise InputError("--service_memory_gb holds no photo; give 1 or more.")
        return dataclasses.replace(
            self,
            max_megapixels=min(self.max_megapixels, fitting // 10**4 / 100),
            workers=self.workers or default_workers(core_count()),
            service_memory_gb=round(budget / 1e9, 3),
        )

    @property
    def held_bytes(self) -> float:
        """Of uploads and replies, over all requests."""
        return _LARGEST_UPLOADS_HELD * self.max_upload_mb * 1e6
