import numpy as np
import pytest

from tests.guides import run_examples
from tests.scenes import LABELS, TRUTH, base_scene, read_raster, write_raster


@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning:rioxarray")
def test_the_scale_guide(tmp_path, run):
    pytest.importorskip("rioxarray")
    for folder in ("images", "labels"):
        (tmp_path / folder).mkdir()
    for seed, name in enumerate(["scene", "images/a", "images/b"]):
        write_raster(tmp_path / f"{name}.tif", base_scene(seed=seed))
    for name in ("labels.tif", "labels/a_mask.png"):
        write_raster(tmp_path / name, LABELS)
    assert run_examples("docs/scale.md", tmp_path, run)["failed"] == []
    for name in ("maps/b.tif", "python-maps/b.tif", "from-cube.tif", "map.vrt"):
        np.testing.assert_array_equal(read_raster(tmp_path / name), TRUTH)
