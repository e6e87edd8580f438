"""Quality bands and masks of several dates, as exports have them, and stacks with no dates."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from bayesight import pixels
from bayesight.errors import InputError
from bayesight.io.scenes.bands import quality_kind
from bayesight.io.scenes.scene import Scene
from tests.scenes import LABELS, TRUTH, UTM, base_scene, pixels_of, write_raster

CLOUDS = np.random.default_rng(0).random((20, 20, 4)) < 0.3
CODES = np.uint8(np.where(CLOUDS, 9, 4))
VALUES = base_scene([np.arange(8), np.arange(8) + 80])
SEEN = np.where(CLOUDS.repeat(2, axis=2), np.nan, VALUES)
DAYS = [f"2022050{n}" for n in range(1, 5)]


def test_names_of_quality_bands():
    for name in ("scl", "T33_SCL_20m_clipped", "SCL_2022-05-01", "SCL_20220501T100759"):
        assert quality_kind(name) == "SCL"
    assert not any(map(quality_kind, ("SCL_mask", "SCL_B04", "SCL_dem", "muscle")))


@pytest.mark.parametrize("form", ["files", "bands", "undated bands", "mask"])
def test_a_quality_band_hides_its_own_date(tmp_path, form):
    for n, day in enumerate(DAYS):
        planes = {"B04": VALUES[..., 2 * n], "B08": VALUES[..., 2 * n + 1], "SCL": CODES[..., n]}
        if form.endswith("bands"):
            file = tmp_path / f"{day if form == 'bands' else n}.tif"
            write_raster(file, np.dstack(list(planes.values())), list(planes))
        else:
            for name in list(planes)[: 3 if form == "files" else 2]:
                write_raster(tmp_path / f"{day}_{name}.tif", planes[name])
    files = sorted(tmp_path.iterdir())
    mask = write_raster(tmp_path / "scl.tif", CODES) if form == "mask" else None
    assert_array_equal(pixels_of(files, mask=mask), SEEN)
    assert_array_equal(
        pixels_of(files, mask=mask, bands="B04" if form != "undated bands" else "1,4,7,10"),
        SEEN[..., ::2],
    )
    assert_array_equal(pixels_of(files, keep_clouds=True), VALUES)


def test_a_quality_band_that_is_picked_or_that_a_model_has_is_a_band(tmp_path):
    stored = np.dstack([VALUES[..., :2], CODES[..., 0]])
    file = write_raster(tmp_path / "a.tif", stored, ["B04", "B08", "SCL"])
    assert_array_equal(pixels_of(picked := Scene(file, bands="1-3")), stored)
    assert_array_equal(pixels_of(Scene(file).matching(picked.bands, 3)), stored)


def test_a_lazy_cube_has_the_clouds_of_its_file():
    xr = pytest.importorskip("xarray")
    pytest.importorskip("rioxarray")
    planes = {"scl": CODES[..., 0], "red": VALUES[..., 0], "nir": VALUES[..., 1]}
    places = {"y": 5e6 - 10 * np.arange(20), "x": 5e5 + 10 * np.arange(20)}
    cube = xr.Dataset({k: (("y", "x"), v) for k, v in planes.items()}, places).rio.write_crs(UTM)
    model = pixels.train(cube, LABELS, method="lda")
    mapped = pixels.classify_cube(cube.chunk(10), model, layers=["classes"])
    assert_array_equal(mapped["classes"], TRUTH * ~CLOUDS[..., 0])


def test_a_mask_of_dates_on_an_image_that_names_none(tmp_path):
    masked = {"mask": write_raster(tmp_path / "m.tif", np.uint8(CLOUDS)), "invert_mask": True}
    plain = write_raster(tmp_path / "a.tif", VALUES)
    with pytest.raises(InputError, match="one date after another, use stack=True"):
        Scene(plain, **masked)
    assert_array_equal(pixels_of(plain, stack=True, **masked), SEEN)
    order = [0, 2, 4, 6, 1, 3, 5, 7]
    names = [f"{band}_{n}" for band in ("red", "nir") for n in range(4)]
    named = write_raster(tmp_path / "b.tif", VALUES[..., order], names)
    assert_array_equal(pixels_of(named, **masked), SEEN[..., order])
    four = write_raster(tmp_path / "c.tif", VALUES[..., ::2])
    assert_array_equal(pixels_of(four, **masked), SEEN[..., ::2])


def test_one_clear_date_is_enough_without_dates_in_names_and_elevation_alone_is_not(tmp_path):
    values = VALUES.copy()
    values[0, 0, 1:] = values[0, 1] = np.nan
    image, height = (
        write_raster(tmp_path / "a.tif", values),
        write_raster(tmp_path / "h.tif", TRUTH),
    )
    (folder := tmp_path / "dates").mkdir()
    for n, name in enumerate(("date1", "date2", "date10")):
        write_raster(folder / f"{name}.tif", values[..., n])
    assert_array_equal(pixels_of(folder, stack=True), values[..., :3])
    for scene in (Scene(image), Scene([image, height]), Scene(folder, stack=True)):
        assert np.argwhere(~scene.read(scene.grid.window).valid).tolist() == [[0, 1]]
