"""The page itself, in headless Chromium."""

import io
import os
import resource
import shlex

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from benchmarks.painter import CHROMIUM, browser, server
from tests.scenes import LABELS, base_scene, read_raster, write_raster

pytestmark = pytest.mark.skipif(
    not CHROMIUM and not os.environ.get("CI"), reason="there is no chromium on PATH"
)
expect.set_options(timeout=60_000)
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


def test_priors_bands_layers_eraser_and_suggestion(tmp_path):
    stripes = np.repeat([100, 103, 106], 40) + np.random.default_rng(0).normal(0, 9, (3, 80, 120))
    image = write_raster(tmp_path / "stripes.tif", np.moveaxis(stripes, 0, -1))
    labels = np.zeros((80, 120), np.uint8)
    labels[:20, :40], labels[:20, 40:80] = 1, 2
    given = write_raster(tmp_path / "labels.tif", labels)
    with browser(640, 640) as painter, server(image, "--labels", given) as (_, address):
        page, screens = painter.page, []

        def screen_changes():
            for _ in range(100):
                if (now := painter.map.screenshot()) not in screens:
                    return screens.append(now)
                page.wait_for_timeout(200)
            raise AssertionError("the map looks as it did")

        painter.open(address)
        page.get_by_role("img", name="Scatter plot").wait_for()
        screen_changes()
        with painter.changing():
            page.get_by_label("Prior of 1").fill("2")
        expect(page.get_by_label("Priors", exact=True)).to_contain_text("99%")
        screen_changes()
        for layer in ("Confidence", "Image only"):
            page.get_by_role("button", name=layer).click()
            screen_changes()
        with page.expect_response("**/display*"):
            page.get_by_label("Red band").select_option(index=2)
        screen_changes()

        painter.press("e")
        painter.stroke((0, 10), (39, 10))
        expect(page.locator(".classes li").first).not_to_contain_text("800 px")
        painter.press("n")
        page.locator(".beacon").wait_for()
        painter.open(address)
        expect(page.get_by_label("Red band")).to_have_value("2")
        assert painter.errors == []


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="only Linux limits another process")
def test_strokes_wait_out_a_lost_connection_and_a_full_disk(tmp_path):
    image = write_raster(tmp_path / "scene.tif", base_scene())
    with browser(640, 640) as painter, server(image) as (process, address):
        page, unlimited = painter.page, resource.RLIM_INFINITY

        def connection(lost):
            page.context.set_offline(lost)

        def disk(full):
            sizes = 0 if full else unlimited, unlimited
            resource.prlimit(process.pid, resource.RLIMIT_FSIZE, sizes)

        painter.open(address)
        for number, mishap in enumerate((connection, disk)):
            painter.press(str(number + 1))
            mishap(True)
            for row in (3, 6):
                painter.drag((2 + 10 * number, row), (8 + 10 * number, row))
                page.mouse.up()
            expect(page.get_by_role("alert")).to_contain_text("2 unsaved strokes")
            expect(page.locator(".saved")).to_have_text("Not saved")
            painter.press("Control+z")
            mishap(False)
            expect(page.locator(".saved")).to_have_text("Saved")
            expect(page.locator(".classes .figure").nth(number)).to_contain_text("px")
            expect(painter.map).to_have_attribute("data-revision", str(2 * number + 2))


def test_strokes_that_give_no_model_are_exported_as_labels(tmp_path):
    image = write_raster(tmp_path / "flat.tif", np.ones((20, 20), np.float32))
    given = write_raster(tmp_path / "labels.tif", LABELS)
    with browser(640, 640) as painter, server(image, "--labels", given) as (_, address):
        painter.open(address)
        painter.page.get_by_role("button", name="Export").click()
        expect(painter.page.locator(".files b")).to_have_text(["labels.tif"])
    assert (read_raster(tmp_path / "flat.tif.paint" / "export-1" / "labels.tif") == LABELS).all()


def test_a_dab_while_the_view_is_moving_stays_a_dab(tmp_path):
    image = write_raster(tmp_path / "scene.tif", np.tile(base_scene(), (20, 20, 1)))
    with browser(640, 640) as painter, server(image) as (_, address):
        painter.open(address)
        page, ((x, y),) = painter.page, painter.on_screen((40, 40))
        page.mouse.move(x, y)
        with page.expect_request(lambda request: "points" in (request.post_data or "")) as sent:
            page.keyboard.press("+")
            page.mouse.down()
            page.wait_for_timeout(600)
            page.mouse.move(x + 2, y)
            page.mouse.up()
        assert np.ptp(sent.value.post_data_json["points"], axis=0).max() < 10
