"""Rebuilds docs/images/paint.png. Usage: python -m scripts.paint_screenshot

The image is scikit-image's sample of stained colonic glands, from the Center for Microscopy And
Molecular Imaging, with no known copyright restrictions. The strokes only illustrate the page.
"""

import io
import tempfile
import time
from pathlib import Path

from PIL import Image
from skimage.data import immunohistochemistry

from benchmarks.painter import browser, server

TARGET = Path(__file__).parents[1] / "docs" / "images" / "paint.png"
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

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, browser(872, 852) as painter:
        Image.fromarray(immunohistochemistry()).save(image := Path(folder, "colon-glands.png"))
        with server("paint", image) as (_, address):
            painter.open(address)
            for number, (name, (colour, size, strokes)) in enumerate(CLASSES.items(), start=1):
                painter.name_class(number, name)
                with painter.changing():
                    painter.page.get_by_label(f"Colour of {name}").fill(colour)
                painter.page.get_by_label("Brush size").fill(str(size))
                for stroke in strokes:
                    painter.stroke(*stroke)
            painter.page.get_by_label("Opacity").fill("0.5")
            painter.settled()
            painter.inspect(INSPECTED)
            painter.page.mouse.move(700, 20)
            time.sleep(3)
            screenshot = Image.open(io.BytesIO(painter.page.screenshot())).convert("RGB")
    screenshot.quantize(256, Image.Quantize.FASTOCTREE).save(TARGET, optimize=True)
