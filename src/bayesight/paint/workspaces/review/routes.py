"""The requests of the page that reviews a video."""

from dataclasses import astuple
from typing import Annotated

from fastapi import APIRouter, Query, Response

from bayesight.paint.messages import Message, Pair
from bayesight.paint.server.routes import OPEN
from bayesight.paint.workspaces.review.findings import Episode, Ruling
from bayesight.paint.workspaces.review.loops import LoopRequest
from bayesight.paint.workspaces.review.session import CountingPlan, ReviewState, VideoReview

router = APIRouter()
_Open = Annotated[VideoReview, OPEN]


class SeenPaths(Message):
    paths: list[list[Pair]]
    suggested: tuple[float, float, float, float] | None


@router.get("/paths")
def get_paths(review: _Open) -> SeenPaths:
    if (survey := review.survey.result) is None:
        return SeenPaths(paths=[], suggested=None)
    paths, line = [path[:, :2].round(1).tolist() for path in survey.paths], survey.suggested_line()
    return SeenPaths(paths=paths, suggested=astuple(line) if line else None)


@router.put("/plan")
def draw(review: _Open, plan: CountingPlan) -> ReviewState:
    review.draw(plan)
    return review.state()


@router.post("/counting")
def count(review: _Open) -> ReviewState:
    review.count()
    return review.state()


@router.delete("/counting")
def stop_counting(review: _Open) -> ReviewState:
    review.stop_counting()
    return review.state()


@router.get("/episodes")
def get_episodes(review: _Open) -> list[Episode]:
    return review.episodes()


@router.put("/ruling")
def rule(review: _Open, ruling: Ruling) -> ReviewState:
    review.rule(ruling)
    return review.state()


@router.get("/loop")
def get_loop(review: _Open, wanted: Annotated[LoopRequest, Query()]) -> Response:
    picture, layout = review.loop(wanted)
    return Response(picture, media_type="image/jpeg", headers={"layout": layout.model_dump_json()})
