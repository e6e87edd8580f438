"""The tables and sentences about a model that the terminal and the report share."""

from collections.abc import Sequence

import numpy as np

from bayesight.errors import listing
from bayesight.evaluate.confusion import percent
from bayesight.learning.overview import as_table, class_columns
from bayesight.models.thresholds import Thresholds
from bayesight.tables.classification import Tally
from bayesight.tables.model import TableModel
from bayesight.types import TextTable


def class_table(model: TableModel, samples: str) -> TextTable:
    return as_table(class_columns(model, samples, model.priors))


def count_table(tally: Tally) -> TextTable:
    names = [*tally.model.legend.names, *["(abstained)"] * bool(tally.decision.abstain_below)]
    total = max(tally.counts.sum(), 1)
    pairs = zip(names, tally.counts, strict=False)
    return ["Class", "Count", "Share"], [[name, f"{n:,}", percent(n / total)] for name, n in pairs]


def columns_text(model: TableModel) -> str:
    kinds = {
        "Categories": model.schema.categories,
        "Identifiers, not learned from": model.identifiers,
    }
    return " ".join(f"{kind}: {listing(names)}." for kind, names in kinds.items() if names)


def agreement_text(tally: Tally) -> str:
    """How the answers compare with the table's own labels; empty if it has none."""
    confusion = tally.confusion
    if not confusion.counts.any():
        return ""
    count, label = confusion.counts.sum(), tally.model.label
    text = f"{percent(confusion.accuracy)} of {count:,} rows match their {label}"
    if confusion.unanswered.any() and confusion.matrix.any():
        text += (
            f"; {percent(np.trace(confusion.matrix) / confusion.matrix.sum())} of those answered"
        )
    return f"{text}."


def rule_text(found: Thresholds, names: Sequence[str]) -> str:
    """For example "small below 4.2, large above"."""
    decided, cuts = [names[k] for k in found.decisions], [f"{cut:.6g}" for cut in found.cuts]
    if not cuts:
        return f"always {decided[0]}"
    between = [f"{name} up to {cut}" for name, cut in zip(decided[1:], cuts[1:], strict=False)]
    return ", ".join([f"{decided[0]} below {cuts[0]}", *between, f"{decided[-1]} above"])


def threshold_table(model: TableModel, chosen: Thresholds) -> TextTable:
    """The rule in force, and how it moves with other priors and costs."""
    names, costs, priors = model.legend.names, chosen.costs, chosen.priors
    rules = {"As set": chosen, "Equal priors and costs": model.thresholds("equal")}
    for k, name in enumerate(names):
        rules[f"Prior of {name} 90%"] = model.thresholds(
            [0.9, 0.1] if k == 0 else [0.1, 0.9], costs
        )
    for k, name in enumerate(names):
        dearer = costs.copy()
        dearer[k] *= 10
        rules[f"Missing {name} 10 times dearer"] = model.thresholds(priors, dearer)
    header = [
        "",
        f"Rule for {model.schema.numbers[0]}",
        *(f"{name} missed" for name in names),
        "Errors",
    ]
    return header, [
        [title, rule_text(rule, names), *(f"{share:.2%}" for share in (*rule.errors, rule.error))]
        for title, rule in rules.items()
    ]
