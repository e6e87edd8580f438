"""Everything bayesight raises or warns on purpose. Messages name the culprit and the cure."""

import contextlib
import warnings
from collections.abc import Iterable, Iterator
from contextvars import ContextVar

_KEPT: ContextVar[list[str] | None] = ContextVar("kept warnings", default=None)


class BayesightError(Exception):
    """Root of all errors; the command line prints these without a traceback."""


class InputError(BayesightError, ValueError):
    """A file, array or option that cannot be used."""

    gist = "could not be used"
    """What a page that is passed on may say of it, since the message can name a folder."""


class UnreadableError(InputError):
    """An image that is damaged, or is no image."""

    gist = "damaged, or not an image"


class EmptyError(InputError):
    """A sound file with no rows, shapes or pixels."""


class LimitError(InputError):
    """Input past a documented limit."""

    gist = "past a limit of size"


class MismatchError(InputError):
    """Two inputs that do not belong together, such as a model and a scene with other bands."""

    gist = "unsuited to the model, the finder or the files that go with it"


class ModelFileError(InputError):
    """A model file that is damaged, of another kind or from a newer release."""


class OutputError(BayesightError, OSError):
    """An output that cannot, or must not, be written."""


class ClusterError(BayesightError, RuntimeError):
    """A scheduler that cannot be reached, or workers that cannot do the job."""


class MissingExtraError(BayesightError, ImportError):
    """An optional dependency that the job needs is not installed."""

    def __init__(self, purpose: str, extra: str) -> None:
        super().__init__(
            f"{purpose} needs the '{extra}' extra. "
            f'In the bayesight folder, run: pip install ".[{extra}]"'
        )


class BayesightWarning(UserWarning):
    """The result is sound, but the user should know how it was reached."""


class SkipReason(str):
    """Why a file was left out: the whole message, with the `gist` of its error."""

    gist: str

    def __new__(cls, message: str, gist: str = InputError.gist) -> "SkipReason":
        reason = super().__new__(cls, message)
        reason.gist = gist
        return reason


def without_causes(error: BaseException) -> BaseException:
    """For sending to another process: GDAL's exceptions do not survive pickling."""
    error.__cause__ = error.__context__ = None
    return error


def warn(message: str) -> None:
    if (kept := _KEPT.get()) is not None:
        kept.append(message)
    else:
        warnings.warn(message, BayesightWarning, stacklevel=3)


@contextlib.contextmanager
def kept_warnings() -> Iterator[list[str]]:
    """Collect this thread's warnings, for a worker to send back or a batch to put a name to."""
    token = _KEPT.set(kept := list[str]())
    try:
        yield kept
    finally:
        _KEPT.reset(token)


def listing(items: Iterable[object], most: int = 12) -> str:
    """Join items for a message, cutting a long list short."""
    texts = [str(item) for item in items]
    if len(texts) > most:
        return f"{', '.join(texts[:most])} and {len(texts) - most} more"
    return ", ".join(texts)
