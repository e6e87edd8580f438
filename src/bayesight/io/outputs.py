"""Outputs that appear whole or not at all, and never replace anything by accident."""

import contextlib
import os
import shutil
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from bayesight.errors import OutputError
from bayesight.io.drafts import draft_name
from bayesight.run import option
from bayesight.types import PathLike

TABLE_EXTENSIONS = (".csv", ".tsv", ".txt", ".parquet", ".xlsx")
_EXTENSIONS = {"table": TABLE_EXTENSIONS, "report": (".html", ".htm")}
# A model may be called anything else, such as cover.v2.
_NO_MODELS = {
    *(
        *TABLE_EXTENSIONS,
        ".html",
        ".json",
        ".xml",
        ".yaml",
        ".pdf",
        ".tif",
        ".tiff",
        ".png",
        ".jpg",
    ),
    *(".gpkg", ".pkl", ".pickle", ".joblib", ".onnx", ".pt", ".h5", ".npz"),
}


def check_outputs(
    outputs: Iterable[PathLike | None],
    inputs: Iterable[PathLike | None] = (),
    overwrite: bool = False,
    is_store: Callable[[Path], bool] | None = None,
) -> None:
    """Refuse, before any work is done, outputs that could not or must not be written.

    `is_store` tells which folders are outputs, and so may be replaced.
    """
    sources = [Path(source) for source in inputs if source is not None and Path(source).exists()]
    seen: set[Path] = set()
    for path in (Path(output) for output in outputs if output is not None):
        if path.resolve() in seen:
            raise OutputError(f"{path} is named for two outputs. Give each its own file.")
        seen.add(path.resolve())
        if path.exists() and any(path.samefile(source) for source in sources):
            raise OutputError(f"{path} is also an input. Choose another name for the output.")
        store = bool(is_store and is_store(path))
        if store and any(path.resolve() in each.resolve().parents for each in sources):
            raise OutputError(f"{path} holds an input. Choose another name for the output.")
        _check_target(path, overwrite, store)


def check_extension(path: PathLike | None, kind: str) -> None:
    """Refuse a name that promises another format than an output of this kind has."""
    suffix = Path(path or "").suffix.lower()
    if kind == "model" and suffix in _NO_MODELS:
        raise OutputError(f"Cannot write {path}: a model is no {suffix} file. End it in .model.")
    if suffix and suffix not in _EXTENSIONS.get(kind, [suffix]):
        allowed = " or ".join(", ".join(_EXTENSIONS[kind]).rsplit(", ", 1))
        raise OutputError(f"Cannot write {path}: a {kind} must end in {allowed}.")


def _check_target(path: Path, overwrite: bool, store: bool = False) -> None:
    if path.exists() and not path.is_file() and not store:
        raise OutputError(f"{path} is a folder or device. Name a file for the output.")
    if path.exists() and not overwrite:
        raise OutputError(
            f"{path} already exists. Choose another name, or use {option('overwrite', True)}."
        )
    if not path.parent.is_dir():
        raise OutputError(f"Cannot write {path}: the folder {path.parent} does not exist.")
    if not os.access(path.parent, os.W_OK):
        raise OutputError(f"Cannot write {path}: the folder {path.parent} is not writable.")


@contextlib.contextmanager
def atomic_output(path: PathLike, overwrite: bool = False) -> Iterator[Path]:
    """Yield a hidden path, with the same extension, that becomes `path` if the block succeeds."""
    _check_target(Path(path), overwrite)
    target = Path(path).resolve()  # write through a symbolic link instead of replacing it
    draft = draft_name(path)
    try:
        yield draft
        with draft.open("rb+") as written:
            os.fsync(written.fileno())
        _publish(draft, target, overwrite)
    except OSError as error:
        if error.errno is None or error.filename not in (None, str(draft)):
            raise
        raise OutputError(f"Cannot write {path}: {error.strerror}.") from error
    finally:
        draft.unlink(missing_ok=True)


def _publish(draft: Path, target: Path, overwrite: bool) -> None:
    # A link, unlike a rename, fails if the name is taken, so only one of two runs can win.
    # Some file systems have no links.
    with contextlib.suppress(OSError):
        target.hardlink_to(draft)
        return
    _check_target(target, overwrite)
    with contextlib.suppress(OSError):
        shutil.copymode(target, draft)  # a private file stays private
    draft.replace(target)
