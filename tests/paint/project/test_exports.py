import json
import shutil
import subprocess
import sys

import pytest

from bayesight.paint import Session
from bayesight.paint.project.exports import quoted
from tests.paint.strokes import client_of, finished, paint_halves

WORDS = ["a&b $c's.tif", "--priors=1=0.5,2=3", "it\u2019s `x` (1);@y", "-o", "C:\\my maps\\é.tif"]


@pytest.mark.parametrize("shell", ["sh", "pwsh"])
def test_every_word_of_a_command_reaches_the_program_as_it_is(shell):
    if not shutil.which(shell):
        pytest.skip(f"there is no {shell} on PATH")
    echo = [sys.executable, "-c", "import json, sys; print(json.dumps(sys.argv[1:]))"]
    command = quoted([*echo, *WORDS], powershell=shell == "pwsh")
    printed = subprocess.run([shell, "-c", command], capture_output=True, check=True).stdout
    assert json.loads(printed) == WORDS


def test_earlier_exports_are_offered_after_a_restart(image, open_session):
    with Session(image) as session:
        paint_halves(session)
        for _ in range(2):
            finished(session.start_export(labels_only=True))
    client = client_of(open_session(image))
    assert [each["name"] for each in client.get("api/exports").json()] == ["export-2", "export-1"]
    stored = session.folder / "export-1" / "labels.tif"
    assert client.get("api/exports/export-1/labels.tif").content == stored.read_bytes()
