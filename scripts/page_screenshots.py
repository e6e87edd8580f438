"""Rebuilds the pictures of the page in docs/images. Usage: python -m scripts.page_screenshots

The images are scikit-image's samples, with no known copyright restrictions: stained colonic glands
from the Center for Microscopy And Molecular Imaging, and coins from the Brooklyn Museum. The road
is drawn here. The strokes, clicks and answers only illustrate the page.
"""

import io
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image
from skimage.data import coins, immunohistochemistry

from bayesight import maps, paint
from benchmarks.painter import browser, server
from tests.video import clips

IMAGES = Path(__file__).parents[1] / "docs" / "images"
COINS = [(45, 55), (215, 52), (102, 125), (273, 120), (155, 198), (245, 263)]
NUCLEI = [
    (212, 427),
    (442, 307),
    (243, 273),
    (297, 279),
    (240, 491),
    (419, 371),
    (306, 240),
    (479, 249),
    (171, 267),
]
INSPECTED = (109, 252)
# Each class's colour, brush size and strokes.
CLASSES = {
    "Gland": (
        "#e8862e",
        14,
        [
            [(30, 70), (50, 88), (76, 98), (104, 100), (132, 94)],
            [(82, 350), (90, 385), (94, 420), (92, 455)],
            [(330, 40), (352, 62), (380, 76), (408, 82)],
        ],
    ),
    "Unstained": (
        "#3fb8af",
        12,
        [
            [(452, 400), (440, 425), (438, 450)],
            [(8, 330), (12, 360), (10, 385)],
            [(478, 150), (484, 175)],
        ],
    ),
    "Nuclei": ("#7a3fe0", 7, [[(x, y - 1), (x, y + 2)] for x, y in NUCLEI]),
}


def shoot(painter, name):
    painter.page.mouse.move(700, 20)
    time.sleep(2)
    screenshot = Image.open(io.BytesIO(painter.page.screenshot())).convert("RGB")
    screenshot.quantize(256, Image.Quantize.FASTOCTREE).save(IMAGES / f"{name}.png", optimize=True)


def paint_and_check(painter, folder):
    page, image = painter.page, folder / "colon-glands.png"
    Image.fromarray(immunohistochemistry()).save(image)
    with server("paint", image) as (_, address):
        painter.open(address)
        for number, (name, (colour, size, strokes)) in enumerate(CLASSES.items(), start=1):
            painter.name_class(number, name)
            with painter.changing():
                page.get_by_label(f"Colour of {name}").fill(colour)
            page.get_by_label("Brush size").fill(str(size))
            for stroke in strokes:
                painter.stroke(*stroke)
        page.get_by_label("Opacity").fill("0.5")
        painter.settled()
        painter.inspect(INSPECTED)
        page.get_by_text("The odds of").wait_for()
        shoot(painter, "paint")
        page.get_by_role("button", name="Export", exact=True).click()
        page.get_by_role("dialog", name="Exported").wait_for()

    class_map, points = Path(f"{image}.paint", "export-1", "map.tif"), folder / "points.gpkg"
    maps.sample(class_map, points, 150)
    with paint.MapCheck(class_map, image, points) as check:
        answers = check.points.mapped[:110].copy()
    answers[::11] = (answers[::11] + 1) % len(CLASSES)
    with server("map", "check", class_map, image, "--sample", points) as (_, address):
        painter.open(address)
        page.keyboard.type("".join(map(str, answers + 1)))
        page.wait_for_selector(f".map[data-revision='{len(answers)}']")
        shoot(painter, "check")


def objects(painter, folder):
    Image.fromarray(coins()).save(image := folder / "coins.png")
    with server("objects", "paint", image) as (_, address):
        painter.open(address)
        painter.click(*COINS)
        painter.page.get_by_text("Taught", exact=True).wait_for()
        shoot(painter, "objects-paint")


def review(painter, folder):
    rng = np.random.default_rng(1)
    road = np.full((270, 480, 3), (74, 104, 62), np.uint8)
    road[55:215] = 92
    road[133:137] = road[58:60] = road[210:212] = 225
    road[95:97, np.arange(480) % 40 < 20] = road[173:175, np.arange(480) % 40 < 20] = 225
    clip = np.repeat(road[None], 500, axis=0)
    for number, start in enumerate(range(20, 420, 9)):
        lane, colour = number % 4, rng.integers(20, 250, 3)
        places = np.arange(-40, 520, 5 + lane % 2)[:: 1 if lane > 1 else -1]
        for frame, x in zip(clip[start + rng.integers(20) :], places, strict=False):
            clips.draw(frame, x, 77 + 39 * lane, colour, (28, 13))
            clips.draw(frame, x, 77 + 39 * lane, colour // 3, (13, 10))
    with server("video", "review", clips.write(folder / "road.avi", clip)) as (_, address):
        painter.open(address)
        painter.click((240, 45), (240, 225))
        painter.press("c")
        painter.page.get_by_label("Crossings").get_by_role("button").first.click()
        painter.page.locator("button:enabled", has_text="Add left").wait_for()
        painter.page.get_by_label("Frame").fill("12")
        shoot(painter, "review")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, browser(872, 852) as user:
        for pictures in (paint_and_check, objects, review):
            if pictures.__name__ in (sys.argv[1:] or [pictures.__name__]):
                pictures(user, Path(scratch))
