"""Image files of every kind, the options that narrow them, and matching them to a model."""

import numpy as np
import pytest
import rasterio.shutil
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image, ImageOps
from rasterio import Affine
from scipy.io import netcdf_file

from bayesight import pixels
from bayesight.errors import InputError
from bayesight.io.scenes.scene import Scene
from tests.scenes import LABELS, TRUTH, base_scene, box, pixels_of, write_raster, write_shapes

BYTES = base_scene().round().astype(np.uint8)
QDA = ("--method", "qda")


@pytest.mark.parametrize(
    ("name", "driver", "options"),
    [
        ("a.tif", "COG", {}),
        ("a.vrt", "VRT", {}),
        ("a.jp2", "JP2OpenJPEG", {"reversible": "yes", "quality": 100}),
        ("a.img", "ENVI", {}),
        ("a.png", "PNG", {}),
        ("a.bmp", "BMP", {}),
    ],
)
def test_formats(tmp_path, name, driver, options):
    source = write_raster(tmp_path / "source.tif", BYTES)
    rasterio.shutil.copy(source, tmp_path / name, driver=driver, **options)
    assert_array_equal(pixels_of(tmp_path / name), BYTES)
    if driver == "ENVI":
        assert_array_equal(pixels_of(tmp_path / "a.hdr"), BYTES)


