import sys

import numpy as np
import pytest
import tifffile
from PIL import Image

from bayesight.errors import BayesightWarning, InputError
from bayesight.io.files import class_folders, find_pictures
from bayesight.io.formats import decoding
from bayesight.io.formats.header import PictureError
from bayesight.io.pictures import read_picture
from bayesight.io.raster.gdal import open_dataset

QUADRANTS = np.array([[(255, 0, 0), (0, 255, 0)], [(0, 0, 255), (255, 255, 255)]], np.uint8)
UPRIGHT = QUADRANTS.repeat(24, axis=0).repeat(32, axis=1)
STORED = {
    1: UPRIGHT,
    2: UPRIGHT[:, ::-1],
    3: UPRIGHT[::-1, ::-1],
    4: UPRIGHT[::-1],
    5: UPRIGHT.swapaxes(0, 1),
    6: np.rot90(UPRIGHT),
    7: UPRIGHT.swapaxes(0, 1)[::-1, ::-1],
    8: np.rot90(UPRIGHT, -1),
}


def save(path, pixels, tag=1, mode=None):
    exif = Image.Exif()
    exif[0x0112] = tag
    image = Image.fromarray(np.ascontiguousarray(pixels))
    (image.convert(mode) if mode else image).save(path, exif=exif.tobytes())
    return path


def assert_upright(pixels):
    assert pixels.shape == (48, 64, 3)
    np.testing.assert_allclose(pixels[12::24, 16::32].astype(int), QUADRANTS, atol=10)


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp", "heic", "avif"])
@pytest.mark.parametrize("tag", STORED)
def test_every_orientation_tag_is_applied_once(tmp_path, suffix, tag):
    if suffix == "heic":  # written with both a container rotation and the EXIF tag
        pytest.importorskip("pillow_heif").register_heif_opener()
    assert_upright(read_picture(save(tmp_path / f"a.{suffix}", STORED[tag], tag)))


@pytest.mark.parametrize("suffix", ["jpg", "tif"])
def test_a_saved_copy_is_not_turned_again(tmp_path, suffix):
    with decoding.open_picture(save(tmp_path / f"a.{suffix}", STORED[6], 6)) as image:
        copy = decoding.displayed("a", image)
    copy.save(tmp_path / f"b.{suffix}", exif=copy.getexif())
    assert_upright(read_picture(tmp_path / f"b.{suffix}"))


@pytest.mark.parametrize(("name", "mode"), [("a.jpg", "CMYK"), ("a.png", "P"), ("a.tif", "RGBA")])
def test_other_colour_modes_become_rgb(tmp_path, name, mode):
    assert_upright(read_picture(save(tmp_path / name, STORED[6], 6, mode)))


@pytest.mark.parametrize("suffix", ["png", "tif", "pgm"])
def test_sixteen_bit_grey_keeps_its_values(tmp_path, suffix):
    grey = np.arange(48 * 64, dtype=np.uint16).reshape(48, 64) * 20
    stored = (grey, 1) if suffix == "pgm" else (np.rot90(grey), 6)
    loaded = read_picture(save(tmp_path / f"a.{suffix}", *stored))
    np.testing.assert_array_equal(loaded, grey, strict=True)


def test_transparent_parts_are_white(tmp_path):
    assert (read_picture(save(tmp_path / "a.png", np.zeros((4, 4, 4), np.uint8))) == 255).all()


@pytest.mark.parametrize("keep", [0, 10, 700])
def test_a_damaged_file_is_named(tmp_path, keep):
    path = save(tmp_path / "cut.jpg", UPRIGHT)
    path.write_bytes(path.read_bytes()[:keep])
    with pytest.raises(PictureError, match=r"cut\.jpg is damaged"):
        read_picture(path)


def test_heic_without_a_decoder_says_what_to_install(tmp_path, monkeypatch):
    (tmp_path / "a.heic").write_bytes(b"\0\0\0\x18ftypheic" + bytes(20))
    monkeypatch.setitem(sys.modules, "pillow_heif", None)
    decoding._load_heic_decoder.cache_clear()
    with pytest.raises(PictureError, match=r"a\.heic needs the 'heic' extra"):
        read_picture(tmp_path / "a.heic")


