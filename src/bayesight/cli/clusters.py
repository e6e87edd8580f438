"""The options of every `cluster` command."""

import click

from bayesight.cli import options

_COUNT = click.IntRange(1, 255)

searching = options.stacked(
    click.option(
        "-k", type=_COUNT, metavar="N", help="The number of clusters.  [default: chosen by BIC]"
    ),
    click.option(
        "--method",
        type=click.Choice(["mixture", "kmeans"], case_sensitive=False),
        default="mixture",
        show_default=True,
        help="Soft clusters from a Gaussian mixture, or hard ones from k-means.",
    ),
    click.option(
        "--covariance",
        type=click.Choice(["auto", "full", "diagonal", "tied", "spherical"], case_sensitive=False),
        default="auto",
        show_default=True,
        help="The shape of the Gaussians; auto is full, except for many features or few samples.",
    ),
    click.option(
        "--most",
        type=_COUNT,
        metavar="N",
        default=10,
        show_default=True,
        help="The largest k for BIC.",
    ),
    click.option(
        "--restarts",
        type=click.IntRange(1, 1000),
        metavar="N",
        default=4,
        show_default=True,
        help="Starts to try.",
    ),
    click.option(
        "--seed",
        type=click.IntRange(min=0),
        metavar="N",
        default=0,
        show_default=True,
        help="Another seed draws other samples and starts.",
    ),
)
