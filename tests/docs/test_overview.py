import re

import numpy as np
import pytest

from scripts.api_reference import PAGE, reference, undescribed
from tests.guides import ROOT, run_examples
from tests.scenes import TRAINING_BOXES, TRUTH, base_scene, read_raster, write_raster, write_shapes

PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]


def test_the_readme(tmp_path, run):
    write_raster(tmp_path / "scene.tif", base_scene())
    write_shapes(tmp_path / "fields.gpkg", TRAINING_BOXES, cover=["forest", "water"])
    run_examples("README.md", tmp_path, run)
    for name in ("map.tif", "cover.tif"):
        np.testing.assert_array_equal(read_raster(tmp_path / name), TRUTH)


def test_coming_from_scikit_learn(tmp_path, run):
    assert run_examples("docs/coming-from.md", tmp_path, run)["accuracy"] > 0.95


def test_the_api_reference_is_current():
    assert PAGE.read_text("utf-8") == reference(), "run: ./run python scripts/api_reference.py"


def test_the_api_reference_describes_everything():
    assert undescribed() == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_links_lead_somewhere(page):
    broken = []
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(f"{file}#{anchor}")
    assert broken == []


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.M)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
