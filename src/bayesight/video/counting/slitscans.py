"""Pictures of what lay on each line, for a report."""

from collections.abc import Sequence

import numpy as np

from bayesight.types import Array
from bayesight.video.background.grid import WorkingGrid
from bayesight.video.counting.events import Crossing, SlitScan
from bayesight.video.counting.slit import Slit
from bayesight.video.scan import Step

_FRAMES = 900  # in one picture
_MOST_PICTURES = 12  # of a line
_MOST_UNJUDGED = 4


class SlitScanner:
    """Of a long video it keeps the pictures with the most doubt in them."""

    def __init__(self, slits: Sequence[Slit], grid: WorkingGrid) -> None:
        self._slits, self._grid = slits, grid
        self._seconds: list[float] = []
        self._columns: list[list[Array]] = [[] for _ in slits]
        self._scans: list[list[SlitScan]] = [[] for _ in slits]

    def watch(self, step: Step, candidates: Sequence[Crossing]) -> None:
        self._seconds.append(step.seconds)
        for slit, columns in zip(self._slits, self._columns, strict=True):
            columns.append(step.found.planes[:, *slit.cells][:, slit.proper])
        if len(self._seconds) == _FRAMES:
            self._close(candidates, _MOST_UNJUDGED)

    def finish(self, candidates: Sequence[Crossing]) -> list[SlitScan]:
        self._close(candidates, 0)
        return [scan for scans in self._scans for scan in scans]

    def _close(self, candidates: Sequence[Crossing], spared: int) -> None:
        for line, (columns, scans) in enumerate(zip(self._columns, self._scans, strict=True), 1):
            if columns:
                picture = self._grid.rgb(np.stack(columns, axis=-1))
                scans.append(SlitScan(line, np.array(self._seconds), picture))
                columns.clear()
            while len(scans) > _MOST_PICTURES + spared:
                own = [(c.seconds, c.p_crossing) for c in candidates if c.line == line]
                times, chances = np.reshape(own, (-1, 2)).T
                doubts = [
                    (chances * (1 - chances)) @ ((times >= s.seconds[0]) & (times <= s.seconds[-1]))
                    for s in scans[: len(scans) - spared]
                ]
                del scans[int(np.argmin(doubts))]
        self._seconds = []
