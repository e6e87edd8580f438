import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage
from scipy.spatial import KDTree

from bayesight.errors import LimitError
from bayesight.io.raster.grid import Window
from bayesight.paint.workspaces.pixels.sheet import Sheet, stored_blocks
from bayesight.paint.workspaces.pixels.strokes import Stroke, painted_blocks
from tests.paint.strokes import fill, rectangle

WHOLE = Window(0, 0, 300, 530)
points = st.tuples(st.floats(-40, 570, width=32), st.floats(-40, 340, width=32))
ROWS, COLUMNS = np.mgrid[:300:3, :530:3] + 0.5


def after(tool, path, radius=1, window=WHOLE):
    stroke = Stroke(tool=tool, code=1, points=path, radius=radius)
    parts = painted_blocks(Sheet("", window, {}), stroke)
    return Sheet("", window, stored_blocks(parts, ()).get("", {}))


@given(st.lists(points, min_size=1, max_size=4), st.floats(1, 40))
def test_a_brush_marks_the_pixels_within_its_radius(path, radius):
    painted = after("brush", path, radius).read(WHOLE)[::3, ::3]
    distance = shapely.distance(shapely.LineString(path[:1] + path), shapely.points(COLUMNS, ROWS))
    assert painted[distance < radius - 1e-4].all()
    assert not painted[distance > radius + 1e-4].any()


@given(st.lists(points, min_size=3, max_size=7, unique=True))
def test_a_polygon_marks_the_pixels_inside_it_even_if_it_crosses_itself(corners):
    painted, polygon = after("polygon", corners).read(WHOLE)[::3, ::3], shapely.Polygon(corners)
    clear = shapely.distance(polygon.exterior, shapely.points(COLUMNS, ROWS)) > 1e-4
    assert (painted == shapely.contains_xy(polygon, COLUMNS, ROWS))[clear].all()


def test_a_dense_scribble_is_painted_whole():
    path = 150 + np.random.default_rng(0).normal(0, 30, (5000, 2))
    painted = after("brush", path.tolist(), 4).read(WHOLE)[::3, ::3]
    dense = np.linspace(path[:-1], path[1:], 40).reshape(-1, 2)
    distance = KDTree(dense).query(np.dstack([COLUMNS, ROWS]), distance_upper_bound=8)[0]
    assert painted[distance < 4].all()
    assert not painted[distance > 7].any()


def test_the_finest_brush_marks_the_pixel_under_it_and_leaves_no_gap():
    assert np.argwhere(after("brush", [(256.1, 3.9)], 0.01).read(WHOLE)).tolist() == [[3, 256]]
    line = after("brush", [(3.2, 7.9), (400.6, 290.1)], 0.01).read(WHOLE)
    assert ndimage.label(line, np.ones((3, 3)))[1] == 1


def test_nothing_is_painted_beyond_the_image():
    (block,) = after("polygon", rectangle(290, 520, 400, 600)).blocks.values()
    assert block.counts == {1: 100}
    assert not after("brush", [(-50, -50)], 5).blocks


def test_erasing_and_deleting_remove_only_their_own_pixels(session):
    fill(session, 1, 0, 0, 10, 10)
    fill(session, 2, 0, 5, 10, 20)
    assert session.painting.counts == {1: 50, 2: 150}
    fill(session, 0, 0, 0, 5, 20)
    assert session.painting.counts == {1: 25, 2: 75}
    session.remove_class(2)
    assert session.painting.counts == {1: 25}


@pytest.mark.parametrize("level", [1, 4, 8, 9])
def test_one_pixel_shows_at_every_zoom(level):
    far = after("brush", [(515.5, 271.5)], 0.1).read(Window(0, 0, 200, 300), level)
    assert np.argwhere(far).tolist() == [[271 >> level, 515 >> level]]


def test_a_huge_stroke_is_refused():
    with pytest.raises(LimitError, match="Zoom in"):
        after("polygon", rectangle(0, 0, 10**5, 10**5), window=Window(0, 0, 10**5, 10**5))
