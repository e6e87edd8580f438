"""Discrete Bayesian networks with exact inference under hard, soft and absent evidence."""

from __future__ import annotations

import graphlib
import math
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bayesight.errors import InputError, LimitError, listing
from bayesight.models.priors import posteriors
from bayesight.types import Array

MAX_FACTOR_CELLS = 2**24
_SUM_TOLERANCE = 1e-4

Evidence = Mapping[str, Any]
"""For each node a state (hard), a likelihood per state (soft), or None (absent)."""

# A table of logarithms: axis 0 runs over cases (or has length 1), the others over the nodes named.
_Factor = tuple[tuple[str, ...], Array]


@dataclass(frozen=True, eq=False, init=False)
class Node:
    """A variable and its table.

    Parameters
    ----------
    name
        Unique in its network.
    states
        The values that it can take.
    table
        `table[parent states..., own state]`, summing to 1 on the last axis.
    parents
        The names of the nodes that it depends on.
    """

    name: str
    states: tuple[Hashable, ...]
    table: Array
    parents: tuple[str, ...]

    def __init__(
        self, name: str, states: Iterable[Hashable], table: ArrayLike, parents: Iterable[str] = ()
    ) -> None:
        states, table = tuple(states), np.array(table, dtype=np.float64)
        parents = (parents,) if isinstance(parents, str) else tuple(parents)
        if len(set(states)) < len(states) or len(set(parents)) < len(parents):
            raise InputError(f"Node {name!r} names a state or a parent twice.")
        sums = table.sum(axis=-1, keepdims=True)
        if not (np.all(table >= 0) and np.allclose(sums, 1, rtol=0, atol=_SUM_TOLERANCE)):
            raise InputError(
                f"The table of {name!r} must hold probabilities that sum to 1 along its last "
                "axis, which runs over the node's own states."
            )
        vars(self).update(name=name, states=states, table=table / sums, parents=parents)

    def index(self, state: Hashable) -> int:
        if state not in self.states:
            raise InputError(
                f"{self.name!r} has no state {state!r}; it has {listing(map(repr, self.states))}."
            )
        return self.states.index(state)


class BayesianNetwork:
    """A directed acyclic graph of discrete nodes.

    >>> network = BayesianNetwork([
    ...     Node("scene", ["indoor", "outdoor"], [0.5, 0.5]),
    ...     Node("flash", ["off", "on"], [[0.4, 0.6], [0.9, 0.1]], parents=["scene"]),
    ... ])
    >>> round(network.query("scene", {"flash": "on"})["indoor"], 3)
    0.857

    Parameters
    ----------
    nodes
        The variables, each with its table.
    """

    def __init__(self, nodes: Iterable[Node]) -> None:
        self.nodes: dict[str, Node] = {}
        for node in nodes:
            if self.nodes.setdefault(node.name, node) is not node:
                raise InputError(f"Two nodes are called {node.name!r}.")
        for node in self.nodes.values():
            shape = tuple(len(self[name].states) for name in (*node.parents, node.name))
            if node.table.shape != shape:
                raise InputError(
                    f"The table of {node.name!r} has shape {node.table.shape}; its parents' "
                    f"states and its own need {shape}."
                )
        try:
            graphlib.TopologicalSorter({n.name: n.parents for n in self.nodes.values()}).prepare()
        except graphlib.CycleError as error:
            raise InputError(f"The network has a cycle: {' -> '.join(error.args[1])}.") from None

    def __getitem__(self, name: str) -> Node:
        if name not in self.nodes:
            raise InputError(f"There is no node {name!r}; the network has {listing(self.nodes)}.")
        return self.nodes[name]

    @classmethod
    def learn(
        cls,
        parents: Mapping[str, Sequence[str]],
        data: Mapping[str, Iterable[Any]],
        states: Mapping[str, Sequence[Hashable]] | None = None,
        smoothing: float = 1.0,
    ) -> BayesianNetwork:
        """Count each node's table from a column of states per node, None or NaN where unknown.

        A case counts toward every table whose node and parents it records. `smoothing` is added
        to each count. States not given are those seen, sorted.
        """
        if not 0 <= smoothing < math.inf:
            raise InputError(f"smoothing must be 0 or more, not {smoothing}.")
        names = list(dict.fromkeys([*parents, *(p for group in parents.values() for p in group)]))
        if absent := [name for name in names if name not in data]:
            raise InputError(f"The data have no column for {listing(absent)}.")
        columns = {name: _coded(name, data[name], (states or {}).get(name)) for name in names}
        if len({len(codes) for _, codes in columns.values()}) > 1:
            raise InputError("The columns differ in length. Put None where a value is unknown.")
        nodes = []
        for name in names:
            family = [columns[member] for member in (*parents.get(name, ()), name)]
            counts = count_cases([codes for _, codes in family], [len(s) for s, _ in family])
            table = conditional_table(counts + smoothing)
            nodes.append(Node(name, columns[name][0], table, parents.get(name, ())))
        return cls(nodes)

    def query(self, name: str, evidence: Evidence | None = None) -> dict[Hashable, float]:
        """The exact posterior of one node.

        Soft evidence is a likelihood, P(what was seen | state), as a list in the order of the
        states or as a mapping from them; only its ratios matter.
        """
        given = {
            node: _likelihood(self[node], value)[None]
            for node, value in (evidence or {}).items()
            if not _unknown(value)
        }
        return dict(zip(self[name].states, self.posteriors(name, given)[0].tolist(), strict=True))

    def marginals(self, evidence: Evidence | None = None) -> dict[str, dict[Hashable, float]]:
        """The exact posterior of every node."""
        return {name: self.query(name, evidence) for name in self.nodes}

    def posteriors(self, name: str, likelihoods: Mapping[str, Array]) -> Array:
        """One node's posterior in many cases at once, as (cases, states).

        Each likelihood is (cases, states): one-hot if hard, all ones if absent.
        """
        log_joint = self.log_joint(name, likelihoods)
        if np.isneginf(log_joint).all(axis=1).any():
            raise InputError(
                f"The evidence on {listing(likelihoods)} is impossible under the network's "
                "tables. Smooth them if nothing should be ruled out."
            )
        return posteriors(log_joint, np.ones(log_joint.shape[1]))

    def log_joint(self, name: str, likelihoods: Mapping[str, Array]) -> Array:
        """log P(state, evidence) as (cases, states), by variable elimination."""
        relevant = self._ancestry([name, *likelihoods])  # all other nodes sum to 1
        with np.errstate(divide="ignore"):
            factors = [((*n.parents, n.name), np.log(n.table)[None]) for n in relevant]
            factors += [((n,), np.log(_checked(self[n], v))) for n, v in likelihoods.items()]
        hidden = [node.name for node in relevant if node.name != name]
        while hidden:
            scopes = _scopes(factors)
            costs = [math.prod(len(self.nodes[n].states) for n in scopes[h]) for h in hidden]
            if min(costs) > MAX_FACTOR_CELLS:
                raise LimitError(
                    f"Exact inference needs a table of {min(costs):,} cells, over the limit of "
                    f"{MAX_FACTOR_CELLS:,}. Use fewer links or states."
                )
            gone = hidden.pop(costs.index(min(costs)))
            scope, product = _product([factor for factor in factors if gone in factor[0]])
            factors = [factor for factor in factors if gone not in factor[0]]
            summed = _log_sum(product, axis=1 + scope.index(gone))
            factors.append((tuple(n for n in scope if n != gone), summed))
        return _product(factors)[1]

    def _ancestry(self, names: list[str]) -> list[Node]:
        found: dict[str, Node] = {}
        while names:
            node = self[names.pop()]
            if node.name not in found:
                found[node.name] = node
                names += node.parents
        return list(found.values())