def test_folders_are_searched_in_order_without_clutter_or_repeats(tmp_path):
    (tmp_path / "sub").mkdir()
    for name in ["b.JPG", "a.png", "._a.png", "notes.txt", "sub/c.tiff"]:
        (tmp_path / name).touch()
    (tmp_path / "sub" / "loop").symlink_to(tmp_path)
    found = find_pictures([tmp_path, tmp_path / "a.png"])
    assert found == [tmp_path / name for name in ["a.png", "b.JPG", "sub/c.tiff"]]


def test_class_folders_need_two_classes_with_pictures(tmp_path):
    for name in ["cats", "dogs"]:
        with pytest.raises(InputError, match="at least two classes"):
            class_folders(tmp_path)
        (tmp_path / name).mkdir()
        with pytest.raises(InputError, match=f"No pictures in .*{name}"):
            class_folders(tmp_path)
        (tmp_path / name / "a.jpg").touch()
    assert class_folders(tmp_path) == {n: [tmp_path / n / "a.jpg"] for n in ["cats", "dogs"]}


DEEP = np.random.default_rng(0).integers(0, 4096, (6, 8, 3)).astype(np.uint16)
OPAQUE = np.full((6, 8, 1), 65535, np.uint16)


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("dtype", ["i1", "i2", "u2", "u4", "f4", "f8"])
@pytest.mark.parametrize("colour", [False, True])
def test_a_tiff_of_any_type_keeps_its_values(tmp_path, dtype, order, colour):
    values = (DEEP.astype(int) * 1_000_003 - 2**30).astype(dtype)
    values = values if colour else values[..., 0]
    layout = {"photometric": "rgb" if colour else "minisblack", "extratags": [(274, "H", 1, 6)]}
    stored = np.rot90(values)
    tifffile.imwrite(tmp_path / "a.tif", stored, byteorder=order, compression="zlib", **layout)
    np.testing.assert_array_equal(read_picture(tmp_path / "a.tif"), values)


def test_sixteen_bit_colour_keeps_its_values_in_every_format(tmp_path):
    with_alpha = np.dstack([DEEP, OPAQUE])
    tifffile.imwrite(tmp_path / "a.tif", with_alpha, photometric="rgb")
    planes = np.moveaxis(with_alpha, 2, 0)
    tifffile.imwrite(tmp_path / "b.tif", planes[:3], photometric="rgb", planarconfig="separate")
    size = {"width": 8, "height": 6, "count": 4, "dtype": "uint16"}
    with open_dataset(tmp_path / "c.png", "w", driver="PNG", **size) as png:
        png.write(planes)
    (tmp_path / "d.ppm").write_bytes(b"P6 8 6 4095\n" + DEEP.astype(">u2").tobytes())
    for name in ("a.tif", "b.tif", "c.png", "d.ppm"):
        np.testing.assert_array_equal(read_picture(tmp_path / name), DEEP)
        (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:-100])
        with pytest.raises(PictureError, match=name):
            read_picture(tmp_path / name)


@pytest.mark.parametrize(("dtype", "top"), [("u1", 255), ("u2", 65535)])
def test_premultiplied_grey_is_put_on_white(tmp_path, dtype, top):
    stored = (np.array([[[0, 0], [0.2, 0.6], [0.4, 1]]]) * top).round().astype(dtype)
    tifffile.imwrite(
        tmp_path / "a.tif", stored, photometric="minisblack", extrasamples=["assocalpha"]
    )
    np.testing.assert_allclose(read_picture(tmp_path / "a.tif") / top, [[1, 0.6, 0.4]], atol=0.01)


def test_a_jpeg_may_be_larger_if_it_is_decoded_smaller(tmp_path, monkeypatch):
    path = save(tmp_path / "a.jpg", UPRIGHT)
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 48 * 64 // 2 - 100)
    with decoding.open_picture(path) as image:
        assert decoding.displayed(path, image, 24).size == (32, 24)
    with pytest.raises(PictureError, match="over the limit"):
        read_picture(path)


def test_raw_files_in_a_folder_are_named(tmp_path):
    for name in ["a.avif", "b.CR2", "c.czi", "notes.txt"]:
        (tmp_path / name).touch()
    with pytest.warns(BayesightWarning, match="Passed over") as said:
        assert find_pictures(tmp_path) == [tmp_path / "a.avif"]
    assert "b.CR2 is a camera raw file" in str(said[0].message)
    assert "c.czi is a Zeiss CZI file" in str(said[1].message)
