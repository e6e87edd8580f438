import io
import mimetypes
import sys

import numpy as np
import pytest
from PIL import Image

from bayesight.paint.project import classes
from bayesight.paint.server.guards import MAX_BODY_BYTES
from tests.paint.strokes import (
    ROOT,
    client_of,
    codes,
    paint_halves,
)
from tests.scenes import LABELS, TRUTH, base_scene, write_raster

WHOLE = {"level": 0, "top": 0, "left": 0, "height": 20, "width": 20}
DOT = {"tool": "brush", "code": 1, "points": [[5, 5]], "radius": 2}


def picture(client, path, **query):
    response = client.get(f"api/{path}", params=WHOLE | query)
    assert response.status_code == 200, response.text
    return np.array(Image.open(io.BytesIO(response.content)).convert("RGBA"))


def test_layers_show_the_classes_in_their_colours(client, session):
    assert not picture(client, "layers/map")[..., 3].any()
    paint_halves(session)
    client.patch("api/classes/2", json={"colour": "#010203"})
    colours = np.array([[0, 0, 0, 0], [0x44, 0x77, 0xAA, 255], [1, 2, 3, 255]])
    strokes = picture(client, "layers/strokes", scale=3)
    assert (strokes[::3, ::3] == colours[LABELS])[:10].all()
    assert (strokes[30] == 255).all()  # the outline
    assert not strokes[31:].any()
    assert (picture(client, "layers/map") == colours[TRUTH]).all()
    assert (picture(client, "layers/confidence")[5, 2] == [253, 231, 36, 255]).all()
    assert picture(client, "layers/misfit")[:10, :, 3].mean() < 10


def test_the_image_is_drawn_with_the_chosen_bands_and_stretch(client):
    shown = picture(client, "image", band=[2, 0, 1], low=[0] * 3, high=[255] * 3, width=30)
    assert np.abs(shown[:, :20, :3] - base_scene()[..., [2, 0, 1]]).max() < 0.51
    assert not shown[:, 20:].any()
    area = WHOLE | {"width": 10}
    limits = client.post("api/stretch", json={"bands": [0], "clip": 2, "area": area}).json()
    assert limits[0] == pytest.approx([50, 70], abs=3)


@pytest.mark.parametrize("path", ["/", "/page.js", "/api/state", "/wrong/api/state", "/é/"])
def test_nothing_is_served_without_the_token(client, path):
    assert client.get(ROOT + path).status_code == 403


def test_the_script_has_its_type_whatever_the_registry_says(session):
    mimetypes.add_type("text/plain", ".js")  # as Windows' often does
    assert "javascript" in client_of(session).get("page.js").headers["content-type"]


def test_a_change_that_arrives_twice_is_made_once(client, session):
    changes = [("PUT", "classes/7", {}), ("POST", "strokes", DOT), ("DELETE", "classes/2", {})]
    for method, path, content in changes:
        for _ in range(2):
            client.request(method, f"api/{path}", json=content).raise_for_status()
    assert [each.code for each in session.classes] == [1, 7]
    for _ in changes:
        session.undo()
    assert session.state().undo is None


def test_a_photo_keeps_its_colours_at_any_stretch(tmp_path, open_session):
    Image.fromarray(base_scene().astype(np.uint8)).save(photo := tmp_path / "photo.png")
    client = client_of(open_session(photo))

    def limits(clip):
        return client.post("api/stretch", json={"bands": [0, 1, 2], "clip": clip}).json()

    assert limits(0) == client.get("api/scene").json()["display"]["limits"] == [[0, 255]] * 3
    assert limits(2) == [pytest.approx(np.percentile(Image.open(photo), [2, 98]))] * 3


def test_the_browsers_ticket_works_once(client, app):
    assert "bayesight paint" in client.get(f"{ROOT}/{app.ticket}").raise_for_status().text
    assert client.get(f"{ROOT}/{app.ticket}").status_code == 403


@pytest.mark.parametrize(
    "headers",
    [
        {"host": "other.invalid"},
        {"host": "localhost.other.invalid:8000"},
        {"origin": "http://other.invalid"},
        {"origin": "http://127.0.0.1:8001"},
        {"origin": "null"},
    ],
)
def test_other_hosts_and_origins_are_refused(client, session, headers):
    assert client.post("api/strokes", json=DOT, headers=headers).status_code == 403
    assert not codes(session).any()
    assert client.post("api/strokes", json=DOT, headers={"origin": ROOT}).status_code == 200


