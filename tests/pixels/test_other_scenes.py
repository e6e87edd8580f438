"""Scenes with undeclared fill, second scenes in other light, and maps with unusual ids."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from bayesight import pixels
from bayesight.errors import MismatchError
from tests.scenes import LABELS, TRUTH, base_scene, box, write_raster, write_shapes

COLLAR = np.add.outer(np.arange(20), np.arange(20)) < 8
QDA = ("--method", "qda")


def filled(value, dtype, where=COLLAR):
    image = base_scene().astype(dtype)
    image[where] = value
    return image


@pytest.mark.parametrize(
    ("value", "dtype"),
    [(0, "u2"), (65535, "u2"), (-9999, "i2"), (-3.4028235e38, "f4"), (np.finfo("f8").min, "f8")],
)
def test_undeclared_fill_is_neither_learned_nor_mapped(work, value, dtype):
    assert_array_equal(work.classify(filled(value, dtype)), np.where(COLLAR, 0, TRUTH))
    assert work.messages.count("taken as nodata") == 1


def test_a_saved_model_meets_a_scene_that_is_mostly_fill(work):
    work.train(base_scene(), LABELS, *QDA)
    outside = np.indices((20, 20))[0] < 14
    assert_array_equal(work.classify(filled(0, "u2", outside), None), np.where(outside, 0, TRUTH))
    assert work.classify(filled(0, "u2", outside), None, "--nodata", "nan").all()
    assert "fits none" in work.messages


def test_a_sentinel_need_not_touch_a_corner(work):
    hole = np.zeros((20, 20), bool)
    hole[6:12, 5:14] = True
    found = work.classify(filled(-9999, "f4", hole), LABELS, *QDA)
    assert_array_equal(found, np.where(hole, 0, TRUTH))


@pytest.mark.parametrize("band", [0, 2])
def test_a_sentinel_in_one_band_is_a_gap_in_it(work, band):
    work.train(base_scene(), LABELS, *QDA)
    assert_array_equal(work.classify(filled(-9999, "f4", np.s_[6:12, 5:14, band]), None), TRUTH)
    assert "filled out with -9999" in work.messages


@pytest.mark.parametrize(("value", "bands"), [(0, 3), (0, 2), (255, 3)])
def test_fill_that_fits_no_class_needs_no_corner(work, value, bands):
    gap = np.isin(np.indices((20, 20))[0], [15, 16])
    image = filled(value, "u1", gap)[..., :bands]
    assert_array_equal(work.classify(image, LABELS * ~gap, *QDA), np.where(gap, 0, TRUTH))
    work.train(base_scene()[..., :bands], LABELS, *QDA)
    assert_array_equal(work.classify(image, None), np.where(gap, 0, TRUTH))
    image[17, :, 0] = value  # as where a cloud saturates or a shadow is clipped
    assert work.classify(image, None).all()


def test_a_fill_value_that_is_labelled_as_a_class_is_one(work):
    labels = np.where(COLLAR, 3, LABELS).astype(np.uint8)
    assert_array_equal(work.classify(filled(0, "u2"), labels, *QDA), np.where(COLLAR, 3, TRUTH))


def test_black_in_a_picture_and_deep_water_are_measurements():
    depths = base_scene()[..., 0] - 10_060
    depths[15, 5] = -9999
    for image, labels in ((filled(0, "u1"), LABELS * ~COLLAR), (depths, LABELS)):
        assert pixels.predict(image, pixels.train(image, labels, method="qda")).classes.all()


def test_other_units_or_order_are_refused(work):
    def scene(seed):
        return base_scene([[600, 800, 1400], [1600, 1400, 900]], seed)

    work.train(scene(0), LABELS, *QDA)
    assert "a gain of 4" in work.refusal(scene(1) * 4, None)
    assert "other units" in work.refusal(scene(1) / 1e4, None)
    assert "band order 2, 1, 3" in work.refusal(scene(1)[..., [1, 0, 2]], None)
    assert work.classify(scene(1) * 2, None, "--no-adapt").all()
    assert "fits none" in work.messages


def test_a_stated_nodata_is_kept_in_the_model(work):
    work.train(filled(255, "u2"), LABELS, "--nodata", "255")
    assert_array_equal(work.classify(filled(255, "u2"), None) == 0, COLLAR)
    assert work.classify(filled(255, "u2"), None, "--nodata", "nan").all()
    work.train(filled(0, "u2"), LABELS, "--nodata", "nan", *QDA)
    assert work.classify(filled(0, "u2"), None).all()


def test_fill_found_in_training_is_fill_where_no_corner_shows_it(work):
    work.train(filled(0, "u2"), LABELS, *QDA)
    hole = np.pad(np.ones((4, 4), bool), 8)
    assert_array_equal(work.classify(filled(0, "u2", hole), None) == 0, hole)


@pytest.mark.parametrize("method", ["auto", "lda"])
@pytest.mark.parametrize("corner_in_training", [True, False])
def test_zeros_that_a_class_runs_into_are_measurements(work, method, corner_in_training):
    lights = np.random.default_rng(0).normal(1, 3, (20, 10, 1)).clip(min=0) * [1, 1.1, 0.9]
    image = base_scene().astype("f4")
    image[:, :10] = lights * np.random.default_rng(1).normal(1, 0.1, (20, 10, 3))
    dark = image.copy()
    dark[:5, :5] = 0
    work.train(dark if corner_in_training else image, LABELS, "--method", method)
    assert_array_equal(work.classify(dark, None), TRUTH)


@pytest.mark.parametrize("ids", [(0, 1), (-1, 1)])
def test_a_map_with_no_gaps_keeps_every_class_in_evaluation(work, ids):
    shapes = [box(0, 0, 10, 10), box(0, 10, 10, 20)]
    labels = write_shapes(work.folder / "labels.gpkg", shapes, code=ids)
    found = work.classify(base_scene(), labels, *QDA)
    assert pixels.assess(work.map, labels).describe()["accuracy"] == 1
    if 0 in ids:
        undeclared = write_raster(work.folder / "plain.tif", found)
        assert pixels.assess(undeclared, labels).describe()["accuracy"] == 1


def test_a_wide_class_does_not_hide_other_units():
    image = base_scene()[..., 0]
    image[:, :10] = np.random.default_rng(0).integers(0, 120, (20, 10))
    model = pixels.train(image, LABELS, method="qda")
    with pytest.raises(MismatchError, match="other units"):
        pixels.predict(image / 255, model)
    dark = (image % 2).round()
    assert (pixels.predict(dark, model).classes == 1).all()


def test_a_grey_background_does_not_hide_another_band_order():
    image = base_scene([[200, 200, 200], [160, 90, 120]])
    model = pixels.train(image, LABELS, method="qda")
    with pytest.raises(MismatchError, match="band order 3, 2, 1"):
        pixels.predict(image[:, :16, ::-1], model)


def test_a_collar_may_be_one_pixel_wide(work):
    edge = np.indices((20, 20))[1] == 19
    found = work.classify(filled(0, "u2", edge), LABELS, *QDA)
    assert_array_equal(found, np.where(edge, 0, TRUTH))


def test_black_is_a_measurement_where_alpha_marks_the_collar(work, tmp_path):
    image = np.dstack([filled(0, "u1"), np.uint8(255) * ~COLLAR])
    image[15, 8, :3] = 0
    file = write_raster(tmp_path / "ortho.tif", image, photometric="RGB", alpha="YES")
    assert_array_equal(work.classify(file, LABELS, *QDA) == 0, COLLAR)
    assert "filled out" not in work.messages
