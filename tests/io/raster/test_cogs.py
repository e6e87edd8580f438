"""Cloud-optimised GeoTIFFs: written, and read from a server on the loopback interface."""

import json
import re
import subprocess
import sys
from pathlib import Path
from urllib.request import urlopen

import numpy as np
import pytest
import rasterio.shutil
import tifffile

from bayesight import pixels
from bayesight.errors import InputError
from bayesight.io.raster.gdal import open_dataset
from bayesight.io.raster.grid import Window
from bayesight.io.scenes.bands import identify
from tests.pixels.fields import fields, hidden
from tests.scenes import read_raster, write_raster


@pytest.fixture(scope="module")
def scene(tmp_path_factory):
    """A COG whose nodata is a mask of its own, a model, and the map."""
    folder = tmp_path_factory.mktemp("cog")
    image, _, labels = fields((600, 700))
    plain = write_raster(folder / "plain.tif", image)
    with open_dataset(plain, "r+") as dataset:
        dataset.write_mask(np.tri(600, 700, 500, dtype=bool))
    rasterio.shutil.copy(plain, folder / "scene.tif", driver="COG", blocksize=128)
    model = pixels.train(folder / "scene.tif", labels, method="qda")
    return folder / "scene.tif", model, pixels.predict(folder / "scene.tif", model).classes


def test_the_output_has_the_layout_of_a_cog(scene, tmp_path):
    file, model, expected = scene
    pixels.classify(file, model, tmp_path / "m.tif", probabilities=tmp_path / "p.tif", cog=True)
    for name in ("m.tif", "p.tif"):
        with tifffile.TiffFile(tmp_path / name) as tiff:
            pages = list(tiff.pages)
            assert [page.shape[:2] for page in pages] == [(600, 700), (300, 350)]
            assert all(page.is_tiled for page in pages)
            # Every directory first, then the smallest overview, and tiles in reading order.
            offsets = [page.offset for page in pages]
            offsets += [offset for page in reversed(pages) for offset in page.dataoffsets]
            assert offsets == sorted(offsets)
    with open_dataset(tmp_path / "m.tif") as ours, open_dataset(file) as theirs:
        assert (ours.crs, ours.transform, ours.nodata) == (theirs.crs, theirs.transform, 0)
        assert (ours.tags()["CLASS_1_NAME"], ours.colormap(1)[1]) == ("1", (68, 119, 170, 255))
        np.testing.assert_array_equal(ours.read(1), expected)
    overview, blocks = tifffile.imread(tmp_path / "m.tif", key=1), expected.reshape(300, 2, 350, 2)
    assert (blocks == overview[:, None, :, None]).any(axis=(1, 3)).all(), "classes were averaged"
    assert not hidden(tmp_path)


@pytest.fixture
def serve(scene, monkeypatch):
    """The address of `flaky_server.py`."""
    monkeypatch.setattr("bayesight.io.raster.remote.PAUSES", [0] * 8)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    command = [sys.executable, Path(__file__).with_name("flaky_server.py"), scene[0]]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        yield f"http://127.0.0.1:{server.stdout.readline().strip()}"
        server.kill()


def counts(url):
    with urlopen(f"{url}?counts") as answer:
        return json.load(answer)


def test_a_small_window_fetches_a_small_part(scene, serve):
    url = f"{serve}/none/0/0/scene.tif"
    remote, local = (pixels.Scene(each).read(Window(0, 0, 99, 99)) for each in (url, scene[0]))
    np.testing.assert_array_equal(remote.values, local.values)
    assert counts(url)["bytes"] < scene[0].stat().st_size / 10


@pytest.mark.parametrize("fault", ["cut", "hang-up", "busy"])
def test_dropped_connections_change_nothing(scene, serve, tmp_path, fault):
    """Whichever request fails: for the size, the header, the tiles or the mask."""
    for first in range(9):
        url = f"{serve}/{fault}/{first}/11/scene.tif"
        pixels.classify(url, scene[1], tmp_path / "map.tif", tile_size=256, overwrite=True)
        np.testing.assert_array_equal(read_raster(tmp_path / "map.tif"), scene[2])
        assert counts(url)["faults"] > 0


def test_a_request_that_stalls_is_made_again(scene, serve, monkeypatch):
    monkeypatch.setenv("GDAL_HTTP_LOW_SPEED_TIME", "1")
    url = f"{serve}/stall/6/99/scene.tif"
    np.testing.assert_array_equal(pixels.predict(url, scene[1]).classes, scene[2])
    assert counts(url)["faults"] == 1


def test_a_vrt_of_urls(scene, serve, tmp_path):
    rasterio.shutil.copy(scene[0], vrt := tmp_path / "scene.vrt", driver="VRT")
    text = re.sub(r"(<SourceFilename)[^<]*", r"\1>/vsicurl/URL", vrt.read_text())
    for first in range(4):
        url = f"{serve}/cut/{first}/11/scene.tif"
        vrt.write_text(text.replace("URL", url))
        np.testing.assert_array_equal(pixels.predict(vrt, scene[1]).classes, scene[2])
        assert counts(url)["faults"] > 0


def test_a_header_that_arrives_without_its_mask_is_not_believed(scene, serve):
    with tifffile.TiffFile(scene[0]) as tiff:
        mask_directory = tiff.pages[1].offset
    for first in range(1, 7):
        remote = pixels.Scene(f"{serve}/cut-{mask_directory}/{first}/99/scene.tif")
        assert not remote.read(Window(0, 600, 10, 700)).valid.any()


def test_a_server_that_stays_down_is_an_error_and_leaves_nothing(scene, serve, tmp_path):
    with pytest.raises(InputError, match=r"Cannot read http.*9 tries"):
        pixels.classify(f"{serve}/cut/7/1/scene.tif", scene[1], tmp_path / "map.tif")
    assert not list(tmp_path.iterdir())


def test_a_wrong_address_is_not_tried_again(serve):
    url = f"{serve}/absent/0/1/scene.tif"
    with pytest.raises(InputError, match="404"):
        pixels.Scene(url)
    assert counts(url)["faults"] <= 3


def test_a_server_without_ranges_is_not_tried_again(serve):
    url = f"{serve}/whole/0/1/scene.tif"
    with pytest.raises(InputError, match="Range"):
        pixels.Scene(url).read(Window(0, 0, 600, 700))
    assert counts(url)["faults"] <= 4


def test_the_secrets_of_an_address_reach_no_message_or_band_name(serve):
    signed = serve.replace("//", "//ann:hunter2@") + "/{}/scene.tif?sig=hunter2.b%2F&v=1"
    for fault in ("absent/0/1", "cut/7/1"):
        with pytest.raises(InputError, match=r"scene\.tif") as refusal:
            pixels.Scene(signed.format(fault)).read(Window(0, 0, 600, 700))
        assert "hunter2" not in str(refusal.value)
    assert identify(1, "", signed.format("none")).name == "scene"
