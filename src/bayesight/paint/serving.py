"""Serving a workspace to this machine's browser."""

import contextlib
import socket
import threading
import webbrowser
from collections.abc import Callable
from importlib import import_module
from typing import Any

import uvicorn

from bayesight.errors import InputError
from bayesight.paint.server.app import guarded_app
from bayesight.paint.server.guards import Guard
from bayesight.paint.workspace import Workspace
from bayesight.run import serial_blas

_HOST = "127.0.0.1"


def create_app(session: Workspace[Any]) -> Guard:
    routes = import_module(f"bayesight.paint.workspaces.{session.kind}.routes")
    return guarded_app(session, routes.router)


def serve(
    session: Workspace[Any],
    port: int = 0,
    browser: bool = True,
    announce: Callable[[str], None] = print,
) -> None:
    """Serve the page until interrupted.

    Parameters
    ----------
    session
        An open workspace, such as a `Session`.
    port
        The port on 127.0.0.1, or 0 for any free one.
    browser
        Whether to open the page in the user's browser.
    announce
        Is given the page's address.
    """
    try:
        listener = socket.create_server((_HOST, port))
    except OSError as error:
        raise InputError(f"Cannot use port {port}: {error.strerror}. Choose another.") from error
    with listener, contextlib.suppress(KeyboardInterrupt):
        # Inherited by each connection. Otherwise every small answer waits 40 ms for its header.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        app, origin = create_app(session), f"http://{_HOST}:{listener.getsockname()[1]}"
        announce(f"{origin}/{app.token}/")
        if browser:  # a text browser would block
            opener = threading.Thread(target=webbrowser.open, args=[f"{origin}/{app.ticket}"])
            opener.daemon = True
            opener.start()
        config = uvicorn.Config(
            app,
            access_log=False,  # it would hold the token
            log_level="warning",
            lifespan="off",
            ws="none",
            proxy_headers=False,
            timeout_graceful_shutdown=5,
        )
        with serial_blas():  # its idle threads spin, and take the browser's core
            uvicorn.Server(config).run([listener])
