"""Against Pillow's reduced-size decoding alone: python -m benchmarks.photo_speed FOLDER

Photos from FOLDER are enlarged to 4000 x 3000. With grain they have a camera's file size; without,
they decode several times faster than any camera's, which is the harder case for us. Both sides are
whole processes, start-up included, on the same number of threads.
"""

import argparse
import shutil
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
from PIL import Image, ImageChops

from bayesight.io.files import find_pictures
from bayesight.run import current
from benchmarks.measure import BAYESIGHT, machine, usage

DISTINCT = 5
BATCHES = ((50, 8), (250, 8), (500, 0))
"""Photos, and grey levels of grain."""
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


def compare(folder: Path, threads: int) -> str:
    """Table cells: Pillow's seconds, then each job's ratio to them and its peak memory."""
    decoding = min(usage([sys.executable, "-c", DECODE, folder, threads]) for _ in range(2))
    cells = [f"{decoding.seconds:.2f}"]
    for job in ("classify", "orient"):
        settings = ["-o", folder.with_suffix(".csv"), "--overwrite", "--threads", threads]
        used = min(usage([*BAYESIGHT, "photos", job, folder, *settings]) for _ in range(2))
        cells.append(f"{used.seconds / decoding.seconds:.2f}x, {used.megabytes:.0f} MB")
    return " | ".join(cells)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--threads", type=int, default=current().thread_count)
    arguments = parser.parse_args()
    sources = find_pictures(arguments.folder)[-DISTINCT:]
    print(f"{machine()}; {arguments.threads} threads")
    print("| Photos | MB each | Pillow, seconds | `classify` | `orient` |\n|---|---|---|---|---|")
    for count, grain in BATCHES:
        # Made in another process, whose memory then does not count toward the commands' peaks.
        with tempfile.TemporaryDirectory() as scratch, ProcessPoolExecutor(1) as maker:
            folder = Path(scratch, "photos")
            megabytes = maker.submit(enlarge, sources, folder, grain, count).result()
            print(
                f"| {count} | {megabytes:.1f} | {compare(folder, arguments.threads)} |", flush=True
            )


if __name__ == "__main__":
    main()
