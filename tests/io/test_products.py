"""Sentinel-2, Landsat and STAC as they are delivered."""

import json
import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from bayesight import objects, pixels
from bayesight.errors import BayesightWarning, InputError
from bayesight.io.scenes.bands import Band
from bayesight.io.scenes.scene import Scene
from tests.products import CLOUD, packed, reflectance, write_item, write_landsat, write_safe
from tests.scenes import LABELS, TRUTH, pixels_of, read_raster, write_raster

VALUES = reflectance()
CLEAR = np.where(CLOUD[..., None], np.nan, VALUES)


def unpacked_twice(folder):
    product = write_safe(folder / "outer", VALUES)
    return (folder / "outer").rename(folder / product.stem)


def fetched_file_by_file(folder):
    for file in list(write_safe(folder, VALUES).rglob("*.*")):
        file.rename(folder / file.name)
    return folder / "MTD_MSIL2A.xml"


def with_clouds_as_polygons(folder):
    (raster,) = (product := write_safe(folder, VALUES, level="1C", offset=0)).rglob("MSK_CLASSI*")
    raster.unlink()
    ring = "500000 4999840 500200 4999840 500200 4999800 500000 4999800 500000 4999840"
    raster.with_name("MSK_CLOUDS_B00.gml").write_text(
        '<Mask xmlns:gml="http://www.opengis.net/gml/3.2"><gml:Polygon><gml:exterior>'
        f'<gml:LinearRing><gml:posList srsDimension="2">{ring}</gml:posList></gml:LinearRing>'
        "</gml:exterior></gml:Polygon></Mask>"
    )
    return packed(product, "zip")


PRODUCTS = {
    "unpacked twice": unpacked_twice,
    "fetched file by file": fetched_file_by_file,
    "L1C before 2022": with_clouds_as_polygons,
    "L2A": lambda folder: write_safe(folder, VALUES),
    "L2A before 2022": lambda folder: write_safe(folder, VALUES, offset=0),
    "L2A zip": lambda folder: packed(write_safe(folder, VALUES), "zip"),
    "L1C": lambda folder: write_safe(folder, VALUES, level="1C"),
    "its metadata": lambda folder: write_safe(folder, VALUES) / "MTD_MSIL2A.xml",
    "Landsat 8": lambda folder: write_landsat(folder, VALUES),
    "Landsat 5": lambda folder: write_landsat(folder, VALUES, sensor="LT05"),
    "Landsat level 1": lambda folder: write_landsat(folder, VALUES, level=1),
    "Landsat tar": lambda folder: packed(write_landsat(folder, VALUES), "tar"),
    "STAC 1.0": lambda folder: write_item(folder, VALUES),
    "STAC 1.1": lambda folder: write_item(folder, VALUES, version="1.1.0"),
    "Earth Search": lambda folder: write_item(
        folder, VALUES, offset=0, **{"earthsearch:boa_offset_applied": True}
    ),
}


@pytest.mark.parametrize("kind", PRODUCTS)
def test_a_product_is_reflectance_without_its_clouds(tmp_path, kind):
    product = PRODUCTS[kind](tmp_path)
    assert_allclose(pixels_of(product), CLEAR, atol=1e-4)
    assert_allclose(pixels_of(product, keep_clouds=True), VALUES, atol=1e-4)
    assert_allclose(pixels_of(product, bands="nir,blue"), CLEAR[..., [3, 0]], atol=1e-4)
    assert Scene(product).bands[0].date[:10] in ("2022-04-13", "2019-12-01")


@pytest.mark.parametrize("kind", ["L2A", "Landsat 8", "Landsat 5", "STAC 1.0"])
def test_ndvi_finds_its_bands(tmp_path, run, kind):
    run(
        "pixels",
        "features",
        PRODUCTS[kind](tmp_path),
        "--features",
        "ndvi",
        "-o",
        tmp_path / "n.tif",
    )
    red, infrared = CLEAR[..., 2], CLEAR[..., 3]
    assert_allclose(read_raster(tmp_path / "n.tif"), (infrared - red) / (infrared + red), atol=1e-3)


