"""One file gives every job that takes it the same pixels, the same way up, with the same masks."""

import numpy as np
import pytest
import tifffile
from numpy.testing import assert_array_equal
from PIL import Image, ImageOps

from bayesight import objects, pixels
from bayesight.errors import InputError
from bayesight.io.labels import open_labels
from bayesight.io.pictures import read_picture
from bayesight.io.pictures.picture import Picture
from bayesight.io.raster.grid import Window
from bayesight.photos.cues.loading import Photo
from tests.scenes import pixels_of

COLOURS = np.random.default_rng(0).integers(0, 255, (32, 48, 3), np.uint8)
BLOB = np.zeros((32, 48), np.uint8)
BLOB[3:12, 5:20] = 1
XMP = (
    b'<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-'
    b'syntax-ns#"><rdf:Description xmlns:tiff="http://ns.adobe.com/tiff/1.0/" '
    b'tiff:Orientation="6"/></rdf:RDF></x:xmpmeta>'
)


def save(path, values, tag=1, **options):
    exif = Image.Exif()
    exif[0x0112] = tag
    Image.fromarray(values).save(path, exif=exif.tobytes(), **options)
    return path


def as_a_viewer_shows(path):
    with path.open("rb") as file, Image.open(file) as image:
        return np.array(ImageOps.exif_transpose(image))


def assert_every_job_sees(path, expected):
    assert_array_equal(pixels_of(path), expected)
    assert_array_equal(objects.Finder().read(path), expected)
    assert_array_equal(read_picture(path), expected)
    assert_array_equal(Photo.load(path).image, expected)
    picture = Picture(path)
    assert picture.shape == expected.shape[:2]
    assert_array_equal(picture.read(Window(3, 5, 20, 11))[0], expected[3:20, 5:11])


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp", "heic"])
@pytest.mark.parametrize("tag", range(1, 9))
def test_a_turned_picture(tmp_path, suffix, tag):
    if suffix == "heic":
        pytest.importorskip("pillow_heif").register_heif_opener()
    path = save(tmp_path / f"a.{suffix}", COLOURS, tag, lossless=True)
    assert_every_job_sees(path, as_a_viewer_shows(path))


def test_video_frames_and_the_painting_page_agree(tmp_path):
    pytest.importorskip("av")
    paint = pytest.importorskip("bayesight.paint")
    from bayesight.io.video.source import VideoSource

    frames = [save(tmp_path / f"{n}.tif", COLOURS, 6) for n in range(3)]
    expected = np.rot90(COLOURS, -1)
    assert_array_equal(next(VideoSource(tmp_path).frames()).rgb(), expected)
    assert_array_equal(pixels_of(paint.Source(frames[:1]).album().open(0)), expected)


def test_a_turn_that_only_xmp_states_or_a_side_file_hides(tmp_path):
    Image.fromarray(COLOURS).save(tmp_path / "xmp.jpg", xmp=XMP)
    side = save(tmp_path / "side.jpg", COLOURS, 6)
    note = '<PAMDataset><Metadata><MDI key="NOTE">x</MDI></Metadata></PAMDataset>'
    (tmp_path / "side.jpg.aux.xml").write_text(note)
    for path in (tmp_path / "xmp.jpg", side):
        assert_every_job_sees(path, as_a_viewer_shows(side))


def test_exif_that_follows_the_pixels_of_a_png(tmp_path):
    data = save(path := tmp_path / "a.png", COLOURS, 6).read_bytes()
    start = data.index(b"eXIf") - 4
    stop = start + 12 + int.from_bytes(data[start : start + 4])
    path.write_bytes(data[:start] + data[stop:-12] + data[start:stop] + data[-12:])
    assert_every_job_sees(path, np.rot90(COLOURS, -1))


def test_a_phones_odd_scan_header(tmp_path):
    good = save(tmp_path / "good.jpg", COLOURS)
    data = bytearray(good.read_bytes())
    at = data.index(b"\xff\xda")
    data[at + int.from_bytes(data[at + 2 : at + 4])] = 0  # the last coefficient, normally 63
    (tmp_path / "phone.jpg").write_bytes(data)
    assert_every_job_sees(tmp_path / "phone.jpg", as_a_viewer_shows(good))


