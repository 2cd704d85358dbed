"""Getting the segmenters on a thread of their own, so that a download never holds up a worker."""

import asyncio
import logging
import threading
import time

from deeplab_matting.guides.finder import SubjectFinder
from deeplab_matting.guides.segmenters import Segmenters
from deeplab_matting.web.refusals import Refusal

_WAIT_SECONDS = 60
_RETRY_SECONDS = 30  # between attempts, so that an offline server does not try for every request


class NotLoaded(Exception):
    """The work needs the segmenters. Await `BackgroundFinder.ready`, and do it again."""


class BackgroundFinder(SubjectFinder):
    """Takes a matter's `finder`'s place, and raises NotLoaded where that one would block."""

    def __init__(self, finder: SubjectFinder, most_waiting: int) -> None:
        super().__init__()
        self._finder, self._most_waiting = finder, most_waiting
        self._waiting, self._failed_at = 0, 0.0
        self._segmenters: Segmenters | None = None
        self.state = "unused"  # then "loading", and "ready" or "failed"
        self.trouble: str | None = None

    def load(self) -> Segmenters:
        """The segmenters, if they are ready. It never waits, and never starts the loading."""
        if self._segmenters is None:
            raise NotLoaded
        return self._segmenters

    def start(self) -> None:
        """Begin loading, unless that is under way, done, or has only just failed."""
        rested = self.state == "failed" and time.monotonic() > self._failed_at + _RETRY_SECONDS
        if self.state == "unused" or rested:
            self.state, self.trouble = "loading", None
            threading.Thread(target=self._fetch, daemon=True).start()

    async def ready(self, patience: float = _WAIT_SECONDS) -> None:
        """Only a few requests wait, or they would fill the queue and keep trimaps out."""
        self.start()
        # Loading from disk takes a moment, which any number of requests may sit out.
        crowded = self._waiting >= self._most_waiting
        await self.settle(min(patience, 5) if crowded else patience)
        if self.state == "loading":
            line = "The server is still fetching and converting the segmenters; try again shortly."
            raise Refusal(503, line, retry_after=15)
        if self.state == "failed":
            raise Refusal(503, f"The server has no segmenters. {self.trouble}", _RETRY_SECONDS)

    async def settle(self, seconds: float) -> None:
        """Until it is no longer loading, or `seconds` have passed."""
        deadline = time.monotonic() + seconds
        self._waiting += 1
        try:
            while self.state == "loading" and time.monotonic() < deadline:
                await asyncio.sleep(0.05)
        finally:
            self._waiting -= 1

    def _fetch(self) -> None:
        try:
            self._segmenters = self._finder.load()
            self.state = "ready"
        except Exception as error:
            self.trouble = " ".join(str(error).split()) or type(error).__name__
            logging.getLogger(__name__).warning("%s", self.trouble)
            self._failed_at, self.state = time.monotonic(), "failed"
