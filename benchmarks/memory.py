"""Peak memory and time as the scene grows, and the cost of the first run's compilation.

Usage: python -m benchmarks.memory SCRATCH_FOLDER
"""

import os
import sys
import tempfile
from pathlib import Path

from benchmarks.measure import BAYESIGHT, machine, usage
from benchmarks.scenes import scene_files

# Side, whether every pixel is labelled, and further outputs.
RUNS = (
    (2000, False, ()),
    (10980, False, ()),
    (10980, True, ()),
    (10980, False, ("confidence", "probabilities", "typicality")),
)


def command(folder: Path, size: int, dense: bool, layers: tuple[str, ...]) -> list[object]:
    image, labels = scene_files(folder, size, dense)
    outputs = ["--overwrite", "-o", folder / "map.tif"]
    for layer in layers:
        outputs += [f"--{layer}", folder / f"{layer}.tif"]
    return [
        *BAYESIGHT,
        "pixels",
        "classify",
        image,
        "--labels",
        labels,
        "--method",
        "qda",
        *outputs,
    ]


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    print(machine())
    with tempfile.TemporaryDirectory() as empty_cache:
        os.environ["NUMBA_CACHE_DIR"] = empty_cache
        first, second = (usage(command(folder, *RUNS[0])).seconds for _ in range(2))
        print(f"Compiling adds {first - second:.1f} s to the first run.")
        print("| Scene | Labelled | Outputs | Seconds | Peak MB |\n|---|---|---|---|---|")
        for size, dense, layers in RUNS:
            used = usage(command(folder, size, dense, layers))
            print(
                f"| {size} x {size} x 10 | {'100%' if dense else '1%'} "
                f"| {', '.join(['map', *layers])} | {used.seconds:.1f} | {used.megabytes:.0f} |",
                flush=True,
            )
