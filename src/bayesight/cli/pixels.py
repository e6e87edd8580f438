"""`bayesight pixels`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from bayesight.cli import options, pixels_cluster, pixels_features, pixels_folders, scenes
from bayesight.cli.allocator import keep_freed_memory
from bayesight.cli.console import print_json, print_table, progress_bar
from bayesight.cli.help import SectionedGroup
from bayesight.cli.rows import print_next, print_written
from bayesight.io.outputs import check_outputs

if TYPE_CHECKING:
    from bayesight.pixels import MapSummary, PixelModel

_learning = options.stacked(
    scenes.labels(),
    options.method,
    options.components,
    options.priors,
    click.option(
        "--features",
        metavar="auto|none|LIST",
        help="Spatial features and indices to learn from, such as texture,ndvi:4/3; see "
        "'pixels features'.  [default: auto, or none with a named --method]",
    ),
    click.option(
        "--context",
        type=click.Choice(["auto", "none", "1", "2", "3", "4"], case_sensitive=False),
        help="Let neighbours have a say, up to the next edge; each level doubles the distance.  "
        "[default: auto, or none with a named --method, or as the model was trained]",
    ),
    scenes.dinov2,
)
_finishing = options.stacked(
    options.report, scenes.tiles, scenes.scheduler, options.overwrite, options.as_json
)
# The options that only training takes.
_TRAINING = ("field", "layer", "method", "components", "features", "dinov2")
_MOST_SUSPECTS_SHOWN = 3


@click.group("pixels", cls=SectionedGroup)
def command() -> None:
    """From an image and labels to a map.

    Several image files are the bands of one scene. A folder is a batch of scenes: its labels are
    a folder of files named after the images, and each output is a folder.
    """
    keep_freed_memory()


command.add_command(pixels_cluster.command)
command.add_command(pixels_features.command)


@command.command()
@scenes.scene_or_folder
@_learning
@options.output("The model file to write.", "model")
@_finishing
def train(
    scene: Any,
    labels: Any,
    output: Path,
    report: Path | None,
    overwrite: bool,
    as_json: bool,
    **settings: Any,
) -> None:
    """Learn classes from labels, and save the model.

    \b
    bayesight pixels train B*.tif --labels fields.gpkg --field crop -o crops.model
    bayesight pixels train images/ --labels masks/ -o cells.model
    """
    from bayesight import pixels

    if labels is None:
        raise click.UsageError("Missing option '--labels'.")
    check_outputs([output, report], [*scene.files, *scenes.label_files(labels)], overwrite)
    settings["dinov2"] = settings.pop("dinov2_folder") or settings["dinov2"]
    with progress_bar() as progress:
        model = pixels.train(scene, labels, progress=progress, **settings)
        model.save(output, overwrite)
        if report:
            tiles = {name: settings[name] for name in ("threads", "tile_size")}
            assert model.evidence
            seen = model.evidence.prepared
            summary = pixels.classify(seen, model, None, preview=True, progress=progress, **tiles)
            _write_report(model, summary, report, overwrite)
    if as_json:
        print_json({"model": str(output), **_training_facts(model)})
    else:
        print_result(model, None, [output, report])
        stack = " --stack" * click.get_current_context().params["stack"]
        print_next(f"pixels classify IMAGE{stack} --model", output, "-o map.tif")


@command.command()
@scenes.scene_or_folder
@click.option("--model", type=options.EXISTING_FILE, help="A saved model, in place of --labels.")
@_learning
@scenes.output("The class map: .tif, .png, .vrt (over tiles) or .zarr.")
@scenes.layer_output("confidence", "Also write how sure each answer is, from 0 to 1.")
@scenes.layer_output("probabilities", "Also write the posterior of every class, a band each.")
@scenes.layer_output("typicality", "Also write how well each pixel fits any class, from 0 to 1.")
@click.option(
    "--reject",
    type=click.FloatRange(0, 1, max_open=True),
    default=0.0,
    metavar="P",
    help="Leave pixels unclassified whose typicality is below P, such as 0.001.",
)
@options.decision
@click.option("--force", is_flag=True, help="Go on although the image does not match the model.")
@click.option(
    "--adapt/--no-adapt",
    default=True,
    help="Let the default model allow for another exposure.  [default: adapt]",
)
@scenes.storage
@_finishing
def classify(
    scene: Any,
    model: Path | None,
    labels: Any,
    output: Path,
    report: Path | None,
    as_json: bool,
    **settings: Any,
) -> None:
    """Map an image, with labels or a saved model.

    \b
    bayesight pixels classify scene.tif --labels labels.png -o map.tif --report report.html
    bayesight pixels classify B*.tif --model crops.model -o map.tif --confidence sure.tif
    bayesight pixels classify images/ --model cells.model -o maps/
    """
    from bayesight import pixels
    from bayesight.io.maps.writing import check_maps

    training = {name: settings.pop(name) for name in _TRAINING}
    weights = settings.pop("dinov2_folder")
    training["dinov2"] = weights or training["dinov2"]
    _check_source(model, labels)
    layers = [output, *(settings[name] for name in ("confidence", "probabilities", "typicality"))]
    inputs = [*scene.files, model, *scenes.label_files(labels)]
    if batch := not isinstance(scene, pixels.Scene):
        pixels_folders.check_folders(scene, layers, labels)
    check_maps([report] if batch else [*layers, report], inputs, settings["overwrite"])
    with progress_bar() as progress:
        if model:
            trained = pixels.PixelModel.load(model).with_dinov2(weights)
            trained = trained.with_context(settings["context"]).with_priors(settings["priors"])
        else:
            training |= {
                name: settings[name] for name in ("priors", "context", "threads", "tile_size")
            }
            trained = pixels.train(scene, labels, progress=progress, **training)
        if not batch:
            seen = trained.evidence.prepared if trained.evidence else scene
            summary = pixels.classify(
                seen, trained, output, preview=bool(report), progress=progress, **settings
            )
        else:
            if labels is not None:
                scene = pixels_folders.images_alone(scene, labels)
            done = pixels.classify_folder(scene, trained, output, progress=progress, **settings)
    if batch:
        if not as_json:
            print_model(trained, None)
        if report:
            pixels_folders.report_classes(done, trained, report, settings)
        facts = _training_facts(trained) if as_json else None
        anew = "--overwrite or --report" if report else "--overwrite"
        cure = f" Another run without {anew} will try only these."
        pixels_folders.finish(done, facts, [*layers, report], cure)
        return
    if report:
        _write_report(trained, summary, report, settings["overwrite"])
    if as_json:
        print_json({"map": str(output), **_training_facts(trained), **summary.describe()})
    else:
        print_result(trained, summary, [*layers, report])
        if labels is not None and not report:
            click.echo(
                "Next: add --report report.html to see the map, where it is unsure, and why."
            )


def _check_source(model: Path | None, labels: Any) -> None:
    if (model is None) == (labels is None):
        raise click.UsageError("Give either --labels or --model.")
    context = click.get_current_context()
    for name in _TRAINING if model else ():
        if context.get_parameter_source(name) is not ParameterSource.DEFAULT:
            raise click.UsageError(f"--{name} is for training, and this model is already trained.")


def _write_report(model: PixelModel, summary: MapSummary, path: Path, overwrite: bool) -> None:
    from bayesight.report.pixels import pixel_report

    pixel_report(model, summary).write(path, overwrite)


def _training_facts(model: PixelModel) -> dict[str, Any]:
    suspects = model.evidence.suspects if model.evidence else []
    return {
        "method": model.method,
        "explanation": model.explanation,
        "bands": model.band_names,
        "classes": model.legend.to_json(),
        "training_pixels": dict(zip(model.legend.names, model.counts.tolist(), strict=True)),
        "held_out": model.validation and model.validation.describe(),
        "suspect_regions": [vars(suspect) for suspect in suspects],
        "warnings": model.notes,
    }


def print_result(model: PixelModel, summary: MapSummary | None, files: list[Any]) -> None:
    print_written(*files)
    print_model(model, summary)


def print_model(model: PixelModel, summary: MapSummary | None) -> None:
    from bayesight.pixels.overview import accuracy_text, class_table, nodata_text

    if model.evidence:
        click.echo(accuracy_text(model))
    print_table(*class_table(model, summary))
    if summary and (text := nodata_text(summary)):
        click.echo(text)
    click.echo(model.explanation)
    for suspect in model.evidence.suspects[:_MOST_SUSPECTS_SHOWN] if model.evidence else ():
        click.echo(f"Worth a look: {suspect}")
