"""Labels as users really make them give the same map, with their own ids, names and colours."""

import numpy as np
import pytest
import rasterio.warp
import shapely
from numpy.testing import assert_array_equal
from PIL import Image, ImageDraw
from rasterio import Affine

from bayesight import pixels
from bayesight.errors import InputError
from bayesight.io.raster.gdal import open_dataset
from tests.scenes import (
    LABELS,
    TRAINING_BOXES,
    TRUTH,
    UTM,
    base_scene,
    box,
    write_raster,
    write_shapes,
)

QDA = ("--method", "qda")
RED, BLUE = (200, 30, 30), (20, 40, 220)


def legend(work):
    return [(entry["id"], entry["name"]) for entry in work.summary["classes"]]


def learns_the_truth(work, labels, *options, ids=(1, 2), counts=(100, 100), image=None):
    mapped = work.classify(base_scene() if image is None else image, labels, *QDA, *options)
    assert_array_equal(mapped, np.array([0, *ids])[TRUTH])
    assert list(work.summary["training_pixels"].values()) == list(counts)


@pytest.mark.parametrize(("dtype", "fill"), [("uint8", 255), ("float32", np.nan), ("int16", -1)])
def test_nodata_is_unlabelled(work, tmp_path, dtype, fill):
    labels = np.where(LABELS, LABELS, np.array(fill, dtype)).astype(dtype)
    declared = None if dtype == "float32" else fill
    learns_the_truth(work, write_raster(tmp_path / "l.tif", labels, nodata=declared))


def test_zero_is_a_class_only_when_another_nodata_is_used(work, tmp_path):
    learns_the_truth(work, write_raster(tmp_path / "l.tif", LABELS, nodata=255))
    learns_the_truth(work, write_raster(tmp_path / "l.tif", LABELS - 1, nodata=255), ids=(0, 1))
    with open_dataset(work.map) as dataset:
        assert dataset.nodata == 255
    assert "--unlabelled none" in work.refusal(base_scene(), TRUTH - 1)


@pytest.mark.parametrize(
    ("dtype", "ids"), [("uint16", (44, 300)), ("int32", (70000, 7)), ("int16", (-5, 9))]
)
def test_ids_survive_the_model_file(work, dtype, ids):
    table = np.array([0, *ids], dtype)
    work.train(base_scene(), table[LABELS])
    assert_array_equal(work.classify(base_scene(), None), table[TRUTH])
    with open_dataset(work.folder / "probabilities.tif") as dataset:
        assert dataset.descriptions == tuple(map(str, sorted(ids)))


@pytest.mark.parametrize("suffix", ["gpkg", "shp", "geojson"])
@pytest.mark.parametrize("order", [1, -1])
def test_text_classes_in_any_order(work, tmp_path, suffix, order):
    fields = {"kind": ["water", "forêt"][::order], "id": [1, 2]}
    labels = write_shapes(tmp_path / f"l.{suffix}", TRAINING_BOXES[::order], **fields)
    learns_the_truth(work, labels, "--field", "KIND", ids=(2, 1))
    assert legend(work) == [(1, "forêt"), (2, "water")]
    with open_dataset(work.map) as dataset:
        assert dataset.tags()["CLASS_1_NAME"] == "forêt"
    assert "<Category>forêt</Category>" in (tmp_path / "map.tif.aux.xml").read_text("utf-8")


def test_untidy_attributes(work, tmp_path):
    boxes = [
        box(0, 0, 5, 10),
        box(5, 0, 8, 10),
        box(8, 0, 10, 10),
        TRAINING_BOXES[1],
        box(12, 0, 14, 2),
    ]
    labels = write_shapes(tmp_path / "l.gpkg", boxes, label=["Bog", "bog. ", "Bog", "Wood", None])
    assert "'Bog' and 'bog.'" in work.refusal(base_scene(), labels)
    learns_the_truth(work, labels, "--spellings", "join")
    assert legend(work) == [(1, "Bog"), (2, "Wood")]
    assert "with no 'label' were left out: 5" in work.messages