def test_an_item_may_scale_all_its_assets_and_call_its_aerosols_a_band(tmp_path):
    item = json.loads((file := write_item(tmp_path, VALUES, version="1.1.0")).read_text())
    for asset in item["assets"].values():
        item["properties"] |= {k: asset.pop(k) for k in list(asset) if k.startswith("raster:")}
    item["assets"]["AOT"] = {"href": "SCL.tif", "eo:bands": [{"name": "AOT"}]}
    file.write_text(json.dumps(item))
    assert_allclose(pixels_of(file), CLEAR, atol=1e-4)


def test_an_item_over_http(tmp_path):
    write_item(tmp_path / "a", VALUES)
    item = json.loads((tmp_path / "a/item.json").read_text())
    item["assets"]["red"]["href"] = (tmp_path / "a/B04.tif").as_uri()
    (tmp_path / "a/local.json").write_text(json.dumps(item))
    command = [sys.executable, "-u", "-m", "http.server", "0", "--bind", "127.0.0.1"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, cwd=tmp_path, text=True, **pipes) as server:
        try:
            address = f"http://127.0.0.1:{server.stdout.readline().split()[5]}/a"
            assert_allclose(pixels_of(f"{address}/item.json"), CLEAR, atol=1e-4)
            with pytest.raises(InputError, match=r"Cannot read .*/gone\.json: File not found"):
                Scene(f"{address}/gone.json?key=secret")
            with pytest.raises(InputError, match="names a file on this machine"):
                Scene(f"{address}/local.json")
        finally:
            server.kill()


@pytest.mark.parametrize(
    ("write", "bands", "quality"),
    [
        (write_landsat, "*_B?.TIF", "*QA_PIXEL.TIF"),
        (write_safe, "*B0?_10m.jp2", "*SCL_20m.jp2"),
        (lambda folder, _: fetched_file_by_file(folder), "*B0?_10m.jp2", "*SCL_20m.jp2"),
        (write_item, "B*.tif", "SCL.tif"),
    ],
)
def test_band_files_have_the_same_scale_and_take_the_quality_band(tmp_path, write, bands, quality):
    write(tmp_path, VALUES)
    files, (mask,) = sorted(tmp_path.rglob(bands))[:4], tmp_path.rglob(quality)
    assert_allclose(pixels_of([mask, *files]), CLEAR[..., :4], atol=1e-4)
    assert_allclose(pixels_of(files), VALUES[..., :4], atol=1e-4)
    for invert in (False, True):
        assert_allclose(pixels_of(files, mask=mask, invert_mask=invert), CLEAR[..., :4], atol=1e-4)


@pytest.mark.parametrize(
    ("date", "baseline", "offset"),
    [("20220125", "", -1000), ("20190601", "N0500", -1000), ("20190601", "N0212", 0)],
)
def test_without_metadata_a_name_may_settle_the_offset(tmp_path, date, baseline, offset):
    product = write_safe(tmp_path, VALUES, date, offset=offset)
    (product / "MTD_MSIL2A.xml").unlink()
    name = product.name.replace("N0400", baseline) if baseline else "bands"
    files = sorted(product.rename(tmp_path / name).rglob("*_10m.jp2"))[:4]
    assert_allclose(pixels_of(files), VALUES[..., :4], atol=1e-4)


def test_bands_whose_offset_is_unknown_say_so(tmp_path, caplog):
    product = write_safe(tmp_path, VALUES, "20220124")
    (product / "MTD_MSIL2A.xml").unlink()
    files = sorted(product.rename(tmp_path / "bands").rglob("*_10m.jp2"))[:4]
    with caplog.at_level("INFO", "bayesight"):
        assert_allclose(pixels_of(files), VALUES[..., :4] * 10000 + 1000, atol=0.6)
    assert "for want of metadata" in caplog.text
    with pytest.warns(BayesightWarning, match="MTD_MSIL"):
        pixels.train(files, LABELS, method="lda", features="bands,ndvi")


