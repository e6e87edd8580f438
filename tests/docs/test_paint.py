import numpy as np

from tests.guides import run_examples
from tests.scenes import TRAINING_BOXES, TRUTH, base_scene, read_raster, write_raster, write_shapes


def test_the_paint_guide(tmp_path, run, monkeypatch):
    image, opened = base_scene(), []
    write_raster(tmp_path / "scene.tif", image)
    for band in range(3):
        write_raster(tmp_path / f"T33_B0{band + 2}.tif", image[..., band])
    write_shapes(tmp_path / "fields.gpkg", TRAINING_BOXES, cover=["forest", "water"])
    # As if interrupted at once; the browser tests use the server itself.
    monkeypatch.setattr("uvicorn.Server.run", lambda server, _: opened.append(server))
    monkeypatch.setattr("webbrowser.open", lambda _: True)
    export = run_examples("docs/paint.md", tmp_path, run)["export"]
    assert len(opened) == 3
    np.testing.assert_array_equal(read_raster(export.folder / "map.tif"), TRUTH)
