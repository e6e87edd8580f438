"""Draw docs/images/tables.png: python scripts/table_picture.py DATA"""

import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from bayesight import tables

beans = Path(sys.argv[1]) / "tables" / "dry-bean"
model = tables.train(beans / "train.csv", "Class", method="lda")
found = tables.predict(beans / "test.csv", model)
x, y = tables.project(beans / "test.csv", model, dimensions=2).values()

figure = Figure((8, 3), 100, layout="constrained")
classes, sureness = figure.subplots(1, 2, sharex=True, sharey=True)
for k, (name, colour) in enumerate(zip(model.legend.names, model.legend.colours, strict=True)):
    classes.scatter(x[found.labels == k], y[found.labels == k], 3, colour, label=name.title())
classes.legend(fontsize=7, markerscale=3, ncols=2, frameon=False)
classes.set(title="predicted", xlabel="fisher_1", ylabel="fisher_2")
order = np.argsort(-found.confidence)
figure.colorbar(sureness.scatter(x[order], y[order], 3, found.confidence[order]))
sureness.set(title="confidence", xlabel="fisher_1")
figure.savefig(Path(__file__).parents[1] / "docs" / "images" / "tables.png")
