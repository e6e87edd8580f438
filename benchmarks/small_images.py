"""400 images of 64 x 64 pixels in a folder, against the same pixels in one file.

Usage: python -m benchmarks.small_images SCRATCH_FOLDER
"""

import sys
from pathlib import Path

import rasterio

from benchmarks.measure import BAYESIGHT, machine, usage
from benchmarks.scenes import scene_files

SIDE, PER_SIDE = 64, 20


def cut_up(image: Path, folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    with rasterio.open(image) as whole:
        for number in range(PER_SIDE**2):
            window = tuple((SIDE * at, SIDE * (at + 1)) for at in divmod(number, PER_SIDE))
            place = {"crs": whole.crs, "transform": whole.window_transform(window)}
            form = "GTiff", SIDE, SIDE, whole.count
            place["dtype"] = whole.dtypes[0]
            with rasterio.open(folder / f"{number}.tif", "w", *form, **place) as part:
                part.write(whole.read(window=window))


if __name__ == "__main__":
    scratch = Path(sys.argv[1]).resolve()
    image, labels = scene_files(scratch, SIDE * PER_SIDE)
    cut_up(image, scratch / "small")
    print(machine())
    print("| Model | One file, s | The folder, s | Ratio | One file, CPU s | The folder, CPU s |")
    print("|---" * 6 + "|")
    for method in ("qda", "auto"):
        model, command = scratch / f"{method}.model", [*BAYESIGHT, "pixels"]
        training = "--labels", labels, "--method", method, "-o", model, "--overwrite"
        usage([*command, "train", image, *training])
        command += ["classify", "--model", model, "--overwrite"]
        one, many = (
            min(usage([*command, source, "-o", scratch / output]) for _ in range(2))
            for source, output in ((image, "one.tif"), (scratch / "small", "many"))
        )
        print(
            f"| {method} | {one.seconds:.2f} | {many.seconds:.2f} "
            f"| {many.seconds / one.seconds:.1f} | {one.cpu_seconds:.2f} | {many.cpu_seconds:.2f} |"
        )
