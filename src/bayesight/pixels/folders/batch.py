"""A map for each image of a folder: past any bad file, and from where a stopped run left off."""

from __future__ import annotations

import contextlib
import os
from collections import Counter
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import accumulate, islice
from pathlib import Path
from typing import Any, TypeVar

from bayesight.errors import (
    BayesightError,
    ClusterError,
    InputError,
    OutputError,
    SkipReason,
    listing,
    warn,
)
from bayesight.forks import forked_map, may_fork
from bayesight.io.drafts import draft_folder, remove_drafts
from bayesight.io.folders import Folder, FolderImage
from bayesight.io.maps.parts import check_shared
from bayesight.io.maps.writing import PARTED_SUFFIXES, Storage
from bayesight.io.outputs import check_outputs
from bayesight.io.raster.gdal import bounded_cache
from bayesight.io.scenes.scene import Scene
from bayesight.io.stamps import STAMP, digest, fingerprint, stamp_of
from bayesight.legend import Legend
from bayesight.run import Attempt, alone, attempt, attempts, current, option, ordered_map, running
from bayesight.types import Array, PathLike

R = TypeVar("R")

# Up to this size an image has too few tiles to keep the cores busy, so each takes its own.
_SMALL_BYTES = 2**23
_LEAST_FORKED = 32
_MOST_REPEATS = 3
_MOST_SHOWN = 25
_SHOWN_BYTES = 2**28
_FORCED = " forced"

Write = Callable[[Scene, Mapping[str, Path], Storage], Array]
"""Writes a scene's layers to these paths, and returns the tally."""


@dataclass(frozen=True)
class Outcome:
    member: FolderImage
    map: Path
    status: str
    """"written", "kept" from an earlier run, or "failed"."""
    tally: list[int] | None = None
    """If written: the pixels of each class, then those left unclassified, then nodata."""
    error: SkipReason | None = None
    warnings: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class FolderMaps:
    """What became of each image of a batch."""

    folder: Folder
    legend: Legend
    outcomes: list[Outcome]

    def __repr__(self) -> str:
        return f"<FolderMaps: {self.summary()}>"

    def having(self, status: str) -> list[Outcome]:
        """The outcomes of one kind.

        Parameters
        ----------
        status
            "written", "kept" or "failed".
        """
        return [outcome for outcome in self.outcomes if outcome.status == status]

    def first_members(self) -> list[FolderImage]:
        """As many of the mapped images as suit a report."""
        members = [outcome.member for outcome in self.outcomes if not outcome.error]
        sizes = (sum(file.stat().st_size for file in member.files) for member in members)
        fitting = sum(total <= _SHOWN_BYTES for total in accumulate(islice(sizes, _MOST_SHOWN)))
        return members[: max(fitting, 1)]

    def summary(self) -> str:
        """How many images were mapped, in a sentence."""
        written, kept, failed = (len(self.having(s)) for s in ("written", "kept", "failed"))
        return (
            f"Mapped {written:,} of {len(self.outcomes):,} images"
            + f", and kept {kept:,} from an earlier run" * bool(kept)
            + f"; {failed:,} failed" * bool(failed)
            + "."
        )

    def describe(self) -> dict[str, Any]:
        """Each image's outcome, as plain values for JSON."""
        counts = {status: len(self.having(status)) for status in ("written", "kept", "failed")}
        images = [
            {
                "file": str(each.member.path),
                "status": each.status,
                "map": None if each.error else str(each.map),
                "error": each.error,
                "warnings": each.warnings,
                "mapped_pixels": each.tally
                and dict(zip(self.legend.names, each.tally, strict=False)),
            }
            for each in self.outcomes
        ]
        return counts | {"images": images}


def check_roots(folder: Folder, roots: Iterable[PathLike], others: Iterable[PathLike] = ()) -> None:
    """Refuse output folders that a batch could not use, before anything is learned."""
    sources = [Path(each).resolve() for each in (folder, *others, *folder.files)]
    taken = set(sources)
    for root in map(Path, roots):
        if root.is_file() or root.suffix.lower() in (".tif", ".tiff", ".png", *PARTED_SUFFIXES):
            raise OutputError(
                f"Each image of a folder gets its own map. Name a folder, not {root}."
            )
        if (place := root.resolve()) in taken:
            raise OutputError(
                f"{root} is already used for an input or another output. Name another."
            )
        if held := [each for each in sources if each.is_relative_to(place)]:
            raise OutputError(
                f"{root} holds the input {held[0]}. Name a folder for the maps alone."
            )
        taken.add(place)
        check_outputs([root / "map.tif" if root.is_dir() else root], overwrite=True)


