import json
import shlex

import numpy as np
import pytest
from playwright.sync_api import expect
from rasterio import Affine

from bayesight import maps
from bayesight.errors import MismatchError
from bayesight.paint import MapCheck
from bayesight.paint.workspaces.check.session import PointAnswer
from benchmarks.painter import server
from tests.paint.strokes import client_of, finished
from tests.scenes import TRANSFORM, TRUTH, write_raster


@pytest.fixture
def sampled(tmp_path):
    """A map that gives class 1 three columns too many, and a sample of it."""
    mapped = np.tile(np.repeat([1, 2], [13, 7]), (20, 1)).astype(np.uint8)
    class_map = write_raster(tmp_path / "map.tif", mapped)
    maps.sample(class_map, tmp_path / "points.gpkg", 16)
    return class_map, tmp_path / "points.gpkg"


def true_choices(check):
    columns, rows = check.points.pixels.T
    return (TRUTH[rows, columns] - 1).tolist()


def test_the_figures_on_the_page_are_those_of_evaluate(image, sampled, run):
    with MapCheck(sampled[0], image, sampled[1]) as check:
        assert check.state().accuracy is None
        for point, choice in enumerate([-1, 2, *true_choices(check)[2:]]):
            check.answer(PointAnswer(point=point, choice=choice))
    with MapCheck(sampled[0], image, sampled[1]) as check:
        shown, export = check.state(), finished(check.start_export())
    found = json.loads(run(*shlex.split(export.command)[1:], "--json").stdout)
    adjusted = found["adjusted"]
    assert found["reference_pixels"] == 15
    assert 0.5 < shown.accuracy < 1
    assert shown.accuracy == pytest.approx(adjusted["accuracy"])
    assert shown.interval == pytest.approx(adjusted["accuracy_interval95"])
    assert {c.name: c.area for c in shown.classes} == pytest.approx(adjusted["area"])
    for each in shown.classes:
        assert each.interval == pytest.approx(adjusted["area_interval95"][each.name])


def test_a_finer_image_shows_the_same_ground(tmp_path, sampled):
    finer = TRANSFORM @ Affine.translation(-1, 0) @ Affine.scale(0.25)
    image = write_raster(tmp_path / "fine.tif", np.ones((80, 84), "u1"), transform=finer)
    with MapCheck(sampled[0], image, sampled[1]) as check:
        outlines = np.array(client_of(check).get("api/outlines").json())
        assert (outlines[:, 0] == 4 * (check.points.pixels + np.array([1, 0]))).all()
        assert (outlines[:, 2] - outlines[:, 0] == 4).all()
    write_raster(part := tmp_path / "part.tif", np.ones((30, 84), "u1"), transform=finer)
    with pytest.raises(MismatchError, match="misses"):
        MapCheck(sampled[0], part, sampled[1])


def test_answers_and_samples_are_not_mixed_up(tmp_path, image, sampled):
    class_map, points = sampled
    with pytest.raises(MismatchError, match="drawn from another map"):
        MapCheck(write_raster(tmp_path / "other.tif", 3 - TRUTH.astype("u1")), image, points)
    with MapCheck(class_map, image, points) as check:
        check.answer(PointAnswer(point=0, choice=0))
    maps.sample(class_map, points, 16, seed=1, overwrite=True)
    with pytest.raises(MismatchError, match="another sample"):
        MapCheck(class_map, image, points)


def test_only_points_that_were_seen_are_answered_even_in_a_narrow_window(image, sampled, painter):
    page, (class_map, points) = painter.page, sampled
    page.set_viewport_size({"width": 420, "height": 750})
    with server("map", "check", class_map, image, "--sample", points) as (_, address):
        painter.open(address)
        for _ in range(4):
            page.keyboard.down("1")
        page.keyboard.up("1")
        page.get_by_role("button", name="none of these").dblclick()
        expect(painter.map).to_have_attribute("data-point", "2")
        page.get_by_role("button", name="Previous point").dblclick()
        expect(painter.map).to_have_attribute("data-point", "0")
        painter.press("2")
        expect(painter.map).to_have_attribute("data-point", "2")
        painter.press("Control+z")
        expect(painter.map).to_have_attribute("data-point", "0")
        expect(page.get_by_role("button", name="Export", exact=True)).to_be_in_viewport(ratio=1)


def test_a_sample_is_answered_by_keyboard_and_by_touch(image, sampled, painter):
    page, (class_map, points) = painter.page, sampled
    with MapCheck(class_map, image, points) as check:
        choices, places = true_choices(check), check.points.pixels + 0.5
    with server("map", "check", class_map, image, "--sample", points) as (_, address):
        painter.open(address)
        west, south, east, north = map(float, painter.map.get_attribute("data-extent").split(","))
        assert [(west + east) / 2, -(south + north) / 2] == pytest.approx(places[0])
        with painter.changing():
            page.get_by_role("button", name="none of these").tap()
        painter.press("Control+z")
        expect(painter.map).to_have_attribute("data-point", "0")
        page.keyboard.type("".join(str(choice + 1) for choice in choices))
        expect(page.locator(".caption")).to_contain_text("Every point has an answer")
        page.get_by_role("button", name="Export", exact=True).click()
        expect(page.get_by_role("dialog")).to_contain_text("16 of the 16 points")
        figure = page.locator(".headline strong").inner_text()
        expect(page.get_by_role("dialog")).to_contain_text(f"The map is {figure.rstrip('%')}")
