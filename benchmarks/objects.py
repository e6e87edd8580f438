"""Speed of measuring objects beside scikit-image, and time and memory on large pictures.

python -m benchmarks.objects [SIDE ...]
"""

import sys
import tempfile
from pathlib import Path

import tifffile
from skimage.measure import regionprops_table

from bayesight.objects import measure_objects
from benchmarks.inputs import ellipses
from benchmarks.measure import BAYESIGHT, fastest, machine, usage
from benchmarks.peers import REGION_PROPERTIES

PLAIN = ["area", "centroid", "bbox", "intensity_mean"]


def large(sides):
    print("| Megapixels | Finder | Objects | Seconds | CPU seconds | MB |\n" + "| --- " * 6 + "|")
    picture = ellipses(32**2)[0]
    with tempfile.TemporaryDirectory() as folder:
        file, finder, table = (Path(folder, name) for name in ("a.tif", "a.model", "a.csv"))
        examples = Path(folder, "labels.tif")
        for path, array in zip((file, examples), ellipses(12**2), strict=True):
            tifffile.imwrite(path, array)
        usage([*BAYESIGHT, "objects", "teach", file, "--examples", examples, "-o", finder])
        for side in sides:
            tiles = (picture for _ in range((side // 960) ** 2))
            shape = (side // 960 * 960,) * 2
            tifffile.imwrite(file, tiles, shape=(*shape, 3), dtype="u1", tile=(960, 960))
            for name, options in {"no examples": (), "taught": ("--finder", finder)}.items():
                command = "objects", "measure", file, *options, "-o", table, "--overwrite"
                used, count = usage([*BAYESIGHT, *command]), table.read_bytes().count(b"\n") - 1
                figures = f"{used.seconds:.1f} | {used.cpu_seconds:.1f} | {used.megabytes:.0f}"
                print(f"| {shape[0] ** 2 / 1e6:.0f} | {name} | {count:,} | {figures} |", flush=True)


def speed():
    picture, labels = ellipses(100**2)
    own = fastest(lambda: measure_objects(picture, labels))
    times = {
        "`measure_objects`, every feature": own,
        "`regionprops_table`, the features that both have": fastest(
            lambda: regionprops_table(labels, picture, REGION_PROPERTIES), 1
        ),
        "`regionprops_table`, only area, centre, box and mean": fastest(
            lambda: regionprops_table(labels, picture, PLAIN), 2
        ),
    }
    print("| 10,000 objects in 3,000 x 3,000 RGB | CPU seconds | Ratio |\n| --- | --- | --- |")
    for name, seconds in times.items():
        print(f"| {name} | {seconds:.2f} | {seconds / own:.1f} |")


if __name__ == "__main__":
    print(machine())
    large([int(side) for side in sys.argv[1:]] or [5760])
    print()
    speed()
