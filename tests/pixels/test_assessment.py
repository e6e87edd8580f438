import json

import numpy as np
import pytest
from PIL import Image
from rasterio import Affine

from bayesight import pixels
from bayesight.errors import BayesightWarning, InputError, MismatchError
from bayesight.io.raster.gdal import open_dataset
from tests.scenes import LABELS, TRAINING_BOXES, TRUTH, base_scene, box, write_raster, write_shapes

EARTH_SQUARE_METRES = 5.10065621724e14  # the WGS 84 ellipsoid


def test_unmapped_reference_pixels_count_as_wrong(tmp_path, run):
    mapped = TRUTH.copy()
    mapped[0, :3], mapped[1, 10:15] = 0, 1
    files = (
        write_raster(tmp_path / "m.tif", mapped),
        "--truth",
        write_raster(tmp_path / "t.tif", LABELS),
    )
    result = json.loads(run("evaluate", *files, "--json").stdout)
    assert result["accuracy"] == 192 / 200
    assert result["confusion"] == [[97, 0], [5, 95]]
    assert result["unmapped"] == {"1": 3, "2": 0}
    assert result["recall"] == {"1": 0.97, "2": 0.95}
    assert result["precision"] == {"1": 97 / 102, "2": 1}
    # On its central meridian, UTM draws the ground at 0.9996 of its size.
    assert result["area_m2"]["2"] == pytest.approx(195 * 100 / 0.9996**2, rel=1e-6)
    assert "adjusted" not in result
    text = run("evaluate", *files, "--sample", "random").stdout
    assert "96.0% (192 of 200" in text
    assert "unmapped" in text
    assert "+/-" in text


@pytest.mark.parametrize(
    ("crs", "transform", "shape", "expected"),
    [
        ("EPSG:4326", Affine(0.5, 0, -180, 0, -0.5, 90), (360, 720), EARTH_SQUARE_METRES),
        # Web Mercator at 60 degrees north doubles lengths, but for the Earth's flattening.
        ("EPSG:3857", Affine(10, 0, 0, 0, -10, 8_399_838), (20, 20), 400 * 25 * 1.00338),
        ("EPSG:6933", Affine(900, 0, 0, 0, -900, 6e6), (50, 50), 2500 * 900**2),
    ],
)
def test_areas_are_true_ground_areas(tmp_path, crs, transform, shape, expected):
    path = write_raster(tmp_path / "m.tif", np.ones(shape, np.uint8), crs=crs, transform=transform)
    assert pixels.assess(path, path).areas == pytest.approx([expected], rel=1e-4)


def test_a_map_with_no_place_has_only_pixel_counts():
    result = pixels.assess(TRUTH, LABELS, sample="stratified").describe()
    assert (result["area_m2"], result["adjusted"]["area"]) == (None, {"1": 200, "2": 200})


def test_a_named_reference_is_paired_by_name(work, tmp_path):
    work.classify(
        base_scene(), write_shapes(tmp_path / "l.gpkg", TRAINING_BOXES, c=["sea", "land"])
    )
    boxes = [box(10, 0, 20, 10), box(10, 10, 11, 20)]
    with pytest.warns(BayesightWarning, match="no class named ice"):
        result = pixels.assess(work.map, write_shapes(tmp_path / "t.gpkg", boxes, c=["Sea", "ice"]))
    assert result.legend.names == ("land", "sea", "ice")
    assert result.confusion.matrix.tolist() == [[0, 0, 0], [0, 100, 0], [10, 0, 0]]
    with pytest.raises(MismatchError, match="none of those names"):
        pixels.assess(write_raster(tmp_path / "bare.tif", TRUTH), tmp_path / "t.gpkg")


