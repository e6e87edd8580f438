"""The one model file for every job: a zip of `manifest.json` and `.npy` arrays. No pickle."""

import contextlib
import json
import math
import os
import tokenize
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Self, TypeVar

import numpy as np

from bayesight.errors import InputError, LimitError, ModelFileError
from bayesight.io.codec import decode, encode
from bayesight.io.outputs import atomic_output, check_extension
from bayesight.io.upgrade import upgraded
from bayesight.types import Array, PathLike

FORMAT_VERSION = 3
MAX_UNPACKED_BYTES = 2**30
_MANIFEST = "manifest.json"
# What zipfile, json and NumPy raise on damaged bytes, and a model class on missing parts.
_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, tokenize.TokenError, EOFError, OSError, RuntimeError),
    *(ValueError, LookupError, TypeError, AttributeError, ArithmeticError, SyntaxError),
)


@dataclass(frozen=True)
class StoredModel:
    kind: str
    tree: dict[str, Any]
    """In the present format, whichever the file has."""
    arrays: dict[str, Array]


class Saved:
    """A frozen dataclass that is a model file: every field is stored, as `io.codec` says."""

    KIND: ClassVar[str]

    def save(self, path: PathLike, overwrite: bool = False) -> None:
        """Write the model to the file `path`. Equal models give equal bytes."""
        write_model(path, self.KIND, *encode(self), overwrite)

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """Read the file `path`, which any release may have saved."""
        with open_model(path, cls.KIND) as stored:
            return decode(cls, stored.tree, stored.arrays)


M = TypeVar("M", bound=Saved)


def as_model(model: object, kind: type[M]) -> M:
    """Every job takes a model or its file."""
    if isinstance(model, str | os.PathLike):
        return kind.load(model)
    if not isinstance(model, kind):
        raise InputError(f"This needs a {kind.__name__} or its file, not {type(model).__name__}.")
    return model


def file_of(model: object) -> PathLike | None:
    """For the inputs that no output may replace."""
    return model if isinstance(model, str | os.PathLike) else None


def write_model(
    path: PathLike,
    kind: str,
    tree: Mapping[str, Any],
    arrays: Mapping[str, Array],
    overwrite: bool = False,
) -> None:
    check_extension(path, "model")
    content = {"format": "bayesight", "format_version": FORMAT_VERSION, "kind": kind, **tree}
    if sum(array.nbytes for array in arrays.values()) > MAX_UNPACKED_BYTES:
        raise LimitError(_too_large(path))
    with atomic_output(path, overwrite) as draft, zipfile.ZipFile(draft, "w") as archive:
        text = json.dumps(content, indent=1, ensure_ascii=False, allow_nan=False)
        archive.writestr(_entry(_MANIFEST), text)
        for name, array in arrays.items():
            with archive.open(_entry(f"{name}.npy", array.dtype != np.float64), "w") as member:
                np.lib.format.write_array(member, np.asarray(array), allow_pickle=False)


def _entry(name: str, packed: bool = True) -> zipfile.ZipInfo:
    """Doubles are slow to pack, and hardly shrink."""
    entry = zipfile.ZipInfo(name)
    entry.compress_type = zipfile.ZIP_DEFLATED if packed else zipfile.ZIP_STORED
    return entry


def _too_large(path: PathLike) -> str:
    return f"{path} unpacks to more than the limit of {MAX_UNPACKED_BYTES >> 30} GiB for a model."


@contextlib.contextmanager
def open_model(path: PathLike, *kinds: str) -> Iterator[StoredModel]:
    """Read a model of one of `kinds` (any, if none is given).

    Build the model inside the block: a part found missing or malformed there counts as damage.
    """
    try:
        yield _read(path, kinds)
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise ModelFileError(f"Cannot read the model {path}: {error.strerror}.") from error
    except (ModelFileError, LimitError):
        raise
    except (*_DAMAGE, InputError) as error:
        raise ModelFileError(f"{path} is damaged or is not a bayesight model ({error}).") from error


def _read(path: PathLike, kinds: tuple[str, ...]) -> StoredModel:
    with zipfile.ZipFile(path) as archive:
        entries = archive.infolist()
        if sum(entry.file_size for entry in entries) > MAX_UNPACKED_BYTES:
            raise LimitError(_too_large(path))
        manifest = json.loads(archive.read(_MANIFEST))
        version, kind = manifest["format_version"], str(manifest["kind"])
        if version > FORMAT_VERSION:
            raise ModelFileError(
                f"{path} has model format {version}, and this release reads up to "
                f"{FORMAT_VERSION}. Upgrade bayesight to use it."
            )
        if kinds and kind not in kinds:
            needed = " or ".join(map(repr, kinds))
            raise ModelFileError(f"{path} is a model of kind {kind!r}; this job needs {needed}.")
        stored = [entry for entry in entries if entry.filename.endswith(".npy")]
        arrays = {e.filename.removesuffix(".npy"): _read_array(archive, e) for e in stored}
    return StoredModel(kind, manifest if version > 2 else upgraded(manifest, arrays), arrays)


def _read_array(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> Array:
    with archive.open(entry) as member:
        # NumPy allocates whatever the header claims before it reads.
        np.lib.format.read_magic(member)
        shape, _, dtype = np.lib.format.read_array_header_1_0(member)
        if math.prod(shape) * dtype.itemsize != entry.file_size - member.tell():
            raise ValueError(f"{entry.filename} is not the size that it declares")
        member.seek(0)
        return np.lib.format.read_array(member, allow_pickle=False)
