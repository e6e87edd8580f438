import subprocess
import sys

import numpy as np
import pytest
import tifffile

READ = """
import resource, sys
resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))
from bayesight.io.scenes.scene import Scene
scene = Scene(sys.argv[1])
print(scene.read(scene.grid.window).values.sum())
"""


def test_more_pages_than_a_process_may_hold_files(tmp_path):
    pytest.importorskip("resource")
    stack = np.arange(80 * 8 * 8, dtype=np.uint16).reshape(80, 8, 8)
    tifffile.imwrite(file := tmp_path / "stack.tif", stack, photometric="minisblack")
    assert int(subprocess.check_output([sys.executable, "-c", READ, file])) == stack.sum()
