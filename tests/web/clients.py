"""Talking to a test's own server."""

import http.client
import io
import threading
import time

import numpy as np
import requests
from PIL import Image

from deeplab_matting import Matter
from deeplab_matting.methods.method import NetworkOptions
from deeplab_matting.methods.table import load_method


def encoded(pixels, format="PNG", **options):
    file = io.BytesIO()
    image = pixels if isinstance(pixels, Image.Image) else Image.fromarray(pixels)
    image.save(file, format, **options)
    return file.getvalue()


def decoded(content):
    return np.asarray(Image.open(io.BytesIO(content)))


def post(url, path="/v1/cutout", headers=None, **fields):
    """Arrays, bytes and (name, bytes) are uploaded, and the rest is text."""
    parts = []
    for name, value in fields.items():
        for part in value if isinstance(value, list) else [value]:
            part = encoded(part) if isinstance(part, np.ndarray) else part
            part = (f"{name}.png", part) if isinstance(part, bytes) else part
            parts.append((name, part if isinstance(part, tuple) else (None, str(part))))
    return requests.post(url + path, files=parts, headers=headers, timeout=300)


def refusal(reply, status):
    assert reply.status_code == status, reply.text[:300]
    assert ("Retry-After" in reply.headers) == (status == 503)
    line = reply.json()["detail"]
    assert line.isprintable()
    return line


def health(url):
    return requests.get(url + "/healthz", timeout=60).json()


def headers_only(url, length):
    """A connection that has announced a form of `length` bytes, and sent none of it."""
    connection = http.client.HTTPConnection(url.removeprefix("http://"), timeout=60)
    connection.putrequest("POST", "/v1/cutout")
    connection.putheader("Content-Type", "multipart/form-data; boundary=b")
    connection.putheader("Content-Length", str(length))
    connection.endheaders()
    return connection


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


class HeldMethod:
    """The default method, which waits to be let go."""

    def __init__(self):
        self._method = load_method(None, None, NetworkOptions())
        self.needs, self.removes_spill = self._method.needs, self._method.removes_spill
        self.go, self.calls = threading.Event(), 0
        self.matter = Matter(self)

    def __call__(self, *arguments):
        self.calls += 1
        assert self.go.wait(120)
        return self._method(*arguments)
