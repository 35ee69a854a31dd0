"""Listens on a port, and serves a Flask app there with waitress."""

import contextlib
import errno
import logging
import os
import socket
import threading
from collections.abc import Iterator, Sequence
from typing import Any

from flask import Flask
from waitress import wasyncore
from waitress.server import create_server

from treegrade.errors import UserError

LOOPBACK, EVERY_NETWORK = "127.0.0.1", "0.0.0.0"
MAX_UPLOAD = 4 * 2**30


def listen(host: str, ports: Sequence[int]) -> socket.socket:
    """On the first of the ports that is free. Port 0 is any free one."""
    for port in ports:
        try:
            return socket.create_server((host, port))
        except OSError as error:
            cause = "it is taken" if error.errno == errno.EADDRINUSE else os.strerror(error.errno or 0).lower()
    raise UserError(f"Cannot listen on port {port} of {host}: {cause}. Choose another with --port.")


@contextlib.contextmanager
def serve(app: Flask, listener: socket.socket, **options: Any) -> Iterator[None]:
    """Serve from other threads while the block runs. `options` are waitress's."""
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # A queue is normal when a class arrives at once.
    channels: dict[int, Any] = {}
    defaults = {
        "ident": "treegrade",
        "asyncore_use_poll": True,
        "threads": 8,
        "max_request_body_size": MAX_UPLOAD,  # Waitress stores a whole body before Flask sees it.
        "clear_untrusted_proxy_headers": False,  # They show that a request is not from this computer after all.
    }
    server = create_server(app, channels, sockets=[listener], **defaults | options)
    thread = threading.Thread(target=server.run, daemon=True)
    thread.start()
    try:
        yield
    finally:
        server.task_dispatcher.shutdown()
        server.trigger.pull_trigger(lambda: wasyncore.close_all(channels))
        thread.join(5)
