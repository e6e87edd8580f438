"""Labels, masks and bands that lie in another CRS, across the date line or far from the image."""

import numpy as np
import pytest
import rasterio.warp
import shapely
from numpy.testing import assert_array_equal
from rasterio import Affine
from rasterio.control import GroundControlPoint
from rasterio.crs import CRS

from bayesight import pixels
from bayesight.errors import MismatchError
from bayesight.io.labels import open_labels
from bayesight.io.raster.gdal import open_dataset
from bayesight.io.raster.grid import Grid
from bayesight.io.raster.rasters import FileRaster
from bayesight.io.scenes.masks import open_mask
from bayesight.io.scenes.scene import Scene
from tests.scenes import (
    LABELS,
    SHIFTED,
    TRAINING_BOXES,
    TRANSFORM,
    TRUTH,
    UTM,
    base_scene,
    write_raster,
    write_shapes,
)

GRID = Grid(20, 20, TRANSFORM, CRS.from_string(UTM))
DEGREES = CRS.from_epsg(4326)


def ids_on(grid, source):
    labels = open_labels(source, grid)
    return np.array([*labels.legend.ids, -2, 0])[labels.read(grid.window).classes]


def moved(shapes, source, target):
    return shapely.transform(
        shapes, lambda at: np.transpose(rasterio.warp.transform(source, target, *at.T))
    )


@pytest.mark.parametrize("far", [(104, 0, 106, 1), (-170, -5, -160, 5)])
def test_shapes_on_the_far_side_of_the_earth_label_nothing(tmp_path, far):
    shapes = [*moved(TRAINING_BOXES, UTM, DEGREES), shapely.box(*far)]
    path = write_shapes(tmp_path / "l.gpkg", shapes, "EPSG:4326", id=[1, 2, 3])
    assert_array_equal(ids_on(GRID, path), LABELS)


def test_a_mask_of_half_the_world(tmp_path):
    meridian = moved(shapely.Point(500_100, 4_999_900), UTM, DEGREES).x
    path = write_shapes(tmp_path / "m.gpkg", [shapely.box(-180, -90, meridian, 90)], "EPSG:4326")
    assert_array_equal(open_mask(path, GRID).read(GRID.window), TRUTH == 1)


@pytest.mark.parametrize("west", [179, -181, 300])
@pytest.mark.parametrize("crs", ["EPSG:4326", "EPSG:4269", "EPSG:3857"])
def test_shapes_on_an_image_with_longitudes_past_180(tmp_path, west, crs):
    grid = Grid(20, 20, Affine(0.1, 0, west, 0, -0.1, 52), DEGREES)
    wests = (np.array([west, west + 1]) + 180) % 360 - 180
    boxes = moved(shapely.box(wests + 0.01, 51, wests + 0.99, 52), DEGREES, crs)
    assert_array_equal(
        ids_on(grid, write_shapes(tmp_path / "l.gpkg", boxes, crs, id=[1, 2])), LABELS
    )


@pytest.mark.parametrize(
    "grid",
    [
        Grid(20, 20, Affine(1e4, 0, 6e5, 0, -1e4, 6e6), CRS.from_epsg(32660)),
        Grid(20, 20, Affine(1e5, 0, -1e6, 0, -1e5, 1e6), CRS.from_epsg(3031)),
        Grid(20, 20, Affine(1.7e6, 0, -1.7e7, 0, -8e5, 8e6), CRS.from_string("ESRI:54009")),
    ],
    ids=["date line", "pole", "world"],
)
def test_points_in_degrees_on_awkward_images(tmp_path, grid):
    rows, columns = np.array([9, 9, 10, 10, 6, 13]), np.array([2, 9, 10, 17, 9, 10])
    points = shapely.points(*rasterio.transform.xy(grid.transform, rows, columns))
    path = write_shapes(
        tmp_path / "l.gpkg", moved(points, grid.crs, DEGREES), "EPSG:4326", id=range(1, 7)
    )
    assert ids_on(grid, path)[rows, columns].tolist() == [1, 2, 3, 4, 5, 6]


