import base64
import csv
import json
import re
import shutil
import subprocess
import sys

import numpy as np
import pytest

from bayesight.cli.photos import orient
from bayesight.photos import OrientationModel
from tests.photos.synthetic import meadow, save


def rows(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def everything_in(report):
    """The page's text, and the bytes of every picture in it."""
    page = report.read_bytes()
    return page + b"".join(map(base64.b64decode, re.findall(rb'base64,([^"]+)', page)))


def test_train_classify_inspect_and_their_reports(run, sorted_folder, tmp_path):
    folder = tmp_path / "private-folder"
    shutil.copytree(sorted_folder / "meadow", folder / "1")
    shutil.copytree(sorted_folder / "room", folder / "<b>$room$")
    (folder / "1" / "bad.jpg").write_text("not a photo")
    model, table = tmp_path / "m.model", tmp_path / "t.csv"
    trained = run(
        "photos", "train", folder, "-o", model, "--report", tmp_path / "a.html", fails=True
    )
    assert trained.stderr.count("bad.jpg is damaged") == 1
    assert re.search(r"Metadata +Content +Both", trained.stdout)

    settings = ["--model", model, "--explain", "--json", "--report", tmp_path / "b.html"]
    printed = json.loads(
        run("photos", "classify", folder, "-o", table, *settings, fails=True).stdout
    )
    assert printed["counts"] == {"1": 20, "<b>$room$": 20, "(unreadable)": 1}
    first = rows(table)[0]
    assert list(first)[:5] == ["file", "predicted", "confidence", "p_1", "p_<b>$room$"]
    assert (first["file"], first["predicted"]) == (str(folder / "1" / "00.jpg"), "1")
    assert "texture (+" in first["reason"]
    classes = json.loads(run("inspect", model, "--json").stdout)["classes"]
    assert [own["name"] for own in classes] == ["1", "<b>$room$"]
    assert "light value" in run("inspect", model).stdout

    for report in ("a.html", "b.html"):
        content = everything_in(tmp_path / report)
        assert all(
            part in content for part in (b"Least certain", b"The network", b"&lt;b&gt;", b"JFIF")
        )
        for secret in (b"Private Owner", b"SERIAL77", b"SECRET-DATUM", b"private-folder", b"<b>"):
            assert secret not in content


def test_orient_changes_files_only_when_asked_and_can_undo(run, orientation_model, tmp_path):
    orientation_model.save(model := tmp_path / "m.model")
    photo, table = save(tmp_path / "in" / "a.jpg", np.rot90(meadow(99))), tmp_path / "t.csv"
    original, command = (
        photo.read_bytes(),
        ["photos", "orient", photo.parent, "--model", model, "-o", table],
    )
    run(*command, "--report", tmp_path / "r.html")
    (row,) = rows(table)
    assert (list(row), row["rotate"]) == (["file", "rotate", "confidence"], "90")
    assert "turn 90°" in (tmp_path / "r.html").read_text("utf-8")
    assert "already exists" in run(*command, "--apply", fails=True).stderr
    assert photo.read_bytes() == original
    assert "Photos turned: 1" in run(*command, "--apply", "--overwrite").stdout
    assert photo.read_bytes() != original
    for again in (["--apply", "--overwrite"], ["--overwrite"]):
        assert "needed to undo" in run(*command, *again, fails=True).stderr
    run("photos", "undo", table)
    assert photo.read_bytes() == original
    run(*command, "--overwrite")


def test_a_broken_link_is_one_skipped_photo(run, tmp_path):
    save(tmp_path / "a.jpg", meadow(0))
    (tmp_path / "b.jpg").symlink_to("gone.jpg")
    result = run("photos", "orient", tmp_path, "-o", tmp_path / "t.csv", "--json", fails=True)
    assert list(json.loads(result.stdout)["skipped"]) == [str(tmp_path / "b.jpg")]
    assert len(rows(tmp_path / "t.csv")) == 1


def test_training_orientation(run, sorted_folder, tmp_path):
    settings = ["--orientation", "-o", tmp_path / "m", "--json", "--report", tmp_path / "r.html"]
    printed = json.loads(run("photos", "train", sorted_folder / "meadow", *settings).stdout)
    assert printed["held_out"]["accuracy"] == 1
    assert "upright photos turned" in (tmp_path / "r.html").read_text("utf-8")
    assert "layout" in run("inspect", tmp_path / "m").stdout


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (["-o", "a.jpg", "--overwrite"], "a table must end in"),
        (["-o", "t.csv", "--priors", "attic=0.5"], "no class 'attic'"),
        (["-o", "t.csv", "--model", "a.jpg"], "not a bayesight model"),
        (["-o", "t.csv", "--dinov2-folder", "."], "model.safetensors|'dinov2' extra"),
    ],
)
def test_refusals_leave_nothing_behind(run, tmp_path, monkeypatch, settings, message):
    monkeypatch.chdir(tmp_path)
    photo = save(tmp_path / "a.jpg", meadow(0))
    assert re.search(message, run("photos", "classify", ".", *settings, fails=True).stderr)
    assert list(tmp_path.iterdir()) == [photo]


def test_the_built_in_models_need_no_heavy_import(tmp_path):
    script = f"""
import sys
from bayesight import photos
file = {str(save(tmp_path / "a.jpg", meadow(0)))!r}
print(photos.classify(file).predicted, photos.orient(file).degrees)
print([m for m in ("numba", "scipy", "sklearn", "huggingface_hub") if m in sys.modules])
"""
    printed = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    assert printed.stdout.splitlines() == ["['outdoor'] [0]", "[]"]


def test_the_help_states_the_real_threshold():
    (option,) = (each for each in orient.params if each.name == "abstain_below")
    assert f"{OrientationModel.built_in().sure_enough} if built in" in option.help