@pytest.mark.parametrize(
    "path",
    [
        "%2e%2e/api.py",
        "api/exports/export-1/%2e%2e%2fstrokes.sqlite",
        "api/exports/%2e/strokes.sqlite",
        "docs",
    ],
)
def test_no_other_file_is_served(client, session, path):
    paint_halves(session)
    session.start_export(labels_only=True).wait()
    assert client.get("api/exports/export-1/labels.tif").status_code == 200
    assert client.get(path).status_code == 404


def test_oversized_requests_are_refused(client):
    assert client.post("api/strokes", content=b" " * (MAX_BODY_BYTES + 1)).status_code == 413
    assert client.post("api/strokes", content=iter([b"{}"])).status_code == 411
    assert client.post("api/strokes", json=DOT | {"points": [[1, 1]] * 10_001}).status_code == 422
    vast = WHOLE | {"height": 5000, "width": 5000}
    assert client.get("api/layers/map", params=vast).status_code == 422


@pytest.mark.parametrize(
    ("method", "path", "body"),
    [
        ("POST", "strokes", '{"tool": "brush", "code": 1, "points": [[NaN, 1]]}'),
        ("POST", "strokes", '{"tool": "brush", "code": 9, "points": [[1, 1]]}'),
        ("POST", "strokes", '{"tool": "polygon", "code": 1, "points": [[1, 1]]}'),
        ("POST", "strokes", "{"),
        ("PATCH", "classes/1", '{"colour": "red"}'),
        ("PATCH", "classes/1", '{"weight": 0}'),
        ("POST", "stretch", '{"bands": [3], "clip": 1}'),
        ("POST", "suggestion", "{}"),
        ("POST", "export", "{}"),
    ],
)
def test_bad_requests_get_a_reason_and_change_nothing(client, session, method, path, body):
    headers = {"content-type": "application/json"}
    response = client.request(method, f"api/{path}", content=body, headers=headers)
    assert response.status_code in (400, 422)
    assert isinstance(response.json()["detail"], str)
    assert session.state().undo is None


def test_names_stay_text_in_an_exported_report(client, session):
    paint_halves(session)
    session.edit_classes(classes.rename, 1, "<i>$x$</i>")
    session.start_export().wait()
    report = client.get("api/exports/export-1/report.html")
    assert "&lt;i&gt;$x$" in report.text
    assert "<i>$x$" not in report.text
    assert "sandbox" in report.headers["content-security-policy"]


def test_without_the_extra_the_command_says_what_to_install(run, image, monkeypatch):
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    monkeypatch.delitem(sys.modules, "bayesight.paint")
    monkeypatch.delattr("bayesight.paint")
    assert '".[paint]"' in run("paint", image, fails=True).output
    assert list(image.parent.iterdir()) == [image]


def _with(array, where, value):
    array[where] = value
    return array


@pytest.mark.filterwarnings("ignore::bayesight.errors.BayesightWarning")
@pytest.mark.parametrize(
    ("array", "mapped"),
    [
        (np.ones((20, 20), np.float32), False),
        (TRUTH.astype(np.float32), True),
        (base_scene()[:1, :, :2], True),
        (base_scene() * 1e-9, True),
        (_with(base_scene(), (..., 1), np.nan), True),
        (_with(base_scene(), (..., 1), 7), True),
        (_with(base_scene().astype(np.float32), (17, 3), -3.4e38), True),
    ],
    ids=["constant", "flat", "one row", "tiny", "empty band", "constant band", "stray nodata"],
)
def test_odd_images_get_a_map_or_a_reason(tmp_path, open_session, array, mapped):
    session = open_session(write_raster(tmp_path / "odd.tif", array))
    client = client_of(session)
    paint_halves(session)
    look = client.get("api/scene").json()["display"]
    low, high = zip(*look["limits"], strict=True)
    assert picture(client, "image", band=look["bands"], low=low, high=high)[0, 0, 3] == 255
    assert (not client.post("api/insight", json={}).json()["problem"]) == mapped
    found = client.post("api/pixel", json={"spot": {"row": 0, "column": 15}}).json()["classes"]
    assert [each["code"] for each in found] == ([2, 1] if mapped else [])
    assert picture(client, "layers/map")[0, 15, 0] == (0xEE if mapped else 0)
