"""From seconds of video to the time of day."""

import re
from datetime import date, datetime, time, timedelta

from bayesight.errors import InputError
from bayesight.io.video.source import VideoSource
from bayesight.run import option

Start = datetime | time


def start_time(given: Start | str, source: VideoSource) -> Start:
    """When the first frame was taken. The source must have given that frame."""
    if not isinstance(given, str):
        return given
    text, later = re.sub(r"(?<![^ T])(?=\d:)", "0", given.strip()), timedelta()
    if text.lower() == "now":
        return datetime.now().astimezone()
    if text.lower() == "file":
        if not source.created:
            raise InputError(
                f"{source.name} does not say when it was made. Give the time of its first "
                f"frame, as in {option('start', '2024-05-14T07:30:00')}."
            )
        text, later = source.created, timedelta(seconds=source.skipped)
    try:
        if ":" in text[:3]:
            return time.fromisoformat(text)
        if ":" in text:  # a day alone would be taken for its midnight
            return datetime.fromisoformat(text) + later
    except ValueError:
        pass
    raise InputError(
        f"{text!r} is not a start time, such as 2024-05-14T07:30:00, 07:30, file or now."
    )


def since_midnight(start: Start) -> float:
    return 3600 * start.hour + 60 * start.minute + start.second + start.microsecond / 1e6


def clock_time(start: Start, seconds: float, precision: str = "seconds") -> str:
    """In ISO 8601, with a date and an offset if the start has them."""
    later = timedelta(seconds=round(seconds, 3))
    if isinstance(start, datetime):
        return (start + later).isoformat(" ", precision)
    return (datetime.combine(date.min, start) + later).timetz().isoformat(precision)
