import numpy as np

from tests.guides import run_examples
from tests.scenes import TRAINING_BOXES, TRUTH, base_scene, read_raster, write_raster, write_shapes


def test_the_pixels_guide(tmp_path, run):
    image = base_scene()
    write_raster(tmp_path / "scene.tif", image)
    for band in range(3):
        write_raster(tmp_path / f"T33_B0{band + 2}.tif", image[..., band])
    write_shapes(tmp_path / "fields.gpkg", TRAINING_BOXES, cover=["forest", "water"])
    result = run_examples("docs/pixels.md", tmp_path, run)["result"]
    for mapped in (
        result.classes,
        *(read_raster(tmp_path / name) for name in ("map.tif", "cover.tif")),
    ):
        np.testing.assert_array_equal(mapped, TRUTH)
