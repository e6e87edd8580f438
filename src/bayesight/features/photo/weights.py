"""The weights of pretrained networks, from the Hugging Face hub or a folder."""

import contextlib
import logging
from dataclasses import dataclass
from pathlib import Path

from bayesight.errors import InputError, MissingExtraError
from bayesight.run import current, option
from bayesight.types import Array, PathLike

_FILE = "model.safetensors"


@dataclass(frozen=True)
class Pretrained:
    repository: str
    revision: str  # pinned, so that an answer never changes with the hub
    megabytes: int
    purpose: str
    extra: str  # also names the option that gives a folder
    shapes: dict[str, tuple[int, ...] | None]  # enough to tell it from its relatives

    def weights(self, folder: PathLike | None = None) -> dict[str, Array]:
        """Read `model.safetensors` from `folder`, or from the hub, which is asked only once."""
        try:
            from safetensors import SafetensorError
            from safetensors.numpy import load_file

            path = self.downloaded() if folder is None else Path(folder, _FILE)
        except ImportError as error:
            raise MissingExtraError(self.purpose, self.extra) from error
        cure = f"Name a folder that holds the {_FILE} of {self.repository}."
        try:
            weights = load_file(path)
        except (OSError, SafetensorError, TypeError) as error:
            raise InputError(f"Cannot read {path} ({error}). {cure}") from error
        if {name: getattr(weights.get(name), "shape", None) for name in self.shapes} != self.shapes:
            raise InputError(f"{path} is another model. {cure}")
        return weights

    def cached(self) -> Path | None:
        from huggingface_hub import hf_hub_download

        with contextlib.suppress(OSError):
            return Path(
                hf_hub_download(
                    self.repository, _FILE, revision=self.revision, local_files_only=True
                )
            )
        return None

    def downloaded(self) -> Path:
        from huggingface_hub import hf_hub_download

        if path := self.cached():
            return path
        logging.getLogger("bayesight").info(
            f"Downloading {self.repository} ({self.megabytes} MB); later runs skip this."
        )
        try:
            return Path(hf_hub_download(self.repository, _FILE, revision=self.revision))
        except Exception as error:  # the client lets its HTTP library's own errors through
            folder = option(f"{self.extra}_folder" if current().command_line else self.extra)
            raise InputError(
                f"Cannot download {self.repository} from huggingface.co ({error}). Fetch its "
                f"{_FILE} some other way, and name the folder with {folder}."
            ) from error


DINOV2 = Pretrained(
    "facebook/dinov2-small",
    "ed25f3a31f01632728cabb09d1542f84ab7b0056",
    88,
    "The DINOv2 cue",
    "dinov2",
    {
        "embeddings.position_embeddings": (1, 1370, 384),
        "embeddings.register_tokens": None,
        "encoder.layer.11.layer_scale2.lambda1": (384,),
    },
)
DETR = Pretrained(
    "facebook/detr-resnet-50",
    "1d5f47bd3bdd2c4bbfa585418ffe6da5028b4c0b",
    167,
    "The detector",
    "detector",
    {
        "class_labels_classifier.weight": (92, 256),
        "model.backbone.conv_encoder.model.layer4.2.bn3.running_var": (2048,),
        "model.query_position_embeddings.weight": (100, 256),
    },
)


def dinov2_weights(folder: PathLike | None = None) -> dict[str, Array]:
    return DINOV2.weights(folder)
