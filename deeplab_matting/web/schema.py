"""The OpenAPI description of the forms, made from the options that the command has."""

import dataclasses
from typing import Any

from deeplab_matting.batch.options import GUIDES, OUTPUT_FORMATS, OUTPUTS, Options

MEDIA_TYPES = {
    ".png": "image/png",
    ".tif": "image/tiff",
    ".tiff": "image/tiff",
    ".webp": "image/webp",
    ".jpg": "image/jpeg",
    ".jpeg": "image/jpeg",
}
_REFUSALS = {
    400: "Bad input, with the line that the command would print.",
    403: "From another site's page, or to a name that the server does not answer to.",
    408: "The upload took too long.",
    413: "Over the limit on bytes, fields or pixels.",
    415: "Not a multipart form.",
    503: "Busy, out of memory, or without the segmenters. Retry-After says when to try again.",
}
_FILE = {"type": "string", "format": "binary"}
_IMAGE = {"image": _FILE | {"description": "The photo."}}


def cutout_operation() -> dict[str, Any]:
    """The form and the replies of POST /v1/cutout, for FastAPI's `openapi_extra`."""
    fields: dict[str, Any] = dict(_IMAGE)
    for name, summary in GUIDES.items():
        fields[name] = _FILE | {"description": summary}
    for field in dataclasses.fields(Options):
        setting = Options.described()[field.name]
        kind: dict[str, Any] = {"type": "boolean" if isinstance(field.default, bool) else "string"}
        kind = {"type": "array", "items": kind} if setting.repeated else kind
        fields[field.name] = kind | {"description": setting.help}
    fields["background"]["anyOf"] = [{"type": fields["background"].pop("type")}, _FILE]
    outputs = " ".join(f"{name}: {summary}" for name, summary in OUTPUTS.items())
    fields["output"] = _choice(list(OUTPUTS), outputs)
    fields["format"] = _choice(list(OUTPUT_FORMATS), "Of the file that comes back.")
    return _operation(fields, set(MEDIA_TYPES.values()))


def preview_operation() -> dict[str, Any]:
    """The same for POST /v1/preview."""
    return _operation(_IMAGE, {"image/png"})


def _choice(values: list[str], summary: str) -> dict[str, Any]:
    return {"type": "string", "enum": values, "default": values[0], "description": summary}


def _operation(fields: dict[str, Any], media_types: set[str]) -> dict[str, Any]:
    form = {"type": "object", "properties": fields, "required": ["image"]}
    line = {"type": "object", "properties": {"detail": {"type": "string"}}}
    headers = {
        "Photo-Size": "WIDTHxHEIGHT of the upright photo.",
        "Notices": "A JSON list of what the command would print as notices, if anything.",
    }
    file = {
        "description": "The file.",
        "content": {kind: {"schema": _FILE} for kind in sorted(media_types)},
        "headers": {
            name: {"description": summary, "schema": {"type": "string"}}
            for name, summary in headers.items()
        },
    }
    refusals = {
        str(status): {"description": summary, "content": {"application/json": {"schema": line}}}
        for status, summary in _REFUSALS.items()
    }
    return {
        "requestBody": {"required": True, "content": {"multipart/form-data": {"schema": form}}},
        "responses": {"200": file, **refusals},
    }
