"""Training and classifying 6000 x 6000 x 10 bands with QDA, beside other tools.

Usage: python -m benchmarks.file_to_file SCRATCH_FOLDER [PEER ...]
"""

import shutil
import sys
from pathlib import Path

from benchmarks.measure import BAYESIGHT, PEER, machine, usage
from benchmarks.scenes import scene_files

PEERS = ("copy", "qda", "spectral")  # reading and writing alone, scikit-learn, Spectral Python


def agreement(ours: Path, theirs: Path) -> str:
    import rasterio

    with rasterio.open(ours) as a, rasterio.open(theirs) as b:
        return f"{(a.read() != b.read()).sum():,}"


if __name__ == "__main__":
    folder = Path(sys.argv[1]).resolve()
    peers = sys.argv[2:] or [*PEERS, *["grass"] * bool(shutil.which("grass"))]
    image, labels = scene_files(folder, 6000)
    options = [
        "--method",
        "qda",
        "--priors",
        "equal",
        "--overwrite",
        "-o",
        folder / "bayesight.tif",
    ]
    command = [*BAYESIGHT, "pixels", "classify", image, "--labels", labels, *options]
    usage(command)  # compiles, and brings the scene into the page cache
    results = {"bayesight": sorted(usage(command) for _ in range(5))[2]}
    for peer in peers:
        paths = image, labels, folder / f"{peer}.tif"
        results[peer] = usage([*PEER, peer, *paths])

    print(machine())
    print("| Tool | Seconds | Ratio | CPU seconds | Peak MB | Pixels unlike bayesight's |")
    print("|---|---|---|---|---|---|")
    for tool, used in results.items():
        unlike = agreement(folder / "bayesight.tif", folder / f"{tool}.tif")
        print(
            f"| {tool} | {used.seconds:.2f} | {used.seconds / results['bayesight'].seconds:.1f} "
            f"| {used.cpu_seconds:.1f} | {used.megabytes:.0f} "
            f"| {unlike if tool != 'copy' else ''} |"
        )
