"""Painting the base scene, and reading back what was painted."""

import io

import numpy as np
from PIL import Image
from starlette.testclient import TestClient

from bayesight.paint.project import classes
from bayesight.paint.serving import create_app
from bayesight.paint.viewing.views import ViewArea
from bayesight.paint.workspaces.pixels.strokes import Stroke

ROOT = "http://127.0.0.1:8000"


def rectangle(top, left, bottom, right):
    return [(left, top), (right, top), (right, bottom), (left, bottom)]


def fill(session, code, *edges, picture=0):
    session.paint(Stroke(picture=picture, tool="polygon", code=code, points=rectangle(*edges)))


def brush(session, code, points, radius):
    session.paint(Stroke(tool="brush", code=code, points=points, radius=radius))


def add_class(session):
    session.edit_classes(classes.add, len(session.classes) + 1)


def paint_halves(session):
    """The same pixels as `tests.scenes.LABELS`."""
    fill(session, 1, 0, 0, 10, 10)
    fill(session, 2, 0, 10, 10, 20)


def codes(session, picture=0):
    sheet = session.sheet(picture)
    return sheet.read(sheet.window)


def whole(session, picture=0, level=0):
    height, width = session.album[picture].pyramid.window(level).shape
    return ViewArea(picture=picture, level=level, top=0, left=0, height=height, width=width)


def settle(session, area=None):
    while not (step := session.settle(area or whole(session))).done:
        assert not step.problem


def client_of(workspace):
    """Calls the application directly, with no socket."""
    app = create_app(workspace)
    return TestClient(app, base_url=f"{ROOT}/{app.token}/")


def layer(client, name, area):
    """Its indices, and the model that drew it."""
    response = client.get(f"api/layers/{name}", params=area.model_dump()).raise_for_status()
    return np.array(Image.open(io.BytesIO(response.content))), response.headers.get("model")


def finished(export):
    export.wait()
    assert export.status == "done", export.error
    return export
