from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from rasterio import Affine, features
from scipy.special import softmax
from skimage import measure

from bayesight import maps
from bayesight.errors import InputError
from bayesight.io.labels import classmap
from bayesight.maps import sieving
from tests.maps.drawn import LEGEND, patchy, read, save_map, save_shares, scores
from tests.scenes import write_raster


@pytest.fixture(autouse=True)
def _several_windows(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(classmap, "BLOCK", 16)
    monkeypatch.setattr(classmap, "_WINDOW_PIXELS", 512)


@pytest.mark.parametrize("connectivity", [4, 8])
def test_a_sieve_is_gdals_on_the_whole_map_and_keeps_the_legend(connectivity):
    ids = patchy()
    found = maps.sieve(save_map("m.tif", ids), "s.tif", min_area=900, connectivity=connectivity)
    expected = ids
    for _ in range(3):
        expected = features.sieve(expected, 9, mask=ids > 0, connectivity=connectivity)
    sieved, nodata, legend = read("s.tif")
    assert_array_equal(sieved, expected)
    assert (nodata, legend) == read("m.tif")[1:]
    assert (found.min_pixels, found.changed_pixels) == (9, np.sum(ids != expected))
    assert found.pixels.tolist() == [np.sum(expected == i) for i in LEGEND.ids]


@pytest.mark.parametrize("noise", [0.3, 1, 3])
def test_strips_leave_no_small_patch_and_every_large_one(monkeypatch, noise):
    def in_small_patches(ids):
        patches = measure.label(ids, connectivity=1)
        return (np.bincount(patches.ravel()) < 6)[patches]

    monkeypatch.setattr(sieving, "_STRIP_PIXELS", 1)
    ids = patchy(shape=(300, 70), noise=noise)
    maps.sieve(save_map("m.tif", ids), "s.tif", min_pixels=6)
    sieved, kept = read("s.tif")[0], ~in_small_patches(ids)
    assert_array_equal(sieved[kept], ids[kept])
    assert not in_small_patches(sieved).any()


def test_another_tools_zero_is_a_class_and_its_nodata_is_kept():
    ids = np.ones((20, 20), np.int16)
    ids[:5], ids[10, 10], ids[15, 15] = 0, 0, -9999
    maps.sieve(write_raster(Path("m.tif"), ids, nodata=-9999), "s.tif", min_pixels=2)
    maps.sieve(write_raster(Path("b.tif"), np.uint8(ids > 0)), "c.tif", min_pixels=2)
    ids[10, 10] = 1
    assert_array_equal(read("s.tif")[0], ids)
    assert read("s.tif")[1] == -9999
    assert_array_equal(read("c.tif")[0], ids != 0)


def test_an_area_is_on_the_ground_whatever_the_projection():
    mercator = {"crs": "EPSG:3857", "transform": Affine(10, 0, 0, 0, -10, 8_399_838)}
    assert (
        maps.sieve(save_map("m.tif", patchy(), **mercator), "s.tif", min_area=250).min_pixels == 10
    )
    with pytest.raises(InputError, match="not placed on the Earth"):
        maps.sieve(save_map("p.tif", patchy(), crs=None), "t.tif", min_area=250)


def test_merged_classes_keep_the_first_ones_id_and_colour(run):
    ids = patchy()
    run("map", "merge", save_map("m.tif", ids), "wood=Oak,5", "meadow=grass, wet", "-o", "o.tif")
    merged, nodata, legend = read("o.tif")
    assert_array_equal(merged, np.where(ids == 5, 2, ids))
    assert nodata == 0
    assert legend == {
        2: ("wood", "#102030"),
        7: ("meadow", LEGEND.colours[2]),
        9: ("water", "#0000ff"),
    }


@pytest.mark.parametrize(
    ("merges", "expected"),
    [
        ({"water": ["pine"]}, {2: "oak", 7: "grass, wet", 9: "water"}),
        ({300: [2, 5, 7]}, {9: "water", 300: "300"}),
        (["oak=pine", "pine=oak"], {2: "pine", 5: "oak", 7: "grass, wet", 9: "water"}),
    ],
)
def test_a_new_class_may_be_an_old_one_or_a_number(merges, expected):
    found = maps.merge(save_map("m.tif", patchy()), merges, "o.tif")
    assert dict(zip(found.legend.ids, found.legend.names, strict=True)) == expected
    assert set(np.unique(read("o.tif")[0])) == {0, *expected}


@pytest.mark.parametrize(
    ("merges", "message"),
    [(["a=elm"], "no class 'elm'"), (["a=oak", "b=2"], "only one: oak"), (["oak"], "NEW=OLD")],
)
def test_a_merge_that_cannot_be_is_named(merges, message):
    with pytest.raises(InputError, match=message):
        maps.merge(save_map("m.tif", patchy()), merges, "o.tif")


def test_probabilities_are_summed_before_the_choice():
    shares = softmax(scores(), axis=0)
    shares[:, :3] = np.nan
    maps.merge(save_shares("p.tif", shares), ["wood=oak,pine"], "o.tif", probabilities="q.tif")
    sums = np.array([shares[0] + shares[1], *shares[2:]])
    assert_allclose(read("q.tif")[0], sums, rtol=1e-5)
    merged, _, legend = read("o.tif")
    assert_array_equal(merged[3:], np.array([2, 7, 9])[sums.argmax(axis=0)][3:])
    assert not merged[:3].any()
    assert np.sum(merged == 2) > np.sum(shares[:, 3:].argmax(axis=0) < 2)
    assert legend[2] == ("wood", "#102030")


@pytest.mark.parametrize("count", [3, 4])
@pytest.mark.parametrize(("dtype", "total"), [("u1", 255), ("u1", 100), ("u2", 10000), ("f4", 1)])
def test_unnamed_probabilities_that_are_tagged_as_colours_are_summed(count, dtype, total):
    shares = (softmax(scores()[:count], axis=0) * total).astype(dtype)
    file = write_raster(Path("p.tif"), np.moveaxis(shares, 0, -1), photometric="RGB")
    maps.merge(file, ["1=1,2"], "m.tif")
    sums = np.array([shares[:2].sum(axis=0), *shares[2:]])
    clear = np.ptp(np.sort(sums, axis=0)[-2:], axis=0) > 0
    assert_array_equal(read("m.tif")[0][clear], np.array([1, 3, 4])[sums.argmax(axis=0)][clear])


def test_red_green_and_blue_are_paints_though_they_add_up():
    classes = scores()[:3].argmax(axis=0)
    file = write_raster(Path("p.tif"), np.uint8(255 * np.eye(3))[classes])
    merged = maps.merge(file, ["warm=#ff0000,#00ff00"], "m.tif")
    assert merged.pixels.tolist() == [np.sum(classes == 2), np.sum(classes < 2)]
