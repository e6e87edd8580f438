"""Several classes as one."""

import contextlib
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from bayesight.errors import InputError, listing
from bayesight.io.labels.classmap import BLOCK, ClassAreas, ClassMap, windows_of
from bayesight.io.labels.probabilities import ProbabilityMap, holds_probabilities
from bayesight.io.maps.writing import Layout, Storage, create_raster
from bayesight.io.raster.grid import Window
from bayesight.legend import Legend, class_index, find_names, tidy_name
from bayesight.maps.output import Classes, check_files, write_classes
from bayesight.run import Progress, job, option, silent, tracked
from bayesight.types import Array, PathLike

Merges = Mapping[str | int, str | int | Sequence[str | int]] | Sequence[str]


@job
def merge(
    class_map: PathLike,
    merges: Merges,
    output: PathLike,
    *,
    probabilities: PathLike | None = None,
    compress: str = "deflate",
    cog: bool = False,
    overwrite: bool = False,
    progress: Progress = silent,
) -> Classes:
    """Merge or rename classes. The others stay as they are.

    Parameters
    ----------
    class_map
        A map of classes, or its probabilities. Those are summed before the likeliest is chosen.
    merges
        The old classes of each new one, by name or id: `{"wood": ["oak", "pine"]}`, or
        `["wood=oak,pine"]`. A new class has the id and colour of the first, unless it is a number.
    output
        The map to write.
    probabilities
        Where to write the summed probabilities.
    """
    summing, storage = holds_probabilities(class_map), Storage(compress, cog, overwrite)
    if probabilities and not summing:
        raise InputError(
            f"{class_map} holds no probabilities to sum. Give their file in place of the map; "
            f"{option('probabilities')} names an output."
        )
    check_files([output, probabilities], [class_map], overwrite)
    if summing:
        with contextlib.closing(ProbabilityMap(class_map)) as shares:
            legend, places = _merged(shares.legend, merges)
            cover = _write_sums(shares, legend, places, output, probabilities, storage)
        return Classes(legend, cover.pixels, cover.areas)
    with contextlib.closing(ClassMap(class_map)) as source:
        legend, places = _merged(source.legend, merges)
        windows, table = windows_of(source.grid), np.append(places, -1).astype(np.int16)
        tiles = ((w, table.take(source.read(w))) for w in tracked(windows, "Merging", len(windows)))
        cover = write_classes(output, source.grid, source.layout(legend), storage, tiles)
    return Classes(legend, cover.pixels, cover.areas)


def _write_sums(
    source: ProbabilityMap,
    legend: Legend,
    places: Array,
    output: PathLike,
    probabilities: PathLike | None,
    storage: Storage,
) -> ClassAreas:
    grid, windows = source.grid, windows_of(source.grid, len(source.legend))
    with contextlib.ExitStack() as stack:
        writer = probabilities and stack.enter_context(
            create_raster(probabilities, grid, Layout.of_posteriors(legend), storage, (BLOCK,) * 2)
        )

        def tiles() -> Iterator[tuple[Window, Array]]:
            for window in tracked(windows, "Merging", len(windows)):
                planes = source.read(window)
                sums = np.array([planes[places == k].sum(axis=0) for k in range(len(legend))])
                known = sums.any(axis=0)
                if writer:
                    writer.write(window, np.where(known, sums, np.float32("nan")))
                yield window, np.where(known, sums.argmax(axis=0), -1)
            if writer:
                writer.finish()

        return write_classes(output, grid, Layout.of_classes(legend), storage, tiles())


def _merged(old: Legend, merges: Merges) -> tuple[Legend, Array]:
    """The new classes, and the index among them of each old one."""
    groups = _groups(old, merges)
    named = [k for members in groups.values() for k in members]
    if twice := {old.names[k] for k in named if named.count(k) > 1}:
        raise InputError(f"Each class can go into only one: {listing(sorted(twice))}.")
    ids, classes = np.array(old.ids), dict[int, tuple[str, str]]()
    for new, members in groups.items():
        # A class that is called so already takes the others in, unless it goes elsewhere itself.
        is_id = new.removeprefix("-").isdecimal() and len(new) < 10
        own = find_names([new], list(map(str, old.ids)) if is_id else old.names)[new]
        stays = own >= 0 and (own in members or own not in named)
        lead = own if stays else members[0]
        new_id = int(new) if is_id else old.ids[lead]
        if new_id in classes:
            raise InputError(f"{classes[new_id][0]} and {new} would both have the id {new_id}.")
        ids[members] = new_id
        classes[new_id] = old.names[lead] if is_id and stays else new, old.colours[lead]
    kept = (k for k in range(len(old)) if k not in named)
    classes = {old.ids[k]: (old.names[k], old.colours[k]) for k in kept} | classes
    names, colours = ({i: pair[n] for i, pair in classes.items()} for n in (0, 1))
    legend = Legend.of_ids(classes, names, colours)
    return legend, np.searchsorted(legend.ids, ids)


def _groups(old: Legend, merges: Merges) -> dict[str, list[int]]:
    texts = [merges] if isinstance(merges, str) else merges
    pairs = texts.items() if isinstance(texts, Mapping) else (t.partition("=")[::2] for t in texts)
    groups: dict[str, list[int]] = {}
    for new, given in pairs:
        listed = isinstance(given, str) and given not in old.names
        members = [
            tidy_name(str(m)) for m in (str(given).split(",") if listed else np.ravel(given))
        ]
        if not (name := tidy_name(str(new))) or not members or not all(members):
            raise InputError(f"Cannot read the merge {str(new)!r}. Write it as NEW=OLD,OLD.")
        found = [class_index(member, old.names, old.ids) for member in members]
        groups[name] = list(dict.fromkeys(groups.get(name, []) + found))
    if not groups:
        raise InputError("Name the classes to merge, as NEW=OLD,OLD.")
    return groups
