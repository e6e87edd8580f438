"""Painting a 6000 x 6000 x 10 scene in a real browser, beside refitting a random forest.

Usage: python -m benchmarks.paint SCRATCH_FOLDER
"""

import re
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import rasterio

from benchmarks.measure import machine
from benchmarks.painter import Painter, browser, server
from benchmarks.scenes import CLASSES, FIELD, scene_files

SIZE, VIEW, STROKES = 6000, 1024, 16
CORNER = (SIZE - VIEW) // 2
# From the release of the button to the first frame after the map has been drawn again.
STOPWATCH = """() => {
    window.laps = [];
    let released;
    addEventListener("pointerup", (event) => { released = event.timeStamp; }, true);
    const map = document.querySelector(".map");
    new MutationObserver(([{ oldValue }]) => {
        if (oldValue === map.dataset.revision) return;
        requestAnimationFrame(() => laps.push(performance.now() - released));
    }).observe(map, { attributeFilter: ["data-revision"], attributeOldValue: true });
}"""


def fields(classes: np.ndarray, top: int, side: int, count: int) -> list[tuple[int, int, int]]:
    """Class, x and y of the middles of fields in a square, taking the classes in turn."""
    rng, found = np.random.default_rng(0), []
    first, last = top // FIELD + 2, (top + side) // FIELD - 1
    for k in range(CLASSES):
        own = rng.permutation(np.argwhere(classes[first:last, first:last] == k + 1)) + first
        found.append([(k, *((at[::-1] + 0.5) * FIELD).tolist()) for at in own])
    return [found[n % CLASSES][n // CLASSES % len(found[n % CLASSES])] for n in range(count)]


def strokes(painter: Painter, places, reach: int = 25) -> np.ndarray:
    """The milliseconds that each took, at a brisk human pace."""
    painter.page.evaluate("laps.length = 0")
    for k, x, y in places:
        painter.press(str(k + 1))
        painter.stroke((x - reach, y - reach), (x + reach, y + reach))
        time.sleep(0.6)
    return np.array(painter.page.evaluate("laps"))


def settling_seconds(painter: Painter, place) -> float:
    """From a stroke's preview to the full model's map."""
    k, x, y = place
    painter.press(str(k + 1))
    painter.stroke((x - 25, y + 25), (x + 25, y - 25))
    start = time.perf_counter()
    painter.settled()
    return time.perf_counter() - start


def export_seconds(painter: Painter) -> float:
    start = time.perf_counter()
    painter.page.get_by_role("button", name="Export", exact=True).click()
    painter.page.get_by_role("dialog", name="Exported").wait_for(timeout=1_800_000)
    return time.perf_counter() - start


def peak_memory(pid: int) -> str:
    peak = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    return f"{int(peak[1]) * 1024 / 1e6:.0f} MB"


def forest_seconds(image: Path, project: str) -> tuple[float, int]:
    """Refitting and applying to the first view, on every core, with the pixels in memory."""
    from sklearn.ensemble import RandomForestClassifier

    from bayesight.io.raster.grid import Window
    from bayesight.paint import Session

    view = Window(CORNER, CORNER, CORNER + VIEW, CORNER + VIEW)
    with Session(image, project) as session:
        rows, labels = session.album[0].scene.read(view).values, session.sheet().read(view).ravel()
    rows = np.ascontiguousarray(rows.reshape(len(rows), -1).T, np.float32)
    start = time.perf_counter()
    RandomForestClassifier(100, n_jobs=-1).fit(rows[labels > 0], labels[labels > 0]).predict(rows)
    return time.perf_counter() - start, np.count_nonzero(labels)


def use(
    image: Path, classes: np.ndarray, project: str, painter: Painter
) -> tuple[dict[str, str], float]:
    rows, laps, start = {}, {}, time.perf_counter()
    with server("paint", image, "--project", project) as (process, address):
        painter.open(address)
        rows["From the command to the first view"] = f"{time.perf_counter() - start:.1f} s"
        for _ in range(CLASSES - 2):
            with painter.changing():
                painter.press("a")
            painter.press("Enter")
        painter.page.evaluate(STOPWATCH)
        near = fields(classes, CORNER, VIEW, CLASSES + STROKES)
        early = strokes(painter, near[:CLASSES])
        painter.page.get_by_text("Reading the whole scene").wait_for(state="hidden")
        rows["Whole scene ready for zooming out"] = f"within {time.perf_counter() - start:.0f} s"
        laps["Stroke to its preview"] = strokes(painter, near[CLASSES:])
        laps["The first strokes, while the overview is built"] = early[1:]
        seconds = settling_seconds(painter, near[0])
        rows["From the preview to the full model's map"] = f"{seconds:.1f} s"
        far = fields(classes, 0, CORNER - 500, CLASSES)
        painter.press("0")
        time.sleep(2)
        laps["Strokes with the whole scene in view"] = strokes(painter, far)
        rows["The same with the whole scene in view"] = f"{settling_seconds(painter, far[0]):.0f} s"
        memory = {"The server's peak memory": peak_memory(process.pid)}
        rows["Exporting the whole scene"] = f"{export_seconds(painter):.0f} s"
        memory["The same, with the export"] = peak_memory(process.pid)
    for name, times in laps.items():
        rows[name] = f"median {np.median(times):.0f} ms, slowest {times.max():.0f} ms"
    return rows | memory, np.median(laps["Stroke to its preview"]) / 1000


if __name__ == "__main__":
    image, truth = scene_files(Path(sys.argv[1]), SIZE, dense=True)
    with rasterio.open(truth) as dataset:
        classes = dataset.read(1)[::FIELD, ::FIELD].copy()
    with tempfile.TemporaryDirectory() as project:
        with browser(VIEW, VIEW) as painter:
            rows, stroke = use(image, classes, project, painter)
        forest, painted = forest_seconds(image, project)
    rows[f"A 100-tree forest on the same {painted:,} pixels and view"] = (
        f"{forest:.1f} s, {forest / stroke:.0f} times as long"
    )
    print(machine(), "| Measure | Result |", "|---|---|", sep="\n")
    print(*(f"| {name} | {result} |" for name, result in rows.items()), sep="\n")