@pytest.mark.parametrize("zipped", [False, True])
def test_objects_are_found_in_a_product(tmp_path, zipped):
    values = np.full(VALUES.shape, 0.05)
    values[2:8, 2:8] = values[12:18, 10:18] = 0.4
    product = write_safe(tmp_path, values, cloud=np.zeros_like(CLOUD))
    if zipped:
        product = shutil.make_archive(str(product)[:-5], "zip", tmp_path, product.name)
    batch = objects.measure(product, objects.Finder(bands="nir"), force=True)
    (picture,) = batch.pictures
    assert sorted(picture.columns["area"]) == [36, 48]


def test_a_model_of_stored_numbers_still_gets_those(tmp_path):
    product = write_landsat(tmp_path, VALUES)
    files = sorted(product.glob("*_B?.TIF"))
    stored = np.dstack([read_raster(file) for file in files]).astype(float)
    as_before = tuple(Band(n - 1, f"B{n}", "", f"B{n}") for n in range(2, 7))
    model = replace(pixels.train(stored, LABELS, method="qda"), bands=as_before)
    expected = pixels.predict(stored, model).probabilities[~CLOUD]
    for image in (files, product):
        assert_array_equal(pixels_of(Scene(image).matching(as_before, 5))[~CLOUD], stored[~CLOUD])
        assert_allclose(pixels.predict(image, model).probabilities[~CLOUD], expected, atol=1e-6)


def test_a_model_finds_its_bands_on_a_sensor_that_numbers_them_differently(work, tmp_path):
    work.train(write_landsat(tmp_path, VALUES), LABELS, "--method", "qda")
    older = write_landsat(tmp_path, reflectance(1), sensor="LT05")
    assert_array_equal(work.classify(older, None), TRUTH * ~CLOUD)


@pytest.mark.parametrize(("write", "red"), [(write_safe, "*B04_10m*"), (write_landsat, "*_B4.*")])
def test_missing_files_are_named(tmp_path, write, red):
    product = write(tmp_path, VALUES)
    (band,), (quality,) = product.rglob(red), [*product.rglob("*SCL*"), *product.glob("*QA*")]
    band.unlink()
    with pytest.raises(InputError, match=f"lacks {band.name}"):
        Scene(product)
    assert_allclose(pixels_of(product, bands="B2,B3"), CLEAR[..., :2], atol=1e-4)
    quality.unlink()
    with pytest.raises(InputError, match=f"{quality.name}, which marks its clouds"):
        Scene(product, bands="B2,B3")
    assert Scene(product, bands="B2,B3", keep_clouds=True).grid.shape == TRUTH.shape


def test_damaged_deliveries_are_named(tmp_path):
    product = write_safe(tmp_path, VALUES)
    for archive in (packed(product, "zip"), packed(write_landsat(tmp_path, VALUES), "tar")):
        archive.write_bytes(archive.read_bytes()[:3000])
        with pytest.raises(InputError, match="damaged or cut short"):
            Scene(archive)
    (product / "MTD_MSIL2A.xml").write_text("<a>")
    with pytest.raises(InputError, match=r"metadata of .* is damaged"):
        Scene(product)
    (product / "MTD_MSIL2A.xml").unlink()
    with pytest.raises(InputError, match=r"lacks MTD_MSIL1C\.xml or"):
        Scene(product)
    (tmp_path / "fields.json").write_text('{"type": "FeatureCollection", "features": []}')
    with pytest.raises(InputError, match="nor a STAC item"):
        Scene(tmp_path / "fields.json")


def test_landsat_bands_that_came_alone(tmp_path):
    product = write_landsat(tmp_path, VALUES)
    for file in (*product.glob("*MTL*"), *product.glob("*QA*")):
        file.unlink()
    with pytest.warns(BayesightWarning, match="no quality band"):
        assert_allclose(pixels_of(product), VALUES, atol=1e-4)


def test_level_1_needs_its_metadata(tmp_path):
    next((product := write_landsat(tmp_path, VALUES, level=1)).glob("*MTL*")).unlink()
    with pytest.raises(InputError, match=r"lacks .*_MTL\.txt"):
        Scene(product)


