"""The page and the requests that it makes."""

import contextlib
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from fastapi import APIRouter, Depends, FastAPI, HTTPException, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles

from bayesight.errors import BayesightError, InputError, LimitError
from bayesight.paint.server.guards import Guard, refusal
from bayesight.paint.viewing import display
from bayesight.paint.viewing import layers as pictures
from bayesight.paint.workspaces.pixels import edits, explain, messages
from bayesight.paint.workspaces.pixels.export import REPORT
from bayesight.paint.workspaces.pixels.heldout import held_out
from bayesight.paint.workspaces.pixels.session import Session
from bayesight.paint.workspaces.pixels.suggest import misfit_share, suggest

_REPORT_POLICY = "sandbox; default-src 'none'; img-src data:; style-src 'unsafe-inline'"
# The page tries a stroke again after 507, when there may be room on the disk.
_STATUSES = ((LimitError, 413), (InputError, 400), (OSError, 507))
_LIVE_LAYERS = {
    "map": pictures.classes,
    "confidence": pictures.confidence,
    "misfit": pictures.misfit,
}

router = APIRouter(prefix="/api")
Json = dict[str, Any]


async def _session(request: Request) -> Session:
    return request.app.state.session


Current = Annotated[Session, Depends(_session)]


def create_app(session: Session) -> Guard:
    app = FastAPI(openapi_url=None)
    app.state.session = session
    app.include_router(router)
    app.mount("/", StaticFiles(directory=Path(__file__).parents[2] / "static", html=True))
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


def _check_indices(indices: Sequence[int], names: Sequence[str]) -> None:
    if max(indices) >= len(names):
        raise InputError(f"There is no band {max(indices) + 1}.")


def _png(content: bytes) -> Response:
    return Response(content, media_type="image/png")


@router.get("/scene")
def get_scene(session: Current) -> Json:
    return display.describe(session)


@router.get("/state")
def get_state(session: Current) -> Json:
    return session.state()


@router.post("/strokes")
def add_stroke(session: Current, stroke: messages.Stroke) -> Json:
    if stroke.tool == "brush":
        return session.edit(edits.brush, stroke.code, stroke.points, stroke.radius)
    return session.edit(edits.polygon, stroke.code, stroke.points)


@router.post("/classes")
def add_class(session: Current) -> Json:
    return session.edit(edits.add_class)


@router.patch("/classes/{code}")
def change_class(session: Current, code: int, change: messages.ClassChange) -> Json:
    if change.name is not None:
        session.edit(edits.rename, code, change.name)
    if change.colour is not None:
        session.edit(edits.recolour, code, change.colour)
    if change.weight is not None:
        session.edit(edits.reweigh, code, change.weight)
    return session.state()


@router.delete("/classes/{code}")
def remove_class(session: Current, code: int) -> Json:
    return session.edit(edits.remove_class, code)


@router.delete("/priors")
def reset_priors(session: Current) -> Json:
    return session.edit(edits.equal_priors)


@router.post("/undo")
def undo(session: Current) -> Json:
    return session.undo()


@router.post("/redo")
def redo(session: Current) -> Json:
    return session.redo()


@router.put("/display")
def keep_display(session: Current, look: messages.Display) -> Json:
    _check_indices(look.bands, session.scene.band_names)
    session.display = look.model_dump()
    return session.display


@router.post("/stretch")
def find_stretch(session: Current, wanted: messages.Stretch) -> list[list[float]]:
    _check_indices(wanted.bands, session.scene.band_names)
    view = wanted.area.view() if wanted.area else None
    return display.stretch_limits(session, wanted.bands, wanted.clip, view)


@router.get("/image")
def get_image(session: Current, area: Annotated[messages.ImageArea, Query()]) -> Response:
    _check_indices(area.band, session.scene.band_names)
    limits = np.array([area.low, area.high])
    return _png(pictures.image(session.pyramid, area.view(), area.band, limits, area.gamma))


@router.get("/layers/{layer}")
def get_layer(
    session: Current,
    layer: Literal["strokes", "map", "confidence", "misfit", "exported"],
    area: Annotated[messages.Area, Query()],
) -> Response:
    view = area.view()
    if layer == "strokes":
        return _png(pictures.strokes(session.sheet, view, area.scale))
    if layer == "exported":
        stored = session.export and session.export.map
        return _png(pictures.stored_map(*stored, view) if stored else pictures.nothing(view))
    try:
        model = session.model()
    except InputError:  # /insight says why
        return _png(pictures.nothing(view))
    return _png(_LIVE_LAYERS[layer](model, view))


@router.get("/insight")
def get_insight(
    session: Current, x: messages.Index | None = None, y: messages.Index | None = None
) -> Json:
    try:
        model = session.model()
    except InputError as error:
        return {"problem": str(error)}
    axes = None if x is None or y is None else (x, y)
    _check_indices(axes or [0], model.feature_names)
    scatter = explain.scatter(model, axes)
    return {"heldOut": held_out(model), "scatter": scatter, "misfit": misfit_share(model)}


@router.get("/pixel")
def get_pixel(session: Current, row: messages.Index, column: messages.Index) -> Json:
    pixel = session.pyramid.pixel(row, column)
    found: Json = {"row": row, "column": column, "values": None, "evidence": None}
    if pixel is not None:
        found["values"] = explain.listed(pixel)
        with contextlib.suppress(InputError):  # /insight says why
            found["evidence"] = explain.evidence(session.model(), row, column)
    return found


@router.post("/suggestion")
def get_suggestion(session: Current, skipped: messages.Skipped) -> Json:
    return suggest(session.model(), skipped.places)


@router.post("/export")
def start_export(session: Current, wanted: messages.ExportRequest) -> Json:
    session.start_export(wanted.labels_only)
    return session.state()


@router.delete("/export")
def cancel_export(session: Current) -> Json:
    if session.export:
        session.export.cancel()
    return session.state()


@router.get("/export/{name}")
def get_exported_file(session: Current, name: str) -> Response:
    export = session.export
    if export is None or name not in export.files:
        raise HTTPException(404, "This run has exported no such file.")
    if name == REPORT:
        headers = {"content-security-policy": _REPORT_POLICY}
        return FileResponse(export.folder / name, headers=headers)
    return FileResponse(export.folder / name, filename=name)
