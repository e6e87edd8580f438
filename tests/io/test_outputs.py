import os
import subprocess
import sys
from pathlib import Path

import pytest

from bayesight.errors import OutputError
from bayesight.io import outputs
from bayesight.io.outputs import atomic_output

HALFWAY = """
import sys
from bayesight.io.outputs import atomic_output
with atomic_output(sys.argv[1], overwrite=True) as draft:
    draft.write_text("slow")
    open(f"{draft}.aux.xml", "w").close()
    print(flush=True)
    sys.stdin.read()
"""


def halfway(path):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    process = subprocess.Popen([sys.executable, "-c", HALFWAY, path], **pipes)
    assert process.stdout.readline()
    return process


def write(path, text, overwrite=False):
    with atomic_output(path, overwrite) as draft:
        draft.write_text(text)


def test_a_later_run_clears_what_a_killed_one_left_of_the_same_output(tmp_path):
    path, other = tmp_path / "map.tif", tmp_path / "other.tif"
    path.write_text("earlier")
    for output in (path, other):
        with halfway(output) as process:
            process.kill()
    assert path.read_text() == "earlier"
    assert len(list(tmp_path.iterdir())) == 5
    for file in tmp_path.iterdir():
        os.utime(file, (0, 0))
    write(path, "next", overwrite=True)
    assert sorted(file.name[:6] for file in tmp_path.iterdir()) == [".other", ".other", "map.ti"]


def test_the_draft_of_a_run_that_is_alive_is_left_alone(tmp_path):
    path = tmp_path / "map.tif"
    with halfway(path) as process:
        write(path, "quick")
    assert process.returncode == 0
    assert path.read_text() == "slow"


def test_of_two_runs_that_finish_together_only_one_wins(tmp_path, monkeypatch):
    path, check = tmp_path / "map.tif", outputs._check_target
    looks = []

    def overtaken_after_any_later_look(*arguments):
        check(*arguments)
        if looks:
            path.write_text("rival")
        looks.append(arguments)

    monkeypatch.setattr(outputs, "_check_target", overtaken_after_any_later_look)
    write(path, "first")
    assert len(looks) == 1
    assert path.read_text() == "first"


@pytest.mark.parametrize("links", [True, False])
def test_the_slower_of_two_runs_is_refused(tmp_path, monkeypatch, links):
    def refuse(*_):
        raise PermissionError

    if not links:
        monkeypatch.setattr(Path, "hardlink_to", refuse)
    path = tmp_path / "map.tif"
    with pytest.raises(OutputError, match="already exists"), atomic_output(path) as draft:  # noqa: PT012
        draft.write_text("slow")
        write(path, "quick")
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_text() == "quick"


def test_a_private_output_stays_private(tmp_path):
    path = tmp_path / "patients.csv"
    path.touch(0o600)
    write(path, "new", overwrite=True)
    assert path.stat().st_mode & 0o777 == 0o600


def test_the_longest_name_can_be_written(tmp_path):
    path = tmp_path / ("図" * ((os.pathconf(tmp_path, "PC_NAME_MAX") - 4) // 3) + ".csv")
    write(path, "long")
    assert path.read_text() == "long"
