import pytest

from bayesight.errors import InputError
from bayesight.io.files import without_side_files
from bayesight.io.pairing import partners


def made(folder, names):
    for name in names.split():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()
    return [folder / name for name in names.split()]


@pytest.mark.parametrize(
    ("pictures", "masks", "others"),
    [
        ("i/a.jpg i/b.jpg", "m/a_mask.png m/b.tif", "m/c.png"),
        ("i/a.ome.tif", "m/a.tif", ""),
        ("i/oak/1.png i/ash/1.png", "m/oak/1.png m/ash/1.png", ""),
        ("i/ash/1.png", "m/ash/1.png", "m/oak/1.png"),
        ("i/ash/1.png", "", "i/oak/1.png m/oak/1.png"),
        ("m/a.png", "m/a_mask.png", ""),
    ],
)
def test_partners(tmp_path, pictures, masks, others):
    pictures, masks, _ = (made(tmp_path, names) for names in (pictures, masks, others))
    assert partners(pictures, tmp_path / "m") == dict(zip(pictures, masks, strict=False))


def test_the_names_that_cellpose_and_imagej_give(tmp_path):
    pictures = made(tmp_path, "i/a.tif i/b.tif i/c.tif")
    outlines = made(tmp_path, "m/a_cp_masks.png m/b_RoiSet.zip m/c_rois.zip")
    paired = partners(pictures, tmp_path / "m", {".png", ".zip"})
    assert paired == dict(zip(pictures, outlines, strict=True))


def test_two_files_with_like_names_are_refused(tmp_path):
    made(tmp_path, "m/a_mask.png m/a_label.png")
    with pytest.raises(InputError, match="Cannot tell"):
        partners(made(tmp_path, "a.png"), tmp_path / "m")


def test_a_pattern_takes_neither_projects_nor_side_files(tmp_path):
    images = made(tmp_path, "b1.tif b2.img b3.hdr")
    made(tmp_path, "b1.tif.aux.xml b1.tfw b2.hdr b1.tif.paint/map.tif b_mine/.bayesightignore")
    assert without_side_files(sorted(tmp_path.glob("b*"))) == images
