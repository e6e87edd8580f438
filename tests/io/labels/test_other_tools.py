"""Labels as annotation tools save them."""

import base64
import io
import json

import numpy as np
import pytest
import roifile
import shapely
from numpy.testing import assert_array_equal
from PIL import Image
from rasterio.crs import CRS
from scipy import ndimage

from bayesight import pixels
from bayesight.errors import BayesightWarning, InputError, MismatchError
from bayesight.io.labels import LabelFile, open_labels
from bayesight.io.raster.gdal import open_dataset
from bayesight.io.raster.grid import Grid
from bayesight.io.vector.shapes import read_features
from tests.scenes import TRANSFORM, UTM, write_raster, write_shapes

PLAIN, PLACED = Grid(20, 30), Grid(20, 30, TRANSFORM, CRS.from_string(UTM))
NAMES = np.full((20, 30), "", object)
NAMES[2:8, 3:9] = NAMES[12:18, 3:9] = "soil"
NAMES[4:16, 15:25] = "leaf"
BOXES = [("soil", 3, 2, 9, 8), ("soil", 3, 12, 9, 18), ("leaf", 15, 4, 25, 16)]


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def corners(left, top, right, bottom):
    return [[left, top], [right, top], [right, bottom], [left, bottom]]


def saved(path, document):
    path.write_text(json.dumps(document))
    return path


def names_on(labels, grid=PLAIN, **options):
    opened = open_labels(labels, grid, **options)
    return np.array([*opened.legend.names, "", ""], object)[opened.read(grid.window).classes]


def labelme(folder):
    png = io.BytesIO()
    Image.new("L", (10, 12), 255).save(png, "PNG")
    shapes = [
        {"label": "soil", "shape_type": "polygon", "points": corners(3, 2, 9, 8)},
        {"label": "soil", "shape_type": "rectangle", "points": [[9, 18], [3, 12]]},
        {"label": "leaf", "shape_type": "mask", "points": [[15, 4], [24, 15]]},
    ]
    shapes[2]["mask"] = base64.b64encode(png.getvalue()).decode()
    return saved(folder / "l.json", {"shapes": shapes, "imageHeight": 20, "imageWidth": 30})


def coco(folder, images=("a.png",)):
    runs = [3 * 20 + 12, *[6, 14] * 5, 6, 2 + 21 * 20]
    segments = [[np.ravel(corners(3, 2, 9, 8)).tolist()], {"size": [20, 30], "counts": runs}, []]
    marks = [
        {"image_id": n, "category_id": {"soil": 7, "leaf": 3}[name], "segmentation": segment}
        | {"bbox": [left, top, right - left, bottom - top]}
        for n in range(len(images))
        for (name, left, top, right, bottom), segment in zip(BOXES, segments, strict=True)
    ]
    document = {
        "images": [{"id": n, "file_name": name} for n, name in enumerate(images)],
        "categories": [{"id": 3, "name": "leaf"}, {"id": 7, "name": "soil"}],
        "annotations": marks,
    }
    return saved(folder / "coco.json", document)


def via(folder):
    marks = [
        {"image_id": "0", "category_id": name[0], "segmentation": np.ravel(corners(*box)).tolist()}
        for name, *box in BOXES
    ]
    categories = [{"id": name[0], "name": name} for name in ("leaf", "soil")]
    document = {"images": [{"id": 0}], "categories": categories, "annotations": marks}
    return saved(folder / "via.json", document)


def qupath(folder):
    features = [
        {
            "type": "Feature",
            "geometry": shapely.box(*box).__geo_interface__,
            "properties": {"objectType": "annotation", "classification": {"name": name}},
        }
        for name, *box in BOXES
    ]
    return saved(folder / "q.geojson", features)


def imagej(folder):
    rois = [
        roifile.ImagejRoi.frompoints(corners(*box), name=f"{name}-{n}")
        for n, (name, *box) in enumerate(BOXES)
    ]
    roifile.roiwrite(folder / "RoiSet.zip", rois)
    return folder / "RoiSet.zip"


def masks(folder, pattern):
    for n, (name, left, top, right, bottom) in enumerate(BOXES):
        mask, path = np.zeros((20, 30), np.uint8), folder / "masks" / pattern.format(name, n)
        mask[top:bottom, left:right] = 255
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(mask).save(path)
    return folder / "masks"


def label_studio(folder):
    return masks(folder, "task-4-annotation-2-by-1-tag-{}-{}.png")


def subfolders(folder):
    return masks(folder, "{}/{}.png")


def repeated_names(folder):
    return [f"{file.parent.name}={file}" for file in subfolders(folder).glob("*/*")]


@pytest.mark.parametrize("grid", [PLAIN, PLACED], ids=["plain", "georeferenced"])
@pytest.mark.parametrize(
    "tool", [labelme, coco, via, qupath, imagej, label_studio, subfolders, repeated_names]
)
def test_every_tool_labels_the_same_pixels(tmp_path, tool, grid):
    assert_array_equal(names_on(labels := tool(tmp_path), grid), NAMES)
    whole = names_on(LabelFile(labels, unlabelled="none"), grid)
    assert_array_equal(whole, np.where(NAMES == "", "background", NAMES))


