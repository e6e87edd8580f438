import itertools
import os
import pickle
import shutil
import tempfile
from types import SimpleNamespace

import numpy as np
import pytest
import rasterio
from numpy.testing import assert_array_equal

from bayesight.errors import UnreadableError
from bayesight.io.raster import blocks, plain
from bayesight.io.raster.grid import Window
from bayesight.io.raster.rasters import FileRaster
from bayesight.io.scenes.scene import Scene
from bayesight.io.scenes.tiling import plan_tiles
from bayesight.run import running
from tests.disks import room_for
from tests.scenes import write_raster

VALUES = np.random.default_rng(0).integers(1, 999, (3, 300, 700), np.uint16)
VALID = np.ones(VALUES.shape[1:], bool)
VALID[60:70, 90:140] = False  # so that some tiles have gaps, and their neighbours none
TILES = {"tiled": True, "blockxsize": 128, "blockysize": 128}
LAYOUTS = {
    "tiles": TILES | {"compress": "deflate"},
    "wide tiles": {"tiled": True, "blockxsize": 400, "blockysize": 32, "compress": "lzw"},
    "small tiles": {"tiled": True, "blockxsize": 16, "blockysize": 16, "compress": "deflate"},
    "strips": {"blockysize": 7},
}
PART = Window(100, 100, 200, 300)


def write(path, values=VALUES, **layout):
    place = "EPSG:32633", rasterio.Affine(10, 0, 5e5, 0, -10, 5e6), "uint16"
    with rasterio.open(path, "w", "GTiff", 700, 300, 3, *place, **layout) as out:
        out.write(values)
        out.write_mask(VALID)
    return path


@pytest.fixture
def decoded(monkeypatch):
    """How often each pixel has been decoded."""
    times, decode = np.zeros(VALID.shape, int), FileRaster._decode

    def counted(*given):
        times[given[-1].slices] += 1
        return decode(*given)

    monkeypatch.setattr(FileRaster, "_decode", counted)
    monkeypatch.setattr(blocks, "_RINGS", {})
    return times


def check_tiles_with_halos(scene, order=(0, 1, 2)):
    def read(window):
        return scene.read(window.grown(9, scene.grid.window))

    with running(threads=3), plan_tiles(scene, 0, 9, 96).map(read, "") as tiles:
        tiles = list(tiles)
    assert len(tiles) == 4 * 8
    for tile in tiles:
        known = VALID[tile.window.slices]
        assert_array_equal(known, True if tile.valid is None else tile.valid)
        assert_array_equal(tile.values, VALUES[list(order)][:, *tile.window.slices])


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
def test_halos_threads_and_passes_share_one_decoding(tmp_path, decoded, layout):
    scene = Scene(write(tmp_path / "a.tif", **layout))
    check_tiles_with_halos(scene)
    check_tiles_with_halos(scene)
    assert_array_equal(scene.read(scene.grid.window).values, VALUES)
    assert (decoded == 1).all()
    check_tiles_with_halos(scene.select([2, 0]), (2, 0))
    check_tiles_with_halos(pickle.loads(pickle.dumps(scene)))


@pytest.mark.parametrize("room", [1000, 300_000, None])
def test_with_little_room_or_none_blocks_are_decoded_again(tmp_path, monkeypatch, decoded, room):
    if room:
        monkeypatch.setattr(blocks, "MOST_KEPT_BYTES", room)
    else:
        monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "absent"))
    scene = Scene(write(tmp_path / "a.tif", **LAYOUTS["tiles"]))
    check_tiles_with_halos(scene)
    check_tiles_with_halos(scene)
    assert decoded.max() > 1


def test_a_disk_that_others_fill_is_left_to_them(tmp_path, monkeypatch, decoded):
    free = itertools.chain([10**12] * 3, itertools.repeat(0))
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=next(free)))
    check_tiles_with_halos(Scene(write(tmp_path / "a.tif", **LAYOUTS["tiles"])))
    (ring,) = blocks._RINGS.values()
    assert 0 < os.fstat(ring._file.fileno()).st_size <= 3 * 128 * 128 * 4 * 2


def test_a_write_that_fails_half_way_spoils_nothing(tmp_path, decoded):
    scene = Scene(write(tmp_path / "a.tif", **LAYOUTS["tiles"]))
    with room_for(200_000):
        check_tiles_with_halos(scene)
        check_tiles_with_halos(scene)
    assert decoded.min() == 1 < decoded.max()


def test_whole_blocks_are_not_kept(tmp_path, decoded):
    Scene(write(tmp_path / "a.tif", **LAYOUTS["tiles"])).read(Window(128, 512, 300, 700))
    assert not blocks._RINGS


def test_a_file_that_is_written_again_is_read_again(tmp_path):
    scene = Scene(write(tmp_path / "a.tif", **LAYOUTS["tiles"]))
    scene.read(PART)
    scene.close()
    write(tmp_path / "a.tif", VALUES // 2, **LAYOUTS["tiles"])
    assert_array_equal(scene.read(PART).values, VALUES[:, *PART.slices] // 2)


@pytest.mark.parametrize("at_once", [1, 5000, 2**20])
@pytest.mark.parametrize("order", ["little", "big"])
def test_plain_tiles_are_read_in_place(tmp_path, monkeypatch, decoded, at_once, order):
    monkeypatch.setattr(plain, "_AT_ONCE", at_once)
    path = write(tmp_path / "a.tif", **TILES, endianness=order)
    check_tiles_with_halos(Scene(path))
    check_tiles_with_halos(Scene(path, bands=[3, 1]), (2, 0))
    assert not blocks._RINGS
    scene = Scene(path)
    os.truncate(path, path.stat().st_size // 2)
    with pytest.raises(UnreadableError):
        scene.stored(Window(290, 690, 300, 700))


@pytest.mark.parametrize(
    ("dtype", "count", "layout"),
    [
        ("uint16", 3, {"nbits": 12}),
        ("float32", 3, {"nbits": 16}),
        ("uint8", 4, {"photometric": "cmyk"}),
        ("int16", 3, {"interleave": "band"}),
        ("int8", 2, {"bigtiff": "yes", "blockxsize": 512, "blockysize": 16}),
        ("float64", 5, {"endianness": "big"}),
    ],
)
def test_any_uncompressed_tiles_have_gdals_values(tmp_path, dtype, count, layout):
    values = np.random.default_rng(0).integers(0, 120, (300, 310, count)).astype(dtype)
    with rasterio.open(write_raster(tmp_path / "a.tif", values, **TILES | layout)) as source:
        expected = source.read(window=PART.ranges)
        assert_array_equal(FileRaster(source.name).read(range(count), PART)[0], expected)


def test_plain_tiles_that_were_never_written_are_nodata(tmp_path):
    place = "EPSG:32633", rasterio.Affine(10, 0, 5e5, 0, -10, 5e6), "uint16", 1000
    path, sparse = tmp_path / "a.tif", TILES | {"sparse_ok": True}
    with rasterio.open(path, "w", "GTiff", 700, 300, 3, *place, **sparse) as out:
        out.write(VALUES[:, :128, :128], window=((0, 128), (0, 128)))
    assert Scene(path).read(PART).valid.sum() == 28 * 28
