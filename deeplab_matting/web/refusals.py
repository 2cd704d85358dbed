"""Saying no: a status, and one line that gives the cause and then the remedy."""

from fastapi.responses import JSONResponse


class Refusal(Exception):
    """Raise it anywhere in a request to answer with `status`. `retry_after` is in seconds."""

    def __init__(self, status: int, line: str, retry_after: int | None = None) -> None:
        super().__init__(line)
        self.status, self.retry_after = status, retry_after

    def response(self) -> JSONResponse:
        """JSON, with the line as its `detail`."""
        headers = {"Retry-After": str(self.retry_after)} if self.retry_after else None
        line = str(self).encode(errors="replace").decode()
        return JSONResponse({"detail": line}, self.status, headers)
