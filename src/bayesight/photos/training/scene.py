"""Learning a scene model from a folder of photos per class."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from bayesight.errors import InputError, LimitError, listing, warn
from bayesight.evaluate.confusion import Confusion
from bayesight.evaluate.folds import neighbour_folds, out_of_fold
from bayesight.io.files import class_folders
from bayesight.legend import Legend
from bayesight.models.cues import CueNetwork
from bayesight.models.priors import Priors, posteriors, resolve_priors
from bayesight.photos.cues.content import COLOUR, TEXTURE, Dinov2Source
from bayesight.photos.cues.metadata import metadata_evidence, metadata_nodes, rank_cues
from bayesight.photos.scene import SceneModel
from bayesight.photos.training.examples import (
    LabelledPhotos,
    RawClassifier,
    Training,
    calibrate,
    capped,
    mean_square,
)
from bayesight.run import Progress, job, ordered_map, silent
from bayesight.types import Array, PathLike

MOST_PHOTOS = 4500
MOST_CLASSES = 100
LEAST_PHOTOS = 3
_FEW_PHOTOS = 20
_LEAST_GREY_SHARE = 0.1
_CUES = (COLOUR, TEXTURE)
_ROOT = SceneModel.ROOT


@job
def train_scene(
    folder: PathLike,
    *,
    priors: Priors = "auto",
    dinov2: Dinov2Source = False,
    threads: int | None = None,
    progress: Progress = silent,
) -> Training[SceneModel]:
    """Learn the classes that are the subfolders of `folder`. "auto" priors are their shares.

    Parameters
    ----------
    folder
        It has a subfolder of photos for each class.
    dinov2
        Add the DINOv2 cue; as a folder, also where its weights are.
    """
    classes = class_folders(folder)
    names, counts = list(classes), np.array([len(files) for files in classes.values()])
    _check_counts(names, counts)
    shares = resolve_priors(priors, names, counts)
    label_of = {
        f: k for k, own in enumerate(capped(list(classes.values()), MOST_PHOTOS)) for f in own
    }

    examples = LabelledPhotos.read(list(label_of), _CUES, 1, dinov2, MOST_PHOTOS)
    labels = np.array([label_of[file] for file in examples.files])
    used = np.bincount(labels, minlength=len(names))
    _check_counts(names, used)
    if few := [name for name, count in zip(names, used, strict=True) if count < _FEW_PHOTOS]:
        warn(f"Under {_FEW_PHOTOS} photos of {listing(few)}: expect rough answers.")

    model, probabilities = _fit(Legend.of_names(names), shares, counts, examples, labels)
    return Training(model, examples.files, examples.skipped, labels, probabilities)


def _check_counts(names: Sequence[str], counts: Array) -> None:
    if len(names) > MOST_CLASSES:
        raise LimitError(f"There are {len(names)} class folders; the limit is {MOST_CLASSES}.")
    if short := [f"{n} has {c}" for n, c in zip(names, counts, strict=True) if c < LEAST_PHOTOS]:
        raise InputError(
            f"Each class needs at least {LEAST_PHOTOS} readable photos, and {listing(short)}. "
            "Add photos, or remove the folder."
        )


def _fit(
    legend: Legend, priors: Array, counts: Array, examples: LabelledPhotos, labels: Array
) -> tuple[SceneModel, Array]:
    """The model, and each photo's posteriors when held out."""
    names, folds, exif = legend.names, neighbour_folds(labels), examples.exif
    fitted = examples.fit_each(lambda own: _fit_svm(own[:, :, 0], labels, folds))
    classifiers, content_nodes, evidence = calibrate(_ROOT, names, fitted, labels)
    exif_nodes = metadata_nodes(_ROOT, exif, labels, len(names))
    network = CueNetwork(_ROOT, names, (*exif_nodes, *content_nodes))
    informed = (np.isfinite(exif).sum(axis=1) > 0) & bool(exif_nodes)

    def judge_by_metadata(training: Array, held_out: Array) -> Array:
        nodes = metadata_nodes(_ROOT, exif[training], labels[training], len(names))
        own, unseen = CueNetwork(_ROOT, names, tuple(nodes)), exif[held_out]
        return own.log_likelihood(own.rows(metadata_evidence(unseen), len(unseen)))

    by_metadata = out_of_fold(judge_by_metadata, folds, len(names))
    by_content = network.log_likelihood(network.rows(evidence, len(labels)))
    ways = {"metadata": by_metadata, "content": by_content, "both": by_metadata + by_content}
    answers = {way: posteriors(own, priors) for way, own in ways.items()}
    model = SceneModel(
        legend=legend,
        likelihood=network,
        counts=counts,
        priors=priors,
        classifiers=classifiers,
        vocabularies=examples.content.vocabularies,
        validation=_validation(names, answers, labels, informed),
        confusion=Confusion.of(names, labels, answers["both"].argmax(axis=1)),
        ranking=rank_cues(exif, labels, len(names)),
        knows_grey=bool(examples.grey.mean() >= _LEAST_GREY_SHARE),
    )
    return model, answers["both"]


