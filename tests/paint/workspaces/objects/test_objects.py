import csv
import shlex

import numpy as np
import pytest
from playwright.sync_api import expect

from bayesight import objects
from bayesight.paint import ObjectSession
from bayesight.paint.workspaces.objects.clicks import ObjectClick, with_click
from benchmarks.painter import server
from tests.paint.discs import CENTRES, IS_RED, write_discs
from tests.paint.strokes import client_of, finished, layer, whole
from tests.scenes import read_raster


def click(session, kind, disc, code=0):
    x, y = CENTRES[disc]
    session.click(0, ObjectClick(kind=kind, row=y, column=x, code=code))


def outlined(session, picture=0):
    while not (step := session.outline(picture)).done:
        assert not step.problem
    return step.found


def rows(path):
    with path.open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


@pytest.mark.filterwarnings("ignore::bayesight.errors.BayesightWarning")
def test_a_few_clicks_outline_name_and_count_all_the_pictures(tmp_path, run, monkeypatch):
    folder = write_discs(tmp_path / "dishes", pictures=2)
    with ObjectSession(folder) as session:
        for disc in range(6):
            click(session, "add", disc)
        for disc in range(8):
            click(session, "name", disc, 2 - IS_RED[disc])
    with ObjectSession(folder) as session:
        other = outlined(session, picture=1)
        assert (other.count, other.classes) == (20, {1: 10, 2: 10})
        outlined(session)
        click(session, "remove", 19)
        second, first = outlined(session, picture=1), outlined(session)
        drawn = layer(client_of(session), "outlines", whole(session))[0] > 0
        export = finished(session.start_export())

    for shown, row in zip((first, second), rows(export.folder / "counts.csv"), strict=True):
        assert (shown.count, shown.classes[2]) == (int(row["total"]), int(row["n_Class 2"]))
    labels = read_raster(export.folder / "instances" / "dish0.tif")
    assert labels[CENTRES[0][::-1]]
    assert not labels[CENTRES[19][::-1]]
    assert drawn[:, 1:][labels[:, 1:] != labels[:, :-1]].all()
    again = objects.classify(folder / "dish1.png", export.folder / "objects.model", force=True)
    assert again.counts.tolist() == [[second.classes[1], second.classes[2], 0]]
    monkeypatch.chdir(export.folder)
    run(*shlex.split(export.command)[1:])
    files = [row["file"] for row in rows(export.folder / "objects-again.csv")]
    assert files.count(str(folder / "dish1.png")) == second.count


@pytest.mark.parametrize(
    ("new", "left"),
    [
        (("remove", 1, 1), ["remove", "remove"]),
        (("name", 1, 1), ["add", "remove", "name"]),
        (("add", 8, 8), ["add", "name", "remove", "add"]),
        (("add", 21, 21), ["add", "name", "add"]),
        (("name", 21, 21), ["add", "name", "add", "name"]),
    ],
)
def test_a_click_replaces_only_those_that_it_contradicts(new, left):
    labels = np.zeros((30, 30), int)
    labels[:10, :10] = 1
    *before, new = (
        ObjectClick(kind=kind, row=row, column=column)
        for kind, row, column in [("add", 4, 4), ("name", 5, 5), ("remove", 20, 20), new]
    )
    after = with_click(before, new, labels, 10)
    assert [each.kind for each in after] == left
    assert with_click(after, new, labels, 10) == after


def test_objects_are_taught_by_touch_and_corrected(tmp_path, painter):
    page, folder = painter.page, write_discs(tmp_path / "dishes")
    with server("objects", "paint", folder) as (_, address):
        painter.open(address)
        painter.tap(*CENTRES[:6])
        expect(page.locator(".caption")).to_contain_text("Taught")
        expect(page.locator(".headline strong")).to_have_text("20")
        painter.inspect(CENTRES[19])
        expect(page.locator(".headline strong")).not_to_have_text("20")
        expect(page.locator(".caption")).to_contain_text("Taught")
        count = page.locator(".headline strong").inner_text()
        page.get_by_role("button", name="Export", exact=True).click()
        expect(page.get_by_role("dialog")).to_contain_text(f"{count} objects")
