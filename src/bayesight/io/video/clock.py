"""From a source's timestamps, which may stray, repeat or start again, to times that only rise."""

from collections.abc import Iterator
from typing import TypeVar

T = TypeVar("T")

_JUMP = 1.0  # seconds
_LONGEST_PAUSE = 30 * 24 * 3600.0  # after a longer one, it is the clock that was set


def without_strays(stamped: Iterator[tuple[T, float | None]]) -> Iterator[tuple[T, float | None]]:
    """Drop a stamp that jumps away for one frame. Only a frame that jumps waits for the next."""
    last = None
    current = next(stamped, None)
    while current:
        (item, stamp), following = current, None
        if stamp is not None and last is not None and abs(stamp - last) > _JUMP:
            following = next(stamped, None)
            later = following[1] if following else None
            if later is not None and abs(later - last) < abs(later - stamp):
                stamp = None
        yield item, stamp
        last = last if stamp is None else stamp
        current = following or next(stamped, None)


class Clock:
    """Seconds since the first frame."""

    def __init__(self) -> None:
        self._origin: float | None = None
        self._stamp: float | None = None
        self._seconds: float | None = None
        self._earliest = 0.0

    def restart(self, seconds: float) -> None:
        """The next stamp is of another clock, and its frame comes at `seconds` or just after."""
        self._origin = self._stamp = None
        self._earliest = seconds

    def tick(self, stamp: float | None, interval: float) -> float:
        """A frame with no stamp of its own comes `interval` after the last."""
        last = self._seconds
        self._seconds = 0.0 if last is None else max(last + interval, self._earliest)
        if stamp is not None and stamp != self._stamp:
            self._stamp = stamp
            if (
                self._origin is None
                or last is None
                or not -_JUMP < stamp - self._origin - last < _LONGEST_PAUSE
            ):
                self._origin = stamp - self._seconds
            elif stamp - self._origin > last:
                self._seconds = stamp - self._origin
            else:  # frames out of order: wait for the stamps to catch up
                self._seconds = last + interval / 100
        return self._seconds