def test_no_date_of_a_folder_is_lost_without_a_word(tmp_path):
    (folder := tmp_path / "year").mkdir()
    for file in write_landsat(tmp_path, VALUES, "20190801").iterdir():
        file.rename(folder / file.name)
    shutil.move(packed(write_landsat(tmp_path, VALUES, "20190701"), "tar"), folder)
    packed(write_landsat(tmp_path, VALUES, "20190601"), "tar").rename(folder / "june.tar")
    write_raster(folder / "20190501.tif", VALUES)
    with pytest.warns(BayesightWarning, match=r"in no product: .*20190501\.tif"):
        assert_allclose(pixels_of(folder, stack=True), np.dstack([CLEAR] * 3), atol=1e-4)


@pytest.mark.parametrize("listed", [{}, {"raster:bands": [{"scale": 2}] * 5}])
def test_an_asset_of_several_bands_that_the_item_does_not_name(tmp_path, listed):
    write_raster(tmp_path / "a.tif", VALUES / (2 if listed else 1))
    item = {"id": "a", "properties": {"datetime": "2022-01-01T00:00:00Z"}}
    item["assets"] = {"data": {"href": "a.tif", **listed}}
    (tmp_path / "item.json").write_text(json.dumps(item))
    assert_allclose(pixels_of(tmp_path / "item.json"), VALUES)
    later = item | {"id": "b", "properties": {"datetime": "2022-02-01T00:00:00Z"}}
    (tmp_path / "item.json").write_text(json.dumps({"features": [item, later]}))
    with pytest.raises(InputError, match="would serve for several dates"):
        Scene(tmp_path / "item.json")


def test_ndvi_of_sentinel_files_without_metadata(tmp_path, run):
    stored = np.uint16(VALUES * 1e4)
    names = {"B04": 2, "B08": 3}
    files = [
        write_raster(tmp_path / f"T33TVL_20150711_{n}.tif", stored[..., names[n]]) for n in names
    ]
    run("pixels", "features", *files, "--features", "ndvi", "-o", tmp_path / "n.tif")
    red, infrared = VALUES[..., 2], VALUES[..., 3]
    assert_allclose(read_raster(tmp_path / "n.tif"), (infrared - red) / (infrared + red), atol=1e-3)


def test_a_folder_of_products_is_a_batch(tmp_path, run):
    folder = tmp_path / "in"
    first, second = (write_landsat(folder, VALUES, date) for date in ("20190101", "20190201"))
    packed(first, "tar")
    packed(second, "tar")
    shutil.rmtree(second)
    labels = write_raster(tmp_path / "labels.tif", LABELS)
    run("pixels", "classify", folder, "--labels", labels, "--method", "lda", "-o", tmp_path / "out")
    for product in (first, second):
        assert_array_equal(read_raster(tmp_path / f"out/{product.name}.tif"), TRUTH * ~CLOUD)


def test_painting_a_product_by_a_pattern_twice(tmp_path):
    paint = pytest.importorskip("bayesight.paint")
    write_safe(tmp_path, VALUES)
    for _ in range(2):
        source = paint.Source(sorted(tmp_path.glob("S2*")))
        with paint.Session(source, labels=LABELS if not _ else None) as session:
            assert session.folder.name.endswith(".SAFE.paint")
    assert_allclose(pixels_of(sorted(tmp_path.glob("S2*"))), CLEAR, atol=1e-4)


def test_real_products(shared_data):
    (safe,), (landsat,) = (sorted(shared_data.glob(f"products/{x}*")) for x in ("S2B", "LC08"))
    original = read_raster(shared_data / "scenes/slovenia-s2/scene3.tif")
    red = pixels_of(safe, bands="B04", keep_clouds=True)[..., 0]
    assert_allclose(red, original[: red.shape[0], : red.shape[1], 3] / 1e4, atol=1e-6)
    assert [len(Scene(each).bands) for each in (safe, landsat)] == [12, 7]
    (item,) = landsat.glob("*SR_stac.json")
    assert_array_equal(pixels_of(item), pixels_of(landsat))
