"""Each `bayesight map` command on a map of a Sentinel-2 tile's size: time and peak memory.

Sieve and polygons are shown beside GDAL's own on the whole map, as rasterio calls it.
Usage: python benchmarks/maps.py [SIDE] [COMMAND ...]
"""

import contextlib
import subprocess
import sys
import tempfile

from measure import BAYESIGHT, machine, usage

_DRAW = """
import sys, numpy as np
from rasterio import Affine
from rasterio.crs import CRS
from scipy import ndimage, special
from bayesight.io.maps.writing import Layout, Storage, create_raster
from bayesight.io.raster.grid import Grid
from bayesight.legend import Legend

side, rng = int(sys.argv[1]), np.random.default_rng(0)
legend = Legend.of_names(["forest", "grass", "crops", "urban", "water"])
grid = Grid(side, side, Affine(10, 0, 5e5, 0, -10, 5e6), CRS.from_epsg(32633))
ground = ndimage.gaussian_filter(rng.normal(size=(5, 1024, 1024)), (0, 8, 8), mode="wrap")
ground = 4 * ground / ground.std() + np.array([2, 1, 1, 0, -2])[:, None, None]
dates = [special.softmax(ground + rng.normal(0, 0.3, ground.shape), axis=0) for _ in range(2)]
layers = {"map": (Layout.of_classes(legend), dates[0].argmax(axis=0)[None] + 1)}
for name, shares in zip("ab", dates * ("change" in sys.argv)):
    layers[name] = Layout.of_posteriors(legend), shares.round(2)
for name, (layout, tile) in layers.items():
    storage, tile = Storage("deflate" if name == "map" else "zstd"), tile.astype(layout.dtype)
    with create_raster(f"{name}.tif", grid, layout, storage, (256, 256)) as writer:
        for window in grid.window.split(1024, 1024):
            writer.write(window, tile[:, : window.shape[0], : window.shape[1]])
"""
_READ = "import rasterio, rasterio.features as f; s = rasterio.open('map.tif'); m = s.read(1)\n"
PEERS = {
    "sieve": "rasterio.open('o.tif', 'w', **s.profile).write(f.sieve(m, 25, mask=m > 0), 1)",
    "polygons": "import pyogrio.raw, shapely, numpy as np\n"
    "traced = f.shapes(m, m > 0, 4, s.transform)\n"
    "g, v = zip(*((shapely.geometry.shape(g).wkb, v) for g, v in traced))\n"
    "pyogrio.raw.write('o.gpkg', np.array(g, object), [np.array(v)], ['class'], "
    "geometry_type='Polygon', crs=s.crs.to_wkt())",
}
COMMANDS = {
    "sieve": "map.tif --min-pixels 25 -o sieved.tif",
    "merge": "map.tif open=grass,crops -o merged.tif",
    "sample": "map.tif -n 500 -o points.gpkg",
    "polygons": "map.tif -o map.gpkg",
    "change": "a.tif b.tif -o change.tif",
}


def main() -> None:
    side, *wanted = sys.argv[1:] or ["10980"]
    wanted = wanted or list(COMMANDS)
    print(f"{machine()}; {side} x {side} pixels, 5 classes")
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        subprocess.run([sys.executable, "-c", _DRAW, side, *wanted], check=True)
        for name in wanted:
            own = usage([*BAYESIGHT, "map", name, *COMMANDS[name].split()])
            line = f"{name:9} {own.cpu_seconds:6.1f} CPU s {own.megabytes:5.0f} MB"
            if name in PEERS:
                peer = usage([sys.executable, "-c", _READ + PEERS[name]])
                line += f"   rasterio: {peer.cpu_seconds:6.1f} CPU s {peer.megabytes:5.0f} MB"
            print(line, flush=True)


if __name__ == "__main__":
    main()
