"""A cost matrix kept as a table."""

import math

from bayesight.errors import InputError
from bayesight.io.tables.tablefile import SideTable
from bayesight.types import PathLike


def read_costs(path: PathLike) -> dict[str, dict[str, float]]:
    """{true: {decided: cost}}, from a row for each true class and a column for each decision.

    The first column holds the true classes. An empty cell keeps its default.
    """
    table = SideTable(path).read()
    first, *decisions = table.names
    truths = table.texts(first)
    form = (
        f"{path} must have one row for each true class, named in the first column, "
        "and one column for each class decided on."
    )
    if not decisions or len(set(truths)) < len(truths):
        raise InputError(form)
    try:
        costs = {decided: table.numbers(decided).tolist() for decided in decisions}
    except InputError as error:
        raise InputError(f"{error} {form}") from None
    return {
        true: {name: own[row] for name, own in costs.items() if not math.isnan(own[row])}
        for row, true in enumerate(truths)
    }
