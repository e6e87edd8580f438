"""The same names and the same points mean the same in every job that takes them."""

import shutil
import unicodedata

import numpy as np
import pandas as pd
import pytest
import shapely
from PIL import Image
from skimage.draw import disk

from bayesight import maps, objects, pixels, tables
from bayesight.errors import InputError
from bayesight.io.files import class_folders
from tests.scenes import write_shapes

X, Y = (axis.ravel() for axis in np.meshgrid(np.arange(20, 240, 40), np.arange(20, 120, 40)))
KIND = np.repeat([0, 1, 2], 6)
NFD = unicodedata.normalize("NFD", "forêt")


@pytest.fixture(autouse=True)
def _a_picture(tmp_path, monkeypatch):
    """Three rows of six discs, each row of its own brightness."""
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    picture = rng.normal(20, 2, (120, 240))
    for x, y, kind in zip(X, Y, KIND, strict=True):
        picture[disk((y, x), 9 + rng.random())] += 130 + 40 * kind + rng.normal()
    Image.fromarray(picture.astype(np.uint8)).save("a.png")


def points(names, x="x", y="y"):
    pd.DataFrame({x: X, y: Y, "class": names}).to_csv("points.csv", index=False)
    return "points.csv"


def polygons(names, folder):
    boxes = shapely.box(X, Y, X + 1, Y + 1)
    return write_shapes(folder / "shapes.gpkg", boxes, **{"class": list(names)})


def masks(names):
    found = {}
    for name, x, y in zip(names, X, Y, strict=True):
        found.setdefault(name, np.zeros((120, 240), bool))[y, x] = True
    return found


def by_pixels(labels):
    model = pixels.train("a.png", labels, method="lda")
    return dict(zip(model.legend.names, model.counts.tolist(), strict=True))


def by_objects(labels):
    model = objects.train("a.png", labels, method="lda", features=["area"]).table
    return dict(zip(model.legend.names, model.counts.tolist(), strict=True))


def by_table(names, **stated):
    model = tables.train({"size": X + KIND, "class": names}, "class", method="lda", **stated)
    return dict(zip(model.legend.names, model.counts.tolist(), strict=True))


def every_job(names, folder, **stated):
    yield lambda: by_table(names, **stated)
    for labels in (points(names), polygons(names, folder), masks(names)):
        for job in (by_pixels, by_objects):
            yield lambda job=job, labels=labels: job(pixels.LabelFile(labels, **stated))


@pytest.mark.parametrize(
    ("spellings", "expected"),
    [
        (["Ms", "MS", "W"], {"MS": 6, "Ms": 6, "W": 6}),
        (["AABB", "AaBb", "aabb"], {"AABB": 6, "AaBb": 6, "aabb": 6}),
        (["forêt", NFD + " ", "eau"], {"eau": 6, "forêt": 12}),
        (["10", "9", "9.0"], {"9": 12, "10": 6}),
        (["NA", "EU", "APAC"], {"APAC": 6, "EU": 6, "NA": 6}),
    ],
)
def test_every_job_finds_the_same_classes(tmp_path, spellings, expected):
    for job in every_job(np.array(spellings)[KIND].tolist(), tmp_path):
        assert list(job().items()) == list(expected.items())


def test_every_job_asks_about_the_same_spellings_and_takes_the_same_answers(tmp_path):
    names = np.array(["Bog", "bog", "wood"])[KIND].tolist()
    for job in every_job(names, tmp_path):
        with pytest.raises(InputError, match="'Bog' and 'bog' may be one"):
            job()
    for answer, counts in (("join", [12, 6]), ("keep", [6, 6, 6])):
        for job in every_job(names, tmp_path, spellings=answer):
            assert list(job().values()) == counts


@pytest.mark.parametrize("pair", [("x", "y"), ("X", "Y"), ("column", "row"), ("axis-1", "axis-0")])
def test_every_job_reads_the_same_points(pair):
    labels = points(np.array(list("abc"))[KIND], *pair)
    assert by_pixels(labels) == by_objects(labels) == {"a": 6, "b": 6, "c": 6}


def test_class_folders_are_named_by_the_same_rule(tmp_path):
    for folder in (NFD, "Ms", "forêt "):
        (tmp_path / "sorted" / folder).mkdir(parents=True)
        shutil.copy("a.png", tmp_path / "sorted" / folder)
    found = class_folders("sorted")
    assert {name: len(files) for name, files in found.items()} == {"Ms": 1, "forêt": 2}


def test_a_class_is_found_under_the_same_spellings_by_options_references_and_merges():
    model = pixels.train("a.png", points(np.array(["forêt", "Ms", "MS"])[KIND]), method="lda")
    pixels.classify("a.png", model, "m.tif", priors={NFD.upper(): 0.4, "Ms": 0.3}, force=True)
    typed = points(np.array([NFD.title(), "Ms", "MS"])[KIND])
    assert pixels.assess("m.tif", typed).confusion.accuracy == 1
    assert maps.merge("m.tif", {"new": [NFD.upper(), "Ms"]}, "n.tif").legend.names == ("MS", "new")
