"""The requests of the page that checks a map. None tells what the map says at a point."""

from typing import Annotated

from fastapi import APIRouter

from bayesight.paint.messages import Pair
from bayesight.paint.server.routes import OPEN
from bayesight.paint.workspaces.check.session import CheckState, MapCheck, PointAnswer

router = APIRouter()
_Open = Annotated[MapCheck, OPEN]


@router.get("/outlines")
def get_outlines(check: _Open) -> list[list[Pair]]:
    return check.outlines.round(2).tolist()


@router.put("/answer")
def answer(check: _Open, given: PointAnswer) -> CheckState:
    check.answer(given)
    return check.state()