def count_cases(codes: Sequence[Array], shape: Sequence[int]) -> Array:
    """How often each combination of state numbers occurs; a case with any -1 is left out."""
    stacked = np.array(codes, dtype=np.intp)
    counts = np.zeros(shape)
    np.add.at(counts, tuple(stacked[:, (stacked >= 0).all(axis=0)]), 1)
    return counts


def conditional_table(counts: Array) -> Array:
    """Counts as probabilities along the last axis; uniform where nothing was counted."""
    counts = np.where(counts.sum(axis=-1, keepdims=True) > 0, counts, 1.0)
    return counts / counts.sum(axis=-1, keepdims=True)


def _unknown(value: Any) -> bool:
    return value is None or (isinstance(value, float | np.floating) and math.isnan(value))


def _coded(
    name: str, column: Iterable[Any], states: Sequence[Hashable] | None
) -> tuple[Sequence[Hashable], Array]:
    values = [value.item() if isinstance(value, np.generic) else value for value in column]
    seen = {value for value in values if not _unknown(value)}
    if states is None:
        states = sorted(seen, key=lambda value: (isinstance(value, str), value))
    if not len(states):
        raise InputError(f"The column {name!r} is empty. Give its states, or leave it out.")
    if strays := seen.difference(states):
        raise InputError(f"{name!r} has values that are not among its states: {listing(strays)}.")
    numbers = {state: number for number, state in enumerate(states)}
    return states, np.array([numbers.get(value, -1) for value in values])


def _likelihood(node: Node, value: Any) -> Array:
    if isinstance(value, list | np.ndarray) or (
        isinstance(value, tuple) and value not in node.states
    ):
        return np.asarray(value, dtype=np.float64)
    weights = np.zeros(len(node.states))
    for state, weight in value.items() if isinstance(value, Mapping) else [(value, 1.0)]:
        weights[node.index(state)] = weight
    return weights


def _checked(node: Node, likelihoods: Array) -> Array:
    values = np.asarray(likelihoods, dtype=np.float64)
    if values.shape[1:] != (len(node.states),) or not np.all((values >= 0) & (values < np.inf)):
        raise InputError(
            f"Evidence on {node.name!r} needs a finite likelihood of 0 or more for each of its "
            f"{len(node.states)} states."
        )
    return values


def _scopes(factors: list[_Factor]) -> dict[str, set[str]]:
    """For each node, the nodes of the table that summing it out would build."""
    scopes: dict[str, set[str]] = {}
    for names, _ in factors:
        for name in names:
            scopes.setdefault(name, set()).update(names)
    return scopes


def _product(factors: list[_Factor]) -> _Factor:
    scope = tuple(dict.fromkeys(name for names, _ in factors for name in names))
    total: Any = 0.0
    for names, table in factors:
        padded = table.reshape(table.shape + (1,) * (len(scope) - len(names)))
        places = [1 + scope.index(name) for name in names]
        total = total + np.moveaxis(padded, range(1, 1 + len(names)), places)
    return scope, total


def _log_sum(logs: Array, axis: int) -> Array:
    return np.logaddexp.reduce(logs, axis=axis)
