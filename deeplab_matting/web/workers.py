"""The threads that decode, matte and encode, within the memory budget."""

import asyncio
import itertools
import logging
import threading
import traceback
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from fastapi import Request
from starlette.requests import ClientDisconnect

from deeplab_matting.batch.memory import MemoryBudget
from deeplab_matting.imaging.photo import Photo, read_photo
from deeplab_matting.web.limits import Limits
from deeplab_matting.web.orders import Order, Reply

Work = Callable[[Photo], Reply]

_IDLE_SECONDS = 10
_PHOTOS_A_TIDYING = 20  # mixed sizes leave gaps in the heap, which would add up under steady load


class _Notices(logging.Handler):
    """What the command would print as a notice belongs to the request on that thread."""

    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self.current = threading.local()

    def emit(self, record: logging.LogRecord) -> None:
        getattr(self.current, "lines", []).append(record.getMessage())


_notices = _Notices()


class Workers:
    """`tidy` is called every so many photos, and once the work has stopped for a while."""

    def __init__(self, limits: Limits, tidy: Callable[[], object]) -> None:
        self._limits, self._tidy = limits, tidy
        self._pool = ThreadPoolExecutor(limits.workers, "worker")
        self._header_reader = ThreadPoolExecutor(1, "headers")
        self._turns = asyncio.Semaphore(limits.workers)
        self._budget = MemoryBudget(limits.service_memory_gb * 1e9)
        self._idle_call: asyncio.TimerHandle | None = None
        self._started = itertools.count(1)
        self.running = 0
        logging.getLogger("deeplab_matting").addHandler(_notices)

    async def measure(self, order: Order) -> int:
        """Beside the workers, so that a refusal does not queue behind their photos."""
        loop, most = asyncio.get_running_loop(), self._limits.max_megapixels
        return await loop.run_in_executor(self._header_reader, order.pixels, most)

    async def run(
        self, request: Request, order: Order, pixels: int, work: Work
    ) -> tuple[Reply, list[str]]:
        """The reply and the notices, in turn. A client that has left costs nothing."""
        loop = asyncio.get_running_loop()
        async with self._turns:
            if await request.is_disconnected():
                raise ClientDisconnect
            self.running += 1
            if self._idle_call:
                self._idle_call.cancel()
            try:
                return await loop.run_in_executor(self._pool, self._do, order, pixels, work)
            finally:
                self.running -= 1
                if not self.running:
                    self._idle_call = loop.call_later(_IDLE_SECONDS, self._tidy)

    def _do(self, order: Order, pixels: int, work: Work) -> tuple[Reply, list[str]]:
        _notices.current.lines = notices = list[str]()
        if next(self._started) % _PHOTOS_A_TIDYING == 0:
            self._tidy()
        try:
            with self._budget.admit(lambda: read_photo(order.files["image"]), pixels) as photo:
                return work(photo), notices
        except Exception as error:
            # An exception's frames hold the pixels, and it lives until a garbage collection.
            photo = None  # type: ignore[assignment]
            traceback.clear_frames(error.__traceback__)
            raise
