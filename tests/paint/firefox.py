"""Driving the system's Firefox by WebDriver BiDi. Playwright needs a build of its own."""

import base64
import contextlib
import io
import json
import shutil
import subprocess
import tempfile
import time

from PIL import Image
from websockets.sync.client import connect

FIREFOX = next(filter(None, map(shutil.which, ("firefox-esr", "firefox"))), None)
ENTER = "\ue007"


@contextlib.contextmanager
def firefox():
    with tempfile.TemporaryDirectory() as profile:
        command = [FIREFOX, "--headless", "--profile", profile, "--remote-debugging-port", "0"]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
            try:
                address = next(line for line in process.stderr if "ws://" in line).split()[-1]
                with connect(f"{address}/session", proxy=None, max_size=None) as socket:
                    yield Tab(socket)
            finally:
                process.terminate()


class Tab:
    """Places are (x, y) in the image's pixels."""

    def __init__(self, socket):
        self._socket, self.errors = socket, []
        self._ask("session.new", capabilities={})
        self._ask("session.subscribe", events=["log.entryAdded"])
        self._own = self._ask("browsingContext.create", type="tab")
        self._ask(
            "browsingContext.setViewport", **self._own, viewport={"width": 1280, "height": 800}
        )

    def _ask(self, method, **params):
        self._socket.send(json.dumps({"id": 1, "method": method, "params": params}))
        while (answer := json.loads(self._socket.recv(60)))["type"] == "event":
            if answer["params"]["level"] == "error":
                self.errors.append(answer["params"]["text"])
        assert answer["type"] == "success", answer
        return answer["result"]

    def value(self, expression):
        script = {"expression": f"JSON.stringify(({expression}) ?? null)", "awaitPromise": False}
        return json.loads(
            self._ask("script.evaluate", target=self._own, **script)["result"]["value"]
        )

    def find(self, selector, text=""):
        """Waits for an element with this text, and gives its box."""
        found = f"[...document.querySelectorAll({json.dumps(selector)})]"
        found += f".find(each => each.textContent.includes({json.dumps(text)}))"
        for _ in range(300):
            if box := self.value(f"{found}?.getBoundingClientRect()"):
                return box
            time.sleep(0.2)
        raise AssertionError(
            f"No {selector} says {text!r}: {self.value('document.body.innerText')}"
        )

    def open(self, address):
        self._ask("browsingContext.navigate", **self._own, url=address, wait="complete")
        self.find(".map[data-revision]")

    def on_screen(self, x, y):
        extent = self.value("document.querySelector('.map').dataset.extent")
        (west, _, east, north), box = map(float, extent.split(",")), self.find(".map")
        scale = box["width"] / (east - west)
        return round(box["x"] + (x - west) * scale), round(box["y"] + (y + north) * scale)

    def _perform(self, *sources):
        self._ask("input.performActions", **self._own, actions=sources)

    def _press(self, kind, *paths):
        def source(number, path):
            first, *others = ({"type": "pointerMove", "x": x, "y": y} for x, y in path)
            down, up = ({"type": each, "button": 0} for each in ("pointerDown", "pointerUp"))
            own = {"id": f"{kind} {number}", "parameters": {"pointerType": kind}}
            return {"type": "pointer", **own, "actions": [first, down, *others, up]}

        self._perform(*(source(number, path) for number, path in enumerate(paths)))

    def drag(self, kind, *paths):
        """With the "mouse", or by "touch" with a finger for each path."""
        self._press(kind, *([self.on_screen(*place) for place in path] for path in paths))

    def click(self, selector, text=""):
        box = self.find(selector, text)
        self._press(
            "mouse", [(round(box["x"] + box["width"] / 2), round(box["y"] + box["height"] / 2))]
        )

    def type(self, keys):
        presses = [{"type": kind, "value": key} for key in keys for kind in ("keyDown", "keyUp")]
        self._perform({"type": "key", "id": "keys", "actions": presses})

    def screenshot(self):
        data = self._ask("browsingContext.captureScreenshot", **self._own)["data"]
        return Image.open(io.BytesIO(base64.b64decode(data))).convert("RGB")
