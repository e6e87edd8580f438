"""Tables of points as labels and as the reference, and the CRS that they are taken to be in."""

import json

import numpy as np
import pytest
import rasterio.warp
import tifffile
from numpy.testing import assert_array_equal
from rasterio import Affine
from rasterio.crs import CRS

from bayesight.errors import BayesightWarning, InputError
from bayesight.io.labels import open_labels
from bayesight.io.raster.grid import Grid
from bayesight.io.scenes.scene import Scene
from tests.scenes import TRANSFORM, TRUTH, UTM, base_scene

GRID = Grid(20, 20, TRANSFORM, CRS.from_string(UTM))
ROWS, COLUMNS = (axis.ravel() for axis in np.mgrid[0:20:3, 1:20:4])
X, Y = 500_005.0 + 10 * COLUMNS, 4_999_995.0 - 10 * ROWS
LON, LAT = rasterio.warp.transform(UTM, "EPSG:4326", X, Y)
ZONE_32 = rasterio.warp.transform(UTM, "EPSG:32632", X, Y)
COVER = np.array(["bog", "wood"])[TRUTH[ROWS, COLUMNS] - 1]
ODD = np.arange(len(X)) % 2 == 1


def write(folder, columns, separator=",", decimal="."):
    columns = {"cover": COVER} | columns
    cells = ([f'"{c}"'.replace(".", decimal) for c in column] for column in columns.values())
    rows = [columns, *zip(*cells, strict=True)]
    (folder / "points.csv").write_text("\n".join(map(separator.join, rows)))
    return folder / "points.csv"


def assert_placed(path, grid=GRID):
    expected = np.full((20, 20), -1)
    expected[ROWS, COLUMNS] = TRUTH[ROWS, COLUMNS] - 1
    assert_array_equal(open_labels(path, grid).read(grid.window).classes, expected)


@pytest.mark.parametrize(
    "columns",
    [
        {"Latitude (N)": LAT, "Longitude (E)": LON},
        {"decimalLongitude": LON, "decimalLatitude": LAT, "x": COLUMNS, "y": COLUMNS},
        {"POINT_X": X, "POINT_Y": Y},
        {"X": LON, "Y": LAT},
        {"Northing": Y, "Easting": X},
        {"row": ROWS, "col": COLUMNS},
        {"axis-0": ROWS - 0.4, "axis-1": COLUMNS + 0.4},
        {"x": ZONE_32[0], "y": ZONE_32[1], "crs": ["EPSG:32632", *[""] * (len(X) - 1)]},
        {"x": np.where(ODD, ZONE_32[0], X), "y": np.where(ODD, ZONE_32[1], Y), "epsg": 32633 - ODD},
        {"WKT": [f"POINT ({x} {y})" for x, y in zip(X, Y, strict=True)]},
    ],
    ids=lambda columns: ",".join(columns),
)
def test_the_columns_say_where_the_points_are(tmp_path, columns):
    assert_placed(write(tmp_path, columns))


def test_decimal_commas(tmp_path):
    assert_placed(write(tmp_path, {"lon": LON, "lat": LAT}, ";", ","))


@pytest.mark.parametrize(
    ("columns", "grid", "message"),
    [
        ({"x": ZONE_32[0], "y": ZONE_32[1]}, GRID, "Add a column 'crs'"),
        ({"x": COLUMNS, "y": ROWS}, GRID, "do not lie on the image"),
        ({"x": LAT, "y": LON}, GRID, "swapped"),
        ({"a": X, "b": Y}, GRID, "Its columns are cover, a, b"),
        ({"x": X, "y": Y, "crs": ["UTM"] * len(X)}, GRID, "row 2, column 'crs' holds 'UTM'"),
        ({"lon": LON, "lat": ["45°09'N"] * len(X)}, GRID, "row 2, column 'lat'"),
        ({"lon": LON, "lat": LAT}, Grid(99, 99), "not georeferenced"),
        (
            {"x": LON, "y": LAT},
            Grid(20, 20, Affine(1e6, 0, -1e7, 0, -1e6, 1e7), CRS.from_epsg(3857)),
            "both as degrees and in EPSG:3857",
        ),
    ],
)
def test_points_that_cannot_be_placed_for_sure_are_refused(tmp_path, columns, grid, message):
    with pytest.raises(InputError, match=message):
        open_labels(write(tmp_path, columns), grid)


def test_cures_name_no_option_of_the_table_commands(tmp_path):
    points = write(tmp_path, {"x": [15.001] * len(X), "y": [45.153] * len(X)}, ";", ",")
    with pytest.raises(InputError, match=r"thousands\. Save the table as xlsx\.$"):
        open_labels(points, GRID)
    points.write_bytes("x,y,c\n1,2,forêt".encode("cp1252"))
    with pytest.raises(InputError, match=r"or xlsx\.$"):
        open_labels(points, GRID)


def test_fijis_points_may_be_in_microns(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", TRUTH, imagej=True, metadata={"unit": "um"})
    calibrated = Scene(tmp_path / "a.tif").grid
    assert_placed(write(tmp_path, {"X": COLUMNS + 0.5, "Y": ROWS + 0.5}), calibrated)
    points = write(tmp_path, {"X": COLUMNS + 0.65, "Y": ROWS + 0.65})
    assert_placed(points, Grid(20, 20))
    with pytest.raises(InputError, match="microns"):
        open_labels(points, calibrated)


def test_rows_with_gaps_are_named(tmp_path):
    points = write(tmp_path, {"x": ["", *X[1:]], "y": Y, "cover": [*COVER[:-1], "#N/A"]})
    with pytest.warns(BayesightWarning) as said:
        assert open_labels(points, GRID).legend.names == ("bog", "wood")
    assert [str(each.message).split("left out: ")[1] for each in said] == ["2.", f"{len(X) + 1}."]


def test_a_survey_trains_and_scores_a_map(work, run):
    points = write(work.folder, {"lon": LON, "lat": LAT})
    assert_array_equal(work.classify(base_scene(), points, "--method", "lda"), TRUTH)
    write(work.folder, {"x": [0, *X[1:]], "y": Y, "cover": [*COVER[:-1], "bog"]})
    result = run("evaluate", work.map, "--truth", points, "--json")
    assert json.loads(result.stdout)["confusion"] == [[20, 1], [0, 13]]
    assert "lie off the map" in result.stderr
