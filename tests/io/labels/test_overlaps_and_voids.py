"""A thing drawn on another keeps its pixels, and a void is no class in any form."""

import gzip
import json

import numpy as np
import pytest
import shapely
from numpy.testing import assert_array_equal
from PIL import Image

from bayesight.errors import InputError
from bayesight.io.labels import CONTESTED, LabelFile, open_labels
from bayesight.io.pairing import partners
from bayesight.io.raster.grid import Grid
from bayesight.io.vector.shapes import read_features

GRID = Grid(20, 20)
TABLE, CUP = [0, 0, 20, 0, 20, 20, 0, 20], [5, 5, 10, 5, 10, 10, 5, 10]
DOCUMENTS = {
    "labelme": {"shapes": [{"label": "table", "points": TABLE}, {"label": "cup", "points": CUP}]},
    "COCO": {
        "images": [{"id": 1}],
        "categories": [{"id": 1, "name": "cup"}, {"id": 2, "name": "table"}],
        "annotations": [
            {"image_id": 1, "category_id": number, "segmentation": [ring]}
            for number, ring in ((1, CUP), (2, TABLE))
        ],
    },
}


def classes_of(labels):
    return open_labels(labels, GRID).read(GRID.window).classes


@pytest.mark.parametrize("tool", DOCUMENTS)
def test_a_cup_on_a_table(tmp_path, tool):
    (tmp_path / "a.json").write_text(json.dumps(DOCUMENTS[tool]))
    expected = np.ones(GRID.shape)
    expected[5:10, 5:10] = 0
    assert_array_equal(classes_of(tmp_path / "a.json"), expected)


def test_pascal_colours_without_their_palette(tmp_path):
    classes = np.tile(np.repeat([0, 1, 2, -1], 5), (20, 1))
    colours = np.uint8([[0, 0, 0], [0, 128, 0], [128, 0, 0], [224, 224, 192]])
    Image.fromarray(colours[classes]).save(tmp_path / "a.png")
    assert_array_equal(classes_of(tmp_path / "a.png"), classes)


def test_zero_beside_nan_is_asked_about():
    classes = np.tile(np.repeat([0, 1, 2, -1], 5), (20, 1))
    labels = np.where(classes < 0, np.nan, classes)
    with pytest.raises(InputError, match="both NaN and 0"):
        classes_of(labels)
    assert_array_equal(classes_of(LabelFile(labels, unlabelled="none")), classes)


def qupath(*boxes):
    features = [
        {
            "type": "Feature",
            "geometry": shapely.box(*bounds).__geo_interface__,
            "properties": {"objectType": "annotation", "classification": {"name": name}},
        }
        for name, *bounds in boxes
    ]
    return json.dumps({"type": "FeatureCollection", "features": features})


def test_in_qupath_the_inner_annotation_holds_and_a_mere_overlap_is_contested(tmp_path):
    boxes = ("a", 4, 4, 6, 6), ("b", 0, 2, 10, 10), ("a", 0, 0, 20, 15), ("b", 15, 12, 20, 20)
    (tmp_path / "a.geojson").write_text(qupath(*boxes))
    expected = np.full(GRID.shape, -1)
    expected[:15], expected[2:10, :10], expected[4:6, 4:6] = 0, 1, 0
    expected[12:15, 15:], expected[15:, 15:] = CONTESTED, 1
    assert_array_equal(classes_of(tmp_path / "a.geojson"), expected)


def test_qupaths_compressed_export(tmp_path):
    packed = gzip.compress(qupath(("a", 0, 0, 20, 5), ("b", 0, 5, 20, 20)).encode())
    (file := tmp_path / "slide.1.geojson.gz").write_bytes(packed)
    assert_array_equal(classes_of(file), np.indices(GRID.shape)[0] >= 5)
    picture = tmp_path / "slide.1.png"
    assert partners([picture], tmp_path, [".geojson.gz"]) == {picture: file}
    file.write_bytes(packed[:-20])
    with pytest.raises(InputError, match="Cannot read"):
        classes_of(file)


def test_each_part_of_a_labelme_group_lies_where_it_was_drawn(tmp_path):
    crumb = {"label": "cup", "points": [0, 0, 2, 0, 2, 2, 0, 2], "group_id": 1}
    shapes = [crumb, {"label": "table", "points": TABLE}, crumb | {"points": CUP}]
    (file := tmp_path / "a.json").write_text(json.dumps({"shapes": shapes}))
    expected = np.ones(GRID.shape)
    expected[5:10, 5:10] = 0
    assert_array_equal(classes_of(file), expected)
    assert read_features(file, GRID).numbers.tolist() == [1, 2, 1]


@pytest.mark.parametrize("form", ["RGBA.png", "LA.png", "P.png", "RGBA.tif"])
def test_black_strokes_on_a_transparent_layer(tmp_path, form):
    strokes, file = np.indices(GRID.shape)[0] < 5, tmp_path / form
    if form == "P.png":
        picture = Image.fromarray(np.uint8(~strokes))
        picture.putpalette([0, 0, 0, 255, 255, 255])
        picture.save(file, transparency=1)
    else:
        layer = np.where(strokes[..., None], [0, 0, 0, 255], [255, 255, 255, 0])
        Image.fromarray(np.uint8(layer)).convert(file.stem).save(file)
    assert_array_equal(classes_of({"ink": file}) == 0, strokes)
    assert_array_equal(classes_of(LabelFile(file, unlabelled="none")), strokes)


def test_black_beside_white_is_still_outside_a_mask(tmp_path):
    kinds = np.indices(GRID.shape)[0] % 3
    colours = np.uint8([[0, 0, 0, 0], [0, 0, 0, 255], [255, 255, 255, 255]])
    Image.fromarray(colours[kinds]).save(tmp_path / "a.png")
    assert_array_equal(classes_of({"ink": tmp_path / "a.png"}) == 0, kinds == 2)
