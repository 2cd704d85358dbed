"""Stored JSON that says which version of its format it is in."""

import contextlib
import json
from collections.abc import Iterator
from typing import Any

from deeplab_matting.errors import InputError


def refuse_newer(version: int, supported: int, name: object) -> None:
    """Every stored format has a version; a later one may mean something else."""
    if version > supported:
        raise InputError(f"{name} was written by a newer release; upgrade deeplab-matting.")


def versioned_json(fields: dict[str, Any], version: int) -> str:
    """The text of `fields`, after a first field `format_version`."""
    return json.dumps({"format_version": version} | fields, indent=2) + "\n"


@contextlib.contextmanager
def stored_fields(
    text: bytes, supported: int, name: object, damaged: InputError
) -> Iterator[dict[str, Any]]:
    """Yield the fields of `text`. A fault in them, here or in the block, is `damaged`."""
    try:
        fields = json.loads(text)
        refuse_newer(fields["format_version"], supported, name)
        yield fields
    except InputError:
        raise
    except (ValueError, KeyError, TypeError):
        raise damaged from None
