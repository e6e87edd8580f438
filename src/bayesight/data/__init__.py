"""A real scene to try things on. See README.md in this folder for its source and licence."""

from pathlib import Path

INDIAN_PINES = Path(__file__).with_name("indian-pines.tif")
INDIAN_PINES_TRAINING = Path(__file__).with_name("indian-pines-training.tif")
INDIAN_PINES_TEST = Path(__file__).with_name("indian-pines-test.tif")
