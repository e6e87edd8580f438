"""Against Pillow's reduced-size decoding alone: python -m benchmarks.photo_speed FOLDER

Photos from FOLDER are enlarged to 4000 x 3000. With grain they have a camera's file size; without,
they decode several times faster than any camera's, which is the harder case for us. Both sides are
whole processes, start-up included, on the same number of threads.
"""

import argparse
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image, ImageChops

from bayesight.io.pictures import find_pictures
from bayesight.threads import thread_count
from benchmarks.measure import BAYESIGHT, machine, usage

DISTINCT = 8
DECODE = """
import pathlib, sys
from concurrent.futures import ThreadPoolExecutor
from PIL import Image, ImageChops

def decode(path):
    with Image.open(path) as image:
        image.draft("RGB", (256, 256))
        image.load()

with ThreadPoolExecutor(int(sys.argv[2])) as pool:
    list(pool.map(decode, sorted(pathlib.Path(sys.argv[1]).iterdir())))
"""


def enlarge(sources: list[Path], into: Path, grain: int, count: int) -> float:
    """Fill `into` with `count` files, and return their mean size in megabytes."""
    into.mkdir()
    noise = np.random.default_rng(0).integers(0, 2 * grain + 1, (3000, 4000), np.uint8)
    for number, source in enumerate(sources):
        with Image.open(source) as small:
            large = small.convert("RGB").resize((4000, 3000), Image.Resampling.BICUBIC)
            grainy = ImageChops.add(large, Image.fromarray(noise).convert("RGB"), offset=-grain)
            grainy.save(into / f"{number}.jpg", quality=92, exif=small.getexif())
    for number in range(len(sources), count):
        shutil.copyfile(into / f"{number % len(sources)}.jpg", into / f"{number}.jpg")
    return sum(file.stat().st_size for file in into.iterdir()) / count / 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--photos", type=int, default=300)
    parser.add_argument("--threads", type=int, default=thread_count(None))
    arguments = parser.parse_args()
    sources = find_pictures(arguments.folder)[-DISTINCT:]
    print(f"{machine()}; {arguments.photos} photos on {arguments.threads} threads")
    for grain in (8, 0):
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch, "photos")
            megabytes = enlarge(sources, folder, grain, arguments.photos)
            settings = [
                "-o",
                Path(scratch, "out.csv"),
                "--overwrite",
                "--threads",
                arguments.threads,
            ]
            commands = {"Pillow": [sys.executable, "-c", DECODE, folder, arguments.threads]}
            commands |= {
                job: [*BAYESIGHT, "photos", job, folder, *settings]
                for job in ("classify", "orient")
            }
            best = {
                name: min(usage(command) for _ in range(2)) for name, command in commands.items()
            }
        for name, used in best.items():
            ratio = used.seconds / best["Pillow"].seconds
            print(f"{megabytes:.1f} MB, {name}: {used.seconds:.2f} s, {ratio:.2f} times Pillow's")


if __name__ == "__main__":
    main()
