"""Serving a session to this machine's browser."""

import contextlib
import socket
import threading
import webbrowser
from collections.abc import Callable

from bayesight.errors import InputError, MissingExtraError
from bayesight.paint.workspaces.pixels.session import Session
from bayesight.run import serial_blas

_HOST = "127.0.0.1"


def serve(
    session: Session, port: int = 0, browser: bool = True, announce: Callable[[str], None] = print
) -> None:
    """Serve the page until interrupted. Port 0 is any free one; `announce` gets the address."""
    try:
        import uvicorn

        from bayesight.paint.workspaces.pixels.routes import create_app
    except ModuleNotFoundError as error:
        raise MissingExtraError("Painting in the browser", "paint") from error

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
