import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import rasterio
from numpy.testing import assert_allclose, assert_array_equal
from rasterio import Affine
from scipy.special import softmax

from bayesight import maps, pixels
from bayesight.errors import InputError, MismatchError
from bayesight.io.labels import classmap
from bayesight.legend import Legend
from tests.maps.drawn import LEGEND, PIXEL, read, save_map, save_shares, scores
from tests.scenes import TRANSFORM, base_scene, write_raster


@pytest.fixture(autouse=True)
def _two_dates(tmp_path, monkeypatch):
    """The same ground under other noise, but for a square of oak that was flooded."""
    monkeypatch.chdir(tmp_path)
    ground, rng = 3 * scores(noise=0), np.random.default_rng(1)
    before, after = (softmax(ground + rng.normal(size=ground.shape), axis=0) for _ in range(2))
    before[:, 30:35, 14:19] = np.array([0.85, 0.1, 0.05, 0])[:, None, None]
    after[:, 30:35, 14:19] = np.array([0.05, 0.05, 0.1, 0.8])[:, None, None]
    after[:, :2] = np.nan
    save_shares("a.tif", before)
    save_shares("b.tif", after)


def test_a_change_is_found_and_noise_is_not(run):
    outputs = "-o", "c.tif", "--probability", "p.tif", "--areas", "t.csv", "--json"
    printed = json.loads(run("map", "change", "a.tif", "b.tif", *outputs).stdout)
    (pairs, nodata, legend), chance = read("c.tif"), read("p.tif")[0]
    assert np.mean(read("a.tif")[0].argmax(axis=0) != read("b.tif")[0].argmax(axis=0)) > 0.2
    changed = pairs // 100 != pairs % 100
    assert (pairs[30:35, 14:19] == 209).all()
    assert changed.sum() < 25 + 0.01 * pairs.size
    assert_array_equal(changed, chance > 0.5)
    assert_array_equal(pairs == nodata, np.isnan(read("b.tif")[0][0]))
    assert legend[209][0] == "oak -> water"
    assert printed["changed_share"] == pytest.approx(changed[2:].mean(), rel=1e-4)
    table = pd.read_csv("t.csv").set_index(["from", "to"])
    assert table.area_m2["oak", "water"] == pytest.approx(PIXEL * np.sum(pairs == 209), rel=1e-4)


def test_one_pixel_follows_bayes_rule():
    maps.change("a.tif", "b.tif", "c.tif", probability="p.tif", prior=0.2, patch=1)
    was, now = (0.99 * read(name)[0].astype(float) + 0.01 / 4 for name in ("a.tif", "b.tif"))
    transitions = np.where(np.eye(4), 0.8, 0.2 / 3)
    joint = np.einsum("a...,ab,b...->ab...", was, transitions, now)
    assert_allclose(read("p.tif")[0], 1 - np.trace(joint) / joint.sum(axis=(0, 1)), atol=1e-4)


def test_windows_the_order_of_classes_and_a_finer_grid_change_nothing(monkeypatch):
    maps.change("a.tif", "b.tif", "whole.tif")
    monkeypatch.setattr(classmap, "BLOCK", 16)
    monkeypatch.setattr(classmap, "_WINDOW_PIXELS", 1)
    finer = read("b.tif")[0][::-1].repeat(2, axis=1).repeat(2, axis=2)
    half = Affine(5, 0, TRANSFORM.c, 0, -5, TRANSFORM.f)
    save_shares("d.tif", finer, Legend.of_names(LEGEND.names[::-1]), transform=half)
    maps.change("a.tif", "d.tif", "cut.tif")
    assert_array_equal(read("cut.tif")[0], read("whole.tif")[0])


def test_what_cannot_be_compared_is_named():
    shares = read("b.tif")[0]
    others = {
        "different classes": save_shares("d.tif", shares, Legend.of_names("wxyz")),
        "does not line up": save_shares("e.tif", shares, transform=Affine(10, 0, 0, 0, -10, 0)),
        "not its probabilities": save_map("f.tif", np.full((60, 70), 2)),
    }
    for message, other in others.items():
        with pytest.raises((InputError, MismatchError), match=message):
            maps.change("a.tif", other, "c.tif")
    image = write_raster(Path("g.tif"), base_scene())
    with pytest.raises(InputError, match="Is it an image"):
        maps.change(image, image, "c.tif")


def test_two_clear_dates_of_slovenia_show_little_change(shared_data):
    folder = shared_data / "scenes/slovenia-s2"
    for n in (3, 4):
        model = pixels.train(folder / f"scene{n}.tif", folder / "train.tif", method="qda")
        pixels.classify(folder / f"scene{n}.tif", model, f"m{n}.tif", probabilities=f"p{n}.tif")
    assert np.mean(read("m3.tif")[0] != read("m4.tif")[0]) > 0.04
    assert maps.change("p3.tif", "p4.tif", "c.tif").changed_share < 0.015


@pytest.mark.parametrize("names", [("oak", "pine", "grass"), ("oak", "pine", "grass", "water")])
def test_bytes_that_gdal_tags_as_colours_are_still_probabilities(names):
    shares = np.zeros((len(names), 20, 20), np.uint8)
    shares[:3] = np.array([30, 30, 40])[:, None, None]
    shares[-1, :5], shares[:-1, :5] = 100, 0
    profile = {"height": 20, "width": 20, "count": len(names), "transform": TRANSFORM}
    with rasterio.open("bytes.tif", "w", dtype="uint8", **profile) as file:
        file.write(shares)
        file.descriptions = names
    merged = maps.merge("bytes.tif", ["wood=oak,pine"], "merged.tif")
    assert (merged.pixels[0], merged.pixels[-1]) == (300, 100)
    assert maps.change("bytes.tif", "bytes.tif", "same.tif").pixels.sum() == 400
