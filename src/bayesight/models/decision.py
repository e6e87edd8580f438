"""From posteriors to a decision: the least risk under a cost matrix, or none when unsure."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from bayesight.errors import InputError
from bayesight.legend import class_index
from bayesight.models.priors import by_label, named_numbers
from bayesight.types import Array

ABSTAINED = -1

Costs = str | Mapping[Any, Any] | Sequence[Sequence[float]] | Array
""""sick:well=10,well:sick=2", {"sick": {"well": 10}}, or a matrix indexed [true, decided].

A class on its own ("sick=10", {"sick": 10}) prices every way of missing it.
"""


@dataclass(frozen=True, eq=False)
class Decision:
    """How posteriors become a class. The default takes the likeliest and never abstains."""

    costs: Array | None = None
    """costs[true, decided]"""
    abstain_below: float = 0.0

    def __post_init__(self) -> None:
        if not 0 <= self.abstain_below <= 1:
            raise InputError(
                f"The confidence to abstain below must be from 0 to 1, not {self.abstain_below}."
            )

    @classmethod
    def stated(
        cls,
        names: Sequence[str],
        costs: Costs | None = None,
        abstain_below: float = 0.0,
        ids: Sequence[int] = (),
    ) -> Decision:
        """From costs as users state them."""
        return cls(None if costs is None else resolve_costs(costs, names, ids), abstain_below)

    @property
    def is_plain(self) -> bool:
        """Whether the answer is always the likeliest class."""
        return self.costs is None and not self.abstain_below

    def decide(self, posteriors: Array, axis: int = -1) -> tuple[Array, Array]:
        """The index of the class decided on, or `ABSTAINED`, and that class's posterior.

        Classes lie along `axis`. Under costs the class need not be the likeliest.
        """
        shares = np.moveaxis(posteriors, axis, -1)
        if self.costs is None:
            labels = shares.argmax(axis=-1)
        else:
            labels = (shares @ self.costs).argmin(axis=-1)
        confidence = np.take_along_axis(shares, labels[..., None], axis=-1)[..., 0]
        return np.where(confidence >= self.abstain_below, labels, ABSTAINED), confidence


def resolve_costs(costs: Costs, names: Sequence[str], ids: Sequence[int] = ()) -> Array:
    """The matrix costs[true, decided]. Unless stated, an error costs 1 and a right answer 0."""
    if isinstance(costs, str):
        matrix = _filled(_parse(costs, names), names, ids)
    elif isinstance(costs := by_label(costs), Mapping):
        matrix = _filled(_entries(costs), names, ids)
    else:
        matrix = np.array(costs, float)
    if matrix.shape != (len(names), len(names)):
        raise InputError(f"The costs are shaped {matrix.shape}, for {len(names)} classes.")
    if not np.isfinite(matrix).all():
        raise InputError("Every cost must be a finite number.")
    for k, name in enumerate(names):
        if matrix[k, k] > matrix[k].min():
            raise InputError(
                f"For a true {name}, deciding {names[matrix[k].argmin()]} costs less than being "
                "right. State what each error costs, not what each answer gains."
            )
    if not np.ptp(matrix, axis=1).any():
        raise InputError("With these costs no error matters. Give some error a cost.")
    return matrix


_Entry = tuple[str, str | None, float]


def _parse(text: str, names: Sequence[str]) -> list[_Entry]:
    try:
        pairs = named_numbers(text)
    except ValueError:
        raise InputError(
            f"Cannot read the costs {text!r}. Name an existing table, or use "
            "TRUE:DECIDED=COST,... or TRUE=COST,..."
        ) from None
    entries: list[_Entry] = []
    for key, cost in pairs:
        # A class's own name may hold colons.
        ends = [len(name) for name in names if f"{key}:".startswith(f"{name}:")]
        end = max(ends, default=len(key.partition(":")[0]))
        entries.append((key[:end].strip(), key[end + 1 :].strip() or None, cost))
    return entries


def _entries(costs: Mapping[Any, Any]) -> list[_Entry]:
    entries: list[_Entry] = []
    for true, row in costs.items():
        if isinstance(row, Mapping):
            entries += [(str(true), str(decided), cost) for decided, cost in row.items()]
        else:
            entries.append((str(true), None, row))
    return entries


def _filled(entries: Sequence[_Entry], names: Sequence[str], ids: Sequence[int]) -> Array:
    matrix = 1 - np.eye(len(names))
    seen: set[tuple[int, int | None]] = set()
    # Whole rows first, so that a single pair overrides its row in whatever order they come.
    for true, decided, cost in sorted(entries, key=lambda entry: entry[1] is not None):
        row = class_index(true, names, ids)
        column = None if decided is None else class_index(decided, names, ids)
        if (row, column) in seen:
            raise InputError(
                f"The cost of {true}{f':{decided}' if decided else ''} is given twice."
            )
        seen.add((row, column))
        matrix[row, np.arange(len(names)) != row if column is None else column] = cost
    return matrix
