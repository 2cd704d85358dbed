"""Cut out photos over HTTP, and serve a page for correcting the hard ones."""

import ipaddress
import signal
import socket

from absl import flags

from deeplab_matting.batch.options import Loading
from deeplab_matting.cli import process, shared_flags
from deeplab_matting.errors import InputError
from deeplab_matting.web.limits import Limits


def define_flags(values: flags.FlagValues) -> None:
    flags.DEFINE_string(
        "host", "127.0.0.1", "The address to listen on; 0.0.0.0 lets other machines in.", values
    )
    flags.DEFINE_integer("port", 8000, "0 picks a free one.", 0, 65535, flag_values=values)
    flags.DEFINE_list(
        "allowed_hosts", [], "The server's names, besides localhost and its addresses.", values
    )
    shared_flags.define_settings(values, Limits)
    shared_flags.define_settings(values, Loading)


def run(values: flags.FlagValues) -> None:
    limits = shared_flags.read_settings(values, Limits)
    loading = shared_flags.read_settings(values, Loading)
    with _listen(values.host, values.port) as listener:
        matter = shared_flags.load(loading)

        import uvicorn

        from deeplab_matting.web.app import create_app

        address, port = listener.getsockname()[:2]
        public = not ipaddress.ip_address(address).is_loopback
        names = [values.host, *values.allowed_hosts]
        app = create_app(matter, limits, names, public, process.release_freed_memory)
        process.collect_garbage_often()
        server = uvicorn.Server(
            uvicorn.Config(app, log_level="warning", ws="none", lifespan="off", server_header=False)
        )
        # Uvicorn finishes the running requests and then signals again, which would kill us.
        signal.signal(signal.SIGTERM, server.handle_exit)
        shown = f"[{address}]" if ":" in address else address
        print(f"Serving on http://{shown}:{port}; the API is described at /docs.", flush=True)
        if public:
            print("It asks for no password: anyone who reaches this port can use it.", flush=True)
        server.run([listener])


def _listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host or "127.0.0.1", port), family=family)
    except (OSError, TypeError) as error:
        cause = str(getattr(error, "strerror", None) or error).partition(" (")[0]
        raise InputError(
            f"Cannot listen on {host}, port {port} ({cause}); choose another --host or --port."
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # connections inherit it
    return listener
