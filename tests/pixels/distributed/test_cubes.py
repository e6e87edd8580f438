import numpy as np
import pytest

from bayesight import BayesightWarning, pixels
from bayesight.errors import InputError, MismatchError
from bayesight.io.raster.grid import Window
from bayesight.pixels.mapping.map_setup import MapSetup
from bayesight.pixels.sampling.survey import survey
from tests.pixels.fields import SPATIAL, fields, write_fields
from tests.scenes import (
    TRAINING_BOXES,
    TRANSFORM,
    TRUTH,
    UTM,
    base_scene,
    read_raster,
    write_raster,
    write_shapes,
)

xr = pytest.importorskip("xarray")
rioxarray = pytest.importorskip("rioxarray")
dask = pytest.importorskip("dask")
pytestmark = pytest.mark.filterwarnings("ignore::PendingDeprecationWarning:rioxarray")


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    return write_fields(tmp_path_factory.mktemp("cubes"))


@pytest.fixture(scope="module")
def model(files):
    return pixels.train(*files, **SPATIAL)


@pytest.fixture(scope="module")
def expected(files, model):
    return pixels.predict(files[0], model)


def opened(files, **options):
    return rioxarray.open_rasterio(files[0], chunks={"x": 64, "y": 50}, **options)


def by_variables(cube):
    """As odc-stac gives it: a variable for each band, with a time axis and a `nodata` each."""
    planes = {
        name: plane.drop_vars("band").drop_attrs(deep=False).assign_attrs(nodata=0)
        for name, plane in zip(cube.long_name, cube, strict=True)
    }
    return xr.Dataset(planes).expand_dims(time=[np.datetime64("2024-06-01", "ns")])


def as_netcdf_holds_it(cube):
    cube = cube.drop_encoding().rename(spatial_ref="crs")
    for band in cube.data_vars.values():
        band.attrs["grid_mapping"] = "crs"
    return cube.reset_coords("crs")


def refuse_to_compute(*_, **__):
    raise AssertionError("computed too early")


def test_the_result_is_lazy_placed_and_equal_to_the_files(files, model, expected):
    cube = opened(files)
    with dask.config.set(scheduler=refuse_to_compute):
        result = pixels.classify_cube(cube, model)
    assert result.classes.chunks == cube.chunks[1:]
    assert (result.rio.crs, result.classes.rio.transform()) == (UTM, TRANSFORM)
    assert result.x.equals(cube.x)
    assert result.y.equals(cube.y)
    assert result.classes.rio.nodata == 0
    assert result["class"].values.tolist() == [1, 2, 3]
    computed = result.compute().transpose("y", "x", ...)
    for name in ("classes", "confidence", "probabilities", "typicality"):
        assert result[name].dtype == computed[name].dtype == getattr(expected, name).dtype
        np.testing.assert_array_equal(computed[name], getattr(expected, name))


