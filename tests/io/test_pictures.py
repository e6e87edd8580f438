import sys

import numpy as np
import pytest
from PIL import Image

from bayesight.errors import InputError
from bayesight.io import pictures
from bayesight.io.pictures import PictureError, class_folders, find_pictures, read_picture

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


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp", "heic"])
@pytest.mark.parametrize("tag", STORED)
def test_every_orientation_tag_is_applied_once(tmp_path, suffix, tag):
    if suffix == "heic":  # written with both a container rotation and the EXIF tag
        pytest.importorskip("pillow_heif").register_heif_opener()
    assert_upright(read_picture(save(tmp_path / f"a.{suffix}", STORED[tag], tag)))


@pytest.mark.parametrize("suffix", ["jpg", "tif"])
def test_a_saved_copy_is_not_turned_again(tmp_path, suffix):
    with pictures.open_picture(save(tmp_path / f"a.{suffix}", STORED[6], 6)) as image:
        copy = pictures.displayed(image)
    copy.save(tmp_path / f"b.{suffix}", exif=copy.getexif())
    assert_upright(read_picture(tmp_path / f"b.{suffix}"))


@pytest.mark.parametrize(("name", "mode"), [("a.jpg", "CMYK"), ("a.png", "P"), ("a.tif", "RGBA")])
def test_other_colour_modes_become_rgb(tmp_path, name, mode):
    assert_upright(read_picture(save(tmp_path / name, STORED[6], 6, mode)))


@pytest.mark.parametrize("suffix", ["png", "tif"])
def test_sixteen_bit_grey_keeps_its_values(tmp_path, suffix):
    grey = np.arange(48 * 64, dtype=np.uint16).reshape(48, 64) * 20
    loaded = read_picture(save(tmp_path / f"a.{suffix}", np.rot90(grey), 6))
    np.testing.assert_array_equal(loaded, grey)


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
    pictures._load_heic_decoder.cache_clear()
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
