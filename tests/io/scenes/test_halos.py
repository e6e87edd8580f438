import numpy as np
import pytest
import rasterio

from bayesight.io.raster.rasters import FileRaster
from bayesight.io.scenes.scene import Scene
from bayesight.io.scenes.tiling import plan_tiles
from bayesight.run import running


@pytest.mark.parametrize(("threads", "halo"), [(1, 5), (3, 5), (3, 40)])
def test_halos_hold_the_files_pixels_and_few_blocks_are_decoded_twice(
    tmp_path, monkeypatch, threads, halo
):
    values = np.random.default_rng(0).integers(1, 999, (3, 200, 300), np.uint16)
    valid = np.ones(values.shape[1:], bool)
    valid[60:70, 90:140] = False  # so that some tiles have gaps, and their neighbours none
    blocks = {"tiled": True, "blockxsize": 32, "blockysize": 32}
    place = "EPSG:32633", rasterio.Affine(10, 0, 5e5, 0, -10, 5e6), "uint16"
    with rasterio.open(tmp_path / "a.tif", "w", "GTiff", 300, 200, 3, *place, **blocks) as out:
        out.write(values)
        out.write_mask(valid)
    scene, decoded, read = Scene(tmp_path / "a.tif"), [], FileRaster.read

    def counted(self, bands, window):
        ends = np.ceil(np.divide(window[2:], 32)) - np.floor_divide(window[:2], 32)
        decoded.append(ends.prod())
        return read(self, bands, window)

    def with_halo(window):
        return scene.read(window.grown(halo, scene.grid.window))

    monkeypatch.setattr(FileRaster, "read", counted)
    with running(threads=threads), plan_tiles(scene, 0, halo, 32).map(with_halo, "") as tiles:
        tiles = list(tiles)
    assert len(tiles) == 7 * 10
    for tile in tiles:
        known = valid[tile.window.slices]
        assert np.array_equal(known, known | True if tile.valid is None else tile.valid)
        assert np.array_equal(tile.values[:, known], values[:, *tile.window.slices][:, known])
    assert halo > 32 or sum(decoded) < 1.6 * len(tiles)
