"""The requests that every workspace answers. Each change is answered with its new state."""

from typing import Annotated, Any

from fastapi import APIRouter, Depends, HTTPException, Path, Query, Request, Response
from fastapi.responses import FileResponse
from pydantic import SerializeAsAny

from bayesight.io.labels.base import MAX_CLASSES
from bayesight.legend import default_colour
from bayesight.paint.messages import Index, Message, PageRequest, Pair
from bayesight.paint.project import classes
from bayesight.paint.project.exports import ExportFolder, exports_in
from bayesight.paint.viewing import looks
from bayesight.paint.workspace import ClassWorkspace, Kind, ProjectState, Workspace

_REPORT_POLICY = "sandbox; default-src 'none'; img-src data:; style-src 'unsafe-inline'"

router, class_router = APIRouter(), APIRouter()


async def _workspace(request: Request) -> Any:
    return request.app.state.workspace


OPEN = Depends(_workspace)
_Open = Annotated[Workspace[Any], OPEN]
_WithClasses = Annotated[ClassWorkspace[Any], OPEN]
_Code = Annotated[int, Path(ge=1, le=MAX_CLASSES)]
_State = SerializeAsAny[ProjectState]


class Opening(Message):
    """What stays the same for the whole run."""

    kind: Kind
    title: str
    folder: str
    pictures: list[str]
    palette: list[str]
    """The colours that new classes get, in order."""


class ExportRequest(PageRequest):
    labels_only: bool = False


class DisplayChange(PageRequest):
    picture: Index = 0
    display: looks.Display | None
    """None for the first one."""


class ClassChange(PageRequest):
    name: str | None = None
    colour: str | None = None
    weight: float | None = None


def png_response(content: bytes, **headers: str) -> Response:
    return Response(content, media_type="image/png", headers=headers)


@router.get("/opening")
def get_opening(workspace: _Open) -> Opening:
    return Opening(
        kind=workspace.kind,
        title=workspace.album.title,
        folder=str(workspace.folder),
        pictures=workspace.album.names,
        palette=[default_colour(index) for index in range(MAX_CLASSES)],
    )


@router.get("/state")
def get_state(workspace: _Open) -> _State:
    return workspace.state()


@router.post("/undo")
def undo(workspace: _Open) -> _State:
    workspace.undo()
    return workspace.state()


@router.post("/redo")
def redo(workspace: _Open) -> _State:
    workspace.redo()
    return workspace.state()


@router.get("/scene")
def get_scene(workspace: _Open, picture: Index = 0) -> looks.ImageFacts:
    return looks.describe(workspace.album[picture], workspace.display(picture))


@router.put("/display")
def keep_display(workspace: _Open, change: DisplayChange) -> None:
    workspace.keep_display(change.picture, change.display)


@router.post("/stretch")
def find_stretch(workspace: _Open, wanted: looks.StretchRequest) -> list[Pair]:
    image = workspace.album[wanted.picture]
    return looks.stretch_limits(image, wanted.bands, wanted.clip, wanted.area)


@router.get("/image")
def get_image(workspace: _Open, area: Annotated[looks.ImageArea, Query()]) -> Response:
    return png_response(looks.draw(workspace.album[area.picture], area))


@router.post("/export")
def start_export(workspace: _Open, wanted: ExportRequest) -> _State:
    workspace.start_export(wanted.labels_only)
    return workspace.state()


@router.delete("/export")
def cancel_export(workspace: _Open) -> _State:
    if workspace.export:
        workspace.export.cancel()
    return workspace.state()


@router.get("/exports")
def list_exports(workspace: _Open) -> list[ExportFolder]:
    folders = exports_in(workspace.folder).values()
    return [ExportFolder.of(folder) for folder in folders if folder.is_dir()]


@router.get("/exports/{export}/{name}")
def get_exported_file(workspace: _Open, export: str, name: str) -> Response:
    file = workspace.folder / export / name
    listed = any(each.name == export and name in each.files for each in list_exports(workspace))
    if not listed or file.resolve().parent.parent != workspace.folder.resolve():
        raise HTTPException(404, "No such file was exported.")
    if file.suffix == ".html":
        return FileResponse(file, headers={"content-security-policy": _REPORT_POLICY})
    return FileResponse(file, filename=name)


# Each of these may arrive twice, if its answer was lost, and then does nothing.


@class_router.put("/classes/{code}")
def add_class(workspace: _WithClasses, code: _Code) -> _State:
    workspace.edit_classes(classes.add, code)
    return workspace.state()


@class_router.patch("/classes/{code}")
def change_class(workspace: _WithClasses, code: _Code, change: ClassChange) -> _State:
    if change.name is not None:
        workspace.edit_classes(classes.rename, code, change.name)
    if change.colour is not None:
        workspace.edit_classes(classes.recolour, code, change.colour)
    if change.weight is not None:
        workspace.edit_classes(classes.reweigh, code, change.weight)
    return workspace.state()


@class_router.delete("/classes/{code}")
def remove_class(workspace: _WithClasses, code: _Code) -> _State:
    if any(each.code == code for each in workspace.classes):
        workspace.remove_class(code)
    return workspace.state()