@pytest.mark.parametrize(
    "grid",
    [
        Grid(20, 20, Affine(1e3, 0, 5e5, 0, -1e3, 5e6), CRS.from_epsg(32610)),
        Grid(20, 20, Affine(0.01, 0, 237, 0, -0.01, 45), DEGREES),
        Grid(20, 20, Affine(0.01, 0, -123, 0, -0.01, 45), DEGREES),
    ],
)
@pytest.mark.parametrize("west", [-180, 0])
def test_a_raster_of_the_whole_world(tmp_path, grid, west):
    world = np.ones((18, 36), np.uint8)
    world[4, (-123 - west) % 360 // 10] = 7
    place = {"crs": DEGREES, "transform": Affine(10, 0, west, 0, -10, 90)}
    assert (ids_on(grid, write_raster(tmp_path / "l.tif", world, **place)) == 7).all()


def test_what_a_warped_file_does_not_reach_is_a_gap(tmp_path):
    files = [
        write_raster(tmp_path / "a.tif", TRUTH),
        write_raster(tmp_path / "b.tif", TRUTH[:15], nodata=None, **SHIFTED),
        write_raster(tmp_path / "c.tif", TRUTH[:15], nodata=2, **SHIFTED),
    ]
    missing, beyond = Scene(files).read(GRID.window).missing, np.indices((20, 20))[0] >= 15
    assert_array_equal(missing[1:], [beyond, beyond | (TRUTH == 2)])


def test_warping_does_not_change_what_zero_means(tmp_path):
    unused = write_raster(tmp_path / "a.tif", LABELS[:15], nodata=255, **SHIFTED)
    used = write_raster(tmp_path / "b.tif", LABELS[:15] - 1, nodata=255, **SHIFTED)
    assert [open_labels(path, GRID).legend.ids for path in (unused, used)] == [(1, 2), (0, 1)]


def test_far_finer_labels_are_read_in_pieces(tmp_path, monkeypatch):
    monkeypatch.setattr("bayesight.io.raster.align._MOST_SOURCE_PIXELS", 900)
    fine = LABELS.repeat(5, 0).repeat(5, 1)
    path = write_raster(tmp_path / "l.tif", fine, transform=Affine(2, 0, 5e5, 0, -2, 5e6))
    sizes, read = [], FileRaster.read
    monkeypatch.setattr(
        FileRaster, "read", lambda *a: sizes.append(np.prod(a[2].shape)) or read(*a)
    )
    assert_array_equal(ids_on(GRID, path), LABELS)
    assert max(sizes) <= 900


@pytest.mark.parametrize(
    "transform", [Affine(10, 0, 5e5, 0, 10, 5e6), Affine(8, 6, 5e5, 5, -9, 5e6)]
)
def test_south_up_and_sheared_images(tmp_path, transform):
    grid = Grid(20, 20, transform, GRID.crs)
    a, b, c, d, e, f = tuple(transform)[:6]
    boxes = [
        shapely.affinity.affine_transform(shapely.box(x, 0, x + 10, 10), [a, b, d, e, c, f])
        for x in (0, 10)
    ]
    path = write_shapes(tmp_path / "l.gpkg", moved(boxes, UTM, DEGREES), "EPSG:4326", id=[1, 2])
    assert_array_equal(ids_on(grid, path), LABELS)


def test_an_image_with_only_ground_control(tmp_path):
    points = [GroundControlPoint(r, c, 5 + c, 5 - r) for r, c in ((0, 0), (0, 9), (9, 0))]
    image = write_raster(tmp_path / "a.tif", base_scene(), gcps=points, transform=None, crs=CRS())
    pixels.classify(image, pixels.train(image, LABELS, method="lda"), tmp_path / "map.tif")
    with open_dataset(tmp_path / "map.tif") as dataset:
        assert [point.x for point in dataset.gcps[0]] == [5, 14, 5]
    degrees = write_shapes(tmp_path / "l.gpkg", [shapely.box(5, 1, 9, 4)], "EPSG:4326", id=[1])
    with pytest.raises(MismatchError, match="Rectify"):
        open_labels(degrees, Scene(image).grid)