@pytest.mark.parametrize("field", ["code", "cover"])
def test_other_fields_give_ids_names_and_colours(work, tmp_path, field):
    boxes = [box(0, 0, 5, 10), box(5, 0, 10, 10), TRAINING_BOXES[1]]
    fields = {"code": [30, 30, 40], "cover": ["sea", "sea", "land"], "row": [1, 2, 3]}
    labels = write_shapes(tmp_path / "l.gpkg", boxes, **fields, tint=["#1428DC"] * 2 + ["#c81e1e"])
    learns_the_truth(work, labels, "--field", field, ids=(30, 40))
    assert legend(work) == [(30, "sea"), (40, "land")]
    with open_dataset(work.map) as dataset:
        assert [dataset.colormap(1)[i][:3] for i in (30, 40)] == [BLUE, RED]
    assert "code, cover, row, tint" in work.refusal(base_scene(), labels)


def test_polygons_in_another_crs(work, tmp_path):
    def to_degrees(points):
        return np.transpose(rasterio.warp.transform(UTM, "EPSG:4326", *points.T))

    moved = shapely.transform(TRAINING_BOXES, to_degrees)
    learns_the_truth(work, write_shapes(tmp_path / "l.geojson", moved, "EPSG:4326", id=[1, 2]))
    elsewhere = write_shapes(tmp_path / "wrong.gpkg", TRAINING_BOXES, "EPSG:32610", id=[1, 2])
    message = work.refusal(base_scene(), elsewhere)
    assert "EPSG:32610" in message
    assert "EPSG:32633" in message


@pytest.mark.parametrize("order", [1, -1])
def test_contested_pixels_are_left_out(work, tmp_path, order):
    boxes = [box(0, 0, 10, 12), box(0, 8, 10, 20)][::order]
    learns_the_truth(
        work, write_shapes(tmp_path / "l.gpkg", boxes, id=[1, 2][::order]), counts=(80, 80)
    )
    assert "40 pixels are claimed by several classes" in work.messages


def test_points_and_features_off_the_image(work, tmp_path):
    places = [(row, column) for row in range(0, 20, 2) for column in (2, 7, 12, 17)] + [(90, 90)]
    points = [box(row, column, row + 1, column + 1).centroid for row, column in places]
    ids = [1, 1, 2, 2] * 10 + [3]
    learns_the_truth(work, write_shapes(tmp_path / "l.gpkg", points, id=ids), counts=(20, 20))
    assert "cover no pixel of the image: 3" in work.messages
    assert "counting from 1: 41" in work.messages


@pytest.mark.parametrize("sign", [1, -1])
def test_polygons_on_a_plain_picture(work, tmp_path, sign):
    image = write_raster(tmp_path / "image.png", base_scene().astype(np.uint8))
    boxes = [shapely.box(0, 0, 10, 10 * sign), shapely.box(10, 0, 20, 10 * sign)]
    learns_the_truth(
        work, write_shapes(tmp_path / "l.geojson", boxes, "EPSG:4326", id=[1, 2]), image=image
    )


def test_several_layers_need_a_choice(work, tmp_path):
    for layer, ids in (("train", [1, 2]), ("test", [5, 6])):
        labels = write_shapes(tmp_path / "l.gpkg", TRAINING_BOXES, layer=layer, id=ids)
    assert "train, test" in work.refusal(base_scene(), labels)
    learns_the_truth(work, labels, "--layer", "test", ids=(5, 6))


@pytest.mark.parametrize("canvas", [(0, 0, 0, 255), (255, 255, 255, 255), (9, 9, 9, 0)])
def test_painted_colours(work, tmp_path, canvas):
    painted = np.array([canvas, (*BLUE, 255), (*RED, 255)], np.uint8)[LABELS]
    Image.fromarray(painted).save(tmp_path / "l.png")
    learns_the_truth(work, tmp_path / "l.png")
    with open_dataset(work.map) as dataset:
        assert [dataset.colormap(1)[i][:3] for i in (1, 2)] == [BLUE, RED]


