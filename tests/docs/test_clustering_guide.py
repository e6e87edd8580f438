import numpy as np

from tests.guides import run_examples
from tests.scenes import TRUTH, base_scene, read_raster, write_raster


def test_the_clustering_guide(tmp_path, run):
    write_raster(tmp_path / "scene.tif", base_scene())
    numbers = run_examples("docs/clustering.md", tmp_path, run)["numbers"]
    np.testing.assert_array_equal(numbers == numbers[0, 0], TRUTH[0, 0] == TRUTH)
    np.testing.assert_array_equal(read_raster(tmp_path / "two.tif"), numbers)
    assert len(np.unique(read_raster(tmp_path / "named.tif"))) == 2
