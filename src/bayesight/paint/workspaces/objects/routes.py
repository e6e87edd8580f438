"""The requests of the page that teaches objects."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from bayesight.paint.messages import Index
from bayesight.paint.server.routes import OPEN, class_router, png_response
from bayesight.paint.viewing.views import ViewArea
from bayesight.paint.workspaces.objects.clicks import ObjectClick
from bayesight.paint.workspaces.objects.session import ObjectSession, ObjectsState, Outlining

router = APIRouter()
router.include_router(class_router)
_Open = Annotated[ObjectSession, OPEN]


@router.post("/clicks/{picture}")
def add_click(session: _Open, picture: Index, click: ObjectClick) -> ObjectsState:
    session.click(picture, click)
    return session.state()


@router.post("/outlining/{picture}")
def outline(session: _Open, picture: Index) -> Outlining:
    return session.outline(picture)


@router.get("/layers/outlines")
def get_outlines(session: _Open, area: Annotated[ViewArea, Query()]) -> Response:
    return png_response(session.draw(area))