def test_soft_brush_edges_are_not_classes(work, tmp_path):
    large = Image.new("RGB", (160, 160))
    ImageDraw.Draw(large).ellipse((5, 5, 70, 150), BLUE)
    ImageDraw.Draw(large).ellipse((90, 5, 155, 150), RED)
    large.reduce(8).save(tmp_path / "l.png")
    assert_array_equal(work.classify(base_scene(), tmp_path / "l.png", *QDA), TRUTH)
    assert "blends at the edges" in work.messages


@pytest.mark.parametrize(
    ("order", "ids"), [((0, 1, 2), (1, 2)), ((0, 7, 3), (7, 3)), ((2, 0, 1), (1, 2))]
)
def test_palette_labels(work, tmp_path, order, ids):
    palette = dict(zip(order, [(0, 0, 0), BLUE, RED], strict=True))
    labels = write_raster(tmp_path / "l.png", np.array(order, np.uint8)[LABELS], colormap=palette)
    learns_the_truth(work, labels, ids=ids)
    assert {entry["colour"] for entry in work.summary["classes"]} == {"#1428dc", "#c81e1e"}


def test_grey_labels_saved_as_colour(work, tmp_path):
    Image.fromarray(LABELS * 100).convert("RGBA").save(tmp_path / "l.png")
    learns_the_truth(work, tmp_path / "l.png", ids=(100, 200))


def test_a_mask_for_each_class(work, tmp_path):
    (tmp_path / "masks").mkdir()
    bog = write_raster(tmp_path / "masks" / "bog.png", np.uint8(255) * (LABELS == 1))
    wood = write_shapes(tmp_path / "masks" / "wood.geojson", TRAINING_BOXES[1:])
    learns_the_truth(work, tmp_path / "masks")
    assert legend(work) == [(1, "bog"), (2, "wood")]
    learns_the_truth(work, f"9={bog}", "--labels", f"4={wood}", ids=(9, 4))


def test_label_rasters_on_other_grids(work, tmp_path):
    coarse = Affine(20, 0, 499_980, 0, -20, 5_000_000)
    labels = np.pad(LABELS[:10:2, ::2], ((0, 0), (1, 0)))
    learns_the_truth(work, write_raster(tmp_path / "l.tif", labels, transform=coarse))
    shifted = "+proj=tmerc +lon_0=15 +k=0.9996 +x_0=0 +datum=WGS84"
    moved = Affine(20, 0, -20, 0, -20, 5_000_000)
    learns_the_truth(work, write_raster(tmp_path / "l.tif", labels, transform=moved, crs=shifted))


@pytest.mark.parametrize(
    ("name", "labels", "message"),
    [
        ("l.png", LABELS[:15], "20 x 15 pixels"),
        ("l.jpg", LABELS, "is a JPEG"),
        ("l.tif", LABELS / 4, "whole numbers"),
        ("l.tif", LABELS * 0, "no class"),
        ("l.tif", np.arange(400, dtype=np.uint16).reshape(20, 20), "more than 255 classes"),
        ("l.png", base_scene().astype(np.uint8), "looks like a picture"),
        ("l.tif", np.array([-1, 1, 2], np.int16)[LABELS], "may mean unlabelled"),
    ],
)
def test_unusable_labels_are_refused(work, tmp_path, name, labels, message):
    assert message in work.refusal(base_scene(), write_raster(tmp_path / name, labels))


def test_minus_one_for_unlabelled_does_not_cost_class_zero():
    labels = LABELS.astype(int) - 1
    labels[5:] = -1
    with pytest.raises(InputError, match="holds -1"):
        pixels.train(base_scene(), labels, method="qda")
    assert pixels.train(base_scene(), np.ma.masked_less(labels, 0), method="qda").legend.ids == (
        0,
        1,
    )


def test_other_python_objects_are_named(tmp_path):
    with pytest.raises(InputError, match="This list is none"):
        pixels.train(base_scene(), LABELS.tolist())
    with pytest.raises(InputError, match="not a dict"):
        pixels.train({"red": LABELS}, LABELS)
    with pytest.raises(InputError, match="is a folder"):
        pixels.assess(tmp_path, LABELS)
    with pytest.raises(InputError, match="no map of classes"):
        pixels.assess(np.ones((20, 20, 5)), LABELS)
