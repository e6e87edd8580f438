"""The page's files, and what becomes of an error."""

import mimetypes
from pathlib import Path
from typing import Any

from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.staticfiles import StaticFiles

from bayesight.errors import BayesightError, InputError, LimitError
from bayesight.paint.server import routes
from bayesight.paint.server.guards import Guard, refusal
from bayesight.paint.workspace import Workspace

_STATIC = Path(__file__).parents[1] / "static"
# Python would ask Windows' registry, where .js is often text/plain, and the page would be blank.
_MEDIA_TYPES = {
    ".html": "text/html",
    ".js": "text/javascript",
    ".css": "text/css",
    ".svg": "image/svg+xml",
    ".woff2": "font/woff2",
}
# The page tries a change again after 507, when there may be room on the disk.
_STATUSES = ((LimitError, 413), (InputError, 400), (OSError, 507))


def guarded_app(workspace: Workspace[Any], own_routes: APIRouter) -> Guard:
    for suffix, media_type in _MEDIA_TYPES.items():
        mimetypes.add_type(media_type, suffix)
    app = FastAPI(openapi_url=None)
    app.state.workspace = workspace
    for router in (routes.router, own_routes):
        app.include_router(router, prefix="/api")
    app.mount("/", StaticFiles(directory=_STATIC, html=True))
    for kind in (BayesightError, OSError):
        app.add_exception_handler(kind, _refused)
    app.add_exception_handler(RequestValidationError, _malformed)
    return Guard(app)


def _refused(_: Request, error: Exception) -> Response:
    status = next((code for kind, code in _STATUSES if isinstance(error, kind)), 500)
    return refusal(status, str(error))


def _malformed(_: Request, error: Any) -> Response:
    first = error.errors()[0]
    return refusal(422, f"Bad request at {ascii(first['loc'])[:200]}: {first['msg']}.")
