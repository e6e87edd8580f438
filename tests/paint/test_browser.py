"""The page itself, in headless Chromium."""

import io
import os
import shlex

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from benchmarks.painter import CHROMIUM, browser, server
from tests.scenes import read_raster, write_raster

pytestmark = pytest.mark.skipif(
    not CHROMIUM and not os.environ.get("CI"), reason="there is no chromium on PATH"
)
NAME = "<b>sea</b> & sky"
# Unpainted places in each of three stripes.
PROBES = (20, 50), (60, 50), (100, 50)
BLUE, RED, GREEN = 2, 0, 1


def hues(painter):
    """The strongest channel on the screen at each probe; None where the grey image shows."""
    screen = Image.open(io.BytesIO(painter.page.screenshot())).convert("RGB")
    colours = [screen.getpixel((int(x), int(y))) for x, y in painter.on_screen(*PROBES)]
    return [int(np.argmax(each)) if np.ptp(each) > 20 else None for each in colours]


def test_paint_undo_kill_restart_and_export(tmp_path, run, monkeypatch):
    stripes = np.repeat([40, 170, 210], 40) + np.random.default_rng(0).normal(0, 3, (80, 120))
    image = write_raster(tmp_path / "stripes.tif", stripes.astype(np.float32))
    with browser(640, 640) as painter:
        page, hosts = painter.page, set()
        page.on("request", lambda request: hosts.add(request.url.split(":")[1]))
        with server(image) as (process, address):
            painter.open(address)
            painter.name_class(1, NAME)
            painter.stroke((10, 10), (30, 20))
            assert hues(painter) == [None, None, None]
            painter.press("2")
            painter.stroke((50, 10), (70, 20))
            assert hues(painter) == [BLUE, RED, RED]
            painter.name_class(3, "snow")
            painter.press("p")
            painter.polygon((90, 5), (112, 5), (112, 25), (90, 25))
            assert hues(painter) == [BLUE, RED, GREEN]
            with painter.changing():
                painter.press("Control+z")
            assert hues(painter) == [BLUE, RED, RED]
            assert painter.errors == []

            process.kill()
            process.wait()
            painter.press("a")
            expect(page.get_by_role("alert")).to_contain_text("cannot be saved")

        with server(image) as (_, address):
            painter.open(address)
            painter.errors.clear()
            expect(page.locator(".classes .name")).to_have_text([NAME, "Class 2", "snow"])
            assert hues(painter) == [BLUE, RED, RED]
            with painter.changing():
                painter.press("Control+y")
            assert hues(painter) == [BLUE, RED, GREEN]
            painter.inspect(PROBES[0])
            page.get_by_text("Prior odds").wait_for()
            expect(page.get_by_label("Pixel", exact=True).locator(".row").first).to_contain_text(
                NAME
            )

            page.get_by_role("button", name="Export").click()
            command = page.locator(".command code").inner_text()
            assert painter.errors == []
        assert hosts == {"//127.0.0.1"}

    monkeypatch.chdir(tmp_path)
    run(*shlex.split(command)[1:])
    exported = read_raster(tmp_path / "stripes.tif.paint" / "export-1" / "map.tif")
    assert (read_raster(tmp_path / "map.tif") == exported).all()
    assert (exported == np.repeat([1, 2, 3], 40)).mean() > 0.95
