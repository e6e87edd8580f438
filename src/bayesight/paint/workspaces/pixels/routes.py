"""The requests of the painting page."""

import contextlib
from typing import Annotated

from fastapi import APIRouter, Query, Response
from pydantic import Field

from bayesight.errors import InputError
from bayesight.paint.messages import Index, Message, PageRequest, Spot
from bayesight.paint.project import classes
from bayesight.paint.server.routes import OPEN, class_router, png_response
from bayesight.paint.viewing.views import ViewArea, indexed_png
from bayesight.paint.workspaces.pixels import insight, layers
from bayesight.paint.workspaces.pixels.session import PaintState, Session, Settling
from bayesight.paint.workspaces.pixels.strokes import Stroke
from bayesight.paint.workspaces.pixels.suggest import suggest

# After a move or a change of priors, a view that the full model can finish in this time is not
# previewed first.
_PROMPT_SECONDS = 0.6

router = APIRouter()
router.include_router(class_router)
_Open = Annotated[Session, OPEN]
_Area = Annotated[ViewArea, Query()]


class InsightRequest(PageRequest):
    picture: Index = 0
    settled: bool = False
    """Whether the page shows the full model's map."""
    axes: tuple[Index, Index] | None = None


class Insight(Message):
    problem: str = ""
    scatter: insight.ClassScatter | None = None
    held_out: insight.HeldOutScore | None = None
    misfit: float = 0
    """The share of the map that fits no class."""


class PixelRequest(PageRequest):
    spot: Spot
    settled: bool = False


class SuggestionRequest(PageRequest):
    picture: Index = 0
    skipped: list[tuple[Index, Index]] = Field(default=[], max_length=100)


@router.post("/strokes")
def add_stroke(session: _Open, stroke: Stroke) -> PaintState:
    session.paint(stroke)
    return session.state()


@router.delete("/priors")
def reset_priors(session: _Open) -> PaintState:
    session.edit_classes(classes.equal_priors)
    return session.state()


@router.post("/settling")
def settle(session: _Open, area: ViewArea) -> Settling:
    return session.settle(area)


@router.delete("/settling")
def pause_training(session: _Open) -> None:
    session.pause_training()


@router.get("/layers/strokes")
def get_strokes(session: _Open, area: _Area) -> Response:
    return png_response(layers.strokes(session.sheet(area.picture), session.classes, area))


@router.get("/layers/{layer}")
def get_layer(session: _Open, layer: layers.MapLayer, area: _Area) -> Response:
    """Its header `model` says which one drew it."""
    with contextlib.suppress(InputError):  # /insight and /settling say why
        preview = session.preview()
        if full := session.full(preview.painting):
            with contextlib.suppress(InputError):
                if (planes := full.read_soon(area, _PROMPT_SECONDS)) is not None:
                    known = [c for c in preview.painting.classes if c.id in full.model.legend.ids]
                    picture = layers.settled(layer, planes, known, preview, area)
                    return png_response(picture, model="full")
        return png_response(layers.previewed(layer, preview, area), model="preview")
    return png_response(indexed_png(area.blank(), []), model="none")


@router.post("/insight")
def get_insight(session: _Open, wanted: InsightRequest) -> Insight:
    try:
        preview = session.preview()
        preview.planes.of(wanted.picture)  # refused if it has other bands
    except InputError as error:
        return Insight(problem=str(error))
    found = Insight(scatter=insight.scatter(preview, wanted.axes))
    if wanted.settled and (full := session.full(preview.painting)):
        found.held_out = insight.held_out(full.model, preview.painting.classes, session.source)
        found.misfit = full.map_of(wanted.picture).misfit_share
    return found


@router.post("/pixel")
def get_pixel(session: _Open, wanted: PixelRequest) -> insight.PixelFacts:
    try:
        preview = session.preview()
    except InputError:  # /insight says why
        return insight.pixel_facts(wanted.spot, session.album, None, None)
    full = session.full(preview.painting) if wanted.settled else None
    return insight.pixel_facts(wanted.spot, session.album, preview, full)


@router.post("/suggestion")
def get_suggestion(session: _Open, wanted: SuggestionRequest) -> Spot:
    return suggest(session.preview(), session.sheet(wanted.picture), wanted.picture, wanted.skipped)
