"""Series of dates: their order, their masks, and a model's dates in another year."""

from datetime import date, timedelta

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from rasterio import Affine
from scipy.io import netcdf_file

from bayesight import pixels
from bayesight.errors import BayesightWarning, InputError
from bayesight.io.scenes.dates import date_in
from bayesight.io.scenes.scene import Scene
from tests.products import reflectance, write_landsat, write_safe
from tests.scenes import LABELS, SHIFTED, TRUTH, pixels_of, write_raster

RNG = np.random.default_rng(0)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("T33TVL_20150711_B02", "2015-07-11"),
        ("S1A_IW_20220413T150759_20220414T000000", "2022-04-13T15:07"),
        ("X2010.01.13", "2010-01-13"),
        ("LC08_L2SP_190028_20191201_20200825_02_T1", "2019-12-01"),
        ("LE71700552010077ASN00", "2010-03-18"),
        ("MOD13Q1.A2020065.h12v10", "2020-03-05"),
        ("lsat7_2000_10", ""),
        ("20151340", ""),
        ("01-02-2020", ""),
    ],
)
def test_dates_in_names(name, expected):
    assert date_in(name) == expected


def season(days, noise=0.02):
    """Two crops with the same greenness, which peaks 50 days apart."""
    peaks = np.array([150, 200])[TRUTH - 1, None]
    return np.exp(-(((days - peaks) / 50) ** 2)) + RNG.normal(0, noise, (20, 20, len(days)))


def write_dates(folder, year, days, values):
    folder.mkdir()
    for day, plane in zip(days, np.moveaxis(values, 2, 0), strict=True):
        write_raster(folder / f"ndvi_{date(year, 1, 1) + timedelta(int(day))}.tif", plane)
    return folder


