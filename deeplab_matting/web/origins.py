"""Keeping other sites' pages out, while programs come and go.

A browser names the page behind every POST in Origin, which must be the server itself. A site
can also point its own name at this server (DNS rebinding), so Host must be a name that no
stranger controls: an address, localhost, or one that the operator gave.
"""

import ipaddress
import re
from collections.abc import Collection

from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from deeplab_matting.web.refusals import Refusal

_REPLY_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' blob:; base-uri 'none'; "
    "form-action 'self'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class OwnPagesOnly:
    """On a `public` address, programs may use any name, as they do in a cluster; pages may not."""

    def __init__(self, app: ASGIApp, names: Collection[str], public: bool) -> None:
        self._app, self._public = app, public
        self._names = {"localhost", *map(_without_port, names)}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(_REPLY_HEADERS)
                headers["Cache-Control"] = "no-store" if scope["method"] == "POST" else "no-cache"
            await send(message)

        objection = scope["type"] == "http" and self._objection(scope)
        app = Refusal(403, objection).response() if objection else self._app
        await app(scope, receive, send_guarded)

    def _objection(self, scope: Scope) -> str | None:
        headers = Headers(scope=scope)
        host, origin = headers.get("host", "").lower(), headers.get("origin")
        site, name = headers.get("sec-fetch-site"), _without_port(host)
        from_program = origin is None and site is None
        if not (name in self._names or _is_address(name) or (self._public and from_program)):
            return (
                f"This server does not answer to the name {name[:100]!r}; use its address, or "
                "start it with that name in --allowed_hosts."
            )
        follows_link = scope["method"] == "GET" and headers.get("sec-fetch-mode") == "navigate"
        foreign = origin is not None and origin.lower().partition("://")[2] != host
        if foreign or (site in ("cross-site", "same-site") and not follows_link):
            return "Other sites' pages cannot use this server; call it from your own server."
        return None


def _without_port(host: str) -> str:
    return re.sub(r":\d*$", "", host.strip().lower())


def _is_address(name: str) -> bool:
    try:
        ipaddress.ip_address(name.strip("[]"))
    except ValueError:
        return False
    return True
