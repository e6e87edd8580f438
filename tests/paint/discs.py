"""Pictures of twenty discs, red and brown by turns."""

import numpy as np
from PIL import Image

CENTRES = [(20 + 32 * (n % 5), 20 + 32 * (n // 5)) for n in range(20)]
IS_RED = [n % 2 == 0 for n in range(20)]


def write_discs(folder, pictures=1):
    folder.mkdir()
    rows, columns = np.mgrid[:136, :168]
    for number in range(pictures):
        rng, picture = np.random.default_rng(number), np.full((*rows.shape, 3), 200.0)
        for (x, y), red in zip(CENTRES, IS_RED, strict=True):
            inside = np.hypot(columns - x, rows - y) < rng.uniform(7, 9)
            picture[inside] = (150, 40, 40) if red else (100, 70, 40)
        noisy = picture + rng.normal(0, 3, picture.shape)
        Image.fromarray(noisy.astype(np.uint8)).save(folder / f"dish{number}.png")
    return folder