@pytest.mark.parametrize("tool", [labelme, coco, qupath, imagej])
def test_each_shape_is_an_instance(tmp_path, tool):
    expected = np.array([0, 1, 3, 2])[ndimage.label(NAMES != "")[0]]
    assert_array_equal(read_features(tool(tmp_path), PLAIN).instances(PLAIN.window), expected)


def test_a_box_that_cvat_turned_clockwise(tmp_path):
    document = json.loads(coco(tmp_path).read_text())
    turned = {"bbox": [5, 8, 20, 4], "attributes": {"rotation": 45.0}}
    document["annotations"] = [document["annotations"][2] | turned]
    y, x = np.indices(PLAIN.shape) - np.array([9.5, 14.5])[:, None, None]
    expected = (abs(x + y) < 10 * 2**0.5) & (abs(x - y) < 2 * 2**0.5)
    assert_array_equal(names_on(saved(tmp_path / "t.json", document)) == "leaf", expected)


def test_label_studio_renames_what_is_uploaded(tmp_path):
    file = coco(tmp_path, ("images/1/8f3a21bc-a.png", "images/1/0b1c2d3e-b.png"))
    assert_array_equal(names_on(file, image="photos/b.png"), NAMES)


def test_labelmes_void_hides_what_lies_under_it(tmp_path):
    document, expected = json.loads(labelme(tmp_path).read_text()), NAMES.copy()
    document["shapes"].insert(2, {"label": "__ignore__", "points": corners(0, 5, 30, 14)})
    expected[5:14, :10] = ""
    with pytest.warns(BayesightWarning, match="left out: 3"):
        assert_array_equal(names_on(saved(tmp_path / "v.json", document)), expected)


def test_qupaths_region_is_a_frame_and_no_class(tmp_path):
    features = json.loads(qupath(tmp_path).read_text())
    frame = features[0] | {"geometry": shapely.box(0, 0, 20, 20).__geo_interface__}
    frame["properties"] = {"objectType": "annotation", "classification": {"name": "Region*"}}
    with pytest.warns(BayesightWarning, match="left out: 4"):
        assert_array_equal(names_on(saved(tmp_path / "r.geojson", [*features, frame])), NAMES)


def test_an_imagej_line_has_its_width():
    ends = {"x1": 15, "y1": 10, "x2": 25, "y2": 10}
    line = roifile.ImagejRoi(roitype=roifile.ROI_TYPE.LINE, stroke_width=12, name="leaf", **ends)
    line.tofile("line.roi")
    assert_array_equal(names_on("line.roi") == "leaf", NAMES == "leaf")


def test_packed_run_lengths(tmp_path):
    """The text is what pycocotools makes of this ring."""
    ring = np.hypot(*np.ogrid[-9:11, -17:13])
    ring = (ring > 3) & (ring < 8)
    document = json.loads(coco(tmp_path).read_text())
    packed = "^67;4M2O0OJK04N0000000O20N100000002L056101N3LP3"
    document["annotations"] = [
        {"image_id": 0, "category_id": 3, "segmentation": {"size": [20, 30], "counts": packed}}
    ]
    assert_array_equal(names_on(saved(tmp_path / "ring.json", document)) == "leaf", ring)


def test_one_coco_file_labels_a_folder(tmp_path):
    (tmp_path / "images").mkdir()
    picture = (
        np.random.default_rng(0).normal(60, 5, (20, 30, 3)) + 80 * (NAMES == "leaf")[..., None]
    )
    for name in "abc":
        write_raster(tmp_path / f"images/{name}.png", picture.astype(np.uint8))
    labels = coco(tmp_path, ("train\\a.png", "b.png"))
    model = pixels.train("images", labels, method="lda")
    assert (model.legend.ids, model.counts.tolist()) == ((3, 7), [240, 144])
    assert pixels.train("images/b.png", labels, method="lda").counts.tolist() == [120, 72]
    with pytest.raises(InputError, match=r"annotates train.a\.png, b\.png"):
        pixels.train("images/c.png", labels)


def test_labelme_saves_beside_the_images_even_if_nothing_was_marked(tmp_path):
    picture = np.random.default_rng(0).normal(60, 5, (20, 30, 3)) + 40 * IDS[..., None]
    for name in "lmn":
        write_raster(tmp_path / f"{name}.png", picture.astype(np.uint8))
    saved(tmp_path / "m.json", json.loads(labelme(tmp_path).read_text()) | {"shapes": []})
    assert pixels.train(tmp_path, tmp_path, method="lda").counts.tolist() == [120, 72]
    whole = pixels.train(tmp_path, LabelFile(tmp_path, "none"), method="lda")
    assert dict(zip(whole.legend.names, whole.counts, strict=True))["background"] == 1200 - 192


def test_annotations_of_another_picture_or_tool_are_named(tmp_path):
    with pytest.raises(MismatchError, match="30 x 20 pixels, and the image is 60 x 40"):
        open_labels(labelme(tmp_path), Grid(40, 60))
    with pytest.raises(InputError, match=r"Label Studio.*COCO"):
        open_labels(
            saved(tmp_path / "t.json", [{"file_upload": "a.png", "annotations": []}]), PLAIN
        )
    with pytest.raises(InputError, match="Cannot read the annotations"):
        open_labels(saved(tmp_path / "u.json", {"shapes": [{"label": "a"}]}), PLAIN)


