import csv
import json

import numpy as np
import pytest

from tests.guides import run_examples
from tests.products import packed, reflectance, write_safe
from tests.scenes import TRAINING_BOXES, TRUTH, read_raster, write_shapes


def test_from_products_to_an_area(tmp_path, run):
    stripes = np.arange(20)[:, None].repeat(20, 1) // 4 % 3
    for year, days in {2022: ("0410", "0610", "0810"), 2023: ("0420", "0725")}.items():
        for n, day in enumerate(days):
            cloud = stripes == n
            values = reflectance(year + n, cloud=cloud)
            product = write_safe(tmp_path / str(year), values, f"{year}{day}", cloud=cloud)
        packed(product, "zip")
    write_shapes(tmp_path / "fields.gpkg", TRAINING_BOXES, cover=["grass", "soil"])
    answers = []

    def as_an_analyst(*words):
        if words[0] == "evaluate":
            with (tmp_path / "points.csv").open(encoding="utf-8-sig") as file:
                points = list(csv.DictReader(file))
            with (tmp_path / "checked.csv").open("w", newline="") as file:
                table = csv.DictWriter(file, points[0])
                table.writeheader()
                for point in points:
                    west = float(point["x"]) < 500_100
                    table.writerow(point | {"reference": "grass" if west else "soil"})
            answers.append(json.loads(run(*words, "--json").stdout))
        run(*words)

    result = run_examples("docs/satellite.md", tmp_path, as_an_analyst)["result"]
    for mapped in (result.classes, *(read_raster(tmp_path / f) for f in ("final.tif", "2023.tif"))):
        np.testing.assert_array_equal(mapped, TRUTH)
    assert answers[0]["adjusted"]["area"] == pytest.approx({"grass": 2e4, "soil": 2e4}, rel=1e-3)