def run_batch(
    folder: Folder,
    roots: Mapping[str, PathLike],
    write: Write,
    recipe: Any,
    storage: Storage,
    forced: bool = False,
) -> list[Outcome]:
    """`roots` has a folder for each layer. `recipe` is all that, besides the image, decides them.

    Each output is stamped with a digest of both, which is how a later run knows it as its own.
    Force changes no map that could be made without it, so a `forced` run keeps those too.
    """
    check_roots(folder, roots.values())
    # Only what was stated, which no release changes; and no paths, so that folders can be moved.
    narrowing = {
        key: value
        for key, value in sorted(folder.recipe(folder.members[0]).items())
        if key != "image" and _is_stated(value)
    }
    shared = digest([recipe, narrowing, storage.compress, storage.cog])
    jobs = [_Job.of(folder, member, roots, shared, forced, storage) for member in folder.members]
    waiting = _waiting(jobs, folder)
    for parent in {path.parent for job in waiting for path in job.paths.values()}:
        parent.mkdir(parents=True, exist_ok=True)

    outcomes = {job.member: Outcome(job.member, job.shown, "kept") for job in jobs}
    said: Counter[str] = Counter()
    with contextlib.closing(_run(waiting, roots.values(), write)) as results:
        for job, tried in zip(waiting, results, strict=True):
            outcomes[job.member] = outcome = job.outcome(tried)
            failure = [f" failed: {outcome.error}"] if outcome.error else []
            for message in (*(f": {each}" for each in outcome.warnings), *failure):
                said[message] += 1
                if said[message] <= _MOST_REPEATS:
                    warn(f"{job.member.path}{message}")
    for message, count in said.items():
        if count > _MOST_REPEATS:
            warn(f"{count - _MOST_REPEATS:,} more of the images{message}")
    done = (job for job in waiting if not outcomes[job.member].error)
    remove_drafts(path for job in done for path in job.paths.values())  # of workers that died
    return list(outcomes.values())


def _is_stated(value: object) -> bool:
    usual = value is None or value is False or (isinstance(value, str) and value == "marginalise")
    return not usual and not isinstance(value, Path)


@dataclass(frozen=True)
class _Job:
    member: FolderImage
    scene: dict[str, Any]
    inputs: list[Path]
    paths: dict[str, Path]
    shown: Path
    recipe: str
    forced: bool
    storage: Storage

    @classmethod
    def of(
        cls,
        folder: Folder,
        member: FolderImage,
        roots: Mapping[str, PathLike],
        recipe: str,
        forced: bool,
        storage: Storage,
    ) -> _Job:
        paths = {layer: Path(root, f"{member.name}.tif") for layer, root in roots.items()}
        absolute = {layer: path.absolute() for layer, path in paths.items()}
        scene, inputs = folder.recipe(member), [f.absolute() for f in folder.files_of(member)]
        return cls(member, scene, inputs, absolute, paths["classes"], recipe, forced, storage)

    @property
    def size(self) -> int:
        return sum(file.stat().st_size for file in self.inputs if file.exists())

    def stamp(self, scene: Scene) -> str:
        return digest([self.recipe, fingerprint(scene, self.inputs)]) + _FORCED * self.forced

    def existing(self) -> dict[Path, bool]:
        """The outputs that are there, and whether each is what this job would write."""
        there = {layer: path for layer, path in self.paths.items() if path.exists()}
        stamps: set[str] = set()
        if there:
            # A damaged image is not the one that was mapped.
            with contextlib.suppress(Exception), contextlib.closing(Scene(**self.scene)) as scene:
                stamps = {stamp := self.stamp(scene), stamp.removesuffix(_FORCED)}
        return {p: stamp_of(p) in {(s, layer) for s in stamps} for layer, p in there.items()}

    def run(self, write: Write) -> list[int]:
        # A layer that is there and is ours was left by a stopped run, or by a worker that died.
        overwrite = self.storage.overwrite or self._is_begun()
        try:
            with bounded_cache(), contextlib.closing(Scene(**self.scene)) as scene:
                storage = replace(
                    self.storage, overwrite=overwrite, tags={STAMP: self.stamp(scene)}
                )
                return list(write(scene, self.paths, storage).tolist())
        except OutputError:  # the next image would fare no better
            if not overwrite and self._is_begun():  # by a worker that was given up on
                return self.run(write)
            raise
        except (ClusterError, InputError, _Cancelled):
            raise
        except Exception as error:  # decoders raise all sorts on a damaged file
            text = str(error) if isinstance(error, BayesightError) else repr(error)
            raise InputError(text) from error

    def outcome(self, tried: Attempt[list[int]]) -> Outcome:
        if not isinstance(tried.found, InputError):
            return Outcome(self.member, self.shown, "written", tried.found, warnings=tried.warnings)
        older = any(path.exists() for path in self.paths.values())
        error = str(tried.found) + " What an earlier run wrote for it is still there." * older
        return Outcome(self.member, self.shown, "failed", error=SkipReason(error, tried.found.gist))

    def _is_begun(self) -> bool:
        return set(self.existing().values()) == {True}


