"""The shortest way through each workspace, in Firefox."""

import numpy as np
import pytest

from bayesight import maps
from benchmarks.painter import server
from tests.paint.discs import CENTRES, write_discs
from tests.paint.firefox import ENTER, FIREFOX, firefox
from tests.scenes import TRUTH, read_raster, write_raster
from tests.video import clips

pytestmark = pytest.mark.skipif(not FIREFOX, reason="there is no firefox on PATH")


@pytest.fixture(scope="module")
def tab():
    with firefox() as tab:
        yield tab
        assert tab.errors == []


def export(tab):
    tab.click("button.primary:enabled", "Export")
    tab.find("dialog", "export-1")


def test_painting(tab, image):
    with server("paint", image) as (_, address):
        tab.open(address)
        tab.drag("touch", [(2, 3), (5, 5), (7, 9)])
        tab.type(f"2rbare sand{ENTER}")
        tab.drag("mouse", [(12, 3), (15, 5), (17, 9)])
        tab.find(".map[data-model=full][data-revision='3']")
        screen = tab.screenshot()
        assert [np.argmax(screen.getpixel(tab.on_screen(x, 15))) for x in (4, 16)] == [2, 0]
        tab.drag("touch", [(8, 15), (7, 15), (6, 15)], [(12, 15), (13, 15), (14, 15)])
        export(tab)
        tab.find(".map[data-revision='3']")
        tab.find(".classes .active", "bare sand")
    assert (
        read_raster(image.with_name("scene.tif.paint") / "export-1/map.tif") == TRUTH
    ).mean() > 0.9


def test_checking_a_map(tab, image, tmp_path):
    class_map = write_raster(tmp_path / "map.tif", TRUTH.astype(np.uint8))
    maps.sample(class_map, points := tmp_path / "points.gpkg", 8)
    with server("map", "check", class_map, image, "--sample", points) as (_, address):
        tab.open(address)
        tab.type("1" * 8)
        tab.find(".headline", "50.0%")
        export(tab)


def test_reviewing_a_count(tab, tmp_path):
    clip = clips.write(tmp_path / "road.avi", clips.base_clip())
    with server("video", "review", clip) as (_, address):
        tab.open(address)
        for end in (80, 10), (80, 110):
            tab.drag("touch", [end])
        tab.click("button.primary", "Count")
        tab.click("button.choose", "right")
        tab.click("button:enabled", "Add right")
        tab.find(".total", "2right")
        export(tab)


def test_teaching_objects(tab, tmp_path):
    with server("objects", "paint", write_discs(tmp_path / "dishes")) as (_, address):
        tab.open(address)
        for centre in CENTRES[:6]:
            tab.drag("touch", [centre])
        tab.find(".headline strong", "20")
        export(tab)
