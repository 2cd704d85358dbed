import contextlib
import socket
import threading

import pytest
import uvicorn

from deeplab_matting import load_matter
from deeplab_matting.web.app import create_app
from deeplab_matting.web.limits import Limits


@pytest.fixture
def serve():
    """Start the service on loopback, in this process, and return its URL."""
    with contextlib.ExitStack() as stack:

        def start(matter=None, names=(), public=False, **limits):
            app = create_app(matter or load_matter(), Limits(**limits), names, public)
            listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
            server = uvicorn.Server(uvicorn.Config(app, log_config=None, lifespan="off", ws="none"))
            thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
            thread.start()
            stack.callback(thread.join, 20)
            stack.callback(setattr, server, "should_exit", True)
            return f"http://127.0.0.1:{listener.getsockname()[1]}"

        yield start