@pytest.mark.parametrize("orientation", range(1, 10))
def test_a_jpeg_is_read_as_displayed(tmp_path, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    Image.fromarray(BYTES[:16]).save(tmp_path / "a.jpg", exif=exif, subsampling=0)
    with Image.open(tmp_path / "a.jpg") as photo:
        assert_allclose(
            pixels_of(tmp_path / "a.jpg"), np.array(ImageOps.exif_transpose(photo)), atol=3
        )


def test_every_page_of_a_stack_is_a_band(work, tmp_path):
    planes, names = np.moveaxis(BYTES, -1, 0), ["DAPI", "GFP", "RFP"]
    tifffile.imwrite(
        tmp_path / "a.tif", planes, imagej=True, metadata={"axes": "CYX", "Labels": names}
    )
    assert_array_equal(pixels_of(tmp_path / "a.tif"), BYTES)
    assert Scene(tmp_path / "a.tif").band_names == names
    tifffile.imwrite(
        tmp_path / "z.tif", np.stack([planes] * 2), imagej=True, metadata={"axes": "ZCYX"}
    )
    assert "2 depths x 3 channels" in work.refusal(tmp_path / "z.tif")


def test_a_fourth_band_is_alpha_only_when_it_acts_like_it(tmp_path):
    infrared = np.dstack([BYTES, BYTES[::-1, :, 0]])
    infrared[0, 0, 3] = 0
    assert_array_equal(pixels_of(write_raster(tmp_path / "a.tif", infrared)), infrared)
    cut_out = np.dstack([BYTES, np.uint8(255) * (LABELS > 0)])
    expected = np.where(LABELS[..., None] > 0, BYTES, np.nan)
    for name in ("b.tif", "b.png"):
        assert_array_equal(pixels_of(write_raster(tmp_path / name, cut_out)), expected)


def test_a_palette_picture_gives_its_colours(tmp_path):
    indexed = Image.fromarray(BYTES).quantize(64)
    indexed.save(tmp_path / "a.png")
    assert_array_equal(pixels_of(tmp_path / "a.png"), np.array(indexed.convert("RGB")))


def test_scale_and_offset_tags(work, tmp_path):
    work.train(BYTES / 100.0)
    stored = BYTES.astype(np.uint16) * 100 + 1000
    stored[19, 19] = 0
    tagged = write_raster(tmp_path / "a.tif", stored, scaling=(1e-4, -0.1), nodata=0)
    assert np.argwhere(work.classify(tagged, None) != TRUTH).tolist() == [[19, 19]]


def test_coarse_bands_come_to_the_finest_grid(tmp_path):
    coarse = Affine(20, 0, 500_000, 0, -20, 5_000_000)
    files = [
        write_raster(
            tmp_path / "T33_B11_20m.tif", BYTES[::2, ::2, 0].astype("u2"), transform=coarse
        ),
        write_raster(tmp_path / "T33_B02_10m.tif", BYTES[..., 1]),
    ]
    expected = np.dstack([BYTES[::2, ::2, 0].repeat(2, 0).repeat(2, 1), BYTES[..., 1]])
    assert_array_equal(pixels_of(files), expected)
    assert Scene(files).band_names == ["B11", "B2"]


def test_files_of_different_scenes_are_refused(work, tmp_path):
    elsewhere = Affine(10, 0, 600_000, 0, -10, 5_000_000)
    files = [
        write_raster(tmp_path / "a.tif", BYTES),
        write_raster(tmp_path / "b.tif", BYTES, transform=elsewhere),
    ]
    message = work.refusal(files)
    assert "600000" in message
    assert "500000" in message


@pytest.mark.parametrize("name", ["a.tif", "a.png", "a.jpg", "a.jp2", "a.bsq", "a.bmp"])
def test_a_truncated_file_is_refused(work, tmp_path, name):
    driver = {"driver": "ENVI"} if name.endswith("bsq") else {}
    path = write_raster(tmp_path / name, np.tile(BYTES, (10, 10, 1)), **driver)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    assert str(path) in work.refusal(path, np.tile(LABELS, (10, 10)))


@pytest.mark.parametrize(("name", "driver"), [("a.ppm", "PNM"), ("a.bil", "EHdr")])
def test_a_truncated_raw_file_is_refused(tmp_path, name, driver):
    path = write_raster(tmp_path / name, BYTES, driver=driver)
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(InputError, match="Cannot read"):
        pixels_of(path)


def test_a_truncated_source_of_a_vrt_is_refused(tmp_path):
    path = write_raster(tmp_path / "a.bsq", BYTES, driver="ENVI")
    rasterio.shutil.copy(path, tmp_path / "a.vrt", driver="VRT")
    assert Scene(tmp_path / "a.vrt").grid.shape == BYTES.shape[:2]
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(InputError, match=r"a\.bsq is truncated"):
        Scene(tmp_path / "a.vrt")


def test_an_array_with_its_bands_first_gets_a_hint():
    with pytest.raises(InputError, match=r"shaped \(rows, columns, bands\)"):
        pixels.train(np.moveaxis(BYTES, -1, 0), LABELS)


def test_bands_are_matched_by_description(work, tmp_path):
    image = base_scene([[60, 80, 100], [66, 84, 103]])
    work.train(write_raster(tmp_path / "a.tif", image, ["B08", "B8A", "B12"]))
    work.classify(tmp_path / "a.tif", None)
    expected = work.layer("probabilities")
    work.classify(
        write_raster(tmp_path / "b.tif", image[..., [0, 2, 1]], ["B08", "B12", "B8A"]), None
    )
    assert_array_equal(work.layer("probabilities"), expected)
    files = [
        write_raster(tmp_path / f"x_{n}.tif", image[..., i])
        for n, i in (("b12", 2), ("B8", 0), ("B8A", 1), ("B2", 0))
    ]
    work.classify(files, None)
    assert_array_equal(work.layer("probabilities"), expected)

    other = write_raster(tmp_path / "c.tif", image, ["B08", "B11", "B12"])
    message = work.refusal(other, None)
    assert "B08, B8A, B12" in message
    assert "B08, B11, B12" in message
    work.classify(other, None, "--force")
    assert_array_equal(work.layer("probabilities"), expected)


def test_file_names_never_have_to_match(work, tmp_path):
    may, june = (
        [write_raster(tmp_path / f"{m}{i}.tif", BYTES[..., i]) for i in range(3)]
        for m in ("may", "june")
    )
    work.train(may)
    assert_array_equal(work.classify(june, None), TRUTH)
    assert "2 bands" in work.refusal(june[:2], None)


def test_a_model_remembers_the_bands_picked(work):
    assert work.train(base_scene(), LABELS, "--bands", "3,1")["features"] == ["band 3", "band 1"]
    assert_array_equal(work.classify(base_scene(), None), TRUTH)
    assert_array_equal(work.classify(base_scene(), None, "--bands", "3,1"), TRUTH)
    assert "from 1 to 3" in work.refusal(base_scene(), LABELS, "--bands", "2-4")


@pytest.mark.parametrize("method", ["auto", "lda", "mindist"])
def test_a_band_in_other_units_or_another_order_is_refused(work, method):
    work.train(base_scene(), LABELS, "--method", method)
    assert_array_equal(work.classify(base_scene(seed=1), None), TRUTH)
    message = work.refusal(base_scene() * [1, 100, 1], None)
    assert "band 2 is about" in message
    assert "band 1" not in message
    assert "band order 3, 2, 1" in work.refusal(base_scene()[..., ::-1], None)
    assert work.classify(base_scene() * 100, None, "--force").all()


def test_nodata_and_masks_narrow_the_scene(work, tmp_path):
    image, expected = base_scene(), TRUTH.copy()
    image[:, 18:], expected[:, 18:] = -9999, 0
    assert_array_equal(work.classify(image, LABELS, "--nodata", -9999), expected)
    assert work.summary["training_pixels"] == {"1": 100, "2": 80}
    area = write_shapes(tmp_path / "area.gpkg", [box(0, 0, 20, 18)])
    assert_array_equal(work.classify(image, LABELS, "--mask", area), expected)
    clouds = write_raster(tmp_path / "clouds.tif", np.uint8(expected == 0))
    assert_array_equal(work.classify(image, LABELS, "--mask", clouds, "--invert-mask"), expected)
    assert work.summary["nodata_pixels"] == 40


def test_the_sources_of_a_vrt_are_not_overwritten(tmp_path, run):
    source, labels = (
        write_raster(tmp_path / "a.tif", BYTES),
        write_raster(tmp_path / "l.tif", LABELS),
    )
    rasterio.shutil.copy(source, tmp_path / "a.vrt", driver="VRT")
    command = "pixels", "classify", tmp_path / "a.vrt", "--labels", labels, "--overwrite"
    assert "also an input" in run(*command, "-o", source, fails=True).stderr
    rasterio.shutil.copy(labels, vrt := tmp_path / "l.vrt", driver="VRT")
    for options in (["--labels", vrt], ["--labels", source, "--mask", vrt]):
        result = run(
            "pixels", "classify", source, *options, "-o", labels, "--overwrite", fails=True
        )
        assert "also an input" in result.stderr


@pytest.mark.parametrize(("side", "bands"), [(2_000_000_000, 1), (300_000, 1), (20, 3000)])
def test_images_past_the_limits_are_refused(work, tmp_path, side, bands):
    content = '<VRTRasterBand dataType="Byte"/>' * bands
    header = f'<VRTDataset rasterXSize="{side}" rasterYSize="{side}">'
    (tmp_path / "huge.vrt").write_text(f"{header}{content}</VRTDataset>")
    assert "limit is" in work.refusal(tmp_path / "huge.vrt")


@pytest.mark.parametrize("nodata", [-3.402823e38, -3.40282e38, -3.4e38])
def test_a_rounded_nodata_means_the_lowest_float(tmp_path, nodata):
    image = np.where(LABELS, TRUTH, np.finfo("f4").min).astype("f4")
    gaps = np.isnan(pixels_of(write_raster(tmp_path / "a.tif", image, nodata=nodata)))
    assert_array_equal(gaps[..., 0], LABELS == 0)


def test_a_nodata_that_no_float_holds(tmp_path):
    image = np.where(LABELS, TRUTH.astype("i8"), 2**63 - 1)
    tifffile.imwrite(tmp_path / "a.tif", image, extratags=[(42113, "s", 0, str(2**63 - 1))])
    assert_array_equal(np.isnan(pixels_of(tmp_path / "a.tif"))[..., 0], LABELS == 0)


def test_the_alpha_that_gdalwarp_gives_signed_bands(tmp_path):
    cut_out = np.dstack([BYTES, np.int16(32767) * (LABELS > 0)])
    path = write_raster(tmp_path / "a.tif", cut_out, photometric="rgb", alpha="yes")
    assert_array_equal(pixels_of(path), np.where(LABELS[..., None] > 0, BYTES, np.nan))


def test_a_band_with_a_mask_of_its_own(tmp_path):
    write_raster(tmp_path / "a.tif", np.dstack([TRUTH, np.uint8(255) * (LABELS > 0)]))
    band = (
        '<VRTRasterBand dataType="Byte"><SimpleSource><SourceFilename relativeToVRT="1">a.tif'
        "</SourceFilename><SourceBand>{}</SourceBand></SimpleSource>{}</VRTRasterBand>"
    ).format
    masked = band(1, f"<MaskBand>{band(2, '')}</MaskBand>")
    vrt = f'<VRTDataset rasterXSize="20" rasterYSize="20">{masked}</VRTDataset>'
    (tmp_path / "a.vrt").write_text(vrt)
    assert_array_equal(np.isnan(pixels_of(tmp_path / "a.vrt"))[..., 0], LABELS == 0)


def test_a_pgm_has_no_place(tmp_path):
    Image.fromarray(TRUTH).save(tmp_path / "a.pgm")
    assert not Scene(tmp_path / "a.pgm").grid.georeferenced


def test_half_floats_are_read_as_singles(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", TRUTH.astype("f2"))
    scene = Scene(tmp_path / "a.tif")
    assert scene.read(scene.grid.window).values.dtype == np.float32


def test_netcdf_variables_name_their_bands_and_must_be_whole(tmp_path):
    with netcdf_file(path := tmp_path / "a.nc", "w") as file:
        for axis in "yx":
            file.createDimension(axis, 20)
        for name in ("red", "nir"):
            file.createVariable(name, "h", ("y", "x"))[:] = TRUTH
    variables = [f"netcdf:{path}:{name}" for name in ("nir", "red")]
    assert Scene(variables).band_names == ["nir", "red"]
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(InputError, match="truncated"):
        Scene(variables)


def test_a_path_that_is_not_utf8_is_named(tmp_path):
    with pytest.raises(InputError, match="not UTF-8"):
        Scene(tmp_path / "for\udceat.tif")
