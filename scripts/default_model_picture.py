"""Draw docs/images/default-model.png: a textbook rule beside the default, on the packaged scene."""

import warnings
from pathlib import Path

from matplotlib.figure import Figure

from bayesight import pixels
from bayesight.data import INDIAN_PINES, INDIAN_PINES_TRAINING
from bayesight.report.figures.maps import class_picture

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    plain, default = (
        pixels.predict(INDIAN_PINES, pixels.train(INDIAN_PINES, INDIAN_PINES_TRAINING, method=name))
        for name in ("lda", "auto")
    )
    panels = {
        "--method lda": class_picture(plain.classes, plain.legend),
        "The default": class_picture(default.classes, default.legend),
        "Its confidence, from 0 (dark) to 1": default.confidence,
    }
    figure = Figure((9, 3.35), layout="constrained")
    for axes, (title, picture) in zip(figure.subplots(1, 3), panels.items(), strict=True):
        axes.imshow(picture, vmin=0, vmax=1, interpolation="nearest")
        axes.set_title(title, fontsize=11)
        axes.set_axis_off()
    figure.savefig(Path(__file__).parents[1] / "docs/images/default-model.png", dpi=100)
