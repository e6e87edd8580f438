"""What a file holds only for display, or states is no measurement, is not taken for one."""

import numpy as np
import pytest
import tifffile
from numpy.testing import assert_array_equal
from PIL import Image

from bayesight import pixels
from tests.scenes import LABELS, TRUTH, base_scene, pixels_of, write_raster

COLOURS = np.uint8(base_scene())
GREY = COLOURS[..., :1]


def test_a_colour_ramp_changes_no_value_and_a_photos_palette_gives_its_colours(tmp_path):
    ramp = [
        np.interp(range(256), [0, 80, 255], ends) for ends in ([0, 250, 9], [9, 90, 255], [99] * 3)
    ]
    table = {index: (*map(int, colour), 255) for index, colour in enumerate(np.transpose(ramp))}
    table[255] = (0, 0, 0, 0)
    assert_array_equal(pixels_of(write_raster(tmp_path / "a.tif", GREY, colormap=table)), GREY)
    (photo := Image.fromarray(COLOURS).quantize(256)).save(tmp_path / "b.png")
    assert_array_equal(pixels_of(tmp_path / "b.png"), np.array(photo.convert("RGB")))


def test_alpha_holds_in_a_cube(tmp_path):
    rioxarray = pytest.importorskip("rioxarray")
    shown = np.indices(TRUTH.shape)[0] < 16
    file = write_raster(tmp_path / "a.tif", np.dstack([COLOURS, np.uint8(shown) * 255]))
    cube, model = rioxarray.open_rasterio(file, chunks=10), pixels.train(file, LABELS, method="lda")
    assert_array_equal(pixels_of(cube), np.where(shown[..., None], COLOURS, np.nan))
    assert_array_equal(pixels.classify_cube(cube, model)["classes"], TRUTH * shown)
    infrared = write_raster(tmp_path / "b.tif", four := np.dstack([COLOURS, GREY]))
    assert_array_equal(pixels_of(rioxarray.open_rasterio(infrared)), four)


def test_a_thumbnail_may_come_first_and_unmarked(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.tif") as file:
        for page in (COLOURS[::4, ::4], *np.moveaxis(COLOURS, 2, 0)):
            file.write(page, metadata=None)
    assert_array_equal(pixels_of(tmp_path / "a.tif"), COLOURS)


@pytest.mark.parametrize("stated", [{"valid_min": 100}, {"valid_range": [100, 255]}])
def test_values_outside_the_valid_range_are_missing(tmp_path, stated):
    xr = pytest.importorskip("xarray")
    attributes = {name: np.int16(value) for name, value in stated.items()}
    places = {"y": np.arange(20.0), "x": np.arange(20.0)}
    cube = xr.DataArray(np.int16(GREY[..., 0]), places, ("y", "x"), "a", attributes)
    cube.to_netcdf(tmp_path / "a.nc", engine="scipy")
    for image in (cube, tmp_path / "a.nc"):
        expected = np.where(GREY < 100, np.nan, GREY)
        assert_array_equal(np.sort(pixels_of(image), axis=0), np.sort(expected, axis=0))
