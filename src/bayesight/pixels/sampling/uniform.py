"""A uniform random sample of a scene's valid pixels, in one pass and in bounded memory."""

import numpy as np

from bayesight.io.raster.grid import Window
from bayesight.io.scenes.tiling import Tiling
from bayesight.models.sampling import Reservoir, lowest
from bayesight.run import current
from bayesight.types import Array

_SPARE = 2


def random_pixels(tiling: Tiling, most: int, seed: int) -> Array:
    """Rows with NaN in the gaps. Neither the tiles nor the threads change which they are.

    Every place in the scene has a pseudo-random ticket, and the lowest tickets are drawn.
    """
    # Workers cannot be told as the bar falls, so they first try one that few pixels pass.
    share = (
        _SPARE * most / np.prod(tiling.scene.grid.shape, dtype=float) if current().workers else 1
    )
    while len(rows := _lowest_tickets(tiling, most, seed, share)) < most and share < 1:
        share *= _SPARE * most / max(len(rows), 1)
    return rows


def _lowest_tickets(tiling: Tiling, most: int, seed: int, share: float) -> Array:
    """Only this share of all tickets takes part."""
    scene, rng = tiling.scene, np.random.default_rng(seed)
    down, across = (rng.integers(2**62, size=side) for side in scene.grid.shape)
    bar = np.int64(min(share, 1) * 2**62)

    def draw(window: Window) -> Reservoir:
        tile, (rows, columns) = scene.read(window), window.slices
        tickets = (down[rows, None] ^ across[columns]).ravel()
        wanted = tickets <= bar
        pixels = np.flatnonzero(wanted if tile.valid is None else wanted & tile.valid.ravel())
        pixels = pixels[lowest(tickets[pixels], most)]
        return Reservoir(most, tickets[pixels], (tile.rows(pixels),))

    held: list[Reservoir] = []
    with tiling.map(draw, "Sampling") as parts:
        for part in parts:
            held.append(part)
            if sum(len(each.tickets) for each in held) > 2 * most:
                held = [Reservoir.merged(*held)]
                bar = held[0].tickets.max()
    drawn = Reservoir.merged(*held)
    return drawn.columns[0][np.argsort(drawn.tickets)]


def distinct_pixels(tiling: Tiling, most: int) -> Array:
    """Up to `most` different pixels, however rare each is."""

    def distinct(rows: Array) -> Array:
        rows = np.ascontiguousarray(rows)
        return rows[np.unique(rows.view(f"V{8 * rows.shape[1]}"), return_index=True)[1][:most]]

    def look(window: Window) -> Array:
        tile = tiling.scene.read(window)
        rows = tile.rows(tile.valid_pixels())
        # Such scenes are mostly long runs of one value, which need no sorting.
        return distinct(rows[np.any(np.diff(rows, axis=0, prepend=np.nan) != 0, axis=1)])

    found = np.empty((0, len(tiling.scene.bands)))
    with tiling.map(look, "Looking for rare values") as parts:
        for part in parts:
            found = distinct(np.concatenate([found, part]))
    return found
