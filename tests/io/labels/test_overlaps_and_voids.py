"""A thing drawn on another keeps its pixels, and a void is no class in any form."""

import json

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

from bayesight.errors import InputError
from bayesight.io.labels import LabelFile, open_labels
from bayesight.io.raster.grid import Grid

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
