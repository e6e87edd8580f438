"""Runs the examples of a page of the manual."""

import contextlib
import re
import shlex
from pathlib import Path

ROOT = Path(__file__).parents[1]


def run_examples(page, folder, run):
    """Run every `python` block, and every `bayesight` line of `sh` blocks, in `folder`.

    The caller puts the files that the page names there. `text` and `console` blocks only
    illustrate. Returns the variables that the Python examples leave behind.
    """
    blocks = re.findall(
        r"^```(sh|python)\n(.*?)^```", (ROOT / page).read_text("utf-8"), re.M | re.S
    )
    assert blocks
    variables = {}
    with contextlib.chdir(folder):
        for language, code in blocks:
            if language == "python":
                exec(compile(code, page, "exec"), variables)
                continue
            for line in code.replace("\\\n", " ").splitlines():
                words = shlex.split(line, comments=True)
                if words[:1] == ["bayesight"]:
                    run(*(found for word in words[1:] for found in _expand(word)))
    return variables


def _expand(word):
    return sorted(map(str, Path().glob(word))) if "*" in word else [word]
