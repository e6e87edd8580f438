"""Pages, channel names, bad bands and alpha are as the file says, by every route."""

import re

import numpy as np
import pytest
import rasterio.shutil
import tifffile
from numpy.testing import assert_array_equal
from PIL import Image

from bayesight import pixels
from bayesight.errors import InputError
from bayesight.io.labels import open_labels
from bayesight.io.pictures.picture import Picture
from bayesight.io.raster.gdal import open_dataset
from bayesight.io.raster.grid import Grid
from bayesight.io.scenes.scene import Scene
from tests.scenes import LABELS, SHIFTED, base_scene, pixels_of, write_raster

BYTES = base_scene().round().astype(np.uint8)
PLANES = np.moveaxis(BYTES, 2, 0)
ALPHA = np.uint8(255) * (LABELS > 0)
CUT_OUT = np.where(LABELS[..., None] > 0, BYTES, np.nan)


@pytest.mark.parametrize("preview_first", [False, True])
def test_previews_between_pages_are_passed_over(tmp_path, preview_first):
    with tifffile.TiffWriter(tmp_path / "a.tif") as tiff:
        for plane in PLANES:
            for page, reduced in [(plane, 0), (plane[::4, ::4], 1)][:: -1 if preview_first else 1]:
                tiff.write(page, subfiletype=reduced, metadata=None)
    assert_array_equal(pixels_of(tmp_path / "a.tif"), BYTES)


def ome_set(folder, names, companion):
    planes = "".join(
        f'<TiffData FirstC="{c}" IFD="0"><UUID FileName="c{c}.ome.tif">urn:{c}</UUID></TiffData>'
        for c in range(len(names))
    )
    image = (
        '<Image><Pixels DimensionOrder="XYZCT" SizeC="3" SizeZ="1" SizeT="1" PhysicalSizeX="0.5">'
        + "".join(f'<Channel Name="{name}"/>' for name in names)
        + f"{planes}</Pixels></Image>"
    )
    ome = '<?xml version="1.0"?><OME xmlns="http://www.openmicroscopy.org/Schemas/OME" UUID='
    (folder / "set.companion.ome").write_text(f'{ome}"urn:set">{image}</OME>')
    inner = '<BinaryOnly MetadataFile="set.companion.ome"/>' if companion else image
    for c, plane in enumerate(PLANES):
        text = f'{ome}"urn:{c}">{inner}</OME>'
        tifffile.imwrite(folder / f"c{c}.ome.tif", plane, description=text, metadata=None)
    return sorted(folder.glob("*.tif"))


@pytest.mark.parametrize("companion", [False, True])
def test_each_file_of_a_set_names_its_own_channel(tmp_path, companion):
    files = ome_set(tmp_path, ["DAPI", "GFP", "Cy5"], companion)
    assert Scene(files[::-1]).band_names == ["Cy5", "GFP", "DAPI"]
    assert_array_equal(pixels_of(files, bands="DAPI,GFP,Cy5"), BYTES)
    assert Picture(files[1]).pixel_size == (0.5, 0.5, "µm")


def test_a_picture_has_its_channels_and_pixel_size(tmp_path):
    facts = {"axes": "CYX", "Labels": ["DAPI", "GFP", "RFP"], "unit": "um"}
    tifffile.imwrite(tmp_path / "a.tif", PLANES, imagej=True, resolution=(4, 2), metadata=facts)
    picture = Picture(tmp_path / "a.tif")
    assert (picture.channels, picture.pixel_size) == (facts["Labels"], (0.25, 0.5, "µm"))
    assert_array_equal(picture.read()[0], BYTES)
    assert_array_equal(Picture(tmp_path / "a.tif", "gfp").read()[0], BYTES[..., 1])
    assert Picture(write_raster(tmp_path / "b.tif", BYTES)).pixel_size == (10, 10, "m")


