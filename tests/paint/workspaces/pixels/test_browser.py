"""The painting page itself, in a headless browser."""

import io
import re
import resource

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from benchmarks.painter import server
from tests.scenes import LABELS, base_scene, read_raster, write_raster

NAME = "<b>sea</b> & a very long name"
# Unpainted places in each of three stripes.
PROBES = (20, 50), (60, 50), (100, 50)
BLUE, RED, GREEN = 2, 0, 1


def stripes(levels=(40, 170, 210)):
    noise = np.random.default_rng(0).normal(0, 3, (80, 120))
    return (np.repeat(levels, 40) + noise).astype(np.uint8)


def hues(painter):
    """The strongest channel on the screen at each probe; None where the grey image shows."""
    screen = Image.open(io.BytesIO(painter.page.screenshot())).convert("RGB")
    colours = [screen.getpixel((int(x), int(y))) for x, y in painter.on_screen(*PROBES)]
    return [int(np.argmax(each)) if np.ptp(each) > 20 else None for each in colours]


def ask(painter, path):
    return painter.page.evaluate("path => fetch(path).then(answer => answer.json())", f"api/{path}")


def saved(painter):
    """The classes as the server has them, each with whether it is painted."""
    expect(painter.page.locator(".saved")).to_have_text("Saved")
    return [(each["name"], each["marks"] > 0) for each in ask(painter, "state")["classes"]]


def test_a_folder_is_painted_through_a_kill_until_its_view_is_its_export(tmp_path, painter):
    (folder := tmp_path / "stripes").mkdir()
    Image.fromarray(stripes()).save(folder / "a.png")
    Image.fromarray(stripes((170, 210, 40))).save(folder / "b.png")
    page, hosts = painter.page, set()
    page.on("request", lambda request: hosts.add(request.url.split(":")[1]))
    with server("paint", folder) as (process, address):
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
        process.kill()
        painter.press("Control+y")
        expect(page.get_by_role("alert")).to_contain_text("cannot be saved")

    with server("paint", folder) as (_, address):
        painter.open(address)
        expect(page.locator(".classes .name")).to_have_text([NAME, "Class 2", "snow"])
        assert hues(painter) == [BLUE, RED, RED]
        with painter.changing():
            painter.press("Control+y")
        painter.settled()
        expect(page.locator(".caption")).to_contain_text("Full model")
        expect(page.locator(".headline")).to_contain_text("3 painted regions")
        painter.press(".")
        page.wait_for_selector(".map[data-picture='1'][data-model=full]")
        assert hues(painter) == [RED, GREEN, BLUE]
        page.reload()
        page.wait_for_selector(".map[data-picture='1'][data-model=full]")
        for keys, verb in ("Control+z", "Undone"), ("Control+y", "Redone"):
            with painter.changing():
                painter.press(keys)
            expect(page.get_by_role("status")).to_have_text(f"{verb}: Paint snow on a")
        painter.settled()
        painter.inspect(PROBES[2])
        expect(page.get_by_label("Pixel", exact=True)).to_contain_text(f"The odds of {NAME}")
        *parts, total = (
            float(bar.get_attribute("data-log-odds")) for bar in page.locator(".either-way").all()
        )
        assert sum(parts) == pytest.approx(total)

        page.get_by_role("button", name="Export", exact=True).click()
        page.get_by_role("button", name="Close").click()
        expect(page.get_by_role("status")).to_contain_text("export-1 is ready")
        page.get_by_role("button", name="Show").click()
        expect(page.locator(".command code")).to_contain_text("classify")
    assert hosts == {"//127.0.0.1"}
    exported = read_raster(tmp_path / "stripes.paint" / "export-1" / "map" / "b.tif")
    assert (exported == np.repeat([2, 3, 1], 40)).mean() > 0.95


