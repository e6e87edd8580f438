import numpy as np

from tests.guides import run_examples
from tests.video import clips


def test_the_video_guide(tmp_path, run):
    clips.write(tmp_path / "road.mp4", clips.base_clip(), codec="libx264")
    variables = run_examples("docs/video.md", tmp_path, run)
    assert variables["counts"].of_line(1) == {"left": 0, "right": 1}
    assert (tmp_path / "events.csv").read_text() == (tmp_path / "crossings.csv").read_text()
    assert [len(boxes) for boxes in variables["boxes"]] == [0] * 100 + [1] * 70 + [0] * 50
    np.testing.assert_allclose(variables["background"], 120, atol=8)
