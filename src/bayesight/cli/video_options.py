"""The options that the commands of `bayesight video` share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from bayesight.cli import options
from bayesight.cli.options import F


def _numbers(kind: type, count: int | None = None) -> Any:
    def parse(text: str, option: click.Parameter) -> tuple[Any, ...]:
        try:
            numbers = tuple(map(kind, text.strip("()[] ").replace(",", " ").split()))
        except ValueError:
            numbers = ()
        if not numbers or len(numbers) != (count or len(numbers)):
            raise click.BadParameter(f"{text!r} is not {option.metavar}.")
        return numbers

    def convert(_: click.Context, option: click.Parameter, value: Any) -> Any:
        if option.multiple:
            return [parse(text, option) for text in value]
        return None if value is None else parse(value, option)

    return convert


def _frame_range(_: click.Context, __: click.Parameter, text: str) -> tuple[int | None, int | None]:
    try:
        first, last = (int(part) if part.strip() else None for part in text.split(":"))
    except ValueError:
        raise click.BadParameter(f"{text!r} is not FIRST:LAST, such as 900:1570 or :500.") from None
    return first, last


def line(help: str, required: bool) -> Callable[[F], F]:
    return click.option(
        "--line",
        "lines",
        multiple=True,
        required=required,
        callback=_numbers(float, 4),
        metavar="X1,Y1,X2,Y2",
        help=help,
    )


def _seconds(name: str, default: float, help: str) -> Any:
    return click.option(
        name, type=float, default=default, show_default=True, metavar="SECONDS", help=help
    )


def output_file(name: str, metavar: str, help: str) -> Callable[[F], F]:
    return options.new_file(name, kind="table" * (metavar == "F.csv"), metavar=metavar, help=help)


def crops(help: str) -> Callable[[F], F]:
    folder = click.Path(file_okay=False, path_type=Path)
    return click.option("--crops", type=folder, metavar="FOLDER", help=help)


zone = click.option(
    "--zone",
    callback=_numbers(float),
    metavar="X,Y,X,Y,...",
    help="Count only inside this rectangle (two corners) or polygon.",
)
frames = click.option(
    "--frames",
    default=":",
    callback=_frame_range,
    metavar="FIRST:LAST",
    help="Use only these frames, counted from 1. Earlier ones are still learned from.",
)
pixel = click.option(
    "--pixel",
    callback=_numbers(int, 2),
    metavar="X,Y",
    help="The pixel whose Gaussians the report shows.  [default: a busy one]",
)
shared = options.stacked(
    click.argument("source", metavar="VIDEO"),
    click.option(
        "--method",
        type=click.Choice(["adaptive", "histogram"], case_sensitive=False),
        default="adaptive",
        show_default=True,
        help="histogram is the simplified Stauffer algorithm, on grey levels.",
    ),
    click.option(
        "--components",
        type=click.IntRange(3, 5),
        metavar="N",
        default=4,
        show_default=True,
        help="Gaussians a pixel.",
    ),
    click.option(
        "--shrink",
        type=click.IntRange(1, 16),
        metavar="N",
        help="Work on frames this many times smaller.  [default: to about 480 x 270]",
    ),
    _seconds("--hold", 180, "How long a still object stays foreground."),
    _seconds("--memory", 15, "How slowly the background follows change."),
    _seconds("--lead-in", 20, "How much of the start the first background is taken from."),
    click.option(
        "--freeze-after",
        type=click.IntRange(1),
        metavar="FRAME",
        help="Learn nothing after this frame.",
    ),
    click.option(
        "--sensitivity",
        type=click.FloatRange(-10, 10),
        metavar="X",
        default=0.0,
        help="Above 0 finds fainter objects, and more noise.",
    ),
    click.option("--shadows/--no-shadows", default=True, help="Set shadows apart from objects."),
    click.option("--steady/--no-steady", default=True, help="Cancel camera shake."),
    click.option("--clean/--no-clean", default=True, help="Without it, each pixel decides alone."),
    click.option(
        "--fps",
        type=float,
        help="Frames a second, in place of the video's own timestamps.  [folders: 25]",
    ),
    _seconds("--reconnect", 30, "How long to keep trying to reopen a stream that breaks."),
    options.threads,
    options.overwrite,
    options.as_json,
)


def with_settings(given: dict[str, Any]) -> dict[str, Any]:
    """The options, with those of the background model gathered into its settings."""
    from bayesight.video import Settings

    chosen = {name: given.pop(name) for name in Settings.__dataclass_fields__}
    return {"settings": Settings(**chosen), **given}
