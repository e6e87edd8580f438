import csv
import os
import struct

import numpy as np
import pytest
import tifffile
from PIL import Image, PngImagePlugin

from bayesight import photos
from bayesight.errors import BayesightWarning, InputError, OutputError
from bayesight.io.formats.header import PictureError
from bayesight.io.pictures import read_picture
from bayesight.photos import changes
from bayesight.photos.turning import tagging, turn
from bayesight.photos.turning.turn import make_change, plan_turn
from tests.photos.synthetic import exposure, meadow, personal, save, tags


def other_tags(path):
    with Image.open(path) as image:
        exif = image.getexif()
        found = {**exif, "exif": exif.get_ifd(0x8769), "gps": exif.get_ifd(0x8825)}
    return {tag: value for tag, value in found.items() if tag not in (0x0112, 0x8769, 0x8825)}


def turn_and_undo(path, degrees):
    """Check a turn and its undoing, and return the turned file's bytes."""
    original, shown, kept = path.read_bytes(), read_picture(path), other_tags(path)
    change, back = plan_turn(path, degrees)
    make_change(path, change, degrees)
    turned = path.read_bytes()
    np.testing.assert_allclose(read_picture(path), np.rot90(shown, -degrees // 90), atol=0)
    assert other_tags(path) == kept
    make_change(path, turn.Rewrite.parse(str(back)))
    assert path.read_bytes() == original
    return turned


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "webp", "heic", "avif"])
@pytest.mark.parametrize("tag", ["no exif", None, *range(1, 9)])
def test_every_turn_from_every_tag_is_exact_and_reversible(tmp_path, suffix, tag):
    if suffix == "heic":
        pytest.importorskip("pillow_heif").register_heif_opener()
    exif = None if tag == "no exif" else personal(tags(tag, Flash=1))
    path = save(tmp_path / f"a.{suffix}", meadow(0, 64, 96), exif)
    for degrees in (90, 180, 270):
        turn_and_undo(path, degrees)


@pytest.mark.parametrize("endian", "<>")
def test_a_tagged_jpeg_changes_in_one_byte(tmp_path, endian):
    exif = personal(tags(1))
    exif.endian = endian
    path = save(tmp_path / "a.jpg", meadow(0), exif, progressive=True, comment="kept")
    assert sum(a != b for a, b in zip(turn_and_undo(path, 90), path.read_bytes(), strict=True)) == 1


def test_the_copy_of_the_tag_in_xmp_follows(tmp_path):
    path = save(tmp_path / "a.jpg", meadow(0), xmp=b'<x tiff:Orientation="3" dc:title="kept"/>')
    assert b'tiff:Orientation="8" dc:title="kept"' in turn_and_undo(path, 90)


def test_the_copy_in_the_xmp_of_a_tiff_or_png_follows(tmp_path):
    xmp, text = '<x tiff:Orientation="1"/>', PngImagePlugin.PngInfo()
    text.add_itxt("XML:com.adobe.xmp", xmp)
    for path in (
        save(tmp_path / "a.tif", meadow(0), tiffinfo={700: xmp.encode()}),
        save(tmp_path / "a.png", meadow(0), pnginfo=text),
    ):
        make_change(path, plan_turn(path, 90)[0], 90)
        assert b'tiff:Orientation="6"' in path.read_bytes()


