"""The door: how many requests are inside, how many bytes they hold, and for how long.

A request counts from its first header to the last byte of its reply, and is refused before its
body is read wherever the headers say enough. All of this runs on the event loop, so needs no lock.
"""

import asyncio
import contextlib

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from deeplab_matting.web.limits import Limits
from deeplab_matting.web.refusals import Refusal

_PIECE_BYTES = 1 << 20
_LINGER_SECONDS = 5


class Admission:
    """The counts that all requests share. `guard` holds an app to them."""

    def __init__(self, limits: Limits) -> None:
        self.limits = limits
        self.requests = self.held_bytes = 0

    def guard(self, app: ASGIApp) -> ASGIApp:
        """Only a POST counts, so the page and /healthz are served however busy it is."""

        async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
            if scope["type"] != "http" or scope["method"] != "POST":
                return await app(scope, receive, send)
            visit = _Visit(self, receive, send)
            try:
                visit.enter(int(Headers(scope=scope).get("content-length", 0)))
            except Refusal as refusal:
                return await refusal.response()(scope, receive, visit.send)
            try:
                return await app(scope, visit.receive, visit.send)
            finally:
                visit.leave()

        return guarded


class _Visit:
    """One request's share of the limits."""

    def __init__(self, door: Admission, receive: Receive, send: Send) -> None:
        self._door, self._limits, self._receive, self._send = door, door.limits, receive, send
        self._inside = self._has_body = False
        self._held = self._received = 0
        self._deadline = self._next_deadline()
        self._reply_deadline = 0.0

    def enter(self, declared_bytes: int) -> None:
        self._check_room(declared_bytes)
        if self._door.requests >= self._limits.workers + self._limits.max_queue:
            raise Refusal(503, "The server's queue is full; try again shortly.", retry_after=2)
        self._door.requests += 1
        self._inside = True
        self._hold(declared_bytes)

    def leave(self) -> None:
        self._door.requests -= self._inside
        self._inside = False
        self._hold(0)

    async def receive(self) -> Message:
        if self._has_body:
            return await self._receive()
        try:
            async with asyncio.timeout_at(self._deadline):
                message = await self._receive()
        except TimeoutError:
            seconds = self._limits.transfer_seconds
            raise Refusal(408, f"The upload took over {seconds:g} s; send it again.") from None
        self._has_body = not message.get("more_body")
        self._received += len(message.get("body", b""))
        if self._received > self._held:  # a chunked body declares no length
            self._check_room(self._received)
            self._hold(self._received)
        return message

    async def send(self, message: Message) -> None:
        """In pieces, or a client that never reads would leave its reply in the socket's buffer."""
        if message["type"] != "http.response.body":
            self._reply_deadline = self._next_deadline()
            return await self._send(message)
        body = message.get("body", b"")
        self._hold(self._held + len(body) * self._inside)
        with contextlib.suppress(TimeoutError):  # the server closes an unfinished reply
            async with asyncio.timeout_at(self._reply_deadline):
                for start in range(0, len(body), _PIECE_BYTES):
                    piece = body[start : start + _PIECE_BYTES]
                    await self._send({**message, "body": piece, "more_body": True})
                if not message.get("more_body"):
                    self.leave()
                    await self._discard_unread()
                    await self._send({**message, "body": b""})
        return None

    async def _discard_unread(self) -> None:
        """Many clients read the refusal only once they have sent everything."""
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(_LINGER_SECONDS):
                while not self._has_body:
                    self._has_body = not (await self._receive()).get("more_body")

    def _check_room(self, size: int) -> None:
        most = self._limits.max_upload_mb
        if size > most * 1e6:
            raise Refusal(413, f"The request is over the limit of {most:g} MB; send smaller files.")
        if self._door.held_bytes - self._held + size > self._limits.held_bytes:
            raise Refusal(503, "The server holds all the uploads it can; try again shortly.", 2)

    def _hold(self, size: int) -> None:
        self._door.held_bytes += size - self._held
        self._held = size

    def _next_deadline(self) -> float:
        return asyncio.get_running_loop().time() + self._limits.transfer_seconds
