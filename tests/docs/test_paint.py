import numpy as np
import pytest

from tests.guides import run_examples
from tests.paint.discs import write_discs
from tests.scenes import TRAINING_BOXES, TRUTH, base_scene, read_raster, write_raster, write_shapes
from tests.video import clips


@pytest.fixture
def opened(monkeypatch):
    """Each server, as if interrupted at once. The browser tests use the server itself."""
    servers = []
    monkeypatch.setattr("uvicorn.Server.run", lambda server, _: servers.append(server))
    monkeypatch.setattr("webbrowser.open", lambda _: True)
    return servers


def test_the_paint_guide(tmp_path, run, opened):
    image = base_scene()
    write_raster(tmp_path / "scene.tif", image)
    for band in range(3):
        write_raster(tmp_path / f"T33_B0{band + 2}.tif", image[..., band])
    write_shapes(tmp_path / "fields.gpkg", TRAINING_BOXES, cover=["forest", "water"])
    write_discs(tmp_path / "micrographs", pictures=2)
    export = run_examples("docs/paint.md", tmp_path, run)["export"]
    assert len(opened) == 4
    np.testing.assert_array_equal(read_raster(export.folder / "map.tif"), TRUTH)


def test_the_guide_to_checking(tmp_path, run, opened):
    write_raster(tmp_path / "scene.tif", base_scene())
    write_raster(tmp_path / "map.tif", TRUTH.astype(np.uint8))
    write_discs(tmp_path / "dishes")
    clips.write(tmp_path / "road.avi", clips.ground(30))
    run_examples("docs/checking.md", tmp_path, run)
    assert len(opened) == 3
