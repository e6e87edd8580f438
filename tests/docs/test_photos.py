import numpy as np
import pytest

from tests.guides import run_examples
from tests.photos.synthetic import meadow, room, save, sorted_photos


@pytest.mark.filterwarnings("ignore::bayesight.errors.BayesightWarning")
def test_the_photos_guide(tmp_path, run):
    sorted_photos(tmp_path / "Sorted", count=5)
    save(tmp_path / "Pictures" / "a.jpg", room(9))
    scan = save(tmp_path / "Scans" / "a.jpg", np.rot90(meadow(9)))
    original = scan.read_bytes()
    run_examples("docs/photos.md", tmp_path, run)
    assert "a.jpg,room," in (tmp_path / "sorted.csv").read_text()
    assert "a.jpg,90," in (tmp_path / "mine-turns.csv").read_text()
    assert ">room<" in (tmp_path / "Pictures" / "a.jpg.xmp").read_text()
    assert scan.read_bytes() == original


def test_the_photos_reference(tmp_path, run):
    variables = run_examples("docs/photos-reference.md", tmp_path, run)
    assert variables["posterior"]["in"] == pytest.approx(0.6 * 0.23 / (0.6 * 0.23 + 0.1 * 0.62))
