"""The weights of the optional DINOv2 cue, from the Hugging Face hub or a folder."""

import contextlib
import logging
from pathlib import Path

from bayesight.errors import InputError, MissingExtraError
from bayesight.types import Array, PathLike

REPOSITORY = "facebook/dinov2-small"
_FILE = "model.safetensors"
_PURPOSE = "The DINOv2 cue"
# Enough to tell this model from its larger relatives and from other transformers.
_EXPECTED_SHAPES = {
    "embeddings.position_embeddings": (1, 1370, 384),
    "encoder.layer.11.layer_scale2.lambda1": (384,),
}


def dinov2_weights(folder: PathLike | None = None) -> dict[str, Array]:
    """Read `model.safetensors` from `folder`, or from the hub, which is asked only once."""
    try:
        from safetensors import SafetensorError
        from safetensors.numpy import load_file

        path = _downloaded() if folder is None else Path(folder, _FILE)
    except ImportError as error:
        raise MissingExtraError(_PURPOSE, "dinov2") from error
    cure = f"Name a folder that holds the {_FILE} of {REPOSITORY}."
    try:
        weights = load_file(path)
    except (OSError, SafetensorError, TypeError) as error:
        raise InputError(f"Cannot read {path} ({error}). {cure}") from error
    shapes = {name: weights[name].shape for name in _EXPECTED_SHAPES if name in weights}
    if shapes != _EXPECTED_SHAPES or "embeddings.register_tokens" in weights:
        raise InputError(f"{path} is another model. {cure}")
    return weights


def _downloaded() -> Path:
    from huggingface_hub import hf_hub_download

    with contextlib.suppress(OSError):
        return Path(hf_hub_download(REPOSITORY, _FILE, local_files_only=True))
    logging.getLogger("bayesight").info(f"Downloading {REPOSITORY} (88 MB); later runs skip this.")
    try:
        return Path(hf_hub_download(REPOSITORY, _FILE))
    except Exception as error:  # the client lets its HTTP library's own errors through
        raise InputError(
            f"Cannot download {REPOSITORY} from huggingface.co ({error}). Fetch its {_FILE} "
            "some other way, and name the folder with --dinov2-folder."
        ) from error
