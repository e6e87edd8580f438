import json

import numpy as np
import pandas as pd
import pyogrio
import pytest
import shapely
from numpy.testing import assert_allclose, assert_array_equal
from rasterio import Affine
from scipy import ndimage, stats

from bayesight import maps, pixels
from bayesight.errors import BayesightWarning, InputError, MismatchError, OutputError
from bayesight.io.labels import classmap, open_labels
from bayesight.io.vector.shapes import read_features
from bayesight.maps import vectorising
from tests.maps.drawn import LEGEND, NAMES, PIXEL, patchy, save_map


@pytest.fixture(autouse=True)
def _several_windows(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(classmap, "BLOCK", 32)
    monkeypatch.setattr(classmap, "_WINDOW_PIXELS", 1024)


@pytest.mark.parametrize(("rows", "noise"), [(1, 0.3), (7, 0.3), (7, 3), (60, 0.3)])
def test_each_patch_is_one_valid_polygon_however_the_map_is_cut(monkeypatch, rows, noise):
    monkeypatch.setattr(vectorising, "_STRIP_PIXELS", 70 * rows)
    ids = patchy(noise=noise)
    ids[40:48] = 0
    found = maps.polygons(save_map("m.tif", ids), "m.gpkg")
    table = pyogrio.read_arrow("m.gpkg")[1].to_pandas()
    shapes = shapely.from_wkb(table.iloc[:, -1])
    assert shapely.is_valid(shapes).all()
    assert_allclose(shapely.area(shapes), 100 * table.pixels)
    assert_allclose(table["area"], PIXEL * table.pixels, rtol=1e-5)
    for i, count in zip(LEGEND.ids, found.counts, strict=True):
        sizes = np.bincount(ndimage.label(ids == i)[0].ravel())[1:]
        assert sorted(table.pixels[table["class"] == i]) == sorted(sizes)
        assert count == len(sizes)


@pytest.mark.parametrize("suffix", ["gpkg", "geojson", "fgb"])
def test_polygons_read_back_as_the_map(suffix):
    maps.polygons(save_map("m.tif", patchy()), f"m.{suffix}")
    source = classmap.ClassMap("m.tif")
    labels = open_labels(f"m.{suffix}", source.grid)
    assert labels.legend == LEGEND
    assert_array_equal(labels.read(source.grid.window).classes, source.read(source.grid.window))


def test_a_format_that_is_not_written_is_refused():
    with pytest.raises(OutputError, match=r"\.gpkg"):
        maps.polygons(save_map("m.tif", patchy()), "m.shp")


def test_a_cancelled_run_leaves_no_polygons(monkeypatch, tmp_path):
    def cancel(task, done, total):
        if done == 3:
            raise KeyboardInterrupt

    monkeypatch.setattr(vectorising, "_STRIP_PIXELS", 700)
    with pytest.raises(KeyboardInterrupt):
        maps.polygons(save_map("m.tif", patchy()), "m.gpkg", progress=cancel)
    assert not list(tmp_path.glob("*gpkg*"))


def drawn(path, class_map="m.tif"):
    found = read_features(path, classmap.ClassMap(class_map).grid)
    return *found.clicks.astype(int).T[::-1], found.fields


@pytest.mark.parametrize("suffix", ["gpkg", "geojson", "csv"])
@pytest.mark.parametrize("place", [{}, {"crs": None, "transform": Affine.identity()}])
def test_a_sample_has_enough_points_in_a_rare_class(suffix, place):
    ids = patchy()
    design = maps.sample(save_map("m.tif", ids, **place), f"p.{suffix}", 400)
    rows, columns, fields = drawn(f"p.{suffix}")
    assert len({*zip(rows, columns, strict=True)}) == 400
    assert_array_equal(ids[rows, columns], fields["stratum"].astype(int))
    assert not any(fields["reference"])
    assert design.points.tolist() == [np.sum(ids[rows, columns] == i) for i in LEGEND.ids]
    assert design.points[3] == 50 > 400 * np.mean(ids == 9)
    assert_allclose(design.points[:3], 350 * design.pixels[:3] / design.pixels[:3].sum(), atol=1)


def test_every_pixel_of_a_class_is_as_likely():
    ids = np.full((60, 70), 2, np.uint8)
    maps.sample(save_map("m.tif", ids), "p.csv", 2000)
    rows, columns, _ = drawn("p.csv")
    assert stats.chisquare(np.bincount(rows // 10 * 7 + columns // 10)).pvalue > 0.01
    with pytest.raises(InputError, match="from 2 to 4,200 points"):
        maps.sample("m.tif", "q.csv", 5000)


def test_the_sample_reads_back_with_the_precision_that_was_foretold(run):
    ids, rng = patchy(), np.random.default_rng(0)
    truth = np.where((rng.random(ids.shape) < 0.2) & (ids > 0), np.where(ids == 2, 5, 2), ids)
    printed = run(
        "map", "sample", save_map("m.tif", ids), "-n", 400, "-o", "p.csv", "--json"
    ).stdout
    points = pd.read_csv("p.csv")
    answers = truth[drawn("p.csv")[:2]]
    points["reference"] = [NAMES[i] if n % 2 else i for n, i in enumerate(answers)]
    points.loc[380:, "reference"] = None
    points.to_csv("p.csv", index=False)
    result = run("evaluate", "m.tif", "--truth", "p.csv", "--sample", "stratified", "--json")
    found = json.loads(result.stdout)
    assert found["left_out"]["share"] == 0.05
    adjusted = found["adjusted"]
    foretold = json.loads(printed)["accuracy_margin95"]
    assert adjusted["accuracy_margin95"] == pytest.approx(foretold, rel=0.15)
    for i, name in NAMES.items():
        error = abs(adjusted["area"][name] - PIXEL * np.sum(truth == i))
        assert error < 1.5 * adjusted["area_margin95"][name]

    maps.sieve("m.tif", "s.tif", min_pixels=20)
    with pytest.warns(BayesightWarning), pytest.raises(MismatchError, match="drawn from"):
        pixels.assess("s.tif", "p.csv", sample="stratified")
