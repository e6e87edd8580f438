import csv
import io
import json
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from bayesight import video
from bayesight.errors import MismatchError
from bayesight.paint import VideoReview
from bayesight.paint.workspaces.review.findings import Ruling
from bayesight.paint.workspaces.review.session import CountingPlan
from benchmarks.painter import server
from tests.paint.strokes import client_of, finished
from tests.video import clips

PLAN = CountingPlan(lines=[clips.LINE], zone=None)


@pytest.fixture
def clip(tmp_path):
    return clips.write(tmp_path / "road.avi", clips.base_clip())


def totals(review):
    return {each.direction: (each.count, *each.interval) for each in review.state().totals}


def events(folder):
    with (folder / "events.csv").open(encoding="utf-8-sig") as file:
        return [(row["direction"], float(row["p_crossing"])) for row in csv.DictReader(file)]


def test_totals_and_intervals_follow_the_rulings_and_outlast_the_server(clip, monkeypatch):
    counts = video.count(clip, [clips.LINE])
    (seen,) = (replace(each, label="car", confidence=0.9) for each in counts.crossings)
    doubts = [replace(seen, p_crossing=0.6), replace(seen, frame=51, seconds=2, p_crossing=0.3)]
    crowded = counts.revised(doubts, [video.Crowding(1, 1, 7, (0, 4))])
    monkeypatch.setattr(video, "count", lambda *_, **__: crowded)
    with VideoReview(clip) as review:
        review.draw(PLAN)
        review.count().wait()
        count, low, high = totals(review)["right"]
        assert low < high > count + 3
        first, second, likely, unlikely = review.episodes()
        assert (first.start, first.end, second.end, likely.p_crossing) == (1, 4, 7, 0.6)
        for episode, holds in ((first, True), (second, True), (likely, False), (unlikely, True)):
            review.rule(Ruling(line=1, name=episode.name, holds=holds))
        added = {"seconds": 3, "direction": "left"}
        review.rule(Ruling(line=1, name="added 1", holds=True, added=added))
        review.draw(CountingPlan(lines=[(0, 30, 159, 30), clips.LINE], zone=None))
        assert review.state().totals is None
    with VideoReview(clip) as review:
        review.draw(PLAN)
        assert totals(review) == {"left": (1, 1, 1), "right": (1, 1, 1)}
        assert events(finished(review.start_export()).folder) == [("right", 1), ("left", 1)]
        by_class = {each.label for each in review.counts().totals() if each.crossings}
        assert by_class == {"car", "unknown"}


def test_a_loop_shows_the_object_on_the_line_at_its_time(clip):
    with VideoReview(clip) as review:
        review.draw(PLAN)
        review.count().wait()
        (episode,) = review.episodes()
        wanted = {"line": 1, "start": episode.start, "end": episode.end}
        answer = client_of(review).get("api/loop", params=wanted).raise_for_status()
    layout, sheet = json.loads(answer.headers["layout"]), Image.open(io.BytesIO(answer.content))
    left, top, right, bottom = layout["box"]
    shown = np.argmin(np.abs(np.subtract(layout["seconds"], episode.seconds)))
    row, column = divmod(int(shown), layout["columns"])
    place = column * (right - left) + 80 - left, row * (bottom - top) + 60 - top
    assert sheet.getpixel(place) == pytest.approx(clips.RED, abs=25)


def test_rulings_are_not_laid_on_another_recording_of_the_same_camera(clip):
    with VideoReview(clip) as review:
        review.draw(PLAN)
    clips.write(clip, clips.base_clip()[:200])
    with pytest.raises(MismatchError, match="another video"):
        VideoReview(clip)


def test_a_line_is_drawn_counted_and_corrected_in_the_browser(clip, painter):
    page = painter.page
    with server("video", "review", clip) as (_, address):
        painter.open(address)
        page.get_by_role("button", name="most paths cross").wait_for()
        with painter.changing():
            painter.tap((80, 10), (80, 110))
        page.get_by_role("button", name="Count", exact=True).dblclick(delay=80)
        expect(page.locator(".total strong")).to_have_text(["0", "1"])
        page.get_by_label("Crossings").get_by_role("button").first.tap()
        page.get_by_role("button", name="Add left").tap()
        expect(page.locator(".total strong")).to_have_text(["1", "1"])
        painter.press("x")
        expect(page.locator(".total strong")).to_have_text(["1", "0"])
        painter.press("Escape")
        painter.press("Control+z")
        expect(page.get_by_text("Does this one cross, going right?")).to_be_visible()
        painter.press("x")
        expect(page.locator(".total strong")).to_have_text(["1", "0"])
        page.get_by_role("button", name="Export", exact=True).click()
        page.get_by_role("dialog", name="Exported").wait_for()
    assert events(clip.with_name("road.avi.review") / "export-1") == [("left", 1)]
