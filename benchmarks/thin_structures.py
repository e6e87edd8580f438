"""What context does to roads and ponds that were never labelled, beside a plain blur.

Usage: python -m benchmarks.thin_structures

Five Gaussian classes in 6 bands are labelled only inside fields. The structures belong to one
class and lie in another; "apart" is the distance between class means, in standard deviations.
"""

import numpy as np
from scipy import ndimage

from bayesight import pixels

SIZE, CLASSES, FIELD = 200, 5, 20


def layout() -> tuple[np.ndarray, np.ndarray, dict[str, np.ndarray]]:
    rows, columns = np.indices((SIZE, SIZE))
    truth = np.where(rows < 60, (columns // FIELD + 2 * (rows // FIELD)) % CLASSES + 1, 1)
    inside = np.minimum((rows + 3) % FIELD, (columns + 3) % FIELD) >= 6
    labels = truth * (inside & (rows < 60))
    wave = np.round(12 * np.sin(columns / 15))
    parts = {
        "1 px lines": (rows == 75) | (rows == 100 + wave),
        "2 px lines": np.isin(rows - wave, (135, 136)),
        "3 x 3 ponds": (rows > 160) & (rows % 15 < 3) & (columns % 15 < 3),
    }
    structures = np.any([*parts.values()], axis=0)
    parts["background"] = (rows > 65) & ~structures
    return np.where(structures, 2, truth), labels.astype(np.uint8), parts


if __name__ == "__main__":
    truth, labels, parts = layout()
    print(f"| Apart | Method | {' | '.join(parts)} |\n|{'---|' * (len(parts) + 2)}")
    for apart in (4, 6):
        noise = np.random.default_rng(0).normal(size=(SIZE, SIZE, 6))
        image = apart / 2**0.5 * np.eye(CLASSES, 6)[truth - 1] + noise
        plain = pixels.predict(image, pixels.train(image, labels, method="qda"))
        maps = {
            "default": pixels.predict(image, pixels.train(image, labels)).classes,
            "QDA": plain.classes,
            "QDA, blurred at 2 px": 1
            + ndimage.gaussian_filter(plain.probabilities, (2, 2, 0)).argmax(axis=-1),
        }
        for name, classes in maps.items():
            cells = [f"{100 * np.mean((classes == truth)[part]):.1f}" for part in parts.values()]
            print(f"| {apart} | {name} | {' | '.join(cells)} |")
