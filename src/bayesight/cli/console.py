"""What commands print: results on stdout, progress on stderr."""

import contextlib
import json
import math
import sys
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import click

from bayesight.run import Progress

# The key under which the click context lists this run's warnings.
WARNINGS = "bayesight.warnings"
_SECONDS_BEFORE_BAR = 1.0
_SECONDS_BETWEEN_BARS = 0.1
_SECONDS_BETWEEN_LOG_LINES = 10.0


def print_json(result: Mapping[str, Any]) -> None:
    """Print strict JSON: arrays as lists, NaN and infinity as null, and this run's warnings."""
    warnings = [*result.get("warnings", ()), *click.get_current_context().meta[WARNINGS]]
    result = {**result, "warnings": list(dict.fromkeys(warnings))}
    click.echo(json.dumps(_plain(result), allow_nan=False))


def _plain(value: Any) -> Any:
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def print_table(header: Sequence[object], rows: Iterable[Sequence[object]]) -> None:
    """Print aligned columns, the first to the left and the others to the right."""
    cells = [[printable(cell).replace("\n", " ") for cell in row] for row in (header, *rows)]
    first, *others = (max(map(len, column)) for column in zip(*cells, strict=True))
    for number, (name, *values) in enumerate(cells):
        line = "  ".join([name.ljust(first), *map(str.rjust, values, others)]).rstrip()
        click.secho(line, bold=number == 0)


def area_unit(areas: Any) -> tuple[str, int]:
    """The unit in which to show areas in square metres, and its size. With None, pixels."""
    if areas is None:
        return "pixels", 1
    return ("ha", 10_000) if areas.sum() >= 100_000 else ("m2", 1)


def printable(text: object) -> str:
    """Users' names must not be able to send control codes to the terminal."""
    return "".join(each if each.isprintable() or each == "\n" else " " for each in str(text))


@contextlib.contextmanager
def progress_bar() -> Iterator[Progress]:
    """A bar for work that turns out to be long; occasional lines where stderr is a log."""
    with contextlib.ExitStack() as stack:
        yield _Bar(stack) if sys.stderr.isatty() else _LogLines()


class _LogLines:
    def __init__(self) -> None:
        self._last = time.monotonic()

    def __call__(self, task: str, done: int, total: int | None) -> None:
        if time.monotonic() - self._last > _SECONDS_BETWEEN_LOG_LINES:
            self._last = time.monotonic()
            click.echo(f"{task}: {f'{done / total:.0%}' if total else done}", err=True)


class _Bar:
    def __init__(self, stack: contextlib.ExitStack) -> None:
        self._stack, self._start = stack, time.monotonic()
        self._bar: Any = None
        self._task, self._drawn = "", 0.0

    def __call__(self, task: str, done: int, total: int | None) -> None:
        if self._bar is None:
            if time.monotonic() - self._start < _SECONDS_BEFORE_BAR:
                return
            from rich import console, progress

            self._bar = self._stack.enter_context(
                progress.Progress(
                    progress.TextColumn("{task.description}", markup=False),
                    progress.BarColumn(),
                    progress.TaskProgressColumn(text_format_no_percentage="{task.completed}"),
                    progress.TimeRemainingColumn(),
                    console=console.Console(stderr=True),
                    auto_refresh=False,  # its thread would forbid forking
                    transient=True,
                    redirect_stdout=False,
                )
            )
        if task != self._task:
            for finished in self._bar.task_ids:
                self._bar.remove_task(finished)
            self._task = task
            self._bar.add_task(task, total=total)
        self._bar.update(self._bar.task_ids[0], completed=done, total=total)
        if time.monotonic() - self._drawn > _SECONDS_BETWEEN_BARS:
            self._drawn = time.monotonic()
            self._bar.refresh()
