import base64
import io
import re

import numpy as np
import pytest
from matplotlib.figure import Figure
from PIL import Image

from bayesight import pixels
from bayesight.report.figures.gaussians import draw_ellipse
from tests.scenes import LABELS, TRAINING_BOXES, TRUTH, base_scene, write_shapes

SCRIPT = "<script>alert(1)</script> $\\bad{$"


def pictures(page):
    sources = re.findall(r'src="data:image/png;base64,([^"]+)"', page)
    return [np.array(Image.open(io.BytesIO(base64.b64decode(source)))) for source in sources]


def test_the_report_is_offline_shows_the_map_and_keeps_names_as_text(work, tmp_path):
    labels = write_shapes(tmp_path / "l.gpkg", TRAINING_BOXES, kind=[SCRIPT, "other"])
    work.classify(base_scene(), labels, "--report", tmp_path / "r.html")
    page = (tmp_path / "r.html").read_text("utf-8")
    assert "<script" not in page
    assert "&lt;script&gt;" in page
    assert set(re.findall(r'(?:src|href)="(data:|#|.)', page)) == {"data:", "#"}
    colours = np.array([[0x44, 0x77, 0xAA, 255], [0xEE, 0x66, 0x77, 255]])
    np.testing.assert_array_equal(pictures(page)[1], colours[TRUTH - 1])
    for topic in ("Held-out accuracy", "Jeffries-Matusita", "eigenvectors", "mislabelled"):
        assert topic in page


def test_the_share_without_data_is_told(work, tmp_path):
    image = base_scene().astype(float)
    image[-len(image) // 4 :] = np.nan
    work.train(base_scene(), LABELS, "--method", "qda")
    work.classify(image, None, "--report", tmp_path / "r.html")
    assert "25.0% of the image is nodata" in (tmp_path / "r.html").read_text("utf-8")


@pytest.mark.parametrize("bands", [1, 2])
def test_reports_of_training_and_of_a_saved_model(work, tmp_path, bands):
    image = base_scene()[..., :bands]
    work.train(image, LABELS, "--method", "qda", "--report", tmp_path / "train.html")
    work.classify(image, None, "--report", tmp_path / "map.html")
    trained, mapped = ((tmp_path / name).read_text("utf-8") for name in ("train.html", "map.html"))
    assert len(pictures(trained)) == len(pictures(mapped)) + 1  # the labels are not saved
    assert ("pairs of bands" in mapped) == (bands > 1)


def test_the_preview_of_a_large_scene_is_every_nth_pixel():
    image = np.tile(base_scene(), (3, 107, 1))
    model = pixels.train(base_scene(), LABELS, method="qda")
    preview = pixels.classify(image, model, None, preview=True, tile_size=32).preview
    np.testing.assert_array_equal(preview.layers["classes"], np.tile(TRUTH, (3, 107))[::3, ::3])


def test_an_ellipse_holds_95_percent_of_its_gaussian():
    mean, covariance = np.array([3.0, -2]), np.array([[4, -1.5], [-1.5, 1]])
    ax = Figure().add_subplot()
    draw_ellipse(ax, mean, covariance, "red")
    outline = ax.patches[0].get_patch_transform().transform_path(ax.patches[0].get_path())
    points = np.random.default_rng(0).multivariate_normal(mean, covariance, 20_000)
    assert outline.contains_points(points).mean() == pytest.approx(0.95, abs=0.01)