SHAPES = {
    "masked": lambda files: opened(files, masked=True),
    "in memory": lambda files: opened(files).load(),
    "bands last": lambda files: opened(files).transpose("x", "y", "band"),
    "reordered": lambda files: opened(files).sel(band=[3, 1, 2]),
    "chunks under the halo": lambda files: opened(files).chunk(x=7, y=149, band=1),
    "named bands": lambda files: opened(files).assign_coords(band=["B02", "B03", "B04"])[::-1],
    "one variable": lambda files: xr.open_dataset(files[0], engine="rasterio", chunks={}),
    "rioxarray's variables": lambda files: opened(files, band_as_variable=True)[
        ["band_1", "band_3", "band_2"]
    ],
    "nodata of None": lambda files: opened(files).assign_attrs(nodata=None),
    "missing_value": lambda files: (
        opened(files).where(lambda c: c > 0, 7).drop_attrs(deep=False).assign_attrs(missing_value=7)
    ),
    "a band for all dates": lambda files: by_variables(opened(files)).assign(
        B03=lambda cube: cube.B03.isel(time=0, drop=True)
    ),
    "CRS as a variable": lambda files: as_netcdf_holds_it(by_variables(opened(files))),
    "variables": lambda files: by_variables(opened(files))[["B04", "B02", "B03"]].assign(
        SCL=lambda cube: cube.B02.astype("float32")
    ),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_cubes_as_they_come(files, model, expected, shape):
    result = pixels.classify_cube(SHAPES[shape](files), model, layers=["classes"])
    np.testing.assert_array_equal(result.classes.squeeze(), expected.classes)
    assert result.classes.rio.crs == UTM


@pytest.fixture
def default(files):
    return pixels.train(files[0], files[1])


def test_a_cube_whose_y_ascends_gives_the_same_map(files, model, expected):
    cube = opened(files).sortby("y")
    result = pixels.classify_cube(cube, model).sortby("y", ascending=False)
    np.testing.assert_array_equal(result.confidence, expected.confidence)
    np.testing.assert_array_equal(pixels.predict(cube, model).classes[::-1], expected.classes)


def test_each_date_is_an_image_of_its_own(files, model, expected):
    first = by_variables(opened(files))
    second = first.roll(x=20).assign_coords(time=first.time + np.timedelta64(5, "D"))
    cube = xr.concat([first, second], "time").chunk(time=2)
    result = pixels.classify_cube(cube, model)
    assert result.probabilities.dims == ("time", "class", "y", "x")
    assert result.time.equals(cube.time)
    np.testing.assert_array_equal(result.classes[0], expected.classes)
    np.testing.assert_array_equal(result.classes[1], pixels.predict(second, model).classes)
    with pytest.raises(InputError, match="2 steps of time"):
        pixels.predict(cube, model)


def test_a_date_in_other_units_is_left_out_unless_all_are(files, model, expected):
    first = opened(files, masked=True)
    cube = xr.concat([first, first * 0 + 30_000, first * 0 + 30_000, first], "time").assign_coords(
        time=[*"abcd"]
    )
    with pytest.warns(BayesightWarning, match="time [bc]: Left as nodata"):
        classes = pixels.classify_cube(cube, model).classes.values
    np.testing.assert_array_equal(classes, expected.classes * np.c_[[1, 0, 0, 1]][..., None])
    with pytest.raises(MismatchError):
        pixels.classify_cube(cube / 10_000, model).compute(scheduler="synchronous")


@pytest.mark.filterwarnings("ignore:.*brighter or darker")
def test_each_date_has_its_own_light(files, default):
    first, model = opened(files, masked=True), default
    expected = pixels.predict(first, model)
    result = pixels.classify_cube(xr.concat([first, first * 1.15], "time"), model).compute()
    alone = pixels.predict(first * 1.15, model)
    assert alone.light
    np.testing.assert_array_equal(result.confidence, [expected.confidence, alone.confidence])


@pytest.mark.filterwarnings("ignore:.*brighter or darker")
def test_a_date_that_the_windows_miss_still_has_its_own_light(files, default, monkeypatch):
    model = default
    monkeypatch.setattr("bayesight.pixels.distributed.cubes.spots", lambda _: [Window(0, 0, 4, 4)])
    monkeypatch.setattr("bayesight.pixels.fill.find_fill", lambda _: None)
    first = opened(files, masked=True)
    first = first.where(first.x > first.x[4])
    cube = xr.concat([first, first, first * 1.15], "time")
    classes = pixels.classify_cube(cube, model).classes.values
    assert np.mean(classes == pixels.predict(first, model).classes, axis=(1, 2)).min() > 0.995


@pytest.mark.filterwarnings("error::bayesight.BayesightWarning")
def test_an_empty_date_is_not_judged_by_the_others(files, default):
    first, model = opened(files, masked=True), default
    cube = xr.concat([first * np.nan, first * 1.15], "time")
    with pytest.warns(BayesightWarning, match="time 1: This image is brighter"):
        assert not pixels.classify_cube(cube, model).classes.values[0].any()


def test_a_cubes_map_is_assessed_by_the_names_of_its_classes(tmp_path):
    image = write_raster(tmp_path / "a.tif", base_scene())
    masks = {"water": TRUTH == 1, "forest": TRUTH == 2}
    result = pixels.classify_cube(opened([image]), pixels.train(image, masks, method="qda"))
    assert pixels.assess(result.classes, masks).confusion.accuracy == 1


@pytest.mark.parametrize("most", [2**23, 0], ids=["surveyed whole", "surveyed in spots"])
def test_each_date_is_checked_on_the_pixels_that_its_file_is(files, model, monkeypatch, most):
    seen, suited = [], MapSetup.light_of
    monkeypatch.setattr("bayesight.pixels.sampling.survey._WHOLE_VALUES", most)
    monkeypatch.setattr(
        MapSetup, "light_of", lambda self, scene: seen.append(scene.rows) or suited(self, scene)
    )
    pixels.classify_cube(opened(files), model).compute()
    np.testing.assert_array_equal(seen, [survey(pixels.Scene(files[0])).rows])


@pytest.mark.filterwarnings("ignore::bayesight.BayesightWarning")
def test_a_band_that_is_empty_is_excused_as_in_a_file(files, model):
    cube = opened(files, masked=True).where(lambda cube: cube.band != 3)
    strict = pixels.predict(pixels.Scene(cube, missing="nodata"), model).classes
    assert strict.any()
    result = pixels.classify_cube(cube, model, missing="nodata")
    np.testing.assert_array_equal(result.classes, strict)


@pytest.mark.parametrize(
    ("fill", "where"),
    [(0, np.s_[:20, 150:]), (-9999, np.s_[60:90, 70:99]), (32767, np.s_[60:90, 70:99])],
    ids=["collar", "hole", "gap"],
)
def test_undeclared_fill_is_found_in_the_date_that_has_it(model, tmp_path, fill, where):
    image = fields()[0].astype(np.int16)
    clean = write_raster(tmp_path / "clean.tif", image)
    image[where] = fill
    cube = xr.concat([opened([clean]), opened([write_raster(tmp_path / "a.tif", image)])], "time")
    cube = cube.chunk(x=30, y=30)
    with pytest.warns(BayesightWarning, match=f"time 1: .* filled out with {fill}"):
        classes = pixels.classify_cube(cube, model).classes.values
    declared = pixels.predict(pixels.Scene(image, nodata=fill), model).classes
    np.testing.assert_array_equal(classes, [pixels.predict(clean, model).classes, declared])
    assert pixels.classify_cube(cube, model, nodata=np.nan, force=True).classes.all()


def test_a_last_chunk_under_the_halo_can_be_saved(files, model, expected, tmp_path):
    result = pixels.classify_cube(opened(files).chunk(x=84, y=74), model)
    result.to_zarr(tmp_path / "a.zarr", zarr_format=2)
    saved = xr.open_zarr(tmp_path / "a.zarr", mask_and_scale=False)
    np.testing.assert_array_equal(saved.classes, expected.classes)
    assert np.isnan(result.confidence.rio.nodata)


def test_two_models_in_one_computation_keep_their_own_answers(files, model, expected):
    other = pixels.train(*files, **SPATIAL, priors=[0.98, 0.01, 0.01])
    ours, theirs = dask.compute(*(pixels.classify_cube(opened(files), m) for m in (model, other)))
    np.testing.assert_array_equal(ours.confidence, expected.confidence)
    np.testing.assert_array_equal(theirs.confidence, pixels.predict(files[0], other).confidence)


def test_the_names_of_bands_that_were_picked_or_joined(files):
    cube = opened(files)
    assert pixels.Scene(cube.assign_coords(band=[*"rgb"]).sel(band="g")).band_names == ["g"]
    assert pixels.Scene(cube[:1].assign_attrs(long_name="nir")).band_names == ["nir"]
    joined = xr.concat([cube, cube[:1].assign_attrs(long_name="B08")], "band")
    assert pixels.Scene(joined).band_names[3] == "band 4"


def test_cubes_without_an_image(files, model):
    cube = opened(files)
    with pytest.raises(InputError, match="no pixels"):
        pixels.classify_cube(cube.expand_dims("time")[:0], model)
    with pytest.raises(InputError, match="No variable"):
        pixels.classify_cube(cube.coords.to_dataset(), model)


def test_scale_and_offset_are_honoured(tmp_path):
    image, _, labels = fields()
    file = write_raster(tmp_path / "scaled.tif", image, scaling=(1e-4, -0.1))
    model = pixels.train(file, labels, method="qda")
    for decoded in (False, True):
        result = pixels.classify_cube(rioxarray.open_rasterio(file, mask_and_scale=decoded), model)
        assert np.mean(result.classes.values == pixels.predict(file, model).classes) > 0.9999


def test_other_units_stop_the_computation_and_other_bands_the_call(files, model):
    cube = opened(files, masked=True)
    result = pixels.classify_cube(cube / 10_000, model)
    with pytest.raises(MismatchError, match="other units"):
        result.classes[-5:, -5:].compute(scheduler="synchronous")  # leaves no task running
    assert pixels.classify_cube(cube / 10_000, model, force=True).classes.max() > 0
    with pytest.raises(MismatchError, match="bands do not match"):
        pixels.classify_cube(cube[:2], model)


def test_training_on_a_cube_equals_training_on_its_file(files, model, tmp_path):
    labels = rioxarray.open_rasterio(files[1])
    model.save(tmp_path / "file")
    pixels.train(opened(files), labels, **SPATIAL).save(tmp_path / "cube")
    assert (tmp_path / "cube").read_bytes() == (tmp_path / "file").read_bytes()


@pytest.mark.filterwarnings("ignore:.*fits none of the labelled")
def test_a_cropped_cube_keeps_its_place(files, model, tmp_path):
    cube = opened(files, masked=True).fillna(1000)[:, 5:, 2:]
    shapes = write_shapes(tmp_path / "a.gpkg", TRAINING_BOXES, **{"class": [1, 2]})
    noisy = cube + np.random.default_rng(0).normal(size=cube.shape)
    for placed in (noisy, noisy.drop_vars("spatial_ref")):
        assert pixels.train(placed, shapes, method="lda").counts.tolist() == [5 * 8, 5 * 10]
    with pytest.raises(InputError, match="not evenly spaced"):
        pixels.train(noisy.isel(x=[0, 1, 2, 9]), shapes)

    result = pixels.classify_cube(cube[:, ::2, ::2], model).classes
    result.rio.to_raster(tmp_path / "theirs.tif", recalc_transform=True)
    pixels.classify(cube[:, ::2, ::2], model, tmp_path / "ours.tif")
    ours, theirs = (rioxarray.open_rasterio(tmp_path / f"{n}.tif") for n in ("ours", "theirs"))
    assert ours.x.values[:2].tolist() == theirs.x.values[:2].tolist() == [500_025, 500_045]
    np.testing.assert_array_equal(read_raster(tmp_path / "ours.tif"), result)


def test_a_cube_without_coordinates(model):
    image = fields()[0]
    result = pixels.classify_cube(xr.DataArray(image, dims=("y", "x", "channel")), model)
    np.testing.assert_array_equal(result.classes, pixels.predict(image, model).classes)
    with pytest.raises(InputError, match="Rename them y and x"):
        pixels.classify_cube(xr.DataArray(image), model)


@pytest.mark.parametrize(
    "stated",
    [
        {"_FillValue": -1, "missing_value": -2},
        {"_FillValue": np.nan, "missing_value": [-1, -2]},
        {"nodata": -2, "_FillValue": -1.0},
    ],
)
def test_every_stated_missing_value_is_missing(stated):
    values = np.arange(-2, 10, dtype=np.float32).reshape(1, 3, 4)
    scene = pixels.Scene(xr.DataArray(values, dims=("band", "y", "x"), attrs=stated).chunk())
    np.testing.assert_array_equal(scene.read(scene.grid.window).missing, values < 0)
