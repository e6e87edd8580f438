import numpy as np

from tests.guides import run_examples
from tests.scenes import LABELS, base_scene, read_raster, write_raster


def test_the_default_model_guide(tmp_path, run):
    write_raster(tmp_path / "scene.tif", base_scene([[60, 80, 100, 300], [160, 140, 120, 90]]))
    write_raster(tmp_path / "labels.tif", LABELS)
    values = run_examples("docs/default-model.md", tmp_path, run)["values"]
    assert values.shape == (20, 20, 7)
    for name in ("features.tif", "planes.tif"):
        np.testing.assert_array_equal(read_raster(tmp_path / name), values)
