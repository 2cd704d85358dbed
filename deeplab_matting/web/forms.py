"""A multipart form, read into memory. FastAPI's own reader would spool large files to disk."""

import dataclasses
import math
import re
from typing import Any

from fastapi import Request
from python_multipart import FormParser
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import parse_options_header

from deeplab_matting.errors import InputError
from deeplab_matting.imaging.sources import NamedFile
from deeplab_matting.web.refusals import Refusal

MOST_FIELDS = 200
LONGEST_TEXT = 2000
_LONGEST_NAME = 100


@dataclasses.dataclass
class Form:
    """Empty fields are left out, as a browser sends those that nobody filled in."""

    texts: dict[str, list[str]] = dataclasses.field(default_factory=dict)
    files: dict[str, NamedFile] = dataclasses.field(default_factory=dict)
    _count: int = 0

    def add_text(self, name: str, text: str) -> None:
        """A name may come several times, as `keep` does."""
        self._count_field()
        if len(text) > LONGEST_TEXT:
            raise InputError(
                f"The field {name!r} is over {LONGEST_TEXT} characters; send a file as an upload, "
                "with a file name."
            )
        if text:
            self.texts.setdefault(name, []).append(text)

    def add_file(self, name: str, file_name: str, content: bytes) -> None:
        """A name may come only once. `file_name` is for messages, and is never opened."""
        self._count_field()
        if name in self.files:
            raise InputError(f"The file {name!r} is given twice; send one photo a request.")
        if file_name or content:
            self.files[name] = NamedFile(content, file_name or name)

    def _count_field(self) -> None:
        self._count += 1
        if self._count > MOST_FIELDS:
            raise Refusal(413, f"The form has over {MOST_FIELDS} fields; send fewer.")


async def read_form(request: Request) -> Form:
    """The query string's fields count as the form's."""
    kind, parameters = parse_options_header(request.headers.get("content-type"))
    if kind.lower() != b"multipart/form-data" or not parameters.get(b"boundary"):
        raise Refusal(415, "The request is not a multipart form; send it as curl -F image=@a.jpg.")
    form, ended = Form(), []

    def on_field(field: Any) -> None:
        form.add_text(_name(field.field_name), (field.value or b"").decode(errors="replace"))

    def on_file(file: Any) -> None:
        form.add_file(_name(file.field_name), _name(file.file_name), file.file_object.getvalue())
        file.close()

    for name, text in request.query_params.multi_items():
        form.add_text(_name(name.encode(errors="replace")), text)
    try:
        parser = FormParser(
            "multipart/form-data",
            on_field,
            on_file,
            lambda: ended.append(True),
            parameters[b"boundary"],
            config={"MAX_MEMORY_FILE_SIZE": math.inf},
        )
        async for chunk in request.stream():
            parser.write(chunk)
        parser.finalize()
    except FormParserError:
        ended.clear()
    if not ended:
        raise InputError("The form is malformed or cut short; send it again.")
    # The parser's callbacks form a cycle, which must not keep the uploads until a collection.
    whole, form = form, Form()
    return whole


def _name(sent: bytes | None) -> str:
    """One short, printable line without folders, fit for a message or a log."""
    name = re.split(r"[/\\]", (sent or b"").decode(errors="replace"))[-1][-_LONGEST_NAME:]
    return "".join(letter if letter.isprintable() else "?" for letter in name)
