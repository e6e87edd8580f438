import json
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import pytest

from bayesight.io.codec import UNSAVED, decode, encode
from bayesight.types import Array


@dataclass(frozen=True)
class Shape:
    name: str


@dataclass(frozen=True)
class Disc(Shape):
    radius: float

    def check(self):
        if self.radius <= 0:
            raise ValueError("no disc")


@dataclass(frozen=True)
class Drawing:
    shapes: tuple[Shape, ...]
    layers: Mapping[str, Array]
    corner: tuple[int, str]
    scale: int | str | None = None
    scratch: object = field(default=None, metadata=UNSAVED)


def stored():
    ink = np.arange(3.0)
    shapes = Shape("dot"), Disc("sun", np.float32(2))
    tree, arrays = encode(Drawing(shapes, {"type": ink, "b": ink}, (1, "x"), "A4", scratch=print))
    return json.loads(json.dumps(tree)), arrays


def test_a_model_comes_back_whole_and_shares_its_arrays():
    tree, arrays = stored()
    back = decode(Drawing, tree, arrays)
    assert back.shapes == (Shape("dot"), Disc("sun", 2.0))
    assert (back.corner, back.scale, back.scratch) == ((1, "x"), "A4", None)
    assert len(arrays) == 1
    assert back.layers["type"].tolist() == back.layers["b"].tolist() == [0, 1, 2]


def test_a_field_that_an_older_file_lacks_takes_its_default():
    tree, arrays = stored()
    del tree["scale"]
    assert decode(Drawing, tree, arrays).scale is None


@pytest.mark.parametrize(
    "change",
    [
        {"corner": [1]},
        {"corner": ["1", "x"]},
        {"scale": 1.5},
        {"shapes": "dot"},
        {"shapes": [{"type": "Drawing"}]},
        {"shapes": [{"type": "Disc", "name": "sun", "radius": -1}]},
    ],
)
def test_what_does_not_fit_the_hints_or_the_checks_is_refused(change):
    tree, arrays = stored()
    with pytest.raises((ValueError, LookupError)):
        decode(Drawing, tree | change, arrays)