def test_qupaths_derived_classes_and_colours(tmp_path):
    features = json.loads(qupath(tmp_path).read_text())
    features[0]["properties"]["classification"] = {"names": ["a", "b"], "color": [1, 2, 3]}
    features[1]["properties"]["classification"] = {"name": "c", "colorRGB": -65536}
    legend = open_labels(saved(tmp_path / "d.geojson", features[:2]), PLAIN).legend
    assert (legend.names, legend.colours) == (("a: b", "c"), ("#010203", "#ff0000"))


IDS = np.uint8(NAMES == "soil") + 2 * np.uint8(NAMES == "leaf")


@pytest.mark.parametrize(("dtype", "void"), [("u1", 255), ("u2", 65535), ("i2", -1), ("i4", -100)])
def test_a_value_that_may_be_void_is_asked_about(dtype, void):
    ids = IDS.astype(dtype)
    ids[0] = void
    with pytest.raises(InputError, match=f"unlabelled={void}"):
        open_labels(ids, PLAIN)
    for unlabelled, classes in ((void, {0, 1, 2}), (0, {1, 2, void}), ([0, void], {1, 2})):
        assert set(open_labels(LabelFile(ids, unlabelled), PLAIN).legend.ids) == classes


def test_a_file_may_say_what_is_void_and_what_is_a_class(tmp_path):
    ids = np.where(np.arange(30) == 0, np.uint8(255), IDS)
    palette = {0: (0, 0, 0), 1: (128, 0, 0), 2: (0, 128, 0), 255: (224, 224, 192)}
    pascal = write_raster(tmp_path / "voc.png", ids, colormap=palette)
    assert open_labels(pascal, PLAIN).legend.ids == (0, 1, 2)
    with open_dataset(named := write_raster(tmp_path / "named.tif", IDS), "r+") as dataset:
        dataset.update_tags(CLASS_2_NAME="Unlabelled")
    assert open_labels(named, PLACED).legend.ids == (0, 1)
    assert open_labels(np.uint8([0, 128, 255])[IDS], PLAIN).legend.ids == (128, 255)


def test_zero_is_asked_about_only_where_it_follows_the_image():
    ids = IDS.repeat(4, axis=0).repeat(4, axis=1)
    image = np.random.default_rng(0).normal(0, 1, (*ids.shape, 2)) + 9 * ids[..., None]
    with pytest.raises(InputError, match="0 may be a class"):
        pixels.train(image, ids, method="lda")
    model = pixels.train(image, LabelFile(ids, "none"), method="lda")
    assert_array_equal(pixels.predict(image, model).classes, ids)
    scribbles = ndimage.grey_erosion(ids, 9)
    assert pixels.train(image, scribbles, method="lda").legend.ids == (1, 2)


def test_paints_that_may_be_the_canvas_or_a_blend(tmp_path):
    picture = np.uint8([(255, 255, 255), (200, 0, 0), (0, 0, 200)])[IDS]
    picture[19, 2:28] = (100, 0, 100)  # half of each paint, but a stroke of its own
    Image.fromarray(picture).save("thin.png")
    assert len(open_labels("thin.png", PLAIN).legend) == 3
    picture[:, :12] = (200, 0, 0)
    Image.fromarray(picture).save("full.png")
    with pytest.raises(InputError, match=r"white of .* may be a class"):
        open_labels("full.png", PLAIN)
    assert "#ffffff" not in open_labels(LabelFile("full.png", "white"), PLAIN).legend.colours


def test_ids_come_only_from_a_field_that_is_called_one(tmp_path):
    boxes, names = [shapely.box(*box) for _, *box in BOXES], [name for name, *_ in BOXES]
    for field, ids in (("year", (1, 2)), ("class_id", (2019, 2021))):
        path = write_shapes(
            tmp_path / f"{field}.gpkg", boxes, unit=names, **{field: [2021] * 2 + [2019]}
        )
        assert open_labels(path, PLAIN, "unit").legend.ids == ids
    path = write_shapes(tmp_path / "n.gpkg", boxes, code=[4, 4, 6], surveyor=["Al", "Al", "Bo"])
    assert open_labels(path, PLAIN, "code").legend.names == ("4", "6")


def test_coordinates_that_contradict_their_file_are_refused(tmp_path):
    metres = [shapely.box(500_000, 4_999_900, 500_100, 5_000_000)]
    with pytest.raises(MismatchError, match="says that it is in degrees"):
        open_labels(write_shapes(tmp_path / "l.gpkg", metres, "EPSG:4326", c=[1]), PLACED)
    both_ways = [shapely.box(1, 1, 5, 5), shapely.box(1, -9, 5, -5)]
    with pytest.raises(MismatchError, match="y is negative"):
        open_labels(write_shapes(tmp_path / "m.gpkg", both_ways, c=[1, 2]), PLAIN)
