"""Connected patches of equal labels, by union-find. A set's root is its least member."""

from bayesight.kernels.compile import inlined, kernel
from bayesight.types import Array


@inlined
def _root(parents: Array, item: int) -> int:
    while parents[item] != item:
        parents[item] = parents[parents[item]]
        item = parents[item]
    return item


@inlined
def _join(parents: Array, a: int, b: int) -> None:
    a, b = _root(parents, a), _root(parents, b)
    parents[max(a, b)] = min(a, b)


@kernel
def find_patches(classes: Array, roots: Array) -> None:
    """Fill the flat index of the first pixel of each labelled (not negative) pixel's patch.

    Pixels that meet at a corner join, as in a thin stroke, unless other labels meet there too.
    """
    height, width = classes.shape
    for row in range(height):
        for column in range(width):
            own, at = classes[row, column], row * width + column
            if own < 0:
                continue
            left = classes[row, column - 1] if column else -1
            roots[at] = roots[at - 1] if left == own else at
            if row == 0:
                continue
            if classes[row - 1, column] == own:
                if left != own or classes[row - 1, column - 1] != own:
                    _join(roots, at, at - width)
            elif classes[row - 1, column] < 0:
                if column and left < 0 and classes[row - 1, column - 1] == own:
                    _join(roots, at, at - width - 1)
                beside = column + 1
                if beside < width and classes[row, beside] < 0 and classes[row - 1, beside] == own:
                    _join(roots, at, at - width + 1)
    for at, own in enumerate(classes.ravel()):
        if own >= 0:
            roots[at] = roots[roots[at]]


@kernel
def join_pairs(firsts: Array, seconds: Array, roots: Array) -> None:
    """Join the sets of each pair; `roots` starts as each item's own index."""
    for pair in range(len(firsts)):
        _join(roots, firsts[pair], seconds[pair])
    for item in range(len(roots)):
        roots[item] = roots[roots[item]]
