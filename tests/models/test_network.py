import doctest

import numpy as np
import pytest

from bayesight.errors import InputError, LimitError
from bayesight.models import network as module
from bayesight.models.network import BayesianNetwork, Node


def random_network(rng):
    nodes = []
    for number in range(rng.integers(2, 11)):
        chosen = rng.permutation(number)[: rng.integers(0, 4)]
        size = rng.integers(2, 5)
        table = rng.dirichlet(np.full(size, 0.7), [len(nodes[p].states) for p in chosen])
        nodes.append(Node(f"n{number}", range(size), table, [f"n{p}" for p in chosen]))
    return BayesianNetwork(nodes[i] for i in rng.permutation(len(nodes)))


def random_evidence(network, rng):
    sizes = {name: len(node.states) for name, node in network.nodes.items()}
    return {
        name: [None, None, int(rng.integers(size)), rng.random(size).tolist()][rng.integers(4)]
        for name, size in sizes.items()
    }


def in_pyagrum(network, gum):
    theirs = gum.BayesNet()
    for node in network.nodes.values():
        theirs.add(node.name, len(node.states))
    for node in network.nodes.values():
        for parent in node.parents:
            theirs.addArc(parent, node.name)
        for cell in np.ndindex(node.table.shape[:-1]):
            place = dict(zip(node.parents, cell, strict=True))
            theirs.cpt(node.name)[place] = node.table[cell].tolist()
    return theirs


@pytest.mark.parametrize("seed", range(40))
def test_marginals_match_pyagrum_under_mixed_evidence(seed):
    gum = pytest.importorskip("pyagrum")
    rng = np.random.default_rng(seed)
    network = random_network(rng)
    evidence = random_evidence(network, rng)
    oracle = gum.LazyPropagation(in_pyagrum(network, gum))
    oracle.setEvidence({name: value for name, value in evidence.items() if value is not None})
    oracle.makeInference()
    for name, marginal in network.marginals(evidence).items():
        np.testing.assert_allclose(
            list(marginal.values()), oracle.posterior(name).toarray(), atol=1e-9
        )


def test_a_batch_equals_its_cases():
    rng = np.random.default_rng(1)
    network = random_network(rng)
    batch = {name: rng.random((5, len(node.states))) for name, node in network.nodes.items()}
    for case, row in enumerate(network.posteriors("n0", batch)):
        single = network.query("n0", {name: values[case] for name, values in batch.items()})
        np.testing.assert_allclose(row, list(single.values()))


def test_hundreds_of_cues_do_not_underflow():
    table = [[1e-9, 1 - 1e-9], [2e-9, 1 - 2e-9]]
    cues = [Node(f"c{i}", "yn", table[:: 1 if i % 2 else -1], ["root"]) for i in range(201)]
    network = BayesianNetwork([Node("root", "ab", [0.5, 0.5]), *cues])
    assert network.query("root", {cue.name: "y" for cue in cues})["a"] == pytest.approx(2 / 3)


def test_learning_counts_with_smoothing_and_passes_over_gaps():
    data = {"scene": ["in", "in", "in", "out", None], "flash": [1, 1, np.nan, 0, 1]}
    network = BayesianNetwork.learn({"flash": ["scene"]}, data)
    np.testing.assert_allclose(network["scene"].table, [4 / 6, 2 / 6])
    np.testing.assert_allclose(network["flash"].table, [[1 / 4, 3 / 4], [2 / 3, 1 / 3]])
    assert network.query("scene", {"flash": {1: 1.0}}) == network.query("scene", {"flash": 1})


COIN = Node("coin", "ht", [1, 0])


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: Node("a", "xy", [0.5, 0.6]), "sum to 1"),
        (lambda: BayesianNetwork([Node("a", "xy", np.eye(2), ["b"])]), "no node 'b'"),
        (lambda: BayesianNetwork([COIN, Node("a", "xy", [1, 0], ["coin"])]), r"need \(2, 2\)"),
        (lambda: BayesianNetwork([Node("a", "xy", np.eye(2), ["a"])]), "cycle"),
        (lambda: BayesianNetwork([COIN]).query("coin", {"coin": "edge"}), "no state 'edge'"),
        (lambda: BayesianNetwork([COIN]).query("coin", {"coin": [1, -1]}), "0 or more"),
        (lambda: BayesianNetwork([COIN]).query("coin", {"coin": "t"}), "impossible"),
    ],
)
def test_mistakes_are_explained(attempt, message):
    with pytest.raises(InputError, match=message):
        attempt()


def test_a_network_too_dense_for_exact_inference_is_refused(monkeypatch):
    monkeypatch.setattr(module, "MAX_FACTOR_CELLS", 3)
    with pytest.raises(LimitError, match="4 cells"):
        BayesianNetwork([COIN, Node("a", "xy", np.eye(2), ["coin"])]).query("a")


def test_the_documented_example_holds():
    assert doctest.testmod(module) == (0, 2)