def test_sixteen_bit_colour_is_turned(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", meadow(0).astype(np.uint16) * 16, photometric="rgb")
    turn_and_undo(tmp_path / "a.tif", 90)


def test_exif_does_not_grow_between_an_index_and_its_pictures(tmp_path):
    data = save(tmp_path / "a.jpg", meadow(0), tags(Flash=1)).read_bytes()
    index = data[:2] + b"\xff\xe2\0\6MPF\0" + data[2:]
    with pytest.raises(ValueError, match="no room"):
        tagging.jpeg_edits(index, 6)


def test_an_edit_made_during_the_check_is_not_overwritten(tmp_path, monkeypatch):
    path = save(tmp_path / "a.jpg", meadow(0))
    monkeypatch.setattr(turn, "_shows_turned", lambda *_: path.write_bytes(b"retouched"))
    with pytest.raises(PictureError, match="changed by something else"):
        make_change(path, plan_turn(path, 90)[0], 90)
    assert path.read_bytes() == b"retouched"


def test_a_hard_linked_backup_stays_as_it_was(tmp_path):
    path = save(tmp_path / "a.jpg", meadow(0))
    original = path.read_bytes()
    (tmp_path / "backup.jpg").hardlink_to(path)
    with pytest.warns(BayesightWarning, match="hard link"):
        make_change(path, plan_turn(path, 90)[0], 90)
    assert (tmp_path / "backup.jpg").read_bytes() == original != path.read_bytes()


@pytest.mark.parametrize("padding", [b"", b"\0"])
def test_webp_stays_well_formed(tmp_path, padding):
    pixels = np.dstack([meadow(0), np.full((60, 80), 128, np.uint8)])
    Image.fromarray(pixels).save(
        tmp_path / "a.webp", exif=exposure(9).tobytes() + padding, xmp=b"<x/>"
    )
    for path in (tmp_path / "a.webp", save(tmp_path / "b.webp", pixels, lossless=True)):
        data = turn_and_undo(path, 270)
        assert struct.unpack_from("<I", data, 4)[0] == len(data) - 8


def test_what_cannot_be_turned_safely_is_refused(tmp_path):
    full = tags(MakerNote=bytes(65_470))
    pages = {"save_all": True, "append_images": [Image.new("RGB", (9, 9))]}
    for path, reason in [
        (save(tmp_path / "a.bmp", meadow(0)), "BMP has no orientation tag"),
        (save(tmp_path / "a.tif", meadow(0), **pages), "holds 2 pictures"),
        (save(tmp_path / "a.jpg", meadow(0), full), "no room"),
        (save(tmp_path / "a.nef", meadow(0), format="TIFF"), "camera raw file"),
    ]:
        with pytest.raises(PictureError, match=reason):
            plan_turn(path, 90)


def test_a_change_that_would_display_wrongly_is_not_made(tmp_path):
    path = save(tmp_path / "a.jpg", meadow(0, 64, 64))
    original = path.read_bytes()
    with pytest.raises(PictureError, match="would not display as intended"):
        make_change(path, plan_turn(path, 90)[0], degrees=180)
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == {path: original}


@pytest.fixture
def album(tmp_path, monkeypatch, orientation_model):
    """Three photos, of which the last two are turned; their answers; and their bytes."""
    monkeypatch.chdir(tmp_path)
    for turns, name in enumerate(["=a b.jpg", "=é,b.jpg", "c.jpg"]):
        save(tmp_path / name, np.rot90(meadow(99), turns))
    answers = photos.orient(".", orientation_model)
    return answers, contents(answers)


def contents(answers):
    return [file.read_bytes() for file in answers.files]


def test_apply_and_undo_from_another_folder(album, orientation_model, tmp_path, monkeypatch):
    answers, originals = album
    last = answers.files[2]
    last.chmod(0o640)
    os.utime(last, (1e9, 1e9))
    assert photos.apply_rotations(answers, "t.csv").changed == answers.files[1:]
    assert not photos.orient(".", orientation_model).degrees.any()
    assert (last.stat().st_mode & 0o777, last.stat().st_mtime) == (0o640, 1e9)
    with monkeypatch.context() as elsewhere:
        elsewhere.chdir(tmp_path.parent)
        assert len(photos.undo_rotations(tmp_path / "t.csv").changed) == 2
    assert photos.undo_rotations("t.csv") == photos.Changes()
    assert contents(answers) == originals


def test_the_same_answers_do_not_turn_a_photo_twice(album):
    answers, _ = album
    photos.apply_rotations(answers, "t.csv")
    turned = contents(answers)
    with pytest.warns(BayesightWarning, match="since it was judged"):
        assert not photos.apply_rotations(answers, "again.csv").changed
    assert contents(answers) == turned


def test_an_interrupted_run_can_be_undone(album, monkeypatch):
    answers, originals = album

    def change_once(*arguments):
        make_change(*arguments)
        raise KeyboardInterrupt

    with monkeypatch.context() as patched:
        patched.setattr(changes, "make_change", change_once)
        with pytest.raises(KeyboardInterrupt):
            photos.apply_rotations(answers, "t.csv")
    assert len(photos.undo_rotations("t.csv").changed) == 1
    assert contents(answers) == originals


def test_nothing_is_turned_unless_the_table_can_be_written(album, tmp_path):
    answers, originals = album
    (tmp_path / "t.csv").touch()
    with pytest.raises(OutputError):
        photos.apply_rotations(answers, "t.csv")
    assert contents(answers) == originals


def test_read_only_and_since_edited_files_are_left_alone(album):
    answers, originals = album
    answers.files[1].chmod(0o444)
    with pytest.warns(BayesightWarning, match="read-only"):
        photos.apply_rotations(answers, "t.csv")
    retouched = save(answers.files[2], meadow(5)).read_bytes()
    with pytest.warns(BayesightWarning, match=r"c\.jpg has been changed"):
        photos.undo_rotations("t.csv")
    assert contents(answers) == [*originals[:2], retouched]


def test_undo_takes_a_table_saved_again_with_rows_deleted(album, tmp_path):
    answers, originals = album
    answers.write("plain.csv")
    with pytest.raises(InputError, match="no 'undo' column"):
        photos.undo_rotations("plain.csv")
    photos.apply_rotations(answers, "t.csv")
    header, *rows = csv.reader((tmp_path / "t.csv").read_text("utf-8").splitlines())
    (tmp_path / "t.csv").write_text("\n".join(map(";".join, [header, rows[2]])), "utf-8-sig")
    photos.undo_rotations("t.csv")
    assert [a == b for a, b in zip(contents(answers), originals, strict=True)] == [
        True,
        False,
        True,
    ]


def test_a_turned_photo_is_still_the_same_file(tmp_path):
    """Its creation date and Finder tags belong to the file, and not to the name."""
    path = save(tmp_path / "a.jpg", meadow(0))
    before = path.stat()
    with path.open("rb"):  # so that the number cannot be given to a new file
        make_change(path, plan_turn(path, 90)[0], 90)
    after = path.stat()
    assert (after.st_ino, after.st_nlink, after.st_mtime_ns) == (
        before.st_ino,
        1,
        before.st_mtime_ns,
    )
    assert (list(tmp_path.iterdir()), read_picture(path).shape) == ([path], (80, 60, 3))


def test_a_heic_rotation_that_belongs_to_no_picture(tmp_path):
    pytest.importorskip("pillow_heif").register_heif_opener()
    path = save(tmp_path / "a.heic", meadow(0), tags(6))
    data = bytearray(path.read_bytes())
    last = data.index(b"ipma") + 14
    data[last + data[last]] = 0  # the rotation is the picture's last property
    path.write_bytes(data)
    assert read_picture(path).shape == (60, 80, 3)
    make_change(path, plan_turn(path, 90)[0], 90)
    assert read_picture(path).shape == (80, 60, 3)