@pytest.mark.parametrize("suffix", ["png", "tif"])
@pytest.mark.parametrize("tagged", [True, False])
@pytest.mark.parametrize("tag", [3, 6, 7])
def test_a_mask_lies_on_its_picture_as_both_are_displayed(tmp_path, suffix, tagged, tag):
    picture = save(tmp_path / f"a.{suffix}", 20 + 180 * BLOB, tag)
    shown = np.uint8(as_a_viewer_shows(picture) > 100)
    mask = save(tmp_path / f"m.{suffix}", *((BLOB, tag) if tagged else (shown,)))
    found = objects.Finder(mask=mask).find(picture)
    assert set(found.picture[found.labels > 0]) == {200}
    assert np.nanmin(pixels_of(picture, mask=mask)) == 200
    grid = pixels.Scene(picture).grid
    assert_array_equal(open_labels(mask, grid).read(grid.window).classes + 1, shown)


def test_a_place_on_the_ground_comes_before_a_turn(tmp_path):
    place = [(33550, "d", 3, (10, 10, 0)), (33922, "d", 6, (0, 0, 0, 5e5, 5e6, 0))]
    tifffile.imwrite(tmp_path / "a.tif", COLOURS, extratags=[(274, "H", 1, 6), *place])
    assert_array_equal(pixels_of(tmp_path / "a.tif"), COLOURS)
    assert_array_equal(objects.Finder().read(tmp_path / "a.tif"), COLOURS)


RAMP, NONE = np.arange(256) * 256, np.zeros(256)
FIRE = np.random.default_rng(1).integers(0, 65535, (3, 256))


@pytest.mark.parametrize(
    "display",
    [
        {"imagej": True, "photometric": "palette", "colormap": np.uint16(FIRE)},
        {"photometric": "palette", "colormap": np.uint16([NONE, RAMP, NONE])},
        {"photometric": "miniswhite"},
    ],
)
def test_a_look_up_table_changes_no_measurement(tmp_path, display):
    tifffile.imwrite(path := tmp_path / "a.tif", COLOURS[..., 0], **display)
    for values in (pixels_of(path)[..., 0], objects.Finder().read(path), read_picture(path)):
        assert_array_equal(values, COLOURS[..., 0])


def test_a_png_from_fiji_keeps_its_intensities(tmp_path):
    green = Image.fromarray(COLOURS[..., 0])
    green.putpalette(np.uint8([NONE, RAMP // 256, NONE]).T.tobytes())
    green.save(tmp_path / "a.png")
    assert_array_equal(pixels_of(tmp_path / "a.png")[..., 0], COLOURS[..., 0])
    assert_array_equal(objects.Finder().read(tmp_path / "a.png"), COLOURS[..., 0])


@pytest.mark.parametrize(
    ("name", "said"),
    [("a.czi", "Zeiss CZI.*OME-TIFF"), ("a.lif", "Leica LIF"), ("a.svs", "whole-slide.*QuPath")],
)
@pytest.mark.parametrize("start", [b"ZISRAWFILE", b"II*\0"])
@pytest.mark.filterwarnings("ignore:Corrupt EXIF")
def test_a_format_that_is_not_read_is_named(tmp_path, name, said, start):
    (tmp_path / name).write_bytes(start + b"\xff" * 200)
    for read in (pixels.Scene, objects.measure, Photo.load, read_picture):
        with pytest.raises(InputError, match=said):
            read(tmp_path / name)


def test_the_focal_planes_of_a_slide_are_not_bands(tmp_path):
    tifffile.imwrite(tmp_path / "a.svs", np.stack([COLOURS] * 2))
    for read in (pixels.Scene, objects.measure):
        with pytest.raises(InputError, match="whole-slide SVS"):
            read(tmp_path / "a.svs")


@pytest.mark.parametrize("tag", [3, 6])
def test_a_turned_cmyk_scan(tmp_path, tag):
    Image.fromarray(COLOURS).convert("CMYK").save(tmp_path / "a.tif", tiffinfo={274: tag})
    assert_every_job_sees(tmp_path / "a.tif", np.rot90(COLOURS, {3: 2, 6: -1}[tag]))
