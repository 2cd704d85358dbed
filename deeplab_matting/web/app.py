"""The service's routes. A request takes this way:

origins.py     is it from a program, or from our own page?            403
admission.py   is there room for it and its bytes?                    413, 503
forms.py       the upload, into memory                                400, 408, 415
orders.py      the command's options; pixels, by the files' headers   400, 413
segmenters.py  only if the guide needs them                           503
workers.py     in turn and within the memory budget, the command's own code
"""

import dataclasses
import functools
import importlib.metadata
import json
import urllib.parse
from collections.abc import Callable, Collection
from pathlib import Path, PurePosixPath
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp

from deeplab_matting.batch.memory import OUT_OF_MEMORY, is_out_of_memory
from deeplab_matting.errors import InputError
from deeplab_matting.imaging.sample import DEMO_PHOTO
from deeplab_matting.matter import Matter
from deeplab_matting.web import schema
from deeplab_matting.web.admission import Admission
from deeplab_matting.web.forms import read_form
from deeplab_matting.web.limits import Limits
from deeplab_matting.web.orders import Reply, read_order, read_preview_order
from deeplab_matting.web.origins import OwnPagesOnly
from deeplab_matting.web.refusals import Refusal
from deeplab_matting.web.segmenters import BackgroundFinder, NotLoaded
from deeplab_matting.web.workers import Workers

PAGE = Path(__file__).with_name("page")


def create_app(
    matter: Matter,
    limits: Limits,
    names: Collection[str] = (),
    public: bool = False,
    tidy: Callable[[], object] = lambda: None,
) -> ASGIApp:
    """The service, which takes `matter` over. `names` and `public` are as for `OwnPagesOnly`."""
    limits = limits.settled()
    admission, workers = Admission(limits), Workers(limits, tidy)
    matter.finder = finder = BackgroundFinder(matter.finder, max(1, limits.max_queue // 4))
    api = FastAPI(
        title="deeplab-matting",
        summary="A photo in, its cut-out out.",
        version=importlib.metadata.version("deeplab-matting"),
        docs_url=None,  # FastAPI's pages load their scripts from a CDN
        redoc_url=None,
        exception_handlers=dict.fromkeys(
            (Refusal, InputError, ClientDisconnect, Exception), _explain
        ),
    )

    @api.post("/v1/cutout", response_class=Response, openapi_extra=schema.cutout_operation())
    async def cutout(request: Request) -> Response:
        """Returns the file that `deeplab-matting cutout` would write. Fields have its flags' names.

        With no guide, the subject is found.
        """
        order = read_order(await read_form(request))
        pixels, work = await workers.measure(order), functools.partial(order.cut_out, matter)
        try:
            if order.options.needs_segmenters(order.guides):
                finder.load()
            return _file(*await workers.run(request, order, pixels, work))
        except NotLoaded:  # for scribbles, only their colours tell
            await finder.ready()
        return _file(*await workers.run(request, order, pixels, work))

    @api.post("/v1/preview", response_class=Response, openapi_extra=schema.preview_operation())
    async def preview(request: Request) -> Response:
        """Returns an upright PNG copy of the photo, of at most 0.75 megapixels."""
        order = read_preview_order(await read_form(request))
        pixels = await workers.measure(order)
        return _file(*await workers.run(request, order, pixels, order.preview))

    @api.post("/v1/segmenters")
    async def segmenters() -> dict[str, str | None]:
        """Starts loading the segmenters, and downloads them if need be.

        Returns their `state` (loading, ready or failed), and the `trouble` if there is any.
        """
        finder.start()
        await finder.settle(3)
        return {"state": finder.state, "trouble": finder.trouble}

    @api.get("/healthz")
    async def health() -> dict[str, Any]:
        """Answers however busy the server is, with its load and its limits."""
        return {
            "status": "ok",
            "running": workers.running,
            "waiting": max(0, admission.requests - workers.running),
            "segmenters": finder.state,
            "limits": dataclasses.asdict(limits),
        }

    files = {"/": PAGE / "index.html", "/docs": PAGE / "docs.html", "/demo.png": DEMO_PHOTO}
    for path, file in files.items():
        api.add_route(path, functools.partial(_static, file), include_in_schema=False)
    api.mount("/page", StaticFiles(directory=PAGE))
    return OwnPagesOnly(admission.guard(api), names, public)


async def _static(file: Path, request: Request) -> Response:
    return FileResponse(file)


def _file(reply: Reply, notices: list[str]) -> Response:
    name = urllib.parse.quote(reply.name, safe="")
    # The plain form is for curl -J, which knows no other.
    headers = {
        "Content-Disposition": f"attachment; filename=\"{name}\"; filename*=UTF-8''{name}",
        "Photo-Size": "{1}x{0}".format(*reply.photo_shape),
    }
    if notices:
        headers["Notices"] = json.dumps(notices)
    kind = schema.MEDIA_TYPES[PurePosixPath(reply.name).suffix]
    return Response(reply.content, headers=headers, media_type=kind)


async def _explain(request: Request, error: Exception) -> Response:
    if isinstance(error, Refusal):
        return error.response()
    if isinstance(error, InputError | ClientDisconnect):
        return Refusal(400, str(error)).response()
    if is_out_of_memory(error):
        return Refusal(503, OUT_OF_MEMORY, retry_after=10).response()
    return Refusal(500, "The server failed; its log says why.").response()
