import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from bayesight.errors import InputError, LimitError
from bayesight.io.raster.grid import Window
from bayesight.paint.workspaces.pixels import edits
from bayesight.paint.workspaces.pixels.sheet import Sheet
from tests.paint.strokes import rectangle

BLANK = Sheet(Window(0, 0, 300, 530), edits.starting_classes())
points = st.tuples(st.floats(-40, 570, width=32), st.floats(-40, 340, width=32))


def after(edit, sheet=BLANK):
    return sheet.overlaid(edit.blocks)


@given(st.lists(points, min_size=1, max_size=4), st.floats(1, 40))
def test_a_brush_marks_the_pixels_within_its_radius(path, radius):
    painted = after(edits.brush(BLANK, 2, path, radius)).read(BLANK.window)[::5, ::5]
    rows, columns = np.mgrid[:300:5, :530:5] + 0.5
    distance = shapely.distance(shapely.LineString(path[:1] + path), shapely.points(columns, rows))
    assert (painted[distance < 0.98 * radius] == 2).all()
    assert (painted[distance > 1.02 * radius] == 0).all()


def test_the_finest_brush_still_marks_the_pixel_under_it():
    painted = after(edits.brush(BLANK, 1, [(256.1, 3.9)], 0.01)).read(BLANK.window)
    assert np.argwhere(painted).tolist() == [[3, 256]]


def test_a_polygon_that_crosses_itself_fills_both_lobes():
    sheet = after(edits.polygon(BLANK, 1, [(0, 0), (100, 100), (100, 0), (0, 100)]))
    assert sheet.counts[1] == pytest.approx(5000, abs=110)


def test_nothing_is_painted_beyond_the_image():
    assert after(edits.polygon(BLANK, 1, rectangle(290, 520, 400, 600))).counts == {1: 100}
    assert not edits.brush(BLANK, 1, [(-50, -50)], 5).blocks


def test_erasing_and_deleting_remove_only_their_own_pixels():
    sheet = after(edits.polygon(BLANK, 1, rectangle(0, 0, 10, 10)))
    sheet = after(edits.polygon(sheet, 2, rectangle(0, 5, 10, 20)), sheet)
    assert sheet.counts == {1: 50, 2: 150}
    assert after(edits.polygon(sheet, 0, rectangle(0, 0, 5, 20)), sheet).counts == {1: 25, 2: 75}
    assert after(edits.remove_class(sheet, 2), sheet).counts == {1: 50}


@pytest.mark.parametrize("level", [1, 4, 8, 9])
def test_one_pixel_shows_at_every_zoom(level):
    sheet = after(edits.brush(BLANK, 1, [(515.5, 271.5)], 0.1))
    far = sheet.read(Window(0, 0, 200, 300), level)
    assert np.argwhere(far).tolist() == [[271 >> level, 515 >> level]]


def test_a_huge_stroke_is_refused():
    vast = Sheet(Window(0, 0, 10**5, 10**5), BLANK.classes)
    with pytest.raises(LimitError, match="Zoom in"):
        edits.polygon(vast, 1, rectangle(0, 0, 10**5, 10**5))


@pytest.mark.parametrize("name", ["", "  ", "class 2", "a" * 81, "bell\a", "half\ud800"])
def test_bad_names_are_refused(name):
    with pytest.raises(InputError):
        edits.rename(BLANK, 1, name)


def test_new_classes_differ_from_all_others_up_to_the_limit():
    sheet = Sheet(BLANK.window, edits.rename(BLANK, 1, "Class 3").classes)
    while len(sheet.classes) < 255:
        sheet = Sheet(sheet.window, edits.add_class(sheet).classes)
    for part in ("code", "id", "name", "colour"):
        assert len({getattr(each, part) for each in sheet.classes}) == 255
    with pytest.raises(LimitError):
        edits.add_class(sheet)
