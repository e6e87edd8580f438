"""A batch keeps an output only if it would write the very same one."""

import os
import shutil
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import rasterio.shutil

from bayesight import BayesightWarning, pixels
from bayesight.errors import OutputError
from bayesight.pixels.folders import batch
from bayesight.run import running
from tests.pixels.fields import fields
from tests.scenes import read_raster, write_raster

IMAGE, _, LABELS = fields((60, 60))
OTHER = fields((60, 60), seed=1)[0]


@pytest.fixture
def model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("images").mkdir()
    return pixels.train(IMAGE, LABELS, method="qda")


def statuses(model, images="images", **options):
    return [
        each.status for each in pixels.classify_folder(images, model, "maps", **options).outcomes
    ]


def assert_refused(model, images="images", **options):
    with pytest.raises(OutputError, match="not made from the same"):
        statuses(model, images, **options)


def test_one_layer_is_not_kept_as_another(model):
    write_raster(Path("images/a.tif"), IMAGE)
    statuses(model, confidence="extra")
    assert_refused(model, typicality="extra")
    assert_refused(model, probabilities="extra")
    assert statuses(model, confidence="extra", probabilities="shares") == ["written"]
    assert statuses(model, probabilities="shares") == ["kept"]


def test_a_new_release_resumes_a_batch(model, monkeypatch):
    write_raster(Path("images/a.tif"), IMAGE)
    statuses(model)
    monkeypatch.setattr("bayesight.__version__", "99.0")
    monkeypatch.setitem(pixels.Scene.__init__.__kwdefaults__, "new_option", 1)
    assert statuses(replace(model, summary="In other words.")) == ["kept"]
    assert_refused(model, pixels.Folder("images", nodata=0))
    assert_refused(pixels.train(OTHER, LABELS, method="qda"))


def test_a_change_behind_a_vrt_is_noticed(model):
    rasterio.shutil.copy(write_raster(Path("source.tif").absolute(), IMAGE), "images/a.vrt", "VRT")
    statuses(model)
    write_raster(Path("source.tif"), OTHER)
    assert_refused(model)


def test_a_change_behind_an_envi_header_is_noticed(model):
    write_raster(Path("images/a.dat"), IMAGE, driver="ENVI")
    statuses(model)
    np.moveaxis(OTHER, -1, 0).tofile("images/a.dat")
    assert_refused(model)


def test_a_side_file_counts_only_if_it_changes_the_image(model):
    write_raster(Path("images/a.tif"), IMAGE)
    statuses(model)
    side, text = Path("images/a.tif.aux.xml"), '<PAMDataset><PAMRasterBand band="1">{}'
    text += "</PAMRasterBand></PAMDataset>"
    side.write_text(text.format('<Metadata><MDI key="STATISTICS_MEAN">1</MDI></Metadata>'))
    assert statuses(model) == ["kept"]
    side.write_text(text.format("<NoDataValue>1000</NoDataValue>"))
    assert_refused(model)


def test_an_image_of_the_same_size_and_time_is_told_apart(model):
    os.utime(write_raster(Path("images/a.tif"), IMAGE), (0, 0))
    statuses(model)
    shutil.copytree("images", "moved")
    assert statuses(model, "moved") == ["kept"]
    os.utime(write_raster(Path("images/a.tif"), OTHER), (0, 0))
    assert_refused(model)


def test_a_mask_in_memory_counts_whole(model):
    xr = pytest.importorskip("xarray")
    write_raster(Path("images/a.tif"), IMAGE)
    mask = xr.DataArray(np.ones((60, 60), np.uint8), dims=("y", "x"))
    statuses(model, pixels.Folder("images", mask=mask))
    assert statuses(model, pixels.Folder("images", mask=mask.copy())) == ["kept"]
    mask[30, 30] = 0
    assert_refused(model, pixels.Folder("images", mask=mask))


def test_a_mask_may_be_a_zarr_store(model):
    pytest.importorskip("zarr")
    image = write_raster(Path("images/a.tif"), IMAGE)
    pixels.classify(image, model, "mask.zarr")
    assert statuses(model, pixels.Folder("images", mask="mask.zarr")) == ["written"]
    pixels.classify(image, model, "mask.zarr", reject=0.5, overwrite=True)
    assert_refused(model, pixels.Folder("images", mask="mask.zarr"))


def test_python_resumes_the_command_and_force_tries_only_what_failed(model, run):
    write_raster(Path("images/a.tif"), IMAGE)
    write_raster(Path("images/b.tif"), IMAGE / 1e4)
    model.save("m")
    run("pixels", "classify", "images", "--model", "m", "-o", "maps", fails=True)
    assert statuses("m", force=True) == ["kept", "written"]
    assert_refused("m")


def test_a_failure_says_that_an_older_map_is_still_there(model):
    write_raster(Path("images/a.tif"), IMAGE)
    statuses(model)
    Path("images/a.tif").write_text("no image")
    with pytest.warns(BayesightWarning, match="still there"):
        assert statuses(model, overwrite=True) == ["failed"]
    assert_refused(model)


def test_a_worker_that_was_given_up_on_may_finish_first(model, monkeypatch):
    write_raster(Path("images/a.tif"), IMAGE)
    twins = [lambda: statuses(model)]
    monkeypatch.setattr(batch, "remove_drafts", lambda outputs: None)  # a worker leaves them
    assert statuses(model, progress=lambda *_: twins and twins.pop()()) == ["written"]
    assert not twins
    np.testing.assert_array_equal(read_raster("maps/a.tif"), pixels.predict(IMAGE, model).classes)


def test_a_workers_own_folder_of_the_same_name_is_refused(model):
    def elsewhere(work, items, most_per_task):
        Path("maps").rename("the users")
        Path("maps").mkdir()
        with running(workers=None):
            yield from map(work, items)

    write_raster(Path("images/a.tif"), IMAGE)
    workers = SimpleNamespace(threads=1, map=elsewhere)
    with running(workers=workers), pytest.raises(OutputError, match="A worker cannot see"):
        statuses(model)


def test_what_many_images_share_is_said_of_three_and_counted_for_the_rest(model):
    for number in range(8):
        write_raster(Path(f"images/{number}.tif"), IMAGE[..., :1])
    with pytest.warns(BayesightWarning) as warned:
        done = pixels.classify_folder("images", model, "maps")
    starts = [str(each.message).partition(" failed: ")[0] for each in warned]
    assert starts == [*(str(Path(f"images/{n}.tif")) for n in range(3)), "5 more of the images"]
    assert all("bands" in outcome.error for outcome in done.outcomes)
