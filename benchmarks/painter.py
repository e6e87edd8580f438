"""Using the page as a person would, in headless Chromium."""

import contextlib
import shutil
import subprocess

from playwright.sync_api import sync_playwright

from benchmarks.measure import BAYESIGHT

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser"))), None)
# What the page's bar and side panels take from the window.
_BESIDE_MAP, _ABOVE_MAP = 568, 48


@contextlib.contextmanager
def server(*arguments):
    """The process and its address. It is killed at the end, with no chance to tidy up."""
    command = [*BAYESIGHT, *map(str, arguments), "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process, process.stdout.readline().split()[-1]
        finally:
            process.kill()


@contextlib.contextmanager
def browser(map_width: int, map_height: int, **options):
    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-gpu"])
        with contextlib.closing(chromium):
            size = {"width": map_width + _BESIDE_MAP, "height": map_height + _ABOVE_MAP}
            yield Painter(chromium.new_page(viewport=size, **options))


class Painter:
    """Places are (x, y) in the image's pixels."""

    def __init__(self, page) -> None:
        self.page, self.map, self.errors = page, page.locator(".map"), []
        page.set_default_timeout(180_000)
        page.on("pageerror", lambda error: self.errors.append(str(error)))
        page.on("console", lambda line: line.type == "error" and self.errors.append(line.text))

    def open(self, address: str) -> None:
        self.page.goto(address)
        self.page.wait_for_selector(".map[data-revision]")

    @contextlib.contextmanager
    def changing(self):
        """Wait, at the end, until one change has been saved and drawn."""
        revision = int(self.map.get_attribute("data-revision"))
        yield
        self.page.wait_for_selector(f".map[data-revision='{revision + 1}']")

    def settled(self) -> None:
        self.page.wait_for_selector(".map[data-model=full]")

    def on_screen(self, *places):
        west, _, east, north = map(float, self.map.get_attribute("data-extent").split(","))
        box = self.map.bounding_box()
        scale = box["width"] / (east - west)
        return [(box["x"] + (x - west) * scale, box["y"] + (y + north) * scale) for x, y in places]

    def press(self, keys: str) -> None:
        self.page.keyboard.press(keys)

    def drag(self, *places) -> None:
        """Leaves the button down."""
        first, *others = self.on_screen(*places)
        self.page.mouse.move(*first)
        self.page.mouse.down()
        for point in others:
            self.page.mouse.move(*point)

    def stroke(self, *places) -> None:
        with self.changing():
            self.drag(*places)
            self.page.mouse.up()

    def click(self, *places) -> None:
        for point in self.on_screen(*places):
            self.page.mouse.click(*point)

    def tap(self, *places) -> None:
        for point in self.on_screen(*places):
            self.page.touchscreen.tap(*point)

    def touch(self, *moments) -> None:
        """Each moment has a place for each finger that is down."""
        session, before = self.page.context.new_cdp_session(self.page), 0
        for points in [*(self.on_screen(*places) for places in moments), []]:
            kind = "touchStart" if len(points) > before else "touchMove" if points else "touchEnd"
            fingers = [{"x": x, "y": y, "id": n} for n, (x, y) in enumerate(points)]
            session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": fingers})
            before = len(points)

    def polygon(self, *corners) -> None:
        with self.changing():
            self.click(*corners)
            self.press("Enter")

    def inspect(self, place) -> None:
        self.page.mouse.click(*self.on_screen(place)[0], button="right")

    def name_class(self, number: int, name: str) -> None:
        """Choose and name a class, adding it if it is the next."""
        if self.page.locator(".classes li").count() < number:
            with self.changing():
                self.press("a")
        else:
            self.press(str(number))
            self.press("r")
        with self.changing():
            self.page.keyboard.type(name)
            self.press("Enter")