def test_a_painted_reference_is_paired_by_colour(work, tmp_path):
    paints = np.array([(0, 0, 0), (0, 0, 255), (255, 0, 0)], np.uint8)
    Image.fromarray(paints[LABELS]).save(tmp_path / "l.png")
    Image.fromarray(paints[TRUTH * (TRUTH == 2)]).save(tmp_path / "t.png")
    work.classify(base_scene(), tmp_path / "l.png")
    assert pixels.assess(work.map, tmp_path / "t.png").confusion.matrix.tolist() == [
        [0, 0],
        [0, 200],
    ]


@pytest.mark.parametrize("truth", [LABELS * 100, np.uint8(255) * (TRUTH == 1)])
def test_ids_with_nothing_in_common_are_pointed_out(truth):
    with pytest.warns(BayesightWarning, match="no id in common"):
        pixels.assess(TRUTH, truth)


def test_a_reference_class_with_no_name_is_paired_by_id(tmp_path):
    files = [write_raster(tmp_path / name, TRUTH) for name in ("m.tif", "t.tif")]
    for path, names in zip(files, ({1: "sea", 2: "land"}, {1: "sea"}), strict=True):
        with open_dataset(path, "r+") as dataset:
            dataset.update_tags(**{f"CLASS_{i}_NAME": name for i, name in names.items()})
    assert pixels.assess(*files).confusion.matrix.tolist() == [[200, 0], [0, 200]]


def test_a_class_that_the_reference_cannot_check_is_pointed_out(tmp_path):
    with pytest.raises(InputError, match="The map holds 0"):
        pixels.assess(write_raster(tmp_path / "m.tif", TRUTH - 1, nodata=255), TRUTH - 1)


def test_polygons_are_not_a_sample_of_pixels(tmp_path):
    truth = write_shapes(tmp_path / "t.gpkg", TRAINING_BOXES, c=[1, 2])
    with pytest.warns(BayesightWarning, match="200 reference pixels .* 2 shapes"):
        pixels.assess(write_raster(tmp_path / "m.tif", TRUTH), truth, sample="random")


def test_the_share_of_the_reference_that_was_left_out_is_always_said(tmp_path, run):
    class_map = write_raster(tmp_path / "m.tif", TRUTH)
    wider = np.hstack([TRUTH, TRUTH[:, :5]])
    for name, truth, share in (("a", TRUTH, "0.0%"), ("b", LABELS, "50.0%"), ("c", wider, "20.0%")):
        reference = write_raster(tmp_path / f"{name}.tif", truth)
        assert f"Left out: {share}" in run("evaluate", class_map, "--truth", reference).stdout


@pytest.mark.parametrize("wrong", [1, 15])
def test_a_zero_that_map_and_reference_share_is_asked_about(tmp_path, wrong):
    truth = np.tile(np.repeat(np.uint8([0, 1, 2, 2]), 5), (20, 1))
    mapped = truth.copy()
    mapped[:wrong, :5] = 1
    file = write_raster(tmp_path / "m.tif", mapped)
    for source in file, mapped:
        with pytest.raises(InputError, match="may be a class"):
            pixels.assess(source, truth)
        for unlabelled, accuracy in ("none", np.mean(mapped == truth)), (0, 1):
            reference = pixels.LabelFile(truth, unlabelled=unlabelled)
            assert pixels.assess(source, reference).confusion.accuracy == accuracy


def test_fill_beside_a_few_labels_is_no_class(tmp_path):
    mapped, truth = TRUTH.copy(), np.zeros_like(TRUTH)
    mapped[-3:], truth[:3] = 0, TRUTH[:3]
    result = pixels.assess(write_raster(tmp_path / "m.tif", mapped), truth)
    assert (result.legend.ids, result.confusion.accuracy) == ((1, 2), 1)


def test_another_tools_class_zero_has_its_area_though_no_shape_names_it(tmp_path):
    shapes = write_shapes(tmp_path / "t.gpkg", [box(0, 10, 5, 20)], c=[1])
    result = pixels.assess(write_raster(tmp_path / "m.tif", TRUTH - 1), shapes).describe()
    assert result["mapped_pixels"] == {"0": 200, "1": 200}
