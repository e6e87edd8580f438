"""The `bayesight` command."""

import atexit
import gc
import io
import logging
import os
import signal
import sys
import warnings
from importlib import import_module
from typing import Any

import click

from bayesight import __version__
from bayesight.cli.console import WARNINGS, printable
from bayesight.errors import BayesightError, BayesightWarning
from bayesight.run import running

# Each is the module of that name in this package, with a click command called `command`.
COMMANDS: list[str] = [
    "demo",
    "pixels",
    "table",
    "objects",
    "video",
    "map",
    "evaluate",
    "photos",
    "inspect",
    "paint",
]


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return COMMANDS

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return import_module(f"bayesight.cli.{cmd_name}").command if cmd_name in COMMANDS else None

    def invoke(self, ctx: click.Context) -> Any:
        """Run a command with notes and warnings on stderr, and errors as plain messages."""
        logger, handler = logging.getLogger("bayesight"), _Notes()
        ctx.meta[WARNINGS] = handler.warnings
        logger.setLevel(logging.INFO)
        logger.addHandler(handler)
        try:
            with running(command_line=True), warnings.catch_warnings():
                warnings.simplefilter("default", BayesightWarning)
                warnings.showwarning = handler.show_warning
                return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (BayesightError, OSError) as error:
            raise click.ClickException(printable(error)) from error
        except MemoryError as error:
            raise click.ClickException(f"Not enough memory for this input. {error}") from error
        finally:
            logger.removeHandler(handler)


class _Notes(logging.Handler):
    """Says each thing once, though training and classifying, or many images, may notice it."""

    def __init__(self) -> None:
        super().__init__()
        self._said: set[str] = set()
        self.warnings: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        self._say(record.getMessage())

    def show_warning(self, message: Warning | str, *_: Any, **__: Any) -> None:
        if isinstance(message, BayesightWarning):  # a library's own says nothing of the result
            self.warnings.append(str(message))
        self._say(f"Warning: {message}")

    def _say(self, text: str) -> None:
        if text not in self._said:
            self._said.add(text)
            click.echo(printable(text), err=True)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="bayesight")
def cli() -> None:
    """Bayes' rule for pixels, objects, video and photos: the answer, how sure it is, and why."""


def main() -> None:
    # Unwind on `kill` as on Ctrl-C, so that drafts of outputs are removed.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # A name that the terminal's encoding lacks must not end a finished job in a traceback.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    # Idle BLAS threads would spin for 2**26 cycles, on the cores that the job needs.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "18")
    _spare_imports_from_collection()
    cli(prog_name="bayesight")


def _spare_imports_from_collection() -> None:
    """Searching for garbage among all that numba imports would take longer than a small job."""
    imported = 0

    def freeze_after_import(*_: object) -> None:
        nonlocal imported
        if imported != len(sys.modules):
            imported = len(sys.modules)
            gc.freeze()

    gc.callbacks.append(freeze_after_import)
    gc.set_threshold(2000, 10, 100)
    atexit.register(gc.freeze)
