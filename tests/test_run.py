import threading
from pathlib import Path

import pytest

from bayesight import pixels
from bayesight.errors import InputError, kept_warnings, warn
from bayesight.io.scenes.scene import Scene
from bayesight.run import current, each_file, job, option, ordered_map, running
from tests.pixels.fields import fields


def test_one_thread_means_one_thread_in_every_step(monkeypatch):
    image, _, labels = fields((600, 600))
    image[..., 1] *= (labels > 0) & (labels < 4) & (image[..., 0] > 1200)  # the survey reads it all
    readers, read = set(), Scene.read
    monkeypatch.setattr(Scene, "read", lambda *a: readers.add(threading.get_ident()) or read(*a))
    scene = pixels.Scene(image, nodata=0)
    model = pixels.train(scene, labels, method="qda", threads=1, tile_size=64)
    pixels.predict(scene, model, threads=1, tile_size=64)
    assert readers == {threading.get_ident()}


def test_a_job_inherits_what_it_is_not_given():
    @job
    def inner(threads=None):
        return current().threads

    with running(threads=3):
        assert (inner(), inner(None), inner(2)) == (3, 3, 2)
        assert list(ordered_map(lambda _: inner(), range(4))) == [1] * 4
    assert inner() is None


def test_a_batch_names_the_file_in_every_message():
    def work(file):
        if file.stem == "b":
            raise InputError("It is damaged.")
        warn("It is dark.")
        return file.stem

    with kept_warnings() as said:
        done = each_file(work, [Path("a.png"), Path("b.png")], "Reading")
    assert (done.results, list(done.skipped)) == (["a"], [Path("b.png")])
    assert said == ["a.png: It is dark.", "Skipped: b.png: It is damaged."]
    with pytest.raises(InputError, match="None of the 2"):
        each_file(work, [Path("b.png"), Path("b.jpg")], "Reading")


@pytest.mark.parametrize(
    ("arguments", "keyword", "flag"),
    [
        (("tile_size",), "tile_size=", "--tile-size"),
        (("method", "qda"), "method='qda'", "--method qda"),
        (("force", True), "force=True", "--force"),
        (("adapt", False), "adapt=False", "--no-adapt"),
        (("k", ..., "-k"), "k=", "-k"),
        (("ignore", "row no"), "ignore='row no'", "--ignore 'row no'"),
    ],
)
def test_options_are_named_as_the_user_writes_them(arguments, keyword, flag):
    assert option(*arguments) == keyword
    with running(command_line=True):
        assert option(*arguments) == flag