def test_products_are_dates_in_any_order(tmp_path):
    clouds = [np.arange(20)[:, None].repeat(20, 1) // 4 == n for n in range(3)]
    values = [reflectance(n, cloud=cloud) for n, cloud in enumerate(clouds)]
    products = [
        write_safe(tmp_path, values[n], f"20220{n + 4}01", offset=-1000 * (n > 0), cloud=clouds[n])
        for n in range(3)
    ]
    expected = np.dstack(
        [np.where(c[..., None], np.nan, v) for c, v in zip(clouds, values, strict=True)]
    )
    for scene in (Scene(products[::-1]), Scene(tmp_path, stack=True)):
        assert_allclose(pixels_of(scene), expected, atol=1e-4)
        assert scene.band_names[4:6] == ["B11 2022-04-01", "B02 2022-05-01"]
    assert_allclose(pixels_of(products, bands="B04"), expected[..., 2::5], atol=1e-4)
    assert len(pixels.FeatureMaker(products, "ndvi").names) == 3
    with pytest.raises(InputError, match="both blue of 2022-04-01"):
        Scene([products[0], products[0] / "MTD_MSIL2A.xml"])


def test_dates_on_other_grids(tmp_path):
    values, clear = reflectance(cloud=TRUTH < 0), {"cloud": TRUTH < 0}
    first = write_landsat(tmp_path, values, "20190101", **clear)
    zone = write_landsat(tmp_path, values, "20190201", **clear, **SHIFTED)
    east = {"transform": Affine(10, 0, 500_030, 0, -10, 5_000_000)}
    moved = write_landsat(tmp_path, np.roll(values, -3, 1), "20190301", **clear, **east)
    expected = np.dstack([values] * 3)
    expected[:, :3, 10:] = np.nan
    assert_allclose(pixels_of([moved, zone, first]), expected, atol=1e-4)
    far = write_landsat(tmp_path, values, "20190401", transform=Affine(10, 0, 6e5, 0, -10, 5e6))
    with pytest.raises(InputError, match=r"20190401.* does not line up"):
        Scene([first, far])


def test_a_stack_takes_neither_labels_nor_undated_files(tmp_path):
    values = season(days := np.array([100, 130]))
    folder = write_dates(tmp_path / "a", 2020, days, values)
    write_raster(folder / "labels_20200101.tif", LABELS)
    write_raster(folder / "x_2020-04-10_SCL.tif", np.uint8(np.where(LABELS, 8, 4)))
    height = write_raster(folder / "height.tif", TRUTH)
    with (
        pytest.warns(BayesightWarning, match="height.tif, .*labels_20200101.tif"),
        pytest.warns(BayesightWarning, match="no quality band for 2020-05-10"),
    ):
        seen = pixels_of([folder, height], stack=True)
    values[LABELS > 0, 0] = np.nan
    assert_array_equal(seen, np.dstack([values, TRUTH]))


@pytest.mark.parametrize("form", ["bands", "named bands", "folder"])
def test_a_mask_for_each_date(tmp_path, form):
    values, clouds = season(days := np.arange(100, 220, 30)), RNG.random((20, 20, 4)) < 0.5
    folder, mask = write_dates(tmp_path / "a", 2020, days, values), tmp_path / "m.tif"
    if form == "folder":
        mask = write_dates(tmp_path / "m", 2020, days, np.uint8(clouds))
    elif form == "bands":
        write_raster(mask, np.uint8(clouds) * 255)  # GDAL calls the fourth band alpha
    else:
        write_raster(
            mask, np.uint8(clouds[..., ::-1]), [f.stem for f in sorted(folder.iterdir())][::-1]
        )
    scene = Scene(folder, stack=True, mask=mask, invert_mask=True)
    assert_array_equal(pixels_of(scene), np.where(clouds, np.nan, values))
    assert_array_equal(scene.read(scene.grid.window).valid, ~clouds.all(axis=2))


def test_a_mask_with_another_number_of_bands_is_refused(tmp_path):
    with pytest.raises(InputError, match="has 2 bands, and the image has 5"):
        Scene(season(np.arange(5)), mask=np.ones((20, 20, 2)))


def test_one_clear_date_gives_an_answer_that_is_less_sure(tmp_path):
    values = season(days := np.arange(100, 260, 20), noise=0.3)
    values[15:, :, np.arange(8) != 2] = np.nan
    scene = Scene(write_dates(tmp_path / "a", 2020, days, values), stack=True)
    found = pixels.predict(scene, pixels.train(scene, LABELS, method="lda"))
    assert found.classes.all()
    for rows in (slice(10, 15), slice(15, 20)):
        right = np.mean(found.classes[rows] == TRUTH[rows])
        assert found.confidence[rows].mean() == pytest.approx(right, abs=0.08)
    assert found.confidence[15:].mean() < found.confidence[10:15].mean() - 0.05


def test_another_years_dates_are_interpolated_between_clear_ones(tmp_path):
    ours, theirs = np.array([100, 130, 160, 250]), np.array([95, 105, 125, 140, 330])
    model = Scene(write_dates(tmp_path / "a", 2018, ours, season(ours)), stack=True)
    values = season(theirs)
    values[0, 0, 2] = values[0, 1, 1:4] = np.nan
    other = Scene(write_dates(tmp_path / "b", 2022, theirs, values), stack=True)
    with pytest.warns(BayesightWarning, match="far from the model's dates: 2022-11-27"):
        seen = pixels_of(other.matching(model.bands, model.source_count))
    for row, column in ((5, 5), (0, 0)):
        clear = np.isfinite(own := values[row, column])
        assert_allclose(
            seen[row, column, :2], np.interp(ours[:2], theirs[clear], own[clear]), atol=2e-3
        )
    assert_array_equal(seen[0, 1], [values[0, 1, 0], np.nan, np.nan, np.nan])
    assert np.isnan(seen[..., 2:]).all()


@pytest.mark.parametrize("method", ["lda", "auto"])
def test_a_model_maps_another_year(work, tmp_path, method):
    ours, theirs = np.arange(90, 270, 16), np.arange(99, 270, 23)
    work.train(
        write_dates(tmp_path / "a", 2020, ours, season(ours, 0.1)),
        LABELS,
        "--stack",
        "--method",
        method,
    )
    values = np.where(RNG.random((20, 20, len(theirs))) < 0.25, np.nan, season(theirs, 0.1))
    assert (
        np.mean(
            work.classify(write_dates(tmp_path / "b", 2023, theirs, values), None, "--stack")
            == TRUTH
        )
        > 0.99
    )
    winter = write_dates(tmp_path / "c", 2023, [5, 20], values[..., :2])
    assert "within 31 days" in work.refusal(winter, None, "--stack")


def test_a_season_may_cross_the_new_year(tmp_path):
    days = np.array([320, 350, 380, 410])
    model = Scene(write_dates(tmp_path / "a", 2019, days, season(days)), stack=True)
    other = Scene(write_dates(tmp_path / "b", 2021, days + 2, values := season(days)), stack=True)
    assert_allclose(pixels_of(other.matching(model.bands, 4))[..., 0], values[..., 0])


def test_files_of_several_days_need_not_be_a_series(tmp_path):
    names = ("gfp_20200102.tif", "dapi_20200101.tif")
    scene = Scene([write_raster(tmp_path / name, TRUTH) for name in names])
    assert [(band.name, band.date) for band in scene.bands] == [(n[:-4], "") for n in names]


def test_the_time_of_a_cube_is_a_series(tmp_path):
    xr = pytest.importorskip("xarray")
    values = season(days := np.array([130, 100]))
    times = np.datetime64("2020-01-01", "ns") + days.astype("m8[D]")
    scene = Scene(xr.Dataset({"ndvi": (("y", "x", "time"), values)}, {"time": times}), stack=True)
    assert scene.band_names == ["ndvi 2020-04-10", "ndvi 2020-05-10"]
    assert_array_equal(pixels_of(scene), values[..., ::-1])


def test_the_time_and_missing_values_of_a_netcdf_variable(tmp_path):
    with netcdf_file(tmp_path / "a.nc", "w") as file:
        for axis, size in {"time": 2, "y": 20, "x": 20}.items():
            file.createDimension(axis, size)
        (time := file.createVariable("time", "d", ("time",)))[:] = 10, 40.5
        time.units = "days since 2020-1-1"
        (ndvi := file.createVariable("ndvi", "h", ("time", "y", "x")))[:] = TRUTH
        ndvi._FillValue, ndvi.missing_value = np.int16(-1), np.int16(2)
    scene = Scene(tmp_path / "a.nc")
    assert [band.date for band in scene.bands] == ["2020-01-11T00:00", "2020-02-10T12:00"]
    assert_array_equal(np.isnan(pixels_of(scene)[..., 1]), TRUTH == 2)


def test_a_stack_whose_names_do_not_recur(tmp_path):
    for name in ("spring_2020-04.tif", "autumn_2020-10.tif"):
        write_raster(tmp_path / name, TRUTH)
    assert [band.date for band in Scene(tmp_path, stack=True).bands] == ["2020-04-15", "2020-10-15"]


def test_a_before_and_after_of_other_seasons_are_asked_about(tmp_path):
    ours, theirs = np.array([100, 200]), np.array([200, 300])
    model = Scene(write_dates(tmp_path / "a", 2020, ours, season(ours)), stack=True)
    other = Scene(write_dates(tmp_path / "b", 2021, theirs, values := season(theirs)), stack=True)
    with pytest.raises(InputError, match="force=True"):
        other.matching(model.bands, 2)
    assert_array_equal(pixels_of(other.matching(model.bands, 2, force=True)), values)
    with pytest.raises(InputError, match="learned from one"):
        other.matching(model.bands[:1], 1)
