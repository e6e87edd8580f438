"""A column of cells as classes, by one rule for tables, fields of shapes and names of masks."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bayesight.errors import InputError, listing
from bayesight.io.tables.cells import GAPS
from bayesight.legend import in_order, lookalikes, name_key, usual_spellings
from bayesight.run import current, option
from bayesight.types import Array

Unlabelled = int | str | Sequence[int | str] | None
"""The values that mean "no class"; "none" if every value is a class."""
# These say "no value" in some files, and are a region, sodium or a genotype in others.
_ALSO_NAMES = {"NA", "Na", "na", "null", "Null", "NULL", "Nan"}


@dataclass(frozen=True)
class ClassReading:
    """The user's answers to what labels leave open. None where there is no answer."""

    unlabelled: tuple[str, ...] | None = None
    spellings: str | None = None
    holder: str = ""
    """The class that takes these keywords in Python, if the job itself does not."""

    @classmethod
    def stated(
        cls, unlabelled: Unlabelled, spellings: str | None, holder: str = ""
    ) -> ClassReading:
        if spellings not in (None, "join", "keep"):
            raise InputError(f"spellings must be 'join' or 'keep', not {spellings!r}.")
        values = [] if unlabelled is None else list(map(str, np.ravel(unlabelled)))
        voids = tuple(value for value in values if value != "none")
        return cls(voids if values else None, spellings, holder)

    def cure(self, keyword: str, value: object) -> str:
        plain = current().command_line or not self.holder
        return option(keyword, value) if plain else f"{self.holder}(..., {option(keyword, value)})"

    def classes(self, cells: Sequence[str], where: str) -> tuple[Array, tuple[str, ...]]:
        """Each cell's index among the classes, or -1 if it gives none; and their names."""
        blank = self._blank(set(cells), where)
        named = self.names([cell for cell in cells if cell not in blank], where)
        names = in_order(named.values())
        places = {name: index for index, name in enumerate(names)}
        indices = {cell: places[name] for cell, name in named.items()}
        return np.array([indices.get(cell, -1) for cell in cells], np.intp), names

    def names(self, cells: Sequence[str], where: str) -> dict[str, str]:
        """The name that each spelling stands for."""
        named = usual_spellings(cells, join=self.spellings == "join")
        if not self.spellings and (doubts := lookalikes(named.values())):
            raise InputError(
                f"In {where}, {listing(doubts, 4)} may be one name or several. Spell them alike, "
                f"or say which: {self.cure('spellings', 'join')} or "
                f"{self.cure('spellings', 'keep')}."
            )
        return named

    def _blank(self, cells: set[str], where: str) -> set[str]:
        if self.unlabelled is not None:
            voids = {"", *map(name_key, self.unlabelled)}
            return {cell for cell in cells if name_key(cell) in voids}
        blank = {cell for cell in cells if cell.lower() in GAPS} - _ALSO_NAMES
        # R and databases write these for no value. Among codes, NA is plainly one of them.
        for cell in sorted(cells & {"NA", "NULL"}):
            others = cells - blank - {cell}
            if len(others) > 1 and not all(len(each) > 1 and each.isupper() for each in others):
                raise InputError(
                    f"In {where}, {cell} may be a class or may mean that there is none. Say which: "
                    f"{self.cure('unlabelled', cell)} leaves those out, and "
                    f"{self.cure('unlabelled', 'none')} makes it a class."
                )
        return blank
