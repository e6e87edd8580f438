"""Another tool's boxes, in the MOTChallenge format."""

import re
import warnings
from pathlib import Path

import numpy as np

from bayesight.errors import InputError, MismatchError
from bayesight.types import Array, PathLike
from bayesight.video.detection.linking import Look, linked
from bayesight.video.tracking.trail import Trail

_PATIENCE = 1.0  # seconds for which an object may go unseen
_FORM = "Each line must begin frame,id,left,top,width,height, in pixels and with frames from 1."


def _check_header(path: PathLike, header: str) -> None:
    """Corners, centres or another order of columns would be read as boxes in the wrong place."""
    names = header.lower().lstrip("# ").split("," if "," in header else None)
    _, _, left, _, width, height, *_ = *names, *[""] * 6
    if re.search("cent|cx|x_?c(?!o)", left) or "w" not in width or "h" not in height:
        raise InputError(f"{path} has the columns {header[:80]!r}. {_FORM}")


class MotFile:
    def __init__(self, path: PathLike) -> None:
        self._path = path
        try:
            lines = Path(path).read_text("utf-8-sig").strip().splitlines()
            header = lines.pop(0) if lines and re.match(r"(?i)\W*[a-z]", lines[0]) else None
            lines = [line.replace(",", " ") for line in lines]
            columns = range(min(len(lines[0].split()), 7)) if lines else None
            with warnings.catch_warnings(action="ignore"):  # of an empty file
                table = np.loadtxt(lines, ndmin=2, usecols=columns)
        except (OSError, ValueError) as error:
            raise InputError(f"Cannot read {path} ({error}). {_FORM}") from None
        if header:
            _check_header(path, header)
        if table.shape[1] < 6 or not np.isfinite(table).all():
            raise InputError(f"{path} does not hold boxes in the MOT format. {_FORM}")
        if (first := table[:, 0].min()) < 1:
            raise InputError(f"{path} numbers its frames from {first:g}. {_FORM}")
        if table[:, 2:6].max() <= 1:
            raise InputError(f"The boxes of {path} are shares of the frame. {_FORM}")
        scores = table[:, 6] if table.shape[1] > 6 else np.ones(len(table))
        # Tools score on scales of their own, and one with no score writes -1.
        good = np.quantile(scores[scores > 0], 0.6) if scores.max() > 0 else 0
        table = np.column_stack([table[:, :6], np.minimum(scores / good, 1) if good else scores**0])
        table = table[(table[:, 4:] > 0).all(axis=1)]  # a score of 0 marks a box to be ignored
        if not len(table):
            raise InputError(f"No box of {path} has a width and a height. {_FORM}")
        self._table = table[np.argsort(table[:, 0], kind="stable")]
        # Untracked boxes all have one id, usually -1.
        self._tracked = table[:, 1].min(initial=0) >= 0 and (
            len(np.unique(table[:, :2], axis=0)) == len(table)
        )

    def check_fits(self, width: int, height: int) -> None:
        centres = self._table[:, 2:4] + self._table[:, 4:6] / 2
        if 10 * np.count_nonzero((centres > [width, height]).any(axis=1)) > len(centres):
            raise MismatchError(
                f"Many boxes of {self._path} lie outside the {width} x {height} frame. "
                "Were they found in another video, or at another size?"
            )

    def trails(self, factor: int, rate: float) -> dict[int, tuple[Trail, Array]]:
        """At a working size `factor` times smaller, in a video of `rate` frames a second."""
        looks = [
            Look(
                int(rows[0, 0]),
                np.hstack([rows[:, 2:4], rows[:, 2:4] + rows[:, 4:6]]) / factor,
                rows[:, 6:],
                rows[:, 1].astype(np.intp) if self._tracked else None,
            )
            for rows in np.split(self._table, np.flatnonzero(np.diff(self._table[:, 0])) + 1)
        ]
        return linked(looks, lambda *_: np.zeros(2), _PATIENCE * rate)