def test_no_gesture_does_what_it_was_not_meant_to(tmp_path, painter):
    page = painter.page
    Image.fromarray(np.dstack([stripes(), stripes() // 2, 255 - stripes()])).save(
        tmp_path / "a.png"
    )
    with server("paint", tmp_path / "a.png") as (_, address):
        painter.open(address)
        with painter.changing():
            painter.touch([(10, 10)], [(20, 15)], [(30, 20)])
        painter.stroke((10, 60), (30, 60))
        with painter.changing():
            page.get_by_role("button", name="Undo").click()

        def moves_the_view(gesture):
            before = painter.map.get_attribute("data-extent")
            gesture()
            expect(painter.map).not_to_have_attribute("data-extent", before)
            assert ask(painter, "state")["revision"] == 3

        def drag_with_space():
            page.mouse.move(*painter.on_screen((60, -8))[0])
            page.keyboard.down("Space")
            painter.drag((60, -8), (60, -4), (60, 4))
            page.mouse.up()
            page.keyboard.up("Space")

        moves_the_view(drag_with_space)
        pinch = [(50, 40)], [(50, 40), (70, 40)], [(51, 40), (69, 40)], [(52, 40), (68, 40)]
        moves_the_view(lambda: painter.touch(*pinch))

        for keys in "Control+z", "Escape":
            painter.drag((10, 40), (30, 40))
            painter.press(keys)
            page.mouse.up()
        assert saved(painter) == [("Class 1", True), ("Class 2", False)]
        assert ask(painter, "state")["revision"] == 3

        # A name is typed as a name, and a click that ends it paints nothing.
        page.get_by_role("button", name="Add class").dblclick()
        page.keyboard.type("a bare area")
        painter.click((60, 40))
        page.locator(".classes kbd").nth(1).tap()
        expect(page.locator(".classes .active")).to_contain_text("Class 2")
        page.get_by_role("button", name="Delete Class 2").dblclick()
        assert saved(painter) == [("Class 1", True), ("a bare area", False)]
        with painter.changing():
            page.get_by_role("status").get_by_role("button", name="Undo").tap()

        page.get_by_label("Red band").focus()
        painter.press("e")
        expect(painter.map).to_have_attribute("data-tool", "eraser")
        page.locator(".classes .active .name").click()
        painter.press("]")
        expect(page.get_by_label("Brush size")).to_have_value("20")

        # Ten pixels on the screen are about two of the picture.
        painter.press("p")
        painter.tap((90, 10), (110, 10), (110, 30), (108, 30), (60, 70))
        painter.press("Control+z")
        painter.name_class(2, "wet")
        with painter.changing():
            page.get_by_role("button", name="Finish").tap()
        assert ask(painter, "state")["classes"][1]["marks"] == pytest.approx(220, abs=25)
        russian = {"key": "\u044f", "code": "KeyZ", "ctrlKey": True}
        with painter.changing():
            painter.map.dispatch_event("keydown", russian)
        assert saved(painter) == [("Class 1", True), ("wet", False), ("a bare area", False)]

        colours = ask(painter, "scene")["display"]
        for change in (
            lambda: page.get_by_label("One band").check(),
            lambda: page.get_by_label("One band").uncheck(),
            lambda: page.get_by_label("Stretch").fill("3"),
            lambda: page.get_by_label("Stretch").fill("0"),
        ):
            with page.expect_response("**/display*"):
                change()
        assert ask(painter, "scene")["display"] == colours


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="only Linux limits another process")
def test_all_changes_wait_out_a_lost_connection_and_a_full_disk_in_order(tmp_path, painter):
    page, unlimited = painter.page, resource.RLIM_INFINITY
    with server("paint", write_raster(tmp_path / "scene.tif", base_scene())) as (process, address):

        def disk(full):
            resource.prlimit(
                process.pid, resource.RLIMIT_FSIZE, (0 if full else unlimited, unlimited)
            )

        painter.open(address)
        for number, mishap in enumerate((page.context.set_offline, disk)):
            mishap(True)
            for row, key in ((3, "r"), (6, "a")):
                painter.press(str(number + 1))
                painter.press(key)
                page.keyboard.type(f"{key}{number}\n")
                painter.drag((2 + 10 * number, row), (8 + 10 * number, row))
                page.mouse.up()
            expect(page.get_by_role("alert")).to_contain_text("5 unsaved changes")
            expect(page.locator(".saved")).to_have_text("Not saved")
            painter.press("Control+z")
            mishap(False)
            assert (f"a{number}", True) in saved(painter)
        assert saved(painter) == [(name, True) for name in ("r0", "r1", "a0", "a1")]


def test_sixteen_long_names_stay_readable_and_flat_strokes_are_still_exported(tmp_path, painter):
    page = painter.page
    image = write_raster(tmp_path / "flat.tif", np.ones((20, 20), np.float32))
    given = write_raster(tmp_path / "labels.tif", LABELS)
    with server("paint", image, "--labels", given) as (_, address):
        painter.open(address)
        for number in range(3, 17):
            painter.press("a")
            page.keyboard.type(f"Mixed broadleaved woodland {number}\n")
        expect(page.locator(".classes .active")).to_be_in_viewport(ratio=0.9)
        name = page.locator(".classes .active .name")
        expect(name).to_have_text(re.compile("woodland 16"))
        assert name.evaluate("name => name.scrollWidth <= name.clientWidth")
        scale, caption = (page.locator(each).bounding_box() for each in (".scale", ".caption"))
        assert 0 < scale["width"] <= caption["x"] - scale["x"]
        page.get_by_role("button", name="Export", exact=True).click()
        expect(page.locator(".files b")).to_have_text(["labels.tif"])
    assert (read_raster(tmp_path / "flat.tif.paint" / "export-1" / "labels.tif") == LABELS).all()