def _waiting(jobs: list[_Job], folder: Folder) -> list[_Job]:
    """The jobs that are still to do. None may replace what is not its own, unless asked."""
    outputs = [path for job in jobs for path in job.paths.values() if path.exists()]
    inputs = {os.path.realpath(file) for file in folder.files if outputs}
    if clashes := [path for path in outputs if os.path.realpath(path) in inputs]:
        raise OutputError(f"{clashes[0]} is also an input. Choose another folder for the output.")
    found = [{} if job.storage.overwrite else job.existing() for job in jobs]
    if foreign := [path for own in found for path, ours in own.items() if not ours]:
        raise OutputError(
            "These outputs already exist, and were not made from the same image, model and "
            f"options: {listing(foreign, 3)}. Delete them, choose another folder, or use "
            f"{option('overwrite', True)} to make every map again."
        )
    return [job for job, own in zip(jobs, found, strict=True) if len(own) < len(job.paths)]


class _Cancelled(Exception):
    """Carries what a progress callback raised past the handler for bad files."""


def _run(
    jobs: list[_Job], roots: Iterable[PathLike], write: Write
) -> Generator[Attempt[list[int]], None, None]:
    """An image to each thread or worker, or all of them to each large image in turn."""
    workers, small = current().workers, all(job.size <= _SMALL_BYTES for job in jobs)
    if not ((small or len(jobs) >= workers.threads) if workers else small and len(jobs) > 1):
        yield from _in_turn(jobs, write)
        return
    # Each image bounds the cache too, and overlapping ones would not leave it as it was.
    with bounded_cache(), contextlib.ExitStack() as stack:
        # A worker's own disk may have a folder of the same name, so each must see a new one there.
        shared = (draft_folder(Path(root, "shared")) for root in roots if workers and jobs)
        marks = [stack.enter_context(each) for each in shared]

        def run(job: _Job) -> list[int]:
            for mark in marks:
                check_shared(mark)
            return job.run(write)

        yield from attempts(run, jobs, "Mapping images", locally=_side_by_side)


def _side_by_side(work: Callable[[_Job], R], jobs: list[_Job]) -> Generator[R, None, None]:
    """Opening and writing a small image hold the GIL, and take longer than classifying it."""
    if len(jobs) < _LEAST_FORKED or not may_fork():
        yield from ordered_map(work, jobs)
        return

    def in_fork(job: _Job) -> R:
        with bounded_cache(GDAL_NUM_THREADS="1"):  # it has GDAL's pool, but not the threads
            return work(job)

    yield alone(work, jobs[0])  # which loads the kernels for all
    yield from forked_map(in_fork, jobs[1:])


def _in_turn(jobs: list[_Job], write: Write) -> Iterator[Attempt[list[int]]]:
    progress = current().progress
    for number, job in enumerate(jobs, start=1):

        def report(_: str, done: int, total: int | None, number: int = number) -> None:
            try:
                progress(f"Mapping image {number} of {len(jobs)}", done, total)
            except Exception as error:
                raise _Cancelled from error

        try:
            with running(progress=report):
                tried = attempt(job.run, write)
        except _Cancelled as cancelled:
            raise cancelled.__cause__ or cancelled from None
        yield tried