def _fit_svm(features: Array, labels: Array, folds: Array) -> RawClassifier:
    """A linear SVM for each class against the rest, from (photos, views, features)."""
    from sklearn.svm import SVC  # slow to import, and only training needs it

    views, n_classes = features.shape[1], labels.max() + 1
    rows, row_labels = features.reshape(-1, features.shape[2]), labels.repeat(views)
    centre = rows.mean(axis=0)
    rows = rows - centre
    gram = rows @ rows.T
    spread = mean_square(gram)

    def fit(photos: Array) -> tuple[Array, Array]:
        """Each row's weight in each class's score, and the offsets."""
        used = np.flatnonzero(photos.repeat(views))
        kernel = gram[np.ix_(used, used)] / np.float64(spread)

        def one_against_rest(label: int) -> Any:
            svm = SVC(kernel="precomputed", class_weight="balanced")
            return svm.fit(kernel, row_labels[used] == label)

        duals, offsets = np.zeros((len(rows), n_classes)), np.zeros(n_classes)
        wanted = range(1 if n_classes == 2 else n_classes)
        for label, svm in enumerate(ordered_map(one_against_rest, wanted)):
            duals[used[svm.support_], label] = svm.dual_coef_[0] / spread
            offsets[label] = svm.intercept_[0]
        if n_classes == 2:
            duals[:, 1], offsets[1] = -duals[:, 0], -offsets[0]
        return duals.astype(np.float32), offsets

    def judge(training: Array, held_out: Array) -> Array:
        duals, offsets = fit(training)
        return gram[::views][held_out] @ duals + offsets

    duals, offsets = fit(np.ones(len(labels), bool))
    weights = rows.T @ duals
    return RawClassifier(weights, offsets - centre @ weights, out_of_fold(judge, folds, n_classes))


def _validation(
    names: Sequence[str], answers: Mapping[str, Array], labels: Array, informed: Array
) -> dict[str, Any]:
    """Metadata alone is scored only on the photos that have some, if the model uses any."""
    ways = {way: own for way, own in answers.items() if way != "metadata" or informed.all()}
    validation = {"all photos": _figures(names, ways, labels, np.ones(len(labels), bool))}
    if informed.any() and not informed.all():
        validation["photos with EXIF"] = _figures(names, answers, labels, informed)
    return validation


def _figures(
    names: Sequence[str], answers: Mapping[str, Array], labels: Array, among: Array
) -> dict[str, Any]:
    """Accuracy and each class's recall (None if it has no photo here) for each way of judging."""
    figures: dict[str, Any] = {"photos": int(among.sum())}
    for way, probabilities in answers.items():
        confusion = Confusion.of(names, labels[among], probabilities[among].argmax(axis=1))
        recall = [None if np.isnan(share) else share for share in confusion.recall.tolist()]
        figures[way] = {"accuracy": confusion.accuracy, "recall": recall}
    return figures
