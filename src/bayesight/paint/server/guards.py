"""Who may talk to the server: this machine's browser, from the page, with this run's token."""

import re
import secrets

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MAX_BODY_BYTES = 2**19
# Any port, so that an SSH tunnel may use another. The name is what stops DNS rebinding.
_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:[0-9]+)?")
_HEADERS = {
    "content-security-policy": "default-src 'self'; img-src 'self' data: blob:; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'none'",
    "cross-origin-resource-policy": "same-origin",
    "x-content-type-options": "nosniff",
    "referrer-policy": "same-origin",
    "cache-control": "no-store",
}


class Guard:
    """Passes on only the requests for paths under /`token`/.

    The token is in the path because a cookie would also go to every other port of this machine.
    Other users can see a browser's command line, so that gets `ticket`, which works once.
    """

    def __init__(self, app: ASGIApp) -> None:
        self._app, self.token = app, secrets.token_urlsafe(24)
        self.ticket, self._ticket_used = secrets.token_urlsafe(24), False

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        answer = _stranger(Headers(scope=scope)) or self._without_token(scope["path"])
        inside = {**scope, "root_path": f"/{self.token}"}
        await (answer or self._app)(inside, receive, send_with_headers)

    def _without_token(self, path: str) -> Response | None:
        given, slash, _ = path.removeprefix("/").partition("/")
        if secrets.compare_digest(given.encode(), self.token.encode()):
            return None if slash else RedirectResponse(f"/{self.token}/")
        if not self._ticket_used and secrets.compare_digest(given.encode(), self.ticket.encode()):
            self._ticket_used = True
            return RedirectResponse(f"/{self.token}/")
        return refusal(403, "Open the address that bayesight printed. Each run has its own.")


def _stranger(headers: Headers) -> Response | None:
    host = headers.get("host", "")
    if not _LOOPBACK.fullmatch(host):
        return refusal(403, "This server answers only to localhost.")
    if headers.get("origin", f"http://{host}") != f"http://{host}":
        return refusal(403, "This server answers only its own page.")
    length = headers.get("content-length", "0")
    if "transfer-encoding" in headers or not re.fullmatch("[0-9]{1,18}", length):
        return refusal(411, "A request must state its length.")
    if int(length) > MAX_BODY_BYTES:
        return refusal(413, f"A request may hold at most {MAX_BODY_BYTES:,} bytes.")
    return None


def refusal(status: int, message: str) -> Response:
    return JSONResponse({"detail": message}, status)
