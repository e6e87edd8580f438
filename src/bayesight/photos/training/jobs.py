"""`photos train`, for either kind of model."""

from bayesight.models.priors import Priors
from bayesight.photos.cues.content import Dinov2Source
from bayesight.photos.orientation import OrientationModel
from bayesight.photos.scene import SceneModel
from bayesight.photos.training.orientation import train_orientation
from bayesight.photos.training.scene import train_scene
from bayesight.run import Progress, job, silent
from bayesight.types import PathLike


@job
def train(
    folder: PathLike,
    *,
    orientation: bool = False,
    priors: Priors = "auto",
    dinov2: Dinov2Source = False,
    threads: int | None = None,
    progress: Progress = silent,
) -> SceneModel | OrientationModel:
    """A `SceneModel` of the subfolders or, with `orientation`, an `OrientationModel`.

    `train_scene` and `train_orientation` also return how each photo fared when held out.

    Parameters
    ----------
    folder
        It has a subfolder of photos for each class or, for orientation, any upright photos.
    orientation
        Learn which way is up.
    dinov2
        Add the DINOv2 cue; as a folder, also where its weights are.
    """
    learn = train_orientation if orientation else train_scene
    return learn(folder, priors=priors, dinov2=dinov2).model