def test_depths_are_not_the_channels_of_a_picture(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", PLANES, imagej=True, metadata={"axes": "ZYX"})
    with pytest.raises(InputError, match="3 depths"):
        Picture(tmp_path / "a.tif")


def test_alpha_need_not_be_the_last_band(tmp_path):
    values, layout = np.dstack([BYTES, ALPHA, BYTES[..., 0]]), {"photometric": "rgb"}
    tifffile.imwrite(tmp_path / "a.tif", values, extrasamples=[2, 0], **layout)
    assert_array_equal(pixels_of(tmp_path / "a.tif"), CUT_OUT[..., [0, 1, 2, 0]])


def test_alpha_and_near_infrared_survive_a_warp(tmp_path):
    grid, infrared = write_raster(tmp_path / "a.tif", LABELS), np.dstack([BYTES, BYTES[..., 0]])
    infrared[3, 3, 3] = 0
    for values, expected in ((infrared, infrared), (np.dstack([BYTES, ALPHA]), CUT_OUT)):
        other = write_raster(tmp_path / "b.tif", values, **SHIFTED)
        assert_array_equal(pixels_of([grid, other])[..., 1:], expected)


def test_soft_edges_or_bright_infrared_are_asked_about(tmp_path):
    values = np.dstack([BYTES, ALPHA])
    values[9, :, 3] = 128
    path = write_raster(tmp_path / "a.tif", values)
    with pytest.raises(InputError, match=r"bands='1,2,3' for the first, or bands='1-4'"):
        Scene(path)
    assert_array_equal(pixels_of(path, bands="1,2,3"), CUT_OUT)
    assert_array_equal(pixels_of(path, bands="1-4"), values)
    Image.fromarray(values).save(tmp_path / "photo.tif")
    assert_array_equal(pixels_of(tmp_path / "photo.tif"), CUT_OUT)


def test_the_alpha_of_a_painted_layer_is_never_in_doubt(tmp_path):
    layer = np.zeros((500, 20, 4), np.uint8)
    layer[5:10, :9], layer[5:10, 11:] = (255, 0, 0, 128), (0, 0, 255, 128)
    Image.fromarray(layer).save(tmp_path / "a.tif")
    assert open_labels(tmp_path / "a.tif", Grid(500, 20)).legend.colours == ("#0000ff", "#ff0000")


@pytest.mark.parametrize("bigtiff", ["yes", "no"])
def test_a_tiff_cut_at_its_trailing_mask(tmp_path, bigtiff):
    path = write_raster(tmp_path / "a.tif", BYTES, bigtiff=bigtiff)
    with open_dataset(path, "r+") as dataset:
        dataset.write_mask(ALPHA)
    assert_array_equal(pixels_of(path), CUT_OUT)
    with tifffile.TiffFile(path) as tiff:
        cut = tiff.pages[1].offset
    path.write_bytes(path.read_bytes()[:cut])
    with pytest.raises(InputError, match="truncated"):
        pixels.Scene(path)


def test_bad_bands_are_left_out_unless_they_are_picked(tmp_path):
    clean = write_raster(tmp_path / "clean.tif", BYTES)
    model = pixels.train(clean, LABELS, method="lda")
    write_raster(tmp_path / "a.img", BYTES, driver="ENVI")
    with (header := tmp_path / "a.hdr").open("a") as file:
        file.write("bbl = {1, 0.000000e+00, 1}\n")
    assert_array_equal(pixels_of(header), BYTES[..., [0, 2]])
    rasterio.shutil.copy(tmp_path / "a.img", vrt := tmp_path / "a.vrt", driver="VRT")
    turned = re.sub(r"(?<=<SourceBand>)\d", lambda n: "231"[int(n[0]) - 1], vrt.read_text())
    vrt.write_text(turned)
    assert_array_equal(pixels_of(vrt), BYTES[..., [2, 0]])
    assert_array_equal(pixels_of(header, bands="2"), BYTES[..., [1]])
    assert_array_equal(pixels_of(Scene(header).matching(model.bands, 3)), BYTES * [1, np.nan, 1])
    cube = pytest.importorskip("rioxarray").open_rasterio(tmp_path / "a.img")
    assert_array_equal(pixels_of(cube), BYTES[..., [0, 2]])
    own = pixels.train(header, LABELS, method="lda")
    assert_array_equal(pixels_of(Scene(clean).matching(own.bands, 3)), BYTES[..., [0, 2]])
