import numpy as np
import pytest

from tests.guides import run_examples
from tests.scenes import TRAINING_BOXES, TRUTH, base_scene, read_raster, write_raster, write_shapes


@pytest.mark.filterwarnings("ignore::bayesight.errors.BayesightWarning")
def test_the_new_scenes_guide(tmp_path, run):
    write_raster(tmp_path / "june.tif", base_scene())
    write_raster(tmp_path / "july.tif", 1.3 * base_scene(seed=1))
    write_shapes(tmp_path / "fields.gpkg", TRAINING_BOXES, cover=["forest", "water"])
    light = run_examples("docs/new-scenes.md", tmp_path, run)["light"]
    np.testing.assert_allclose(light.gain, 1.3, atol=0.02)
    np.testing.assert_array_equal(read_raster(tmp_path / "july-map.tif"), TRUTH)
