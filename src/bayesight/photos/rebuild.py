"""Rebuild the built-in models: python -m bayesight.photos.rebuild FOLDER

FOLDER holds indoor/ and outdoor/, of upright and openly licensed photos, and a credits.csv that
gives the licence of each in the columns `file` and `licence`.
"""

import argparse
import shutil
from pathlib import Path

from bayesight.errors import BayesightError, InputError, listing
from bayesight.io.files import find_pictures
from bayesight.io.tables.tablefile import TableFile
from bayesight.photos import train_orientation, train_scene
from bayesight.photos.model import BUILT_IN

CREDITS = "credits.csv"


def rebuild(
    folder: Path, into: Path = BUILT_IN, variants: tuple[bool, ...] = (False, True)
) -> None:
    """Train both models, without and with DINOv2, and copy the credits beside them."""
    credits = TableFile(folder / CREDITS).read()
    rows = zip(credits.texts("file"), credits.texts("licence"), strict=True)
    licensed = {folder / file for file, licence in rows if licence}
    if unlicensed := [file for file in find_pictures(folder) if file not in licensed]:
        raise InputError(f"{folder / CREDITS} gives no licence for {listing(unlicensed)}.")
    into.mkdir(exist_ok=True)
    for dinov2 in variants:
        scene = train_scene(folder, priors="equal", dinov2=dinov2).model
        for model in (scene, train_orientation(folder, dinov2=dinov2).model):
            model.save(model.built_in_path(dinov2, into), overwrite=True)
    shutil.copyfile(folder / CREDITS, into / CREDITS)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    try:
        rebuild(parser.parse_args().folder)
    except (BayesightError, OSError) as error:
        parser.error(str(error))
