"""What is written, and that nothing is lost."""

import os
from pathlib import Path

import numpy as np
import pytest
import rasterio.shutil
from numpy.testing import assert_allclose, assert_array_equal
from rasterio.control import GroundControlPoint
from scipy import stats

from bayesight import pixels
from bayesight.errors import OutputError
from bayesight.io.raster.gdal import open_dataset
from tests.disks import room_for
from tests.scenes import LABELS, TRANSFORM, TRUTH, UTM, base_scene, read_raster, write_raster

OVERLAPPING = base_scene([[60, 80, 100], [66, 84, 103]])


@pytest.fixture(scope="module")
def model():
    return pixels.train(base_scene(), LABELS, method="qda")


def test_every_layer_agrees_with_scipy(work):
    mapped = work.classify(OVERLAPPING, LABELS, "--method", "qda", "--priors", "1=0.3")
    members = [OVERLAPPING[k == LABELS] for k in (1, 2)]
    gaussians = [stats.multivariate_normal(own.mean(axis=0), np.cov(own.T)) for own in members]
    joint = np.dstack([g.pdf(OVERLAPPING) for g in gaussians]) * [0.3, 0.7]
    expected = joint / joint.sum(axis=-1, keepdims=True)
    distances = [2 * (g.logpdf(g.mean) - g.logpdf(OVERLAPPING)) for g in gaussians]
    assert_array_equal(mapped, 1 + expected.argmax(axis=-1))
    assert_allclose(work.layer("probabilities"), expected, atol=1e-5)
    assert_allclose(work.layer("confidence"), expected.max(axis=-1), atol=1e-5)
    assert_allclose(work.layer("typicality"), stats.chi2.sf(np.min(distances, 0), 3), atol=1e-5)
    with open_dataset(work.map) as dataset:
        assert (dataset.crs, dataset.transform, dataset.nodata) == (UTM, TRANSFORM, 0)
        assert dataset.profile["tiled"]


@pytest.mark.parametrize("method", ["qda", "histogram"])
def test_priors_change_without_retraining(work, method):
    direct = work.classify(OVERLAPPING, LABELS, "--method", method, "--priors", "1=9,2=1")
    work.train(OVERLAPPING, LABELS, "--method", method)
    assert (work.classify(OVERLAPPING, None) != direct).any()
    assert_array_equal(work.classify(OVERLAPPING, None, "--priors", "1=0.9"), direct)


def test_a_prior_of_zero_rules_a_class_out(work):
    assert (work.classify(base_scene(), LABELS, "--priors", "1=0") == 2).all()


def test_costs_and_abstaining(work):
    mapped = work.classify(OVERLAPPING, LABELS, "--method", "qda", "--costs", "1:2=4")
    first = work.layer("probabilities")[..., 0]
    assert_array_equal(mapped, np.where(first > 0.2, 1, 2))
    assert_allclose(work.layer("confidence"), np.where(mapped == 1, first, 1 - first), atol=1e-6)
    mapped = work.classify(OVERLAPPING, LABELS, "--method", "qda", "--abstain", 0.8)
    assert_array_equal(mapped == 0, abs(first - 0.5) < 0.3)
    assert work.summary["unclassified_pixels"] == np.sum(mapped == 0) > 0


def test_three_lines_from_arrays():
    result = pixels.predict(base_scene(), pixels.train(base_scene(), LABELS))
    assert_array_equal(result.classes, TRUTH)
    assert_array_equal(result.confidence, result.probabilities.max(axis=-1))


@pytest.mark.parametrize("name", ["map.png", "MAP.TIFF"])
def test_only_the_map_is_written(tmp_path, model, name):
    pixels.classify(base_scene(), model, tmp_path / name)
    assert [path.name for path in tmp_path.iterdir()] == [name]
    assert_array_equal(read_raster(tmp_path / name), TRUTH)
    with open_dataset(tmp_path / name) as dataset:
        assert dataset.colormap(1)[1] == (0x44, 0x77, 0xAA, 255)


