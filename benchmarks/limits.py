"""How soon input past a limit is refused, under a memory cap.

Usage: python -m benchmarks.limits SCRATCH_FOLDER
"""

import os
import resource
import subprocess
import sys
import time
from pathlib import Path

from benchmarks.measure import BAYESIGHT, machine

CAP_BYTES = 10**9
PAST_LIMITS = {
    "An image of 4 x 10¹⁸ pixels": "pixels cluster wide.vrt -o refused.tif",
    "3,000 bands": "pixels cluster deep.vrt -o refused.tif",
    "60,000 classes in a raster": "pixels train ids.png --labels ids.png -o refused.model",
    "A model that unpacks to 1.1 GB": "inspect bomb.model",
    "5,000 columns": "table train wide.csv --label kind -o refused.model",
    "10,000 classes in a table": "table train rows-10000.csv --label x0 -o refused.model",
    "A picture of 400 megapixels, as a photo": "photos classify huge.png -o refused.csv",
    "The same, for objects": "objects measure huge.png -o refused.csv",
}


def make_inputs() -> None:
    """In a process of its own, since a child's peak memory starts from its parent's."""
    import zipfile

    import numpy as np
    from PIL import Image

    rng = np.random.default_rng(0)

    def table(name, rows, columns):
        kinds = rng.integers(4, size=rows)
        values = rng.normal(size=(rows, columns)) + rng.normal(size=(4, columns))[kinds]
        header = ",".join(["kind", *(f"x{j}" for j in range(columns))])
        cells = np.column_stack([kinds, values])
        np.savetxt(name, cells, "%g", ",", header=header, comments="")

    table("rows-10000.csv", 10_000, 16)
    for name, side, bands in (("wide", 2 * 10**9, 1), ("deep", 20, 3000)):
        content = '<VRTRasterBand dataType="Byte"/>' * bands
        header = f'<VRTDataset rasterXSize="{side}" rasterYSize="{side}">'
        Path(f"{name}.vrt").write_text(f"{header}{content}</VRTDataset>")
    Image.fromarray(np.arange(60_000, dtype="u2").reshape(200, 300)).save("ids.png")
    Image.new("1", (20_000, 20_000)).save("huge.png")
    table("wide.csv", 50, 5000)
    with zipfile.ZipFile("bomb.model", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("zeros.npy", bytes(1_100_000_000))


def refusal(command: str) -> tuple[float, str]:
    def cap() -> None:
        resource.setrlimit(resource.RLIMIT_DATA, (CAP_BYTES, CAP_BYTES))

    start = time.perf_counter()
    result = subprocess.run([*BAYESIGHT, *command.split()], capture_output=True, preexec_fn=cap)
    message = result.stderr.decode()
    if not result.returncode or "Traceback" in message or "Not enough memory" in message:
        raise SystemExit(f"Not refused plainly: {command}\n{message}")
    return time.perf_counter() - start, message


if __name__ == "__main__":
    folder = Path(sys.argv[1]).resolve()
    if "--make" in sys.argv:
        os.chdir(folder)
        sys.exit(make_inputs())
    if not (folder / "bomb.model").exists():
        subprocess.run([sys.executable, "-m", "benchmarks.limits", folder, "--make"], check=True)
    os.chdir(folder)
    print(machine())
    print("| Input | Refused after, s |\n|---|---|")
    for name, command in PAST_LIMITS.items():
        seconds, message = refusal(command)
        print(f"| {name} | {seconds:.1f} |")
        print(message, end="", file=sys.stderr)
