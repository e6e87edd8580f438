import numpy as np
import pytest
import tifffile
from PIL import Image
from scipy import ndimage

from bayesight import objects, pixels
from bayesight.errors import BayesightWarning, InputError
from tests.rows import LONG, ROUND, ellipses, grid_of, photograph

TRUTH = grid_of([ROUND, LONG, LONG] * 4)
PICTURE = photograph(TRUTH, (30, 30, 40), [(210, 180, 120)])


def overlap(path, truth=TRUTH, **settings):
    found = objects.Finder(**settings).find(path).labels
    assert found.max() == truth.max()
    return np.sum((found > 0) & (truth > 0)) / np.sum((found > 0) | (truth > 0))


def with_alpha(path, picture, opaque):
    Image.fromarray(np.dstack([picture, opaque * np.uint8(255)])).save(path)
    return path


@pytest.mark.parametrize("suffix", ["png", "tif"])
def test_cut_outs_of_any_shade_are_the_objects(tmp_path, suffix):
    picture = photograph(TRUTH, 255, [255, 0, 128], noise=0)
    assert overlap(with_alpha(tmp_path / f"a.{suffix}", picture, TRUTH > 0)) == 1


@pytest.mark.parametrize(("ground", "shade"), [(30, 200), (30, 50), (240, 60)])
def test_objects_are_found_on_a_dish_that_is_cut_out(tmp_path, ground, shade):
    dish = ellipses([(80, 100, 78, 78, 0)]) > 0
    truth = ellipses([(50, 80, 10, 10, 0), (100, 130, 15, 5, 1), (110, 70, 10, 10, 0)])
    picture = photograph(truth, ground, [shade], noise=1)
    side = "dark" if ground < 128 else None  # or the dish itself stands out, from the white
    assert overlap(with_alpha(tmp_path / "a.png", picture, dish), truth, ground=side) > 0.9


def test_the_clear_corners_of_a_straightened_scan_are_not_objects(tmp_path):
    opaque = np.add(*np.indices(TRUTH.shape)) < 320
    assert overlap(with_alpha(tmp_path / "a.png", PICTURE, opaque)) > 0.9


def test_one_large_cut_out_keeps_its_outline(tmp_path):
    leaf = ellipses([(80, 100, 95, 75, 0)])
    assert overlap(with_alpha(tmp_path / "a.png", photograph(leaf, 0, [90]), leaf > 0), leaf) > 0.99


@pytest.mark.parametrize("quality", [30, 50])
def test_the_blocks_of_a_jpeg_are_not_objects(tmp_path, quality):
    noise = ndimage.gaussian_filter(np.random.default_rng(0).normal(0, 7, PICTURE.shape), (1, 1, 0))
    Image.fromarray((noise + 140).astype(np.uint8)).save(tmp_path / "empty.jpg", quality=quality)
    assert not objects.Finder().find(tmp_path / "empty.jpg").labels.any()
    faint = photograph(TRUTH, 140, [170]) + noise[..., 0]
    Image.fromarray(faint.astype(np.uint8)).save(tmp_path / "faint.jpg", quality=quality)
    assert overlap(tmp_path / "faint.jpg") > 0.85


@pytest.mark.parametrize("layout", [{"photometric": "rgb"}, {"photometric": "minisblack"}])
def test_further_bands_are_neither_dropped_nor_taken_for_transparency(tmp_path, layout):
    planes = np.moveaxis(np.dstack([PICTURE, PICTURE[..., 0]]), 2, 0)
    tifffile.imwrite(tmp_path / "a.tif", planes, planarconfig="separate", **layout)
    with pytest.raises(InputError, match="bands="):
        objects.measure(tmp_path / "a.tif")
    assert overlap(tmp_path / "a.tif", bands="1,2,3") > 0.9


def test_the_preview_in_a_raw_file_is_not_measured(tmp_path):
    tifffile.imwrite(tmp_path / "a.nef", PICTURE)
    with pytest.raises(InputError, match="camera raw"):
        objects.measure(tmp_path / "a.nef")


def test_oblong_pixels_are_named(tmp_path):
    Image.fromarray(PICTURE).save(tmp_path / "a.tif", dpi=(600, 1200))
    with pytest.warns(BayesightWarning, match="not square"):
        objects.measure(tmp_path / "a.tif")


def test_a_class_map_fits_a_picture_that_has_an_orientation_tag(tmp_path):
    path, labels = tmp_path / "a.tif", np.where(TRUTH > 0, 2, 1).astype(np.uint8)
    tifffile.imwrite(path, PICTURE, extratags=[(274, "H", 1, 4)])
    pixels.classify(path, pixels.train(path, labels[::-1], method="lda"), tmp_path / "map.tif")
    assert overlap(path, TRUTH[::-1], class_map=tmp_path / "map.tif", classes=["2"]) > 0.9
