"""Each job at a usual size and at ten times that, and its refusals under a memory cap.

Usage: python -m benchmarks.limits SCRATCH_FOLDER
"""

import os
import resource
import subprocess
import sys
import time
from pathlib import Path

from benchmarks.measure import BAYESIGHT, machine, usage
from benchmarks.scenes import scene_files

CAP_BYTES = 10**9
# A command, with its sizes in place of {}.
GROWTH = (
    ("pixels classify scene-{0}.tif --labels plots-{0}.tif -o map.tif", 1900, 6000),
    ("table train rows-{}.csv --label kind -o rows.model", 10_000, 100_000),
    ("table classify rows-{}.csv --model rows.model -o out.csv", 10_000, 100_000),
    ("objects measure discs-{}.png -o out.csv", 1000, 10_000),
    ("video count frames-{}.mp4 --line 320,0,320,359 --events out.csv", 750, 7500),
    ("photos classify photos-{} -o out.csv", 100, 1000),
)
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

    import av
    import numpy as np
    from PIL import Image
    from skimage import data

    rng = np.random.default_rng(0)

    def table(name, rows, columns):
        kinds = rng.integers(4, size=rows)
        values = rng.normal(size=(rows, columns)) + rng.normal(size=(4, columns))[kinds]
        header = ",".join(["kind", *(f"x{j}" for j in range(columns))])
        cells = np.column_stack([kinds, values])
        np.savetxt(name, cells, "%g", ",", header=header, comments="")

    disc = np.hypot(*np.ogrid[-15:15, -15:15]) < 9
    photo = Image.fromarray(data.coffee()).resize((2000, 1500))
    photo.save("photo.jpg")
    for factor in (1, 10):
        table(f"rows-{10_000 * factor}.csv", 10_000 * factor, 16)
        tray = 150 * np.tile(disc, (10 * factor, 100))
        noisy = (tray + rng.normal(40, 3, tray.shape)).astype("u1")
        Image.fromarray(noisy).save(f"discs-{1000 * factor}.png")
        (folder := Path(f"photos-{100 * factor}")).mkdir(exist_ok=True)
        for number in range(100 * factor):
            (folder / f"{number}.jpg").write_bytes(Path("photo.jpg").read_bytes())
        with av.open(f"frames-{750 * factor}.mp4", "w") as clip:
            stream = clip.add_stream("libx264", 25, {"preset": "ultrafast"}, width=640, height=360)
            ground = np.array(photo.resize((640, 360)))
            for index in range(750 * factor):
                frame = ground.copy()
                frame[150:200, 8 * index % 800 :][:, :60] = (20, 40, 220)
                clip.mux(stream.encode(av.VideoFrame.from_ndarray(frame)))
            clip.mux(stream.encode())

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
    for side in GROWTH[0][1:]:
        scene_files(folder, side)
    if not (folder / "bomb.model").exists():
        subprocess.run([sys.executable, "-m", "benchmarks.limits", folder, "--make"], check=True)
    os.chdir(folder)
    print(machine())
    print("| Command | Sizes | Seconds | Peak MB |\n|---|---|---|---|")
    for template, usual, large in GROWTH:
        commands = (
            [*BAYESIGHT, *template.format(n).split(), "--overwrite"] for n in (usual, usual, large)
        )
        _, first, second = map(usage, commands)  # the first run compiles
        print(
            f"| `{' '.join(template.split()[:2])}` | {usual:,} and {large:,} "
            f"| {first.seconds:.1f} and {second.seconds:.1f} "
            f"| {first.megabytes:.0f} and {second.megabytes:.0f} |",
            flush=True,
        )
    print("\n| Input | Refused after, s |\n|---|---|")
    for name, command in PAST_LIMITS.items():
        seconds, message = refusal(command)
        print(f"| {name} | {seconds:.1f} |")
        print(message, end="", file=sys.stderr)