def test_a_png_and_a_cog_keep_their_place(tmp_path, model):
    image = write_raster(tmp_path / "image.tif", np.tile(base_scene(), (30, 30, 1)))
    pixels.classify(image, model, tmp_path / "map.png")
    pixels.classify(image, model, tmp_path / "map.tif", cog=True)
    for name in ("map.png", "map.tif"):
        with open_dataset(tmp_path / name) as dataset:
            assert (dataset.crs, dataset.transform, dataset.nodata) == (UTM, TRANSFORM, 0)
            assert dataset.tags()["CLASS_2_COLOUR"] == "#ee6677"
            assert_array_equal(dataset.read(1), np.tile(TRUTH, (30, 30)))
    with open_dataset(tmp_path / "map.tif") as dataset:
        assert dataset.tags(ns="IMAGE_STRUCTURE")["LAYOUT"] == "COG"
        assert dataset.overviews(1) == [2]


def test_ground_control_points_are_passed_on(tmp_path, model):
    points = [GroundControlPoint(r, c, 5e5 + c, 5e6 - r) for r, c in ((0, 0), (0, 9), (9, 0))]
    image = write_raster(tmp_path / "image.tif", base_scene(), gcps=points, transform=None)
    pixels.classify(image, model, tmp_path / "map.tif")
    with open_dataset(tmp_path / "map.tif") as dataset:
        assert ([point.x for point in dataset.gcps[0]], dataset.gcps[1]) == (
            [5e5, 5e5 + 9, 5e5],
            UTM,
        )


def test_existing_files_are_safe(tmp_path, run):
    image, labels = (
        write_raster(tmp_path / "i.tif", base_scene()),
        write_raster(tmp_path / "l.tif", LABELS),
    )
    old = tmp_path / "old.tif"
    old.write_text("earlier")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    new = tmp_path / "new.tif"
    for options, message in (
        (["-o", old], "--overwrite"),
        (["-o", new, "--confidence", old], "--overwrite"),
        (["-o", image, "--overwrite"], "also an input"),
        (["-o", labels, "--overwrite"], "also an input"),
        (["-o", new, "--confidence", new], "two outputs"),
        (["-o", new, "--confidence", tmp_path / "c.png"], "must end in"),
        (["-o", tmp_path / "nowhere" / "map.tif"], "does not exist"),
    ):
        result = run("pixels", "classify", image, "--labels", labels, *options, fails=True)
        assert message in result.stderr
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_overwriting_removes_the_old_maps_side_files(tmp_path, model):
    for suffix in ("", ".aux.xml", ".ovr", ".vat.dbf"):
        (tmp_path / f"map.tif{suffix}").write_text("stale")
    pixels.classify(base_scene(), model, tmp_path / "map.tif", overwrite=True)
    assert [path.name for path in tmp_path.iterdir()] == ["map.tif"]


def test_an_interrupted_run_leaves_the_earlier_map(tmp_path, model):
    def interrupt(task, done, total):
        if done == 2:
            raise KeyboardInterrupt

    path = tmp_path / "map.tif"
    path.write_text("earlier")
    with pytest.raises(KeyboardInterrupt):
        pixels.classify(base_scene(), model, path, overwrite=True, tile_size=16, progress=interrupt)
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [
        ("map.tif", "earlier")
    ]


@pytest.mark.parametrize("room", [100, 5_000, 60_000])
def test_a_full_disk_leaves_nothing_half_written(tmp_path, model, room):
    image = np.tile(base_scene(), (10, 10, 1))
    outputs = {"output": tmp_path / "map.tif", "typicality": tmp_path / "t.tif", "compress": "none"}
    pixels.predict(image, model)  # compiling writes files too
    with room_for(room), pytest.raises(OutputError, match="disk full"):
        pixels.classify(image, model, **outputs)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("name", "cog", "last"),
    [("m.png", False, ""), ("m.png", False, ".aux.xml"), ("m.tif", True, "")],
)
def test_a_disk_that_fills_at_the_end_of_a_copy(tmp_path, model, monkeypatch, name, cog, last):
    image = write_raster(tmp_path / "image.tif", base_scene()) if last else base_scene()
    (folder := tmp_path / "out").mkdir()
    copy = rasterio.shutil.copy

    def copy_without_room(source, target, **options):
        copy(source, target, **options)
        os.truncate(f"{target}{last}", Path(f"{target}{last}").stat().st_size - 10)

    monkeypatch.setattr(rasterio.shutil, "copy", copy_without_room)
    with pytest.raises(OutputError, match="disk full"):
        pixels.classify(image, model, folder / name, cog=cog)
    assert not list(folder.iterdir())
