"""Zarr stores and tiles under a VRT, written by threads."""

import shutil
from pathlib import Path

import numpy as np
import pytest

from bayesight import pixels
from bayesight.errors import OutputError
from bayesight.io.raster.gdal import open_dataset
from tests.pixels.fields import fields, hidden, write_fields
from tests.scenes import TRANSFORM, UTM, read_raster, write_raster

xr = pytest.importorskip("xarray")
pytest.importorskip("rioxarray")


@pytest.fixture
def trained(tmp_path):
    image, _ = write_fields(tmp_path)
    labels = fields()[2]
    masks = {name: labels == k for k, name in enumerate(["open water", "forêt", "<b>"], start=1)}
    return image, pixels.train(image, masks, method="qda")


def test_a_vrt_reads_as_the_single_file_does_wherever_it_is_moved(trained, tmp_path):
    (tmp_path / "a").mkdir()
    pixels.classify(*trained, tmp_path / "map.tif", probabilities=tmp_path / "p.tif")
    parted = {"output": tmp_path / "a/map.vrt", "probabilities": tmp_path / "a/p.vrt"}
    pixels.classify(*trained, **parted, tile_size=32)
    moved = (tmp_path / "a").rename(tmp_path / "b")
    for name in ("map", "p"):
        with (
            open_dataset(moved / f"{name}.vrt") as vrt,
            open_dataset(tmp_path / f"{name}.tif") as tif,
        ):
            np.testing.assert_array_equal(vrt.read(), tif.read())
            for fact in ("crs", "transform", "dtypes", "descriptions", "nodata"):
                np.testing.assert_equal(getattr(vrt, fact), getattr(tif, fact))
            if name == "map":
                assert [vrt.colormap(1)[i] for i in (1, 2, 3)] == [
                    tif.colormap(1)[i] for i in (1, 2, 3)
                ]
    assert pixels.assess(moved / "map.vrt", tmp_path / "map.tif").legend == trained[1].legend

    tiles = sorted(moved.glob("map-tiles-*/*.tif"))
    assert len(tiles) > 4
    with open_dataset(tiles[-1]) as tile, open_dataset(tmp_path / "map.tif") as whole:
        np.testing.assert_array_equal(tile.read(), whole.read(window=whole.window(*tile.bounds)))


def test_zarr_opens_in_its_place_in_xarray_and_gdal(trained, tmp_path):
    pixels.classify(*trained, tmp_path / "m.zarr", probabilities=tmp_path / "p.zarr", tile_size=48)
    expected = pixels.predict(*trained)
    classes = xr.open_zarr(tmp_path / "m.zarr", mask_and_scale=False).classes
    np.testing.assert_array_equal(classes, expected.classes)
    assert (classes.rio.crs, classes.rio.transform(recalc=True)) == (UTM, TRANSFORM)
    assert classes.flag_meanings == "<b> forêt open_water"
    shares = xr.open_zarr(tmp_path / "p.zarr").probabilities
    np.testing.assert_array_equal(shares.transpose("y", "x", ...), expected.probabilities)
    assert shares.class_name.values.tolist() == ["<b>", "forêt", "open water"]
    with open_dataset(f'ZARR:"{tmp_path / "m.zarr"}":/classes') as dataset:
        assert (dataset.crs, dataset.transform, dataset.nodata) == (UTM, TRANSFORM, 0)
        np.testing.assert_array_equal(dataset.read(1), expected.classes)


def test_a_file_stored_by_rows_and_a_plain_picture(tmp_path):
    image, _, labels = fields((300, 90))
    picture = write_raster(tmp_path / "picture.png", image)
    model = pixels.train(picture, labels, method="lda", context=2)
    pixels.classify(picture, model, tmp_path / "map.vrt", tile_size=32)
    assert np.array_equal(read_raster(tmp_path / "map.vrt"), pixels.predict(image, model).classes)


@pytest.mark.parametrize("name", ["map.vrt", "map.zarr"])
def test_an_old_output_is_replaced_only_when_asked_and_only_by_a_whole_one(trained, tmp_path, name):
    def contents():
        return {file: file.read_bytes() for file in tmp_path.rglob("*") if file.is_file()}

    def interrupt(task, done, total):
        if done == 2:
            raise KeyboardInterrupt

    pixels.classify(*trained, tmp_path / name, tile_size=32)
    before, entries = contents(), len(list(tmp_path.iterdir()))
    with pytest.raises(OutputError, match="overwrite=True"):
        pixels.classify(*trained, tmp_path / name)
    again = {"overwrite": True, "tile_size": 32, "reject": 0.5}
    with pytest.raises(KeyboardInterrupt):
        pixels.classify(*trained, tmp_path / name, progress=interrupt, **again)
    assert contents() == before
    pixels.classify(*trained, tmp_path / name, **again)
    assert contents() != before
    assert len(list(tmp_path.iterdir())) == entries
    assert not hidden(tmp_path)


def test_replacing_a_copy_of_a_vrt_spares_the_originals_tiles(trained, tmp_path):
    pixels.classify(*trained, tmp_path / "a.vrt")
    shutil.copy(tmp_path / "a.vrt", tmp_path / "b.vrt")
    pixels.classify(*trained, tmp_path / "b.vrt", overwrite=True)
    assert np.array_equal(read_raster(tmp_path / "a.vrt"), read_raster(tmp_path / "b.vrt"))


def test_a_zarr_store_outlives_an_interruption_as_it_is_replaced(trained, tmp_path, monkeypatch):
    store, rename = tmp_path / "m.zarr", Path.rename
    pixels.classify(*trained, store)
    before = xr.open_zarr(store).classes.values

    def interrupted(source, target):
        rename(source, target)
        if source == store:
            raise KeyboardInterrupt

    monkeypatch.setattr(Path, "rename", interrupted)
    with pytest.raises(KeyboardInterrupt):
        pixels.classify(*trained, store, overwrite=True)
    np.testing.assert_array_equal(xr.open_zarr(store).classes, before)


def test_a_folder_that_is_no_zarr_store_is_never_replaced(trained, tmp_path):
    (tmp_path / "notes.zarr").mkdir()
    with pytest.raises(OutputError, match="is a folder"):
        pixels.classify(*trained, tmp_path / "notes.zarr", overwrite=True)
